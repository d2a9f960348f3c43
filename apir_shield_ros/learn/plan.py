"""How one action of a policy maps onto the node's ticks, and the kernel's rows for that."""

import math
from typing import NamedTuple

import numpy as np

from apir_shield_ros.apir.kernel.action import HUGE_VALUE, Source
from apir_shield_ros.apir.kernel.limits import Limits, Stated
from apir_shield_ros.apir.kernel.limits.tracking import Window, window_around
from apir_shield_ros.apir.kernel.ops import UNLIMITED, clip, is_finite, where
from apir_shield_ros.apir.kernel.rows import Joint, Options
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.tables import joint_row, limits_row, options_row, stated_in
from apir_shield_ros.arrays import EVERY_SLOT, Array, all_finite, like, namespace, require_joints
from apir_shield_ros.clock import SECOND, nanoseconds, whole_periods
from apir_shield_ros.errors import ConfigError, InputError, suggest

_RANGE = ("lower", "upper")


class Constants(NamedTuple):
    """Rows of one kind, dtype and device."""

    joint: Joint
    own: Limits
    source: Source
    by_mode: Limits
    """Each field is shaped (modes, joints)."""
    first_ages: Array
    """Shaped (modes, 1)."""


class Plan:
    """For the joints that one input drives, in the node's order: `ticks` ticks of `period` each."""

    def __init__(self, settings: Settings, dt: float, source: str | None, every_tick: bool) -> None:
        self.settings, self.dt, self.input = settings, dt, settings.input_called(source)
        self.joints = tuple(joint for joint in settings.joints if joint in self.input.joints)
        self._own = np.array([settings.joints.index(joint) for joint in self.joints])
        self._refuse_shared_scaling()
        order = [self.input.joints.index(joint) for joint in self.joints]
        self.order = None if order == sorted(order) else order
        """Where each joint is in an action; None if the orders agree."""
        self.apir = settings.apir.with_changes(self._own)
        self.limits = self._of_own_joints(settings.limits)
        self.by_mode = [self._of_own_joints(settings.limits_in(mode)) for mode in settings.modes]
        self.stated = stated_in([self.limits, *self.by_mode])

        self.ticks = self._node_ticks() if every_tick else 1
        self.period = 1 / settings.rate if self.ticks > 1 else dt
        timeout_ticks = math.floor(
            (nanoseconds(settings.command_timeout) + 0.5) / SECOND / self.period
        )
        self.options = options_row(settings)._replace(
            limits_change=bool(settings.profiles), timeout_ticks=timeout_ticks
        )
        if self._one_tick_is_exact(timeout_ticks):
            self.options = self.options._replace(timeout_ticks=timeout_ticks // self.ticks)
            self.ticks, self.period = 1, dt
        self._unmeasured = self.options._replace(unmeasured=True), self.stated
        if not (every_tick and self._window_binds_a_perfect_follower()):
            untracked = self.stated._asdict() | {"max_tracking_error": 0.0}
            self._unmeasured = self.options, Stated(*untracked.values())

    def flags(self, is_measured: bool) -> tuple[Options, Stated]:
        """Without a measured pose, the robot is taken to follow the output exactly."""
        return (self.options, self.stated) if is_measured else self._unmeasured

    def constants(self, template: Array) -> Constants:
        settings, source = self.settings, self.input
        order = self.order or EVERY_SLOT
        largest = float(namespace(template).finfo(template.dtype).max)
        stacked = Limits(*np.stack(self.by_mode or [self.limits], axis=1))
        ages = [[0.0 if mode in source.modes else math.inf] for mode in settings.modes]
        return Constants(
            joint_row(self.apir, settings.stop_value[self._own], template),
            limits_row(self.limits, template),
            Source(
                scale=like(source.scale[order], template),
                offset=like(source.offset[order], template),
                huge_value=min(HUGE_VALUE, largest / 1e13),
                first_age=0.0,
            ),
            limits_row(stacked, template),
            like(np.array(ages), template),
        )

    def start(self, joint: Joint, pose: Array = None) -> Array:
        """The first output: the pose, by default the stop value or, if there is none, neutral."""
        if pose is None:
            return joint.neutral if self.settings.interface.holds else joint.stop_value
        require_joints(pose, "the start", len(self.joints))
        if not all_finite(pose):
            raise InputError("the start contains NaN or infinity")
        return clip(pose, joint.lower, joint.upper)

    def mode_index(self, mode: str | None) -> int | None:
        """A mode's place in the file's `modes`; None if the file has none."""
        names = self.settings.modes
        if not names:
            if mode is not None:
                raise InputError("a mode was given, but the parameters have no modes")
            return None
        if mode is None:
            raise InputError(f"the parameters have modes, so name one of: {', '.join(names)}")
        if mode not in names:
            raise InputError(f"unknown mode '{mode!s:.80}'; {suggest(mode, names)}")
        return names.index(mode)

    def window(self, own: Limits, measured: Array) -> Window:
        """A joint whose measurement is not finite is not held back."""
        require_joints(measured, "the measured pose", len(self.joints))
        known = is_finite(measured)
        error = where(known, own.max_tracking_error, UNLIMITED)
        return window_around(where(known, measured, 0.0), error)

    def _of_own_joints(self, limits: Limits) -> Limits:
        return Limits(*(values[self._own] for values in limits))

    def _node_ticks(self) -> int:
        rate = self.settings.rate
        if ticks := whole_periods(self.dt, rate):
            return ticks
        raise ConfigError(
            f"dt is {self.dt:g} s, which is not a number of whole periods of {rate:g} Hz, so the "
            f"node would hold some commands longer than others. Set rate to a multiple of "
            f"{1 / self.dt:g}, such as {math.ceil(rate * self.dt) / self.dt:g}, or pass "
            "every_tick=False for an approximation"
        )

    def _one_tick_is_exact(self, timeout_ticks: int) -> bool:
        """The equation is solved exactly, but a limit or a timeout may act at any tick."""
        in_motion = any(value for key, value in self.stated._asdict().items() if key not in _RANGE)
        is_steep = self.options.direct and self.options.max_gamma > 2
        has_clamps = in_motion or self.options.limits_change or self.options.together
        return not (has_clamps or is_steep or timeout_ticks % self.ticks)

    def _window_binds_a_perfect_follower(self) -> bool:
        """The output brakes for the window's edge, and cannot pass it in one tick."""
        too_narrow = self.limits.max_tracking_error < self.limits.max_rate * self.period
        return bool(self.stated.max_acceleration or too_narrow.any())

    def _refuse_shared_scaling(self) -> None:
        for other in self.settings.inputs:
            if self.settings.scale_together and not set(other.joints) <= set(self.joints):
                raise ConfigError(
                    f"with scale_together, the node scales input '{self.input.name}' by what input "
                    f"'{other.name}' asks for, which training cannot know; drive all joints from "
                    "one input, or turn scale_together off"
                )


def in_mode(constants: Constants, mode: Array) -> tuple[Limits, Source]:
    """The rows for a mode's index, or for each environment's. None stands for no modes."""
    if mode is None:
        return constants.own, constants.source
    limits = Limits(*(values[mode] for values in constants.by_mode))
    return limits, constants.source._replace(first_age=constants.first_ages[mode])
