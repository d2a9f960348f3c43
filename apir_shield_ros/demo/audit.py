"""Holds what reached the actuators against the limits. It shares no logic with the limiter."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.apir.motion import Limits
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.shield.spec import Spec

CLOCK = "/clock"
ROUNDING = 1e-6
MODE_DELAY = 0.25
"""Seconds' worth of outputs that may still follow the old mode, since the new one must travel."""
SIGNAL_DELAY = 3
"""The shield's ticks that may pass before it reacts to a signal."""

Heard = Sequence[tuple[int, Any]]
"""One topic's values, each with the wall time at which it was sent."""


class Outputs(NamedTuple):
    """The actuator topic. `sent` is in wall nanoseconds, `stamps` in simulated seconds."""

    sent: Sequence[int]
    stamps: Floats
    values: Floats

    @property
    def velocities(self) -> Floats:
        """The mean since the output before; 0 for the first."""
        # Two outputs with one stamp may not differ at all.
        spans = np.maximum(np.diff(self.stamps), 1e-9)[:, None]
        return np.vstack([np.zeros_like(self.values[:1]), np.diff(self.values, axis=0) / spans])


def seconds_of(stamp: Any) -> float:
    """A message's time in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def output_violations(outputs: Outputs, modes: Heard, apir: Settings) -> dict[str, int]:
    """For each kind of limit, how many outputs broke it. NaN breaks them all."""
    own, velocities = apir.limits, outputs.velocities
    spans = (outputs.stamps[2:] - outputs.stamps[:-2])[:, None] / 2
    changes = abs(np.diff(velocities[1:], axis=0))
    broken = {
        "range": ~(_excess(outputs.values, own) <= 0),
        "rate": ~(abs(velocities) <= own.max_rate + ROUNDING),
        "acceleration": ~(changes <= own.max_acceleration * spans + ROUNDING),
        "profile": np.zeros(outputs.values.shape, bool),
    }
    for mode, stay in stays(outputs, modes, apir.rate):
        if mode in apir.profiles:
            broken["profile"][stay] = _outside_profile(
                outputs.values[stay], velocities[stay], apir, apir.profiles[mode]
            )
    return {kind: int(flags.any(axis=1).sum()) for kind, flags in broken.items()}


def stays(outputs: Outputs, modes: Heard, rate: float) -> list[tuple[str, slice]]:
    """The stretches of outputs for which there is no doubt about the mode."""
    found = []
    for mode, group in itertools.groupby(modes, key=lambda heard: heard[1]):
        times = [time for time, _ in group]
        first, last = np.searchsorted(outputs.sent, [times[0], times[-1]]).tolist()
        if (first := first + round(MODE_DELAY * rate)) < last:
            found.append((mode, slice(first, last)))
    return found


def mode_violations(modes: Heard, readings: Mapping[str, Heard], spec: Spec) -> dict[str, int]:
    """How many readings were past a resource's limit, and how many modes lacked their signal."""
    found = {}
    for resource in spec.resources:
        values = np.array([value for _, value in readings[resource.name]])
        headroom = (values - resource.limit) * (resource.best - resource.limit)
        found[resource.name] = int((~(headroom >= 0)).sum())
    for signal in spec.signals:
        needing = {mode.name for mode in spec.modes if signal.name in mode.during}
        times = [time for time, _ in readings[signal.name]]
        values = np.array([True, *(value for _, value in readings[signal.name])])
        held = values[np.searchsorted(times, [time for time, _ in modes])]
        wrong = (
            mode in needing and not holds for (_, mode), holds in zip(modes, held, strict=True)
        )
        runs = (len(list(run)) for is_wrong, run in itertools.groupby(wrong) if is_wrong)
        found[signal.name] = sum(max(length - SIGNAL_DELAY, 0) for length in runs)
    return found


def _excess(values: Floats, limits: Limits) -> Floats:
    return np.maximum(np.maximum(limits.lower - values, values - limits.upper), 0)


def _outside_profile(values: Floats, velocities: Floats, apir: Settings, profile: Limits) -> Flags:
    """A joint gets the time that it needs to brake, and to walk back in at the profile's rate."""
    # Counted in outputs, so that a node which a busy machine held up is not blamed for that.
    elapsed = np.arange(len(values))[:, None] / apir.rate
    speed, acceleration = abs(velocities[0]), profile.max_acceleration
    speed = np.minimum(speed, apir.limits.max_rate)
    fastest = np.maximum(
        profile.max_rate, speed - acceleration * np.maximum(elapsed - 1 / apir.rate, 0)
    )
    way_back = _excess(values[0], profile) + speed**2 / (2 * acceleration)
    back_by = way_back / profile.max_rate + (speed + 2 * profile.max_rate) / acceleration
    inside = (_excess(values, profile) <= ROUNDING) | (elapsed <= back_by + MODE_DELAY)
    return np.asarray(~(inside & (abs(velocities) <= fastest + ROUNDING)))
