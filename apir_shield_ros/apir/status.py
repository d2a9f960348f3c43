"""What the limiter is doing, in words for an operator."""

from enum import Enum
from typing import NamedTuple


class State(Enum):
    """TIMED_OUT means that at least one joint that should be driven is being stopped."""

    WAITING = "waiting"
    OUT_OF_RANGE = "cannot start"
    DRIVING = "driving"
    TIMED_OUT = "timed out"


class Status(NamedTuple):
    """A state and its cause."""

    state: State
    reason: str

    def __str__(self) -> str:
        return f"{self.state.value}: {self.reason}" if self.reason else self.state.value
