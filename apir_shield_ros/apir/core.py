"""The public `APIR` class: checked arguments around the kernel, in the caller's dtype."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from apir_shield_ros.apir.joint_values import (
    check_equation,
    default_neutral,
    per_joint,
    require_within,
)
from apir_shield_ros.apir.kernel.equation import aim_at
from apir_shield_ros.apir.kernel.memory import memory_of, read
from apir_shield_ros.apir.kernel.ops import clip
from apir_shield_ros.apir.kernel.rows import Aim, Options
from apir_shield_ros.apir.kernel.runner import ArrayRunner, Runner, new_runner
from apir_shield_ros.apir.tables import (
    complete_limits,
    inner_range,
    joint_row,
    limits_row,
    stated_in,
)
from apir_shield_ros.arrays import (
    EVERY_SLOT,
    Array,
    Slots,
    all_finite,
    as_floats,
    cast,
    dtype_and_device,
    namespace,
    require_joints,
)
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
        self.options = Options(
            direct=command_mode == "direct",
            max_gamma=int(self.gamma.max()),
            holds=False,
            together=False,
            limits_change=False,
            brakes_only=False,
            brakes_at_own_rate=False,
            unmeasured=False,
            timeout_ticks=math.inf,
        )
        """The kernel's, for the equation alone."""
        self._runners: dict[tuple[Any, Any], Runner] = {}
        self._ranges: dict[tuple[Any, Any], tuple[Array, Array]] = {}

    def step(self, u: Array, command: Array, dt: float) -> Array:
        """The output `dt` seconds after `u`, with the command held meanwhile.

        Both are arrays or tensors shaped (..., joints); the result has the dtype and device of `u`.
        A `u` outside the limits starts from the nearest one. NaN and infinity are refused.
        """
        if not dt >= 0:
            raise InputError(f"dt must be zero or more seconds; it is {dt}")
        template = u = self._vectors(u, "u")
        command = self._vectors(command, "command")
        if isinstance(u, np.ndarray) and not isinstance(command, np.ndarray):
            template = command
        u, command = _for_kernel(u, template), _for_kernel(command, template)
        if u.shape != command.shape:
            u, command = _broadcast(u, command)
        output = self._runner(u).step_from(u, command, min(float(dt), _LONGEST_STEP))
        if output is None:
            raise InputError(f"{'command' if all_finite(u) else 'u'} contains NaN or infinity")
        return output if output.dtype == template.dtype else self.rounded_like(output, template)

    def equilibrium(self, command: Array) -> Array:
        """Where the output settles under a constant command shaped (..., joints)."""
        template = self._vectors(command, "command")
        command = _for_kernel(template, template)
        if not all_finite(command):
            raise InputError("command contains NaN or infinity")
        memory = memory_of(self.options, joint_row(self, self.neutral, command))
        aim_at(memory, 0, command, 0.0, settles=True)
        return self.rounded_like(read(memory, Aim, 0).settles_at, template)

    def with_changes(self, joints: Slots = EVERY_SLOT, **changes: Any) -> "APIR":
        """A copy for some of the joints, or with other values for some arguments."""
        keys = ("lower", "upper", "p1", "p2", "gamma", "neutral", "max_rate")
        arguments = {key: getattr(self, key)[joints] for key in keys}
        arguments |= {
            "command_mode": self.command_mode,
            "names": np.array(self.names)[joints].tolist(),
        }
        return APIR(**arguments | changes)

    def rounded_like(self, output: Array, template: Array) -> Array:
        """An output in the template's dtype, in which it must not round past a limit."""
        if (key := dtype_and_device(template)) not in self._ranges:
            self._ranges[key] = inner_range(self.lower, self.upper, template)
        return clip(cast(output, template.dtype, template), *self._ranges[key])

    def __getstate__(self) -> dict[str, Any]:
        # What was made for numba or for a device may not fit where the copy is loaded.
        return vars(self) | {"_runners": {}, "_ranges": {}}

    def _runner(self, template: Array) -> Runner:
        if (key := dtype_and_device(template)) not in self._runners:
            is_plain = isinstance(template, np.ndarray)
            runner = new_runner(len(self.names)) if is_plain else ArrayRunner()
            limits = complete_limits(lower=self.lower, upper=self.upper, max_rate=self.max_rate)
            runner.store(self.options)
            runner.store(stated_in([limits]))
            runner.store(joint_row(self, self.neutral, template))
            runner.store(limits_row(limits, template))
            self._runners[key] = runner
        return self._runners[key]

    def _vectors(self, value: Any, name: str) -> Array:
        """An array or a tensor of floats, shaped (..., joints)."""
        if isinstance(value, np.ndarray) or (xp := namespace(value)) is np:
            value = as_floats(value, name)
        elif not value.is_floating_point():
            value = value.to(xp.get_default_dtype())
        require_joints(value, name, len(self.names))
        return value


def _for_kernel(value: Array, template: Array) -> Array:
    """Arrays are computed in float64, and tensors in the template's dtype or at least float32."""
    if isinstance(template, np.ndarray):
        return value.astype(np.float64, copy=False)
    torch, own = namespace(template), namespace(value)
    dtype = torch.promote_types(template.dtype, torch.float32)
    largest = float(torch.finfo(dtype).max)
    if float(own.finfo(value.dtype).max) > largest and all_finite(value):
        value = clip(value, -largest, largest)
    return cast(value, dtype, template)


def _broadcast(u: Array, command: Array) -> tuple[Array, Array]:
    shapes = [tuple(u.shape), tuple(command.shape)]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(f"u and command have unmatched shapes: {shapes}") from None
    return namespace(u).broadcast_to(u, shape), namespace(u).broadcast_to(command, shape)
