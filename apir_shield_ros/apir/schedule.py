"""Which periods a tick has to run: one on time, all that a simulator's clock passed, or none."""

import math
from collections.abc import Sequence

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.clock import FOREVER, SECOND, TickGrid

MAX_CLOCK_STEP = SECOND
"""The longest step of simulated time that is followed period by period; more is a jump."""
COARSE_CLOCK_STEP = SECOND // 40
"""Above this, and above one period, a step blurs the time at which a message was sent."""
_ROUNDING_SHARE = 256  # a late call gets this part of `early`, for a time that was rounded down


class Schedule:
    """Whole periods from the first tick on, in nanoseconds."""

    def __init__(self, settings: Settings) -> None:
        self._rate = settings.rate
        # A real driver would see missed periods that are made up as one leap.
        self.catches_up_within = MAX_CLOCK_STEP if settings.use_sim_time else -1
        coarse = max(COARSE_CLOCK_STEP, math.ceil(SECOND / settings.rate))
        self.coarse_step = coarse if settings.use_sim_time else 2 * FOREVER
        self.missed_ticks = self.resolution = self._last_step = 0
        self.restart()

    def restart(self) -> None:
        """Count from the next tick."""
        self.grid: TickGrid | None = None
        self.due = FOREVER
        """When the next period is due; FOREVER until the first tick."""

    def measure_resolution(self, step: int) -> None:
        """After a step of the clock: `resolution` is the longer of its last two, if coarse.

        A message that such a clock dates may have been sent that much later.
        """
        step = step if self.coarse_step < step <= MAX_CLOCK_STEP else 0
        self.resolution, self._last_step = max(step, self._last_step), step

    def skip(self, periods: int) -> None:
        """Count the next periods as run."""
        assert self.grid is not None
        self.grid.skip(periods)
        self.due = self.grid.due

    def periods(self, now: int, early: int) -> Sequence[int]:
        """The times of the periods to run. If none is due, one within `early` counts."""
        if (grid := self.grid) is None:
            grid = self.grid = TickGrid(self._rate, now)
        due, reached = grid.due, now + early // _ROUNDING_SHARE
        if due <= now + early and reached < grid.due_next:
            grid.step()
            self.due = grid.due
            return (due,)
        ticks = grid.advance(reached)
        self.due = grid.due
        if not ticks or now - due <= self.catches_up_within:
            return [grid.time(index) for index in ticks]
        self.missed_ticks += len(ticks) - 1
        return [now]
