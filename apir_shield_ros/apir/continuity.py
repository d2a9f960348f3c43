"""Whether a joint's reading can follow the one before it. Times are in nanoseconds."""

import math

import numpy as np

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.errors import MessageError

TURN = 2 * math.pi
# No joint is faster than the largest of these. The second serves units other than radians.
_TOP_SPEED, _RANGES_A_SECOND, _TIMES_MAX_RATE = 50.0, 5.0, 2.0
_BUNCHING = 0.005  # s; readings can arrive that much closer together than they were taken
# A step below the larger of these may be noise.
_NOISE, _NOISE_SHARE_OF_RANGE = 0.05, 0.02
_MISMATCH_OF_A_RETURN = 0.25
_SAME_PLACE = 1.0  # rad; how far a wrapped joint may move unheard and keep its count of turns


class Continuity:
    """Judges one joint's step at a time, and only those above `noise`."""

    def __init__(self, settings: Settings) -> None:
        self.turns: Floats = np.zeros(len(settings.joints))
        """What to add to each reading, for a sensor that wraps around: a multiple of `TURN`."""
        self._last_steps = [(0.0, NEVER)] * len(settings.joints)
        self.use(settings)

    def use(self, settings: Settings) -> None:
        """New limits."""
        limits, self._joints = settings.limits, settings.joints
        span = limits.upper - limits.lower
        rate, self._windows = (
            np.where(np.isfinite(limit), limit, 0.0)
            for limit in (limits.max_rate, limits.max_tracking_error)
        )
        speeds = np.maximum(_RANGES_A_SECOND * span, _TIMES_MAX_RATE * rate)
        self._top_speeds = np.maximum(speeds, _TOP_SPEED)
        self.noise: Floats = np.maximum(_NOISE_SHARE_OF_RANGE * span, _NOISE)

    def resume(self, joint: int, old: float, new: float) -> float:
        """A first reading after a pause. Far from the last one, its turns are no longer known."""
        if abs(new - old) > _SAME_PLACE:
            new, self.turns[joint] = new - self.turns[joint], 0.0
        return new

    def follow(self, joint: int, old: float, new: float, elapsed: int) -> float:
        """The new position, less a whole turn if the sensor has wrapped, or a MessageError."""
        reach = self._top_speeds[joint] * (elapsed / SECOND + _BUNCHING)
        # A driver without inertia may cross the whole tracking window at once.
        if abs(new - old) <= reach + self._windows[joint]:
            return new
        turn = math.copysign(TURN, old - new)
        if abs(new + turn - old) <= reach:
            self.turns[joint] += turn
            return new + turn
        raise MessageError(
            "jump",
            f"'{self._joints[joint]}' read {old:g} and then {new:g}, faster than a joint can "
            "move; its sensor has failed, or two publishers disagree on it",
        )

    def refuse_a_return(self, joint: int, old: float, new: float, before: int, now: int) -> None:
        """A step that the very next reading undoes is what two sources in turn look like."""
        step, (last_step, taken) = new - old, self._last_steps[joint]
        self._last_steps[joint] = step, now
        if taken == before and abs(step + last_step) <= _MISMATCH_OF_A_RETURN * abs(step):
            raise MessageError(
                "disagreement",
                f"'{self._joints[joint]}' reads {old:g} and {new:g} in turn; "
                "two publishers disagree on it, or its sensor has failed",
            )
