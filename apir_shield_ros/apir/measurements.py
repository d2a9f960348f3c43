"""The measured pose, pieced together from any number of sources that each know some joints."""

import numpy as np

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.arrays import Floats, Slots, all_finite
from apir_shield_ros.clock import FOREVER, NEVER, nanoseconds


class Measurements:
    """Each joint's latest finite position, and when it was measured, in nanoseconds."""

    def __init__(self, settings: Settings) -> None:
        self.positions: Floats = np.zeros(len(settings.joints))
        self._times = np.full(len(settings.joints), NEVER)
        self._latest = NEVER
        self.fresh_until = FOREVER
        """When the first of the tracked joints goes stale, as of the last `refresh`."""
        self.use(settings)

    def use(self, settings: Settings) -> None:
        """New limits and a new timeout."""
        self._settings, self._timeout = settings, nanoseconds(settings.measurement_timeout)
        self.tracked = np.flatnonzero(np.isfinite(settings.limits.max_tracking_error))
        self.changed = True
        """Whether `refresh` has anything new to go on."""

    def take(self, slots: Slots, values: Floats, measured: int) -> None:
        """The positions of the joints `slots`, less those that are not finite or were overtaken."""
        if measured < self._latest or not all_finite(values):
            # Another source may measure a joint that is NaN here; if none does, it ages.
            usable = np.isfinite(values) & (self._times[slots] <= measured)
            slots, values = np.arange(len(self._times))[slots][usable], values[usable]
        self.positions[slots] = values
        self._times[slots] = measured
        self._latest, self.changed = max(self._latest, measured), True

    def forget(self) -> None:
        """Count every joint as never measured."""
        self._times[:] = self._latest = NEVER
        self.changed = True

    def refresh(self) -> None:
        """Bring `fresh_until` up to date."""
        self.changed = False
        self.fresh_until = min(self._times[self.tracked].tolist(), default=FOREVER) + self._timeout

    def is_far_from(self, output: Floats) -> bool:
        """Whether any joint is further from this output than its `max_tracking_error`."""
        return bool((abs(output - self.positions) > self._settings.limits.max_tracking_error).any())

    def obstacle_to_start(self, now: int) -> Status | None:
        """Why the output cannot start from the measured pose, if it cannot."""
        joints, limits = self._settings.joints, self._settings.limits
        if stale := [joints[i] for i in np.flatnonzero(self._times < now - self._timeout)]:
            reason = f"no fresh position of {', '.join(stale)}"
            return Status(State.WAITING, Cause.NO_MEASUREMENT, reason)
        excess = np.maximum(limits.lower - self.positions, self.positions - limits.upper)
        for i in np.flatnonzero(excess > self._settings.start_tolerance):
            reason = (
                f"'{joints[i]}' is measured at {self.positions[i]:g}, outside "
                f"[{limits.lower[i]:g}, {limits.upper[i]:g}] by more than start_tolerance; "
                "move it inside or widen its limits"
            )
            return Status(State.CANNOT_START, Cause.OUT_OF_RANGE, reason)
        return None

    def start(self) -> Floats:
        """The measured pose, kept within the joints' own limits."""
        return np.clip(self.positions, self._settings.limits.lower, self._settings.limits.upper)
