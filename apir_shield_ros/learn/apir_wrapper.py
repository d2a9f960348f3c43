"""The APIR node between a policy and a Gymnasium environment."""

from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import ArrayLike

from apir_shield_ros.apir.kernel.action import Shown
from apir_shield_ros.apir.kernel.rows import Command
from apir_shield_ros.apir.kernel.runner import new_runner
from apir_shield_ros.apir.kernel.step import at_rest
from apir_shield_ros.apir.tables import FLOAT64, inner_range
from apir_shield_ros.arrays import Floats, require_joints
from apir_shield_ros.errors import ConfigError, InputError
from apir_shield_ros.files import PathLike
from apir_shield_ros.learn.configuration import APIRConfiguration, APIRSource
from apir_shield_ros.learn.observations import ExtendedObservation
from apir_shield_ros.learn.plan import Plan, in_mode

Env = gymnasium.Env[Any, Any]

# In direct mode the action space reaches this many limits, times p2 / p1. For gamma = 2, the
# output then settles at 95% of the limit.
_DIRECT_REACH = 10.0


class APIRWrapper(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Sends the environment what the APIR node would, and adds that output to the observation.

    Under an acceleration limit the output's rate is added too. `dt` defaults to the environment's.
    `positions(env)` gives the measured pose, which position joints start from and track, and
    `mode` is a name or `mode(env)`. The other arguments are those of `APIRLayer`.
    """

    def __init__(
        self,
        env: Env,
        source: APIRSource,
        dt: float | None = None,
        *,
        positions: Callable[[Env], ArrayLike] | None = None,
        mode: str | Callable[[Env], str] | None = None,
        every_tick: bool = True,
        input: str | None = None,
        node: str = "/apir",
    ) -> None:
        options = {"every_tick": every_tick, "input": input, "node": node}
        RecordConstructorArgs.__init__(
            self,
            _disable_deepcopy=True,
            source=source,
            dt=dt,
            positions=positions,
            mode=mode,
            **options,
        )
        super().__init__(env)
        dt = getattr(env.unwrapped, "dt", None) if dt is None else dt
        if dt is None:
            raise ConfigError("the environment has no dt, so pass the seconds that one step takes")
        self.configuration = APIRConfiguration(source, float(dt), node)
        self.plan = plan = Plan(self.configuration.settings, float(dt), input, every_tick)
        inner, count = env.action_space, len(plan.joints)
        if (
            not isinstance(inner, spaces.Box)
            or inner.shape != (count,)
            or inner.low.dtype.kind != "f"
        ):
            raise ConfigError(f"the action space must be a Box of {count} floats; it is {inner}")
        if positions is not None and not (interface := plan.settings.interface).holds:
            raise ConfigError(f"positions is for position joints, not {interface.name}")
        self._positions, self._mode = positions, mode
        self._shape, self._dtype = inner.shape, inner.dtype
        self.action_space = _action_space(plan)
        low, high = plan.apir.lower, plan.apir.upper
        fastest = np.minimum(plan.apir.max_rate, (high - low) / plan.period)
        shown = Shown(*inner_range(low, high, inner.low), fastest)
        self._shows_rate = bool(np.isfinite(plan.limits.max_acceleration).any())
        if self._shows_rate:
            low, high = np.concatenate([low, -fastest]), np.concatenate([high, fastest])
        self._extend = ExtendedObservation(env.observation_space, "apir", low, high)
        self.observation_space = self._extend.space

        self._runner, self._constants = new_runner(count), plan.constants(FLOAT64)
        flags = plan.flags(is_measured=positions is not None)
        for row in (*flags, shown, self._constants.joint, self._constants.own):
            self._runner.store(row)
        self._runner.store(self._constants.source)
        self._mode_index: int | None = None
        self._was_reset = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        joint = self._constants.joint
        start = self.plan.start(joint, None if self._positions is None else self._measured())
        self._runner.store(at_rest(start, self._constants.own))
        self._runner.store(Command(joint.neutral, np.full(1, np.inf)))
        self._was_reset = True
        return self._observation(observation, np.stack([start, np.zeros_like(start)])), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """`info["apir_output"]` is what the environment was sent."""
        if not self._was_reset:
            raise gymnasium.error.ResetNeeded("call reset before step")
        plan, action = self.plan, np.asarray(action, np.float64)
        if action.shape != self._shape:
            action = self._flat(action)
        if self._mode is not None or plan.settings.modes:
            self._select(self._mode(self.env) if callable(self._mode) else self._mode)
        if self._positions is not None:
            self._runner.store(plan.window(self._constants.own, self._measured()))
        action = action if plan.order is None else action[plan.order]
        shown = self._runner.act_and_show(action, plan.period, plan.ticks)
        output = shown[0].astype(self._dtype)
        observation, reward, terminated, truncated, info = self.env.step(output)
        info = {**info, "apir_output": output}
        return self._observation(observation, shown), reward, terminated, truncated, info

    def write_parameters(self, path: PathLike, changes: Mapping[str, Any] | None = None) -> None:
        """Write the source back as a parameter file, with `changes`."""
        self.configuration.write(path, changes or {})

    def _flat(self, action: Floats) -> Floats:
        """A plain number will do for one joint."""
        if action.ndim > 1:
            raise InputError(f"the action must be flat; it is shaped {action.shape}")
        require_joints(action := action.ravel(), "the action", self._shape[0])
        return action

    def _select(self, mode: Any) -> None:
        modes = self.plan.settings.modes
        if isinstance(mode, int | np.integer) and 0 <= mode < len(modes):
            mode = modes[mode]
        index = self.plan.mode_index(mode)
        if index != self._mode_index:
            self._mode_index = index
            for row in in_mode(self._constants, index):
                self._runner.store(row)

    def _measured(self) -> Floats:
        assert self._positions is not None
        pose = np.array(self._positions(self.env), np.float64)
        if pose.shape != self._shape:
            raise InputError(f"positions must give {self._shape[0]} values; it gave {pose.shape}")
        return pose

    def _observation(self, observation: Any, shown: Floats) -> Any:
        return self._extend(observation, shown.ravel() if self._shows_rate else shown[0])


def _action_space(plan: Plan) -> spaces.Box:
    """The actions that span the limits, in the input's order and units."""
    apir, source = plan.apir, plan.input
    reach = _DIRECT_REACH * apir.p2 / apir.p1 if apir.command_mode == "direct" else 1.0
    ends = apir.neutral + reach * (np.array([apir.lower, apir.upper]) - apir.neutral)
    ends = ends[:, [plan.joints.index(joint) for joint in source.joints]]
    ends = (ends - source.offset) / np.where(source.scale, source.scale, 1.0)
    return spaces.Box(ends.min(0).astype(np.float32), ends.max(0).astype(np.float32))
