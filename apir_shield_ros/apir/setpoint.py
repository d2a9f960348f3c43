"""One robot's rows in the kernel. It decides nothing, and knows no clock."""

from functools import partial

import numpy as np

from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.apir.kernel.limits.tracking import window_around
from apir_shield_ros.apir.kernel.ops import UNLIMITED
from apir_shield_ros.apir.kernel.rows import Command, Motion
from apir_shield_ros.apir.kernel.runner import new_runner
from apir_shield_ros.apir.kernel.step import at_rest
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.tables import joint_row, limits_row, options_row, stated_in
from apir_shield_ros.arrays import Flags, Floats


class Setpoint:
    """The output from tick to tick. After any change of settings, mode or start, call `hold`."""

    def __init__(self, settings: Settings, compiled: bool | None = None) -> None:
        self.runner = new_runner(len(settings.joints), compiled)
        self._fresh: Floats = np.zeros(len(settings.joints))
        self._brakes_only = False
        self._period = 1 / settings.rate
        self.advance = partial(self.runner.advance, self._period)
        """One tick, and its output."""
        self.use(settings, None)
        self.runner.store(window_around(self._fresh, UNLIMITED))
        # This compiles, which must never happen in a tick.
        self.start_at(settings.apir.neutral)
        self.hold(settings.apir.neutral)
        self.advance()

    def use(self, settings: Settings, mode: str | None) -> None:
        """These settings and this mode's profile, from the next tick. The rate stays."""
        self._settings, self._own = settings, limits_row(settings.limits)
        self._profiles: dict[str | None, Limits] = {}
        self.runner.store(stated_in([settings.limits, *settings.profiles.values()]))
        self.runner.store(joint_row(settings.apir, settings.stop_value))
        self.brake_only(self._brakes_only)
        self.select(mode)

    def select(self, mode: str | None) -> None:
        """This mode's profile, from the next tick."""
        if mode not in self._profiles:
            self._profiles[mode] = limits_row(self._settings.limits_in(mode))
        self.runner.store(self._profiles[mode])

    def brake_only(self, brakes_only: bool) -> None:
        """Whether to give up the way back into a range or a tracking window."""
        self._brakes_only = brakes_only
        self.runner.store(options_row(self._settings)._replace(brakes_only=brakes_only))

    def start_at(self, output: Floats) -> None:
        """Go on from rest at this output."""
        self.runner.store(at_rest(output.copy(), self._own))

    def hold(self, command: Floats, driven: Flags | None = None) -> None:
        """Obey `command` in the `driven` joints (None for all), and stop the others."""
        age = self._fresh if driven is None else np.where(driven, 0.0, np.inf)
        self.runner.store(Command(command, age))
        self.runner.hold(self._period)

    def track(self, measured: Floats) -> None:
        """Keep the output near this pose, as far as the limits allow."""
        self.runner.store(window_around(measured, self._own.max_tracking_error))

    def advance_through(self, commands: Floats, outputs: Floats) -> None:
        """Fill `outputs` tick by tick, under each row of `commands` for an equal part of it."""
        self.runner.run_commands(commands, self._period, outputs)

    @property
    def output(self) -> Floats:
        return np.array(self.runner.output())

    @property
    def stop(self) -> Floats:
        """What a driver that was stopped at once would be left with."""
        return self.output if self._settings.interface.holds else self._settings.stop_value

    @property
    def at_rest(self) -> bool:
        """Whether the output is the stop value or, if the interface holds, has ceased to move."""
        if self._settings.interface.holds:
            return not self.runner.load(Motion).change.any()
        return not (self.runner.output() != self._settings.stop_value).any()
