"""The figures behind the APIR node's diagnostics. A tick only appends; the sums come later."""

import numpy as np

from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND

NEAR_LIMIT = 0.05
"""The share of a joint's range that counts as near a limit."""


class Ticks:
    """The ticks since `start`: how late each was, and each output with the limits in force."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.lateness: list[int] = []
        self.runs: list[tuple[Limits, list[Floats]]] = []

    def add(self, lateness: int, output: Floats | None, limits: Limits) -> None:
        """One tick, `lateness` nanoseconds after it was due; None if it was silent."""
        self.lateness.append(lateness)
        if output is not None:
            if not self.runs or self.runs[-1][0] is not limits:
                self.runs.append((limits, []))
            self.runs[-1][1].append(output)


class Health:
    """Timing over the latest `Ticks`, and the time near each limit over all of them."""

    def __init__(self, settings: Settings) -> None:
        self._joints = settings.joints
        self._seconds_near = np.zeros((2, len(settings.joints)))

    def digest(self, ticks: Ticks, now: int) -> dict[str, str]:
        """Named figures. A joint is listed once it has been near a limit."""
        figures = {}
        if ticks.lateness and now > ticks.start:
            tick_time = (now - ticks.start) / SECOND / len(ticks.lateness)
            lateness = np.sort(ticks.lateness) / 1000
            figures["rate held (Hz)"] = f"{1 / tick_time:.1f}"
            figures["jitter p99 (us)"] = f"{lateness[len(lateness) * 99 // 100]:.0f}"
            figures["jitter max (us)"] = f"{lateness[-1]:.0f}"
            for limits, outputs in ticks.runs:
                band, block = NEAR_LIMIT * (limits.upper - limits.lower), np.array(outputs)
                self._seconds_near[0] += (block <= limits.lower + band).sum(0) * tick_time
                self._seconds_near[1] += (block >= limits.upper - band).sum(0) * tick_time
        for side, seconds in zip(("lower", "upper"), self._seconds_near, strict=True):
            near = [f"{self._joints[i]} {seconds[i]:.2f}" for i in np.flatnonzero(seconds)]
            figures[f"time near {side} limit (s)"] = ", ".join(near) or "none"
        return figures
