"""Holds a recording of the demo against the limits and the mode model."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.apir.audit import Audit
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.shield.spec import Spec

CLOCK = "/clock"
ROUNDING = 1e-9
"""Of a joint's largest value; stamps are whole nanoseconds."""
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
    def spans(self) -> Floats:
        """Seconds since the output before. Two outputs with one stamp may not differ at all."""
        return np.asarray(np.maximum(np.diff(self.stamps, prepend=-np.inf), 1e-9))

    @property
    def velocities(self) -> Floats:
        """The mean since the output before; 0 for the first."""
        return np.diff(self.values, axis=0, prepend=self.values[:1]) / self.spans[:, None]


def seconds_of(stamp: Any) -> float:
    """A message's time in seconds."""
    return float(stamp.sec + stamp.nanosec * 1e-9)


def output_violations(outputs: Outputs, modes: Heard, apir: Settings) -> dict[str, int]:
    """For each kind of limit, how many outputs broke it. NaN breaks them all."""
    values, spans = outputs.values, outputs.spans
    own = Audit(apir, rounding=ROUNDING).check(values, spans)
    broken = {rule: own[rule].any(axis=1) for rule in ("range", "rate", "acceleration")}

    # While there is doubt about the mode, only the joints' own limits are asked for.
    modes_in_force: list[str | None] = [None] * len(values)
    for mode, stay in stays(outputs, modes, apir.rate):
        modes_in_force[stay] = [mode] * (stay.stop - stay.start)
    audit, first, in_profile = Audit(apir, MODE_DELAY, ROUNDING), 0, np.zeros(len(values), bool)
    for in_force, group in itertools.groupby(modes_in_force):
        rows = slice(first, first := first + len(list(group)))
        audit.use(apir, in_force)
        found = audit.check(values[rows], spans[rows])
        in_profile[rows] = np.any(list(found.values()), axis=(0, 2)) & (in_force in apir.profiles)
    broken["profile"] = in_profile
    return {kind: int(flags.sum()) for kind, flags in broken.items()}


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
