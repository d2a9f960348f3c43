"""What a configuration means: where a command settles, how fast, and how near the limits."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apir_shield_ros.apir.setpoint import Setpoint
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Floats

MAX_RESPONSE_TICKS = 20_000


class StepResponse(NamedTuple):
    """The answer to a held command. Each array is shaped (joints,)."""

    settles_at: Floats
    margin: Floats
    """From `settles_at` to the nearer limit."""
    rise_time: Floats
    """Seconds to cover 90% of the way; infinite if that takes over `MAX_RESPONSE_TICKS`."""
    fastest_slew: Floats
    """The largest change in one tick, per second."""


def step_response(settings: Settings, command: Floats, mode: str | None = None) -> StepResponse:
    """Run the limiter's own tick from rest at neutral, with perfect tracking.

    Each joint is commanded alone, since all at once they might be scaled together.
    """
    apir, limits = settings.apir, settings.limits_in(mode)
    start = u = np.clip(apir.neutral, limits.lower, limits.upper)
    # Loading numba would take longer than these ticks do.
    setpoint = Setpoint(replace(settings, scale_together=False), compiled=False)
    setpoint.select(mode)
    setpoint.start_at(start)
    setpoint.hold(np.asarray(command, float))
    target = apir.equilibrium(command)
    settles_at = np.clip(target, limits.lower, limits.upper)
    near = 0.1 * abs(settles_at - start) + 1e-12 * (apir.upper - apir.lower)
    ticks = np.where(abs(settles_at - start) <= near, 0.0, np.inf)
    largest = np.zeros_like(u)
    for tick in range(1, MAX_RESPONSE_TICKS + 1):
        if np.isfinite(ticks).all():
            break
        previous, u = u, setpoint.advance()
        largest = np.maximum(largest, abs(u - previous))
        ticks = np.where(abs(settles_at - u) <= near, np.minimum(ticks, tick), ticks)
    margin = np.minimum(settles_at - limits.lower, limits.upper - settles_at)
    return StepResponse(settles_at, margin, ticks / settings.rate, largest * settings.rate)
