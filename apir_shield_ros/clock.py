"""Time as integer nanoseconds, and the grid of whole periods on which it advances."""

SECOND = 1_000_000_000
NEVER = -(2**62)
"""The time of what has not happened, early enough to be stale under any finite timeout."""
FOREVER = 2**62
BACKLOG_TIME = SECOND // 50
"""For this long after a stall, messages are suspect: they may have been queued for any time."""


def nanoseconds(seconds: float) -> int:
    """Seconds as the nearest whole nanoseconds."""
    return round(seconds * SECOND)


class TickGrid:
    """Ticks at `origin + k / rate`. Each is rounded on its own, so the rate does not drift."""

    def __init__(self, rate: float, origin: int) -> None:
        self._period = SECOND / rate
        self._origin = origin
        self._index = 0
        self.due = origin
        """When the next tick is due."""

    def advance(self, now: int) -> range:
        """The indices of the ticks that are due by `now` and were not returned before."""
        first = self._index
        if now >= self.due:
            self._index += 1
            self.due = self.time(self._index)
            if now >= self.due:
                self._index = max(int((now - self._origin) / self._period) - 1, self._index)
                while (due := self.time(self._index)) <= now:
                    self._index += 1
                self.due = due
        return range(first, self._index)

    def time(self, index: int) -> int:
        """When a tick is due."""
        return self._origin + round(index * self._period)
