"""The commands in force: who may drive each joint, with what, and until when."""

import math

import numpy as np

from apir_shield_ros.apir.kernel.action import HUGE_VALUE
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import DRIVING, Cause, State, Status
from apir_shield_ros.arrays import Flags, Floats, Slots, all_finite
from apir_shield_ros.clock import FOREVER, NEVER, nanoseconds
from apir_shield_ros.errors import MessageError

_INTERRUPTIONS = {
    Cause.STALL: "the loop stalled",
    Cause.REWIND: "the clock went back",
    Cause.WATCHDOG: "the heartbeat lapsed",
}


class Commands:
    """Each joint's latest command, in the output's order and units. Times are in nanoseconds."""

    def __init__(self, settings: Settings) -> None:
        self._inputs = {source.name: source for source in settings.inputs}
        place = {joint: index for index, joint in enumerate(settings.joints)}
        self._places = {
            source.name: np.array([place[joint] for joint in source.joints])
            for source in settings.inputs
        }
        self.values: Floats = np.array(settings.apir.neutral)
        self._times = np.full(len(settings.joints), NEVER)
        self._all: Flags = np.ones(len(settings.joints), bool)
        self.driven: Flags = ~self._all
        """Which joints had a fresh command at the last `refresh`."""
        self.driven_count, self.drive_all = 0, False
        self.fresh_until = FOREVER
        """When the first of the driven joints times out."""
        self.latest = dict.fromkeys(self._inputs, NEVER)
        """When each input's last obeyed command was sent."""
        self.use(settings)

    def use(self, settings: Settings) -> None:
        """A new timeout."""
        self.timeout = self._stated_timeout = nanoseconds(settings.command_timeout)
        self.changed = True
        """Whether a command has come or was dropped since the last `refresh`."""

    def allow_for(self, resolution: int) -> None:
        """Of the clock that dates the next command."""
        self.timeout = self._stated_timeout + resolution

    def admit(self, name: str, slots: Slots, values: Floats) -> Floats:
        """The values of an input's joints `slots`, cut to `HUGE_VALUE`, or a MessageError."""
        if math.hypot(*values.tolist()) <= HUGE_VALUE:  # NaN fails this too
            return values
        if not all_finite(values):
            bad = int(np.argmin(np.isfinite(values)))
            joint = np.array(self._inputs[name].joints)[slots][bad]
            raise MessageError("not finite", f"'{joint}' is {values[bad]}")
        return np.clip(values, -HUGE_VALUE, HUGE_VALUE)

    def preview(self, name: str, rows: Floats) -> Floats:
        """What `values` would be after each of these finite rows for all of an input's joints."""
        source, whole = self._inputs[name], np.tile(self.values, (len(rows), 1))
        rows = np.clip(rows, -HUGE_VALUE, HUGE_VALUE)
        whole[:, self._places[name]] = source.offset + source.scale * rows
        return whole

    def take(self, name: str, slots: Slots, values: Floats, sent: int, stamped: bool) -> None:
        """Obey admitted values from now on."""
        source, places = self._inputs[name], self._places[name][slots]
        values = source.offset[slots] + source.scale[slots] * values
        if stamped:  # a message that was overtaken on its way must not undo a later one
            newer = self._times[places] <= sent
            places, values = places[newer], values[newer]
        self.values[places] = values
        self._times[places] = self.latest[name] = sent
        self.changed = True

    def obeys(self, name: str, mode: str | None) -> bool:
        """Whether an input is obeyed in a mode; None stands for a missing one."""
        modes = self._inputs[name].modes
        return not modes or mode in modes

    def forget(self) -> None:
        """Drop every command, so that nothing can revive it."""
        self._times[:] = NEVER
        self.changed = True

    def change_mode(self, old: str | None, new: str) -> None:
        """Drop the commands of the inputs that the new mode does not obey."""
        for name, places in self._places.items():
            if self.obeys(name, old) and not self.obeys(name, new):
                self._times[places] = NEVER
        self.changed = True

    def refresh(self, now: int) -> bool:
        """Time out what is stale. Returns whether a joint that was driven no longer is."""
        self.changed, timeout = False, self.timeout
        oldest = min(self._times.tolist())
        self.drive_all = oldest >= now - timeout
        if self.drive_all:
            self.driven, self.driven_count = self._all, len(self._all)
            self.fresh_until = oldest + timeout
            return False
        before, self.driven = self.driven, self._times >= now - timeout
        self.driven_count = int(np.count_nonzero(self.driven))
        self._times[~self.driven] = NEVER  # a longer timeout set later must not revive them
        self.fresh_until = self._fresh_until(self.driven)
        return bool((before & ~self.driven).any())

    def fresh_without(self, name: str) -> int:
        """`fresh_until` for the joints of all the other inputs."""
        others = self.driven.copy()
        others[self._places[name]] = False
        return self._fresh_until(others)

    def status(self, mode: str | None, if_silent: State, interrupted_by: Cause | None) -> Status:
        """As of the last `refresh`, with each input named that should be driving and is not."""
        if self.drive_all:
            return DRIVING
        obeyed = (name for name in self._places if self.obeys(name, mode))
        if silent := [name for name in obeyed if not self.driven[self._places[name]].all()]:
            reason = f"no fresh command from {', '.join(silent)}"
            if interrupted_by:
                reason += f" since {_INTERRUPTIONS[interrupted_by]}"
            return Status(if_silent, interrupted_by or Cause.NO_COMMAND, reason)
        if self.driven_count:
            return DRIVING
        return Status(State.WAITING, Cause.NO_INPUT, f"no input is obeyed in mode {mode}")

    def _fresh_until(self, joints: Flags) -> int:
        return min(self._times[joints].tolist(), default=FOREVER) + self.timeout
