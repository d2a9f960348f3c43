"""The APIR node's heartbeat and the watchdog's judgement of it, on a steady wall clock.

A driver applies the last velocity or effort for ever, so somebody else must stop the robot when
the node dies or freezes while driving.
"""

import json
from dataclasses import asdict, dataclass

import numpy as np

from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.encode import Output
from apir_shield_ros.messages.types import OUTPUT_TYPES

BEAT_PERIOD = 15 * SECOND // 1000
"""A beat goes out on the first cycle after this time, so beats are at most 35 ms apart."""
WATCHDOG_TIMEOUT = 80 * SECOND // 1000
PRESUMED_STOPPED = 70 * SECOND // 1000
"""After a gap this long the node must assume that the watchdog has acted, or is about to."""
STOP_PERIOD = 20 * SECOND // 1000
STOP_MESSAGES = 25
"""Enough for a subscriber that drops some; then silence, so that others can take the topic."""
MAX_BEAT_LENGTH = 1_000_000


@dataclass(frozen=True)
class Beat:
    """Whether the node is driving, and all that it takes to stop the robot in its place."""

    driving: bool
    output: Output
    stop: tuple[float, ...]

    def to_text(self) -> str:
        """JSON, for a std_msgs/String."""
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Beat":
        """The inverse of `to_text`, or a MessageError."""
        try:
            if len(text) > MAX_BEAT_LENGTH:
                raise ValueError("it is too long")
            fields = json.loads(text)
            output = Output(**fields["output"] | {"joints": tuple(fields["output"]["joints"])})
            stop = tuple(map(float, fields["stop"]))
            if len(stop) != len(output.joints) or not np.isfinite(stop).all():
                raise ValueError("it needs one finite stop value for each joint")
            if output.type not in OUTPUT_TYPES or output.interface not in ("velocity", "effort"):
                raise ValueError(f"there is no stop for {output.interface} as {output.type}")
            return cls(fields["driving"] is True, output, stop)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise MessageError("bad heartbeat", f"not a heartbeat: {error!s:.200}") from None


class Watchdog:
    """Decides when the stop must be sent in the APIR node's place."""

    def __init__(self) -> None:
        self.beat: Beat | None = None
        self.stops_sent = 0
        """Since the last beat."""
        self._text = ""
        self._due = 0

    def on_beat(self, text: str, now: int) -> None:
        """A heartbeat's text; one that cannot be read raises MessageError and does not count."""
        if text != self._text or self.beat is None:
            self.beat, self._text = Beat.from_text(text), text
        self.stops_sent = 0
        self._due = now + WATCHDOG_TIMEOUT

    @property
    def deadline(self) -> int | None:
        """When the next stop is due if no beat comes; None if the robot needs none."""
        armed = self.beat is not None and self.beat.driving and self.stops_sent < STOP_MESSAGES
        return self._due if armed else None

    def must_stop(self, now: int) -> bool:
        """Whether to send the stop now."""
        if self.deadline is None or now < self._due:
            return False
        self.stops_sent += 1
        self._due = now + STOP_PERIOD
        return True
