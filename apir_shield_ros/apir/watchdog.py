"""The APIR node's heartbeat and the watchdog's judgement of it, on a steady wall clock.

A driver applies the last velocity or effort for ever, so somebody else must stop the robot when
the node dies or freezes while driving.
"""

from apir_shield_ros.clock import NEVER, SECOND

BEAT_PERIOD = 15 * SECOND // 1000
"""A beat goes out on the first cycle after this time, so beats are at most 35 ms apart."""
WATCHDOG_TIMEOUT = 80 * SECOND // 1000
PRESUMED_STOPPED = 70 * SECOND // 1000
"""After a gap this long the node must assume that the watchdog has acted, or is about to."""
SECOND_LOOK = 2 * SECOND // 1000
"""If it was the watchdog that stalled, the beats are still on their way in."""
STOP_PERIOD = 20 * SECOND // 1000
STOP_MESSAGES = 25
"""Enough for a subscriber that drops some; then silence, so that others can take the topic."""


class Heartbeat:
    """The APIR node's end: when a beat is due, and whether a watchdog may have missed them."""

    def __init__(self) -> None:
        self._driving = self._watched = self._lapsed = False
        self._sent = NEVER

    def is_due(self, driving: bool, now: int) -> bool:
        """A change of `driving` is due at once."""
        return driving != self._driving or now - self._sent >= BEAT_PERIOD

    def on_sent(self, driving: bool, has_listener: bool, now: int) -> None:
        """`now` is taken after the beat went out, since sending may have stalled."""
        self._lapsed = self.has_lapsed(now)
        self._driving, self._watched, self._sent = driving, driving and has_listener, now

    def has_lapsed(self, now: int) -> bool:
        """Whether, since the last call, beats lapsed for so long that a watchdog may have acted."""
        if self._lapsed or (self._watched and now - self._sent > PRESUMED_STOPPED):
            self._lapsed = self._watched = False
            return True
        return False

    @property
    def unguarded(self) -> bool:
        """Whether the node is driving with nobody listening."""
        return self._driving and not self._watched


class Watchdog:
    """Decides when the stop must be sent in the APIR node's place."""

    def __init__(self) -> None:
        self.stops_sent = 0
        """Since the last beat."""
        self._driving = self._has_looked = False
        self._due = 0

    def on_beat(self, driving: bool, now: int) -> None:
        """A heartbeat that could be read."""
        self._driving, self.stops_sent, self._due = driving, 0, now + WATCHDOG_TIMEOUT
        self._has_looked = False

    @property
    def deadline(self) -> int | None:
        """When to ask `must_stop` if no beat comes; None if the robot needs none."""
        return self._due if self._driving and self.stops_sent < STOP_MESSAGES else None

    def must_stop(self, now: int) -> bool:
        """Whether to send the stop now. Call it after taking every beat that has come."""
        if self.deadline is None or now < self._due:
            return False
        if not self._has_looked:
            self._has_looked, self._due = True, now + SECOND_LOOK
            return False
        self.stops_sent += 1
        self._due = now + STOP_PERIOD
        return True
