"""The APIR node between a policy and a Gymnasium environment."""

from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import ArrayLike

from apir_shield_ros.arrays import Floats, clip
from apir_shield_ros.errors import ConfigError, InputError
from apir_shield_ros.files import PathLike
from apir_shield_ros.learn.configuration import APIRConfiguration, APIRSource
from apir_shield_ros.learn.observations import ExtendedObservation
from apir_shield_ros.learn.stepper import State, Stepper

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
        every_tick: bool = False,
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
        self.stepper = stepper = Stepper(self.configuration.settings, float(dt), input, every_tick)
        inner, count = env.action_space, len(stepper.joints)
        if (
            not isinstance(inner, spaces.Box)
            or inner.shape != (count,)
            or inner.low.dtype.kind != "f"
        ):
            raise ConfigError(f"the action space must be a Box of {count} floats; it is {inner}")
        if positions is not None and stepper.settings.interface != "position":
            raise ConfigError(f"positions is for position joints, not {stepper.settings.interface}")
        self._positions, self._mode = positions, mode
        self._inner_limits = stepper.apir.constants(inner.low)
        self._bends = stepper.constants(stepper.apir.lower).motion.bend is not None
        self.action_space = _action_space(stepper)
        low, high = stepper.apir.lower, stepper.apir.upper
        if self._bends:
            fastest = np.minimum(stepper.apir.max_rate, (high - low) / stepper.tick)
            low, high = np.concatenate([low, -fastest]), np.concatenate([high, fastest])
        self._extend = ExtendedObservation(env.observation_space, "apir", low, high)
        self.observation_space = self._extend.space
        self._state: State | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._state = self.stepper.start(self.stepper.apir.lower, self._measured())
        return self._observation(observation, self._state), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """`info["apir_output"]` is what the environment was sent."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("call reset before step")
        action = np.array(action, np.float64, ndmin=1)
        if action.ndim != 1:
            raise InputError(f"the action must be flat; it is shaped {action.shape}")
        mode = self._mode(self.env) if callable(self._mode) else self._mode
        self._state = state = self.stepper.step(self._state, action, mode, self._measured())
        limits = self._inner_limits  # a cast to float32 could round past a limit
        output = clip(np, state.output.astype(limits.lower.dtype), limits.lower, limits.upper)
        observation, reward, terminated, truncated, info = self.env.step(output)
        info = {**info, "apir_output": output}
        return self._observation(observation, state), reward, terminated, truncated, info

    def write_parameters(self, path: PathLike, changes: Mapping[str, Any] | None = None) -> None:
        """Write the source back as a parameter file, with `changes`."""
        self.configuration.write(path, changes or {})

    def _measured(self) -> Floats | None:
        return None if self._positions is None else np.array(self._positions(self.env), np.float64)

    def _observation(self, observation: Any, state: State) -> Any:
        rate = [state.change / self.stepper.tick] if self._bends else []
        return self._extend(observation, np.concatenate([state.output, *rate]))


def _action_space(stepper: Stepper) -> spaces.Box:
    """The actions that span the limits, in the input's order and units."""
    apir, source = stepper.apir, stepper.input
    reach = _DIRECT_REACH * apir.p2 / apir.p1 if apir.command_mode == "direct" else 1.0
    ends = apir.neutral + reach * (np.array([apir.lower, apir.upper]) - apir.neutral)
    ends = ends[:, [stepper.joints.index(joint) for joint in source.joints]]
    ends = (ends - source.offset) / np.where(source.scale, source.scale, 1.0)
    return spaces.Box(ends.min(0).astype(np.float32), ends.max(0).astype(np.float32))
