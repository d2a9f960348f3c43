"""The commands in force: who may drive each joint, with what, and until when."""

from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.clock import FOREVER, NEVER, nanoseconds
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.stamps import time_of

_HUGE_VALUE = 1e100  # saturates any joint, and cannot overflow when scaled


class Commands:
    """Each joint's latest command, in the output's order and units."""

    def __init__(self, settings: Settings) -> None:
        self._joints = settings.joints
        self._inputs = {source.name: source for source in settings.inputs}
        place = {joint: index for index, joint in enumerate(settings.joints)}
        self._places = {
            source.name: np.array([place[joint] for joint in source.joints])
            for source in settings.inputs
        }
        self._decoders = {
            source.name: Decoder(source.type, source.joints, settings.interface)
            for source in settings.inputs
        }
        self.values: Floats = np.array(settings.apir.neutral)
        self._times = np.full(len(settings.joints), NEVER)
        self.driven: Flags = np.zeros(len(settings.joints), bool)
        """Which joints had a fresh command at the last `refresh`."""
        self.review_at = FOREVER
        """`refresh` can give another result only after this time."""
        self.latest = dict.fromkeys(self._inputs, NEVER)
        """When each input's last obeyed command was sent."""

    def receive(self, name: str, message: Any, now: int, timeout: float, obey: bool) -> None:
        """Take a whole message, or raise MessageError and take none of it."""
        source = self._inputs[name]
        slots, values, stamp = self._decoders[name].decode(message)
        finite = np.isfinite(values)
        if np.count_nonzero(finite) < len(finite):
            bad = int(np.argmin(finite))
            raise MessageError("not finite", f"'{source.joints[slots[bad]]}' is {values[bad]}")
        sent = time_of(stamp, now, timeout)
        if obey:
            if stamp:  # a message that was overtaken on its way must not undo a later one
                newer = self._times[self._places[name][slots]] <= sent
                slots, values = slots[newer], values[newer]
            places = self._places[name][slots]
            values = np.minimum(np.maximum(values, -_HUGE_VALUE), _HUGE_VALUE)
            self.values[places] = source.offset[slots] + source.scale[slots] * values
            self._times[places] = self.latest[name] = sent
            self.review_at = NEVER

    def obeys(self, name: str, mode: str | None) -> bool:
        """Whether an input is obeyed in a mode; None stands for a missing one."""
        modes = self._inputs[name].modes
        return not modes or mode in modes

    def forget(self) -> None:
        """Drop every command, so that nothing can revive it."""
        self._times[:] = NEVER
        self.review_at = NEVER

    def change_mode(self, old: str | None, new: str) -> None:
        """Drop the commands of the inputs that the new mode does not obey."""
        for name, places in self._places.items():
            if self.obeys(name, old) and not self.obeys(name, new):
                self._times[places] = NEVER
        self.review_at = NEVER

    def refresh(self, now: int, timeout: float) -> int:
        """Time out what is stale, and return how many joints are still driven."""
        span = nanoseconds(timeout)
        self.driven = self._times >= now - span
        count = int(np.count_nonzero(self.driven))
        if count < len(self._times):
            self._times[~self.driven] = NEVER  # a longer timeout set later must not revive them
        self.review_at = min(self._times[self.driven].tolist()) + span if count else FOREVER
        return count

    def silent_inputs(self, mode: str | None) -> list[str]:
        """The inputs that should be driving a joint and are not."""
        return [
            name
            for name, places in self._places.items()
            if self.obeys(name, mode) and not self.driven[places].all()
        ]
