"""The public `APIR` class: checked arguments around the flows, in the caller's dtype."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apir_shield_ros.apir.flow import TINY, Flow, Joints, LagFlow, direct_flow
from apir_shield_ros.apir.joint_values import (
    check_equation,
    default_neutral,
    per_joint,
    require_within,
)
from apir_shield_ros.apir.motion import UNLIMITED, limit_rate
from apir_shield_ros.arrays import Array, at_least, clip, is_tracing, like, namespace, range_like
from apir_shield_ros.errors import ConfigError, InputError, suggest

COMMAND_MODES = ("direct", "target")
_LONGEST_STEP = 1e12  # seconds; every flow has settled by then, and decay * dt fits float32


class APIR:
    """Turns any finite command into an output that stays within per-joint limits.

    With `command_mode="direct"`, and u, c and the limit L on u's side measured from `neutral`:

        du/dt = p1 c (1 - (u/L)^gamma) - p2 u

    With `"target"` it is the first-order lag du/dt = p2 (clip(c) - u). Each argument is one number
    or one for each joint. p1 and p2 are in 1/s, and `max_rate` in the output's unit per second.
    `neutral` defaults to 0 where the range contains 0, else to its middle. Errors use `names`.
    """

    def __init__(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        p1: ArrayLike = 20.0,
        p2: ArrayLike = 20.0,
        gamma: ArrayLike = 2,
        neutral: ArrayLike | None = None,
        max_rate: ArrayLike | None = None,
        command_mode: str = "direct",
        names: Sequence[str] | None = None,
    ) -> None:
        if command_mode not in COMMAND_MODES:
            raise ConfigError(
                f"unknown command_mode {command_mode!r}; {suggest(command_mode, COMMAND_MODES)}"
            )
        values = per_joint(
            {
                "lower": lower,
                "upper": upper,
                "p1": p1,
                "p2": p2,
                "gamma": gamma,
                "neutral": 0.0 if neutral is None else neutral,
                "max_rate": math.inf if max_rate is None else max_rate,
            }
        )
        count = len(values["lower"])
        self.names = tuple(map(str, range(count)) if names is None else names)
        if len(self.names) != count:
            raise ConfigError(f"there are {len(self.names)} names for {count} joints")
        check_equation(self.names, values, command_mode)
        self.lower, self.upper = values["lower"], values["upper"]
        self.p1, self.p2, self.gamma = values["p1"], values["p2"], values["gamma"]
        self.max_rate = values["max_rate"]
        self.neutral = (
            default_neutral(self.lower, self.upper) if neutral is None else values["neutral"]
        )
        require_within(self.names, "neutral", self.neutral, self.lower, self.upper, "the limits")
        self.command_mode = command_mode
        self._max_gamma = int(self.gamma.max())
        self._limits_rate = bool(np.isfinite(self.max_rate).any())
        self._constants: dict[tuple[Any, Any], Joints] = {}

    def step(self, u: Array, command: Array, dt: float) -> Array:
        """The output `dt` seconds after `u`, with the command held meanwhile.

        Both are arrays or tensors shaped (..., joints); the result has the dtype and device of `u`.
        A `u` outside the limits starts from the nearest one. NaN and infinity are refused.
        """
        if not dt >= 0:
            raise InputError(f"dt must be zero or more seconds; it is {dt}")
        dt = min(float(dt), _LONGEST_STEP)
        xp = namespace(u, command)
        template = u if namespace(u) is xp else command
        template, (u, command) = self._prepare(template, u=u, command=command)
        joints = self.constants(u)
        u = clip(xp, u, joints.lower, joints.upper)
        goal = self.flow(joints, command, dt)(u)
        if self._limits_rate:
            goal = limit_rate(xp, u, goal, joints.max_rate * dt)
        return self._finish(goal, template)

    def equilibrium(self, command: Array) -> Array:
        """Where the output settles under a constant command shaped (..., joints)."""
        template, (command,) = self._prepare(command, command=command)
        return self._finish(
            self.flow(self.constants(command), command, 0.0).equilibrium(), template
        )

    def flow(self, joints: Joints, command: Array, dt: float) -> Flow:
        """The equation alone for a held command: no checks, no `max_rate` and no last clamp."""
        if self.command_mode == "target":
            return LagFlow(joints, command, dt)
        return direct_flow(joints, command, dt, self._max_gamma)

    def constants(self, template: Array) -> Joints:
        """The limits and gains in the kind, dtype and device of `template`."""
        key = (template.dtype, None if isinstance(template, np.ndarray) else template.device)
        if key not in self._constants:
            xp = namespace(template)
            lower, upper = range_like(self.lower, self.upper, template)
            if (lower > upper).any():
                raise InputError(
                    f"a joint's range is too narrow to hold any {template.dtype} value"
                )
            neutral = clip(xp, like(self.neutral, template), lower, upper)
            largest = min(UNLIMITED, float(xp.finfo(template.dtype).max))
            others = (self.p1, self.p2, self.gamma, self.max_rate)
            units = (np.zeros_like(self.lower), np.ones_like(self.lower))
            self._constants[key] = Joints(
                lower,
                upper,
                neutral,
                at_least(xp, neutral - lower, TINY),
                at_least(xp, upper - neutral, TINY),
                *(like(np.minimum(values, largest), template) for values in others + units),
            )
        return self._constants[key]

    def _prepare(self, template: Array, **arguments: Array) -> tuple[Array, list[Array]]:
        """The template as floats, and the checked arguments in its dtype or at least float32."""
        xp = namespace(template)
        template = _as_floats(xp, template, next(iter(arguments)))
        dtype = xp.promote_types(template.dtype, xp.float32)
        largest = float(xp.finfo(dtype).max)
        prepared = []
        for name, value in arguments.items():
            own = namespace(value)
            value = _as_floats(own, value, name)
            if value.ndim == 0 or value.shape[-1] != len(self.names):
                raise InputError(
                    f"{name} must be shaped (..., {len(self.names)}), "
                    f"one value for each joint; it is {tuple(value.shape)}"
                )
            if not all_finite(own, value):
                raise InputError(f"{name} contains NaN or infinity")
            if value.dtype != dtype:
                if float(own.finfo(value.dtype).max) > largest:
                    value = clip(own, value, -largest, largest)
                value = _cast(xp, value, dtype, template)
            prepared.append(value)
        shapes = [tuple(value.shape) for value in prepared]
        if shapes[0] != shapes[-1]:
            try:
                np.broadcast_shapes(*shapes)
            except ValueError:
                raise InputError(f"u and command have unmatched shapes: {shapes}") from None
        return template, prepared

    def _finish(self, result: Array, template: Array) -> Array:
        """Back in the caller's dtype. The clamp absorbs rounding and nothing more."""
        xp, joints = namespace(template), self.constants(template)
        return clip(xp, _cast(xp, result, template.dtype, template), joints.lower, joints.upper)


def _as_floats(xp: Any, value: Array, name: str) -> Array:
    if xp is not np:
        return value if value.is_floating_point() else value.to(xp.get_default_dtype())
    try:
        array = np.asarray(value)
        return array if array.dtype.kind == "f" else array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers") from None


def _cast(xp: Any, value: Array, dtype: Any, template: Array) -> Array:
    if xp is np:
        return value.astype(dtype, copy=False)
    return xp.as_tensor(value, dtype=dtype, device=template.device)


def all_finite(xp: Any, value: Array) -> bool:
    """Whether there is no NaN or infinity; always true while torch compiles."""
    if xp is np:
        return bool(np.isfinite(value).all())
    # Summing zeros is much quicker than torch.isfinite.
    return bool(is_tracing(xp) or (value.detach() * 0).sum() == 0)
