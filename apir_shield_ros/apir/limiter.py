"""`Limiter`: the APIR node without ROS, for plain vectors and times in seconds."""

import math
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.settings import Input
from apir_shield_ros.apir.status import Status
from apir_shield_ros.arrays import EVERY_SLOT, Floats, as_floats
from apir_shield_ros.clock import SECOND, whole_periods
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.errors import ConfigError, InputError, MessageError, Refusals
from apir_shield_ros.files import PathLike

MAX_TIME = 4e9
"""Seconds either side of zero, which covers the Unix clock until 2096."""
MAX_RUN_VALUES = 10**9
_EARLY_SHARE = 0.25
_LONGEST_LEAD = SECOND


class Out(NamedTuple):
    """What the driver is to be sent, in the order of `Limiter.joints`; None for what it lacks."""

    position: Floats | None = None
    velocity: Floats | None = None
    effort: Floats | None = None
    kp: Floats | None = None
    kd: Floats | None = None


class Limiter:
    """Makes the APIR node's decisions, with its numbers. docs/limiter.md is its manual.

    `source` is the node's parameter file, or the mapping that `read_parameters` gives. `node` picks
    the file's section. `compiled` asks for numba or for numpy; by default numba, if installed.
    """

    def __init__(
        self,
        source: PathLike | Mapping[str, Any],
        *,
        node: str = "/apir",
        compiled: bool | None = None,
    ) -> None:
        if isinstance(source, str | os.PathLike):
            source = read_parameters(source, node)
        elif not isinstance(source, Mapping):
            raise ConfigError(f"expected a parameter file or its values, not {source!r:.80}")
        self._settings = settings = apir_settings(source)
        self._loop = ControlLoop(settings, compiled)
        self._supervisor = self._loop.supervisor
        self._early = round(_EARLY_SHARE * SECOND / settings.rate)
        self._fields: list[Floats | None] = list(Out())
        self._channel = Out._fields.index(settings.interface.channel)
        self.joints: tuple[str, ...] = settings.joints
        """In the order of the output and of measurements."""
        self.inputs = {source.name: source.joints for source in settings.inputs}
        """Each input's joints, in the order of its commands."""
        self.period: float = 1 / settings.rate
        """Seconds between two ticks."""
        self.kernel: str = self._loop.setpoint.runner.name
        """What runs the tick: numba or numpy."""
        self.refusals: Refusals = self._loop.refusals
        """Refused commands and measurements, counted by source and cause."""

    def measure(
        self, t: float, position: ArrayLike, velocity: ArrayLike | None = None
    ) -> MessageError | None:
        """The pose that was measured at `t`. A NaN stands for a joint that was not measured.

        Returns the error for which it was refused, or None. No present limit reads `velocity`.
        """
        position = _vector(position, "position", len(self.joints))
        if velocity is not None:
            _vector(velocity, "velocity", len(self.joints))
        try:
            self._supervisor.on_measurement(EVERY_SLOT, position, self._stamp(t))
        except MessageError as error:
            return self.refusals.note("measurement", error)
        return None

    def command(self, t: float, values: ArrayLike, input: str | None = None) -> MessageError | None:
        """An input's values at `t`, in its own order and before its scale and offset.

        Returns the error for which they were refused, such as a NaN, or None. A refusal raises
        nothing, so that the caller's loop lives on and sends the stop.
        """
        source = self._settings.input_called(input)
        values = _vector(values, "the command", len(source.joints))
        return self._send(source, values, self._stamp(t))

    def select_mode(self, t: float, mode: str) -> MessageError | None:
        """The mode at `t`, which must be repeated within `mode_timeout`.

        Returns the error for which it was refused, or None. An unknown one stops the joints too.
        """
        if not self._settings.modes:
            raise InputError("a mode was given, but the parameters have no modes")
        try:
            self._supervisor.on_mode(str(mode), self._stamp(t))
        except MessageError as error:
            if mode not in self._settings.modes:
                raise
            return self.refusals.note("mode", error)
        return None

    def tick(self, t: float) -> Out | None:
        """What the node would send at `t`; None while it is silent, and between two periods."""
        if (now := _nanoseconds(t)) < self._supervisor.now:
            self._allow_for_early_events(now)
        output = self._loop.tick(now, self._early)
        if output is None:
            return None
        self._fields[self._channel] = output
        return tuple.__new__(Out, self._fields)  # twice as fast as Out(...)

    def run(self, t: float, commands: ArrayLike, period: float, input: str | None = None) -> Out:
        """Many ticks in one call, for commands shaped (steps, joints) that are `period` apart.

        It equals `command` and then `tick` for each period, from `t` or, if that is not yet due,
        from the next tick. The arrays are shaped (ticks, joints), with NaN for a silent tick.
        """
        loop, source = self._loop, self._settings.input_called(input)
        commands = as_floats(commands, "commands").astype(np.float64, copy=False)
        if commands.ndim != 2 or commands.shape[1] != len(source.joints):
            shape = f"(steps, {len(source.joints)})"
            raise InputError(f"commands must be shaped {shape}; they are {commands.shape}")
        if not (ticks := whole_periods(period, self._settings.rate)):
            raise InputError(f"period must be a whole number of ticks of {self.period:g} s")
        if len(commands) * ticks * len(self.joints) > MAX_RUN_VALUES:
            raise InputError(f"one run can return at most {MAX_RUN_VALUES:,} values")
        outputs = np.empty((len(commands) * ticks, len(self.joints)))
        # Each bad row, the row before it and the last one go through the supervisor.
        bad = np.flatnonzero(~np.isfinite(commands).all(axis=1))
        ends = np.append(bad, len(commands))
        now, row = _nanoseconds(t), 0
        self._allow_for_early_events(now)
        if now >= self._supervisor.now:
            now = max(now, loop.next_tick or now)
        while row < len(commands):
            self._supervisor.see(now)
            self._send(source, commands[row], None)
            for index in range(row * ticks, (row + 1) * ticks):
                output = loop.tick(now)
                outputs[index], now = np.nan if output is None else output, loop.schedule.due
            row += 1
            steady = commands[row : max(ends[np.searchsorted(ends, row - 1)] - 1, row)]
            row += loop.skip_through(source.name, steady, ticks, outputs[row * ticks :])
            now = loop.schedule.due
        return Out(**{self._settings.interface.channel: outputs})

    def stop(self, t: float) -> None:
        """Stop all joints within their limits, and obey no command until `reset`."""
        self._stamp(t)
        self._supervisor.stop()

    def reset(self, t: float) -> None:
        """End a latch: once at rest, the joints start afresh. `t` may begin a new episode."""
        self._supervisor.see(_nanoseconds(t))
        self._supervisor.reset()

    def status(self) -> Status:
        """The state as of the last tick, stop or reset, and its cause."""
        return self._supervisor.status

    @property
    def blocked(self) -> tuple[str, ...]:
        """The joints that have not followed the output for their `blocked_timeout`."""
        return tuple(self._supervisor.blockage.blocked)

    @property
    def missed_ticks(self) -> int:
        """Periods for which `tick` came too late, and by which the output has fallen behind."""
        return self._loop.schedule.missed_ticks

    def _send(self, source: Input, values: Floats, stamp: int | None) -> MessageError | None:
        try:
            self._supervisor.on_command(source.name, EVERY_SLOT, values, stamp)
        except MessageError as error:
            return self.refusals.note(source.name, error)
        return None

    def _allow_for_early_events(self, now: int) -> None:
        """An event that was dated a little after this tick has not made the clock go back."""
        due = self._loop.next_tick
        follows_last_tick = due is None or now >= due - 2 * self.period * SECOND
        if follows_last_tick and 0 < self._supervisor.now - now <= _LONGEST_LEAD:
            self._supervisor.redate(now)

    def _stamp(self, t: float) -> int | None:
        """A time before the latest dates an event that was delayed; it does not rewind."""
        time = _nanoseconds(t)
        if time < self._supervisor.now:
            return time
        self._supervisor.see(time)
        return None


def _nanoseconds(t: float) -> int:
    if not -MAX_TIME <= t <= MAX_TIME:
        raise InputError(f"t must be in seconds, within +/-{MAX_TIME:g}; it is {t}")
    return math.floor(float(t) * 1e9 + 0.5)


def _vector(values: ArrayLike, name: str, joints: int) -> Floats:
    vector = as_floats(values, name)
    if vector.shape != (joints,):
        raise InputError(
            f"{name} must be shaped ({joints},), one value for each joint; it is {vector.shape}"
        )
    return vector.astype(np.float64, copy=False)
