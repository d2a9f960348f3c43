"""The measured pose, pieced together from any number of sources that each know some joints."""

import numpy as np

from apir_shield_ros.apir.continuity import Continuity
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.arrays import Flags, Floats, Indices, Slots, all_finite
from apir_shield_ros.clock import FOREVER, NEVER, SECOND, nanoseconds
from apir_shield_ros.errors import MessageError

SETTLING_TIME = SECOND
"""For how long after readings have contradicted each other no start is made from them."""
_LONGEST_PAUSE = 3 * SECOND // 2  # after it, the sources may be others


class Measurements:
    """Each joint's latest credible position, and when it was measured, in nanoseconds.

    A start needs every joint to have been heard for `listens_for`, so that a second source shows.
    """

    def __init__(self, settings: Settings, listens_for: int = 0) -> None:
        count = len(settings.joints)
        self.positions: Floats = np.zeros(count)
        self._times, self._first_times = np.full(count, NEVER), np.full(count, FOREVER)
        self._latest = NEVER
        self._indices, self._listens_for = np.arange(count), listens_for
        self._continuity = Continuity(settings)
        self.fresh_until = FOREVER
        """When the first of the tracked joints goes stale, as of the last `refresh`."""
        self.use(settings)
        self.forget()

    def use(self, settings: Settings) -> None:
        """New limits and a new timeout."""
        self._settings = settings
        self._timeout = self._stated_timeout = nanoseconds(settings.measurement_timeout)
        self._is_tracked = np.isfinite(settings.limits.max_tracking_error)
        self.tracked = np.flatnonzero(self._is_tracked)
        self._continuity.use(settings)
        self.changed = True
        """Whether `refresh` has anything new to go on."""

    def allow_for(self, resolution: int) -> None:
        """Of the clock that dates the next reading."""
        self._timeout = self._stated_timeout + resolution

    def take(self, slots: Slots, values: Floats, measured: int, steering: bool) -> None:
        """The positions of the joints `slots`, less those that are not finite or were overtaken.

        One that contradicts the last raises MessageError, after the others were taken. While the
        output is `steering` by them, the last one stands; otherwise nobody knows which is right.
        """
        if measured < self._latest or not all_finite(values):
            # Another source may measure a joint that is NaN here; if none does, it ages.
            usable = np.isfinite(values) & (self._times[slots] <= measured)
            slots, values = self._indices[slots][usable], values[usable]
        self._latest, self.changed = max(self._latest, measured), True
        values, error = values + self._continuity.turns[slots], None
        steps = abs(values - self.positions[slots]) > self._continuity.noise[slots]
        if self._needs_a_closer_look or np.count_nonzero(steps):
            slots, values, error = self._sift(
                self._indices[slots], values, steps, measured, steering
            )
        self.positions[slots] = values
        self._times[slots] = measured
        if error:
            raise error

    def forget(self) -> None:
        """Count every joint as never measured."""
        self._times[:] = self._latest = NEVER
        self.changed = True
        self.listen_afresh()

    def forget_what_is_stale(self, now: int) -> None:
        """So that a longer timeout cannot revive it."""
        self._times[self._times < now - self._timeout] = NEVER

    def listen_afresh(self) -> None:
        """Hold nothing that was heard so far against the next readings."""
        self._first_times[:], self._needs_a_closer_look = FOREVER, True
        self._refused: dict[int, tuple[int, MessageError]] = {}
        self._doubt, self._doubted_until = "", NEVER

    def refresh(self) -> None:
        """Bring `fresh_until` up to date."""
        self.changed = False
        self.fresh_until = min(self._times[self.tracked].tolist(), default=FOREVER) + self._timeout

    def lasting_jump(self, now: int) -> MessageError | None:
        """Why a joint is stale although its readings keep coming, if one is."""
        for joint, (heard, error) in self._refused.items():
            if self._times[joint] < now - self._timeout <= heard:
                return error
        return None

    def is_far_from(self, output: Floats) -> bool:
        """Whether any joint is further from this output than its `max_tracking_error`."""
        return bool((abs(output - self.positions) > self._settings.limits.max_tracking_error).any())

    def obstacle_to_start(self, now: int) -> Status | None:
        """Why the output cannot start from the measured pose, if it cannot."""
        joints, limits = self._settings.joints, self._settings.limits
        if stale := [joints[i] for i in np.flatnonzero(self._times < now - self._timeout)]:
            if self._times.min() < now - max(_LONGEST_PAUSE, self._timeout):
                self.listen_afresh()
            reason = f"no fresh position of {', '.join(stale)}"
            return Status(State.WAITING, Cause.NO_MEASUREMENT, reason)
        if now < self._doubted_until:
            return Status(State.CANNOT_START, Cause.BAD_MEASUREMENT, self._doubt)
        if max(self._latest - int(self._first_times.max()), 0) < self._listens_for:
            return Status(State.WAITING, Cause.NO_MEASUREMENT, "listening to the measured pose")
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

    def _sift(
        self, joints: Indices, values: Floats, steps: Flags, measured: int, steering: bool
    ) -> tuple[Indices, Floats, MessageError | None]:
        """The joints and positions to take, and an error if any of them was in doubt."""
        is_first = self._first_times[joints] == FOREVER
        credible, found = np.ones(len(joints), bool), None
        for place in np.flatnonzero(steps | is_first).tolist():
            joint, new = int(joints[place]), float(values[place])
            old = float(self.positions[joint])
            try:
                if is_first[place]:
                    values[place] = self._continuity.resume(joint, old, new)
                    self._first_times[joint] = measured
                else:
                    values[place] = self._follow(joint, old, new, measured, steering)
            except MessageError as error:
                if not steering:
                    found, self._doubt = error, str(error)
                    self._doubted_until = measured + SETTLING_TIME
                elif self._is_tracked[joint]:
                    found, credible[place] = error, False
                    self._refused[joint] = measured, error
        for joint in self._refused.keys() & joints[credible].tolist():
            del self._refused[joint]
        self._needs_a_closer_look = bool(self._refused) or self._first_times.max() == FOREVER
        return joints[credible], values[credible], found

    def _follow(self, joint: int, old: float, new: float, measured: int, steering: bool) -> float:
        # Time must not make a reading credible that was a jump when it first came.
        heard = self._refused[joint][0] if joint in self._refused else int(self._times[joint])
        new = self._continuity.follow(joint, old, new, measured - heard)
        if not steering:  # in motion, an impact can look the same
            self._continuity.refuse_a_return(joint, old, new, heard, measured)
        return new
