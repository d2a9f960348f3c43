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
ANSWER_PERIOD = 150 * SECOND // 1000
UNGUARDED_AFTER = 600 * SECOND // 1000
"""With no answer for this long, the node takes itself to be unguarded."""
OWN_STALL = 25 * SECOND // 1000
"""After a longer pause of its own, the watchdog cannot tell whose silence it was."""
AFTER_A_STALL = 45 * SECOND // 1000
"""Long enough for a node that lives to be heard again."""
LONG_STALL, AFTER_A_LONG_STALL = 15 * SECOND, 5 * SECOND
"""By then the middleware may have given the watchdog up, and must discover it again."""
QUEUED_FOR = SECOND // 5
"""A beat that comes later than this after a stall is a new one."""
ABANDONED_AFTER = 10 * SECOND
STOP_PERIOD = 20 * SECOND // 1000
STOP_MESSAGES = 25
"""Enough for a subscriber that drops some; then silence, so that others can take the topic."""


class Heartbeat:
    """The APIR node's end: when a beat is due, and whether a watchdog may have missed them."""

    def __init__(self) -> None:
        self._driving = self._watched = self._lapsed = False
        self._sent = self._answered = NEVER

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

    def on_answer(self, now: int) -> None:
        """From a watchdog that has heard us, and can reach the driver."""
        self._answered = now

    def on_overruled(self) -> None:
        """A watchdog has sent the stop although the beats went out, as when a link was cut."""
        self._lapsed = True

    def is_guarded(self, now: int) -> bool:
        """A mere listener, such as a recorder, is no guard."""
        return now - self._answered <= UNGUARDED_AFTER

    def lacks_a_guard(self, now: int) -> bool:
        """Whether the node is driving without a watchdog, or has lost the one that it had."""
        return not self.is_guarded(now) and (self._driving or self._answered != NEVER)


class Watchdog:
    """Decides when the stop must be sent in one APIR node's place."""

    def __init__(self) -> None:
        self.stops_sent = 0
        """Since the last beat."""
        self.has_overruled = False
        """Whether it has sent the stop, and the node has yet to show that it stopped too."""
        self._driving = self._may_excuse = False
        self._due = self._answer_due = self._looked = self._thawed = self._excused_until = NEVER

    def on_beat(self, driving: bool, now: int) -> None:
        """A heartbeat that could be read."""
        self._driving, self.stops_sent, self._due = driving, 0, now + WATCHDOG_TIMEOUT
        self._may_excuse, self.has_overruled = True, self.has_overruled and driving
        if now - self._thawed > QUEUED_FOR:
            self._excused_until = NEVER

    def must_answer(self, now: int) -> bool:
        """For each beat: whether to tell the node now that it is guarded, or was overruled."""
        if now < self._answer_due and not self.has_overruled:
            return False
        self._answer_due = now + ANSWER_PERIOD
        return True

    @property
    def deadline(self) -> int | None:
        """When the stop is due if no beat comes; None if the robot needs none."""
        needs_one = self._driving and self.stops_sent < STOP_MESSAGES
        return max(self._due, self._excused_until) if needs_one else None

    def must_stop(self, now: int) -> bool:
        """Whether to send the stop now. Ask every few milliseconds, after taking all beats."""
        pause, self._looked = (0 if self._looked == NEVER else now - self._looked), now
        # Once for each beat, or a watchdog that is always late would never act.
        if pause > OWN_STALL and self._may_excuse:
            excuse = AFTER_A_LONG_STALL if pause > LONG_STALL else AFTER_A_STALL
            self._excused_until, self._may_excuse = max(self._excused_until, now + excuse), False
            self._thawed = now
        if self.deadline is None or now < self.deadline:
            return False
        self.stops_sent += 1
        self._due, self.has_overruled = now + STOP_PERIOD, True
        return True

    def is_abandoned(self, now: int) -> bool:
        """Whether the node has long been silent, and has left nothing to do."""
        return self.deadline is None and now - self._due > ABANDONED_AFTER
