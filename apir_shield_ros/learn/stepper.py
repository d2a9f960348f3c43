"""The APIR node from one policy action to the next, for batches of arrays or tensors."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.apir.core import APIR, all_finite
from apir_shield_ros.apir.flow import Flow, Joints
from apir_shield_ros.apir.motion import UNLIMITED, Limits, Motion
from apir_shield_ros.apir.settings import Input, Settings
from apir_shield_ros.arrays import Array, clip, is_tracing, like, namespace
from apir_shield_ros.errors import ConfigError, InputError, suggest

_HUGE_COMMAND = 1e30  # saturates any joint, and is finite in float32


class State(NamedTuple):
    """All that the node remembers. Each field is shaped (..., joints), but `age` is (..., 1)."""

    output: Array
    change: Array
    """The output's change in the last tick; kept only under an acceleration limit."""
    command: Array
    """The last finite command, after scale and offset."""
    age: Array
    """Ticks since that command; infinite when there is none."""
    floor: Array
    """With `ceiling` and `bend`: the last tick's `Motion`, which a new profile starts from."""
    ceiling: Array
    bend: Array


class _Constants(NamedTuple):
    joints: Joints
    motion: Motion
    """The joints' own limits, shaped (joints,)."""
    profiles: Motion | None
    """One row for each mode."""
    obeyed: Array
    scale: Array
    offset: Array
    stop: Array | None
    tracking_error: Array


