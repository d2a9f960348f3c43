"""What a configuration means: where a command settles, how fast, and how it stops."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from apir_shield_ros.apir.setpoint import Setpoint
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.tables import options_row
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


class Stop(NamedTuple):
    """A stop from the most that the joint's own limits allow. Each array is shaped (joints,)."""

    starts_from: Floats
    """A speed, or an effort's distance from its stop value."""
    seconds: Floats
    distance: Floats
    """Covered while braking; without meaning for an effort."""


def longest_stop(settings: Settings, mode: str | None = None) -> Stop:
    """The worst case in a mode, which is silence just as it is entered at full speed."""
    own, limits, stop = settings.limits, settings.limits_in(mode), settings.stop_value
    if settings.interface.holds:
        start, brake = own.max_rate, limits.max_acceleration
        start = np.minimum(start, (own.upper - own.lower) * settings.rate)
        start = np.minimum(start, np.sqrt(2 * own.max_acceleration * (own.upper - own.lower)))
    else:
        start = np.maximum(own.upper - stop, stop - own.lower)
        at_own_rate = options_row(settings).brakes_at_own_rate
        brake = own.max_rate if at_own_rate else limits.max_slowdown_rate
    seconds = start / brake
    if settings.scale_together:
        seconds = np.full_like(seconds, seconds.max())
    return Stop(start, seconds, start * seconds / 2)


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
