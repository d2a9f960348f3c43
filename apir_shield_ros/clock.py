"""Time as integer nanoseconds, and the grid of whole periods on which it advances."""

import math

from apir_shield_ros.errors import MessageError

SECOND = 1_000_000_000
NEVER = -(2**62)
"""The time of what has not happened, early enough to be stale under any finite timeout."""
EARLIEST = NEVER + 10**6 * SECOND
"""Before any clock's time, and long after NEVER."""
FOREVER = 2**62
BACKLOG_TIME = SECOND // 50
"""For this long after a stall, messages are suspect: they may have been queued for any time."""
_MAX_STAMP_LEAD = SECOND  # a sender may have seen a step of /clock that we have not


def nanoseconds(seconds: float) -> int:
    """Seconds as the nearest whole nanoseconds."""
    return round(seconds * SECOND)


def whole_periods(seconds: float, rate: float) -> int:
    """How many periods a positive duration is; 0 unless that is a whole number."""
    periods = seconds * rate
    is_whole = 0 < periods < math.inf and math.isclose(periods, round(periods), rel_tol=1e-7)
    return round(periods) if is_whole else 0


def time_of(stamp: int | None, now: int, timeout: float) -> int:
    """When a message counts as sent, or a MessageError if its stamp cannot be trusted."""
    if stamp is None:
        return now
    if now - stamp > nanoseconds(timeout):
        age = (now - stamp) / SECOND
        raise MessageError(
            "old stamp", f"the stamp is {age:.3f} s old; the timeout is {timeout:g} s"
        )
    if stamp - now > _MAX_STAMP_LEAD:
        lead = (stamp - now) / SECOND
        raise MessageError("future stamp", f"the stamp is {lead:.3f} s ahead; check use_sim_time")
    return min(stamp, now)


class TickGrid:
    """Ticks at `origin + k / rate`. Each is rounded on its own, so the rate does not drift."""

    def __init__(self, rate: float, origin: int) -> None:
        self.period = SECOND / rate
        self._origin = origin
        self._index = 0
        self.due, self.due_next = origin, self.time(1)
        """When the next tick is due, and the one after it."""

    def advance(self, now: int) -> range:
        """The indices of the ticks that are due by `now` and were not returned before."""
        first = self._index
        if now >= self.due_next:
            self.skip(max(int((now - self._origin) / self.period) - 1 - first, 0))
        while now >= self.due:
            self.step()
        return range(first, self._index)

    def step(self) -> None:
        """Count the next tick as returned."""
        self._index = index = self._index + 1
        self.due, self.due_next = self.due_next, self.time(index + 1)

    def skip(self, ticks: int) -> None:
        """Count that many as returned."""
        self._index += ticks
        self.due, self.due_next = self.time(self._index), self.time(self._index + 1)

    def time(self, index: int) -> int:
        """When a tick is due."""
        return self._origin + math.floor(index * self.period + 0.5)
