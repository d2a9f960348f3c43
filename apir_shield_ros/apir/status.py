"""What the limiter is doing and why, by name for a program and in words for an operator."""

from enum import Enum
from typing import NamedTuple


class State(str, Enum):
    """The supervisor's states."""

    WAITING = "waiting"
    """Silent before the first output, or stopped in a mode that obeys no input."""
    CANNOT_START = "cannot start"
    DRIVING = "driving"
    TIMED_OUT = "timed out"
    """At least one joint that should be driven is being stopped, until new commands come."""
    STOPPING = "stopping"
    """All joints are being stopped, and will then start afresh."""
    LATCHED = "latched"
    """All joints are being stopped, until a reset."""


class Cause(str, Enum):
    """Why the state is not DRIVING."""

    NO_COMMAND = "no command"
    NO_MEASUREMENT = "no measurement"
    NO_MODE = "no mode"
    NO_INPUT = "no input"
    OUT_OF_RANGE = "out of range"
    STALL = "stall"
    REWIND = "rewind"
    WATCHDOG = "watchdog"
    BAD_MEASUREMENT = "bad measurement"
    NO_WATCHDOG = "no watchdog"
    NO_STOP_SIGNAL = "no stop signal"
    BLOCKED = "blocked"
    LONG_TIMEOUT = "long timeout"
    STOP_SIGNAL = "stop signal"
    REQUEST = "request"
    RESET = "reset"
    DEACTIVATION = "deactivation"


class Status(NamedTuple):
    """A state, its cause, and that cause in words."""

    state: State
    cause: Cause | None = None
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.state.value}: {self.reason}" if self.reason else self.state.value


DRIVING = Status(State.DRIVING)
