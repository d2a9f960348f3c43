"""The measured pose, pieced together by name from any number of `joint_states` publishers."""

from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import NEVER, nanoseconds
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.stamps import time_of
from apir_shield_ros.messages.types import JOINT_STATE


class Measurements:
    """Each joint's latest finite position, and when it was measured."""

    def __init__(self, joints: tuple[str, ...]) -> None:
        self._joints = joints
        self._decoder = Decoder(JOINT_STATE, joints, "position")
        self.positions: Floats = np.zeros(len(joints))
        self.times = np.full(len(joints), NEVER)
        self._latest = NEVER

    def receive(self, message: Any, now: int, timeout: float) -> None:
        """Take the positions of our joints. A message that has none is somebody else's."""
        if not len(message.position):
            return
        try:
            slots, values, stamp = self._decoder.decode(message)
        except MessageError as error:
            if error.cause == "no known joint":
                return
            raise
        measured = time_of(stamp, now, timeout)
        # Another publisher may measure a joint that is NaN here; if none does, it ages.
        usable = np.isfinite(values)
        if measured < self._latest:
            usable &= self.times[slots] <= measured
        else:
            self._latest = measured
        if np.count_nonzero(usable) < len(usable):  # far quicker than all() on so few
            slots, values = slots[usable], values[usable]
        self.positions[slots] = values
        self.times[slots] = measured

    def forget(self) -> None:
        """Count every joint as never measured."""
        self.times[:] = self._latest = NEVER

    def stale_joints(self, now: int, timeout: float) -> list[str]:
        """The joints without a fresh position."""
        return [self._joints[i] for i in np.flatnonzero(self.times < now - nanoseconds(timeout))]

    def out_of_range(self, settings: Settings) -> str | None:
        """Why the output cannot start from this pose, if a joint is too far outside its limits."""
        lower, upper = settings.limits.lower, settings.limits.upper
        excess = np.maximum(lower - self.positions, self.positions - upper)
        for joint in np.flatnonzero(excess > settings.start_tolerance):
            return (
                f"'{self._joints[joint]}' is measured at {self.positions[joint]:g}, outside "
                f"[{lower[joint]:g}, {upper[joint]:g}] by more than start_tolerance; "
                "move it inside or widen its limits"
            )
        return None