class Stepper:
    """Pure functions of a `State`, for the joints that one input drives.

    An action is in the input's order and units, and an output in the node's. One step is a single
    tick of `dt`, or with `every_tick` as many of the node's own as fit.
    """

    def __init__(
        self, settings: Settings, dt: float, source: str | None = None, every_tick: bool = False
    ) -> None:
        self.settings, self.dt, self.input = settings, dt, _input(settings, source)
        self.joints = tuple(joint for joint in settings.joints if joint in self.input.joints)
        self._own = [settings.joints.index(joint) for joint in self.joints]
        self._order = [self.input.joints.index(joint) for joint in self.joints]
        whole = settings.apir
        keys = ("lower", "upper", "p1", "p2", "gamma", "neutral", "max_rate")
        self.apir = APIR(
            **{key: getattr(whole, key)[self._own] for key in keys},
            command_mode=whole.command_mode,
            names=self.joints,
        )
        self.ticks = round(dt * settings.rate) if every_tick else 1
        if every_tick and not math.isclose(self.ticks, dt * settings.rate):
            raise ConfigError(
                f"every_tick needs a dt of whole periods of {settings.rate:g} Hz; it is {dt:g} s"
            )
        self.tick = dt / self.ticks
        self._oldest = math.floor(settings.command_timeout / self.tick + 1e-9)
        self._reorders = self._order != sorted(self._order)
        self._rescales = bool((self.input.scale != 1).any() or self.input.offset.any())
        rates = settings.limits.max_rate, settings.limits.max_slowdown_rate
        self._clamps = bool(settings.profiles or np.isfinite(rates).any())
        self._constants: dict[tuple[Any, Any], _Constants] = {}

    def start(self, template: Array, pose: Array = None) -> State:
        """At rest with no command: at `pose`, by default at the stop value or else at neutral."""
        xp, constants = namespace(template), self.constants(template)
        joints, motion = constants.joints, constants.motion
        if pose is None:
            pose = joints.neutral if constants.stop is None else constants.stop
        else:
            self._check_shape("the start", pose)
            if not all_finite(xp, pose):
                raise InputError("the start contains NaN or infinity")
        output = clip(xp, pose, joints.lower, joints.upper)
        zero = xp.zeros_like(output)
        bend = zero + (UNLIMITED if motion.bend is None else motion.bend)
        never = zero[..., :1] + math.inf
        return State(
            output,
            zero,
            zero + joints.neutral,
            never,
            zero + joints.lower,
            zero + joints.upper,
            bend,
        )

    def step(
        self,
        state: State,
        action: Array,
        mode: Array = None,
        measured: Array = None,
        gains: dict[str, Array] | None = None,
        make_flow: Callable[[Joints, Array, float], Flow] | None = None,
    ) -> State:
        """The state `dt` later. `mode` holds names' indices, shaped (...), or is one name."""
        self._check_shape("the action", action)
        xp, constants = namespace(action), self.constants(action)
        joints = constants.joints._replace(**(gains or {}))
        limits, obeyed = self._in_mode(constants, mode, tuple(action.shape[:-1]))
        command, age = self._receive(constants, state, action, obeyed)
        window = None if measured is None else self._window(constants, measured)

        flow = (make_flow or self.apir.flow)(joints, limits.fit(command), self.tick)
        settled = None if limits.bend is None else flow.equilibrium()
        u, change = _absorb_rounding(xp, state.output, joints), state.change
        motion = limits._replace(floor=state.floor, ceiling=state.ceiling, bend=state.bend)
        for tick in range(1, self.ticks + 1):
            goal, rest = flow(u), settled
            if age is not None:
                driven = age + tick <= self._oldest
                goal = xp.where(driven, goal, u if constants.stop is None else constants.stop)
                rest = None if rest is None else xp.where(driven, rest, u)
            motion = limits if constants.profiles is None else limits.entered(motion, u, change)[0]
            if window is not None:
                motion = motion.within(u, window)
            if limits.bend is not None:
                u, change = motion.approach(u, change, goal, rest)
            elif self._clamps or window is not None:
                u, _ = motion.approach(u, change, goal, rest)
            else:
                u = _absorb_rounding(xp, goal, joints)

        age = xp.zeros_like(u[..., :1]) if age is None else age
        state = state._replace(output=u, change=change, command=command, age=age + self.ticks)
        if constants.profiles is not None and motion.bend is not None:
            state = state._replace(floor=motion.floor, ceiling=motion.ceiling, bend=motion.bend)
        return state

    def constants(self, template: Array) -> _Constants:
        """Everything fixed, in the kind, dtype and device of `template`."""
        key = (template.dtype, None if isinstance(template, np.ndarray) else template.device)
        if key not in self._constants:
            settings, source, own = self.settings, self.input, self._own
            modes, stop = settings.modes, settings.stop_value
            obeyed = np.array([mode in source.modes for mode in modes], float)
            self._constants[key] = _Constants(
                self.apir.constants(template),
                self._motion([settings.limits], (0, own), template),
                self._motion(list(map(settings.limits_in, modes)), (..., own), template)
                if modes
                else None,
                like(obeyed[:, None], template) > 0,
                like(source.scale[self._order], template),
                like(source.offset[self._order], template),
                None if stop is None else like(stop[own], template),
                like(np.minimum(settings.max_tracking_error[own], UNLIMITED), template),
            )
        return self._constants[key]

    def _motion(self, rows: list[Limits], index: Any, template: Array) -> Motion:
        stacked = {key: np.array([vars(row)[key] for row in rows])[index] for key in vars(rows[0])}
        together = self.settings.scale_together
        return Motion.of(Limits(**stacked), self.tick, together=together, template=template)

    def _in_mode(
        self, constants: _Constants, mode: Array, batch: tuple[int, ...]
    ) -> tuple[Motion, Array]:
        """The limits in force, and where the input is obeyed (None for everywhere)."""
        names, profiles = self.settings.modes, constants.profiles
        if profiles is None:
            if mode is not None:
                raise InputError("a mode was given, but the parameters have no modes")
            return constants.motion, None
        if mode is None:
            raise InputError(f"the parameters have modes, so name one of: {', '.join(names)}")
        if isinstance(mode, str):
            if mode not in names:
                raise InputError(f"unknown mode '{mode:.80}'; {suggest(mode, names)}")
            mode = names.index(mode)
        elif not is_tracing(xp := namespace(mode)):
            indices = np.asarray(mode) if xp is np else mode
            if "int" not in str(indices.dtype) or tuple(indices.shape) not in ((), batch):
                raise InputError(f"mode must be a name, an index, or indices shaped {batch}")
            if ((indices < 0) | (indices >= len(names))).any():
                raise InputError(f"a mode's index must be from 0 to {len(names) - 1}")
        rows = [None if table is None else table[mode] for table in profiles[:-1]]
        return Motion._make([*rows, profiles.together]), constants.obeyed[mode]

    def _receive(
        self, constants: _Constants, state: State, action: Array, obeyed: Array
    ) -> tuple[Array, Array]:
        """The command in force and its age, which is None if every row is fresh.

        Like the node, this refuses a whole action for one NaN or infinity in it.
        """
        xp, finite = namespace(action), None
        if is_tracing(xp) or not all_finite(xp, action):
            finite = xp.isfinite(action).all(-1)[..., None]
            action = xp.where(finite, action, 0.0)
        command = action[..., self._order] if self._reorders else action
        if self._rescales:
            with np.errstate(over="ignore") if xp is np else nullcontext():
                command = constants.offset + constants.scale * command
            command = clip(xp, command, -_HUGE_COMMAND, _HUGE_COMMAND)
        age = None
        if finite is not None:
            command, age = xp.where(finite, command, state.command), xp.where(finite, 0, state.age)
        if obeyed is not None:
            age = xp.where(
                obeyed, xp.zeros_like(command[..., :1]) if age is None else age, math.inf
            )
        return command, age

    def _window(self, constants: _Constants, measured: Array) -> tuple[Array, Array]:
        self._check_shape("the measured pose", measured)
        xp = namespace(measured)
        known = xp.isfinite(measured)
        measured = xp.where(known, measured, 0.0)
        error = xp.where(known, constants.tracking_error, UNLIMITED)
        return measured - error, measured + error

    def _check_shape(self, what: str, value: Array) -> None:
        if value.ndim == 0 or value.shape[-1] != len(self.joints):
            raise InputError(
                f"{what} must be shaped (..., {len(self.joints)}), one value for each joint; "
                f"it is {tuple(value.shape)}"
            )


def _input(settings: Settings, name: str | None) -> Input:
    inputs = {source.name: source for source in settings.inputs}
    if name is None and len(inputs) == 1:
        return settings.inputs[0]
    name = name or "policy"
    if name not in inputs:
        raise ConfigError(f"there is no input called '{name}'; {suggest(name, inputs)}")
    return inputs[name]


def _absorb_rounding(xp: Any, u: Array, joints: Joints) -> Array:
    """`u` within the limits. The gradient passes untouched, which saves a slow masked product."""
    if xp is np or is_tracing(xp) or not u.requires_grad:
        return clip(xp, u, joints.lower, joints.upper)
    u = u.clone()
    u.detach().clamp_min_(joints.lower).clamp_max_(joints.upper)
    return u
