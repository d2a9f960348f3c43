"""The shield between a policy and a Gymnasium environment whose actions are modes."""

from collections.abc import Callable, Mapping
from typing import Any, SupportsFloat

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import RecordConstructorArgs
from numpy.typing import ArrayLike

from apir_shield_ros.arrays import Flags, Floats
from apir_shield_ros.errors import ConfigError, InputError
from apir_shield_ros.files import PathLike
from apir_shield_ros.learn.configuration import ShieldConfiguration, ShieldSource
from apir_shield_ros.learn.observations import ExtendedObservation
from apir_shield_ros.shield import Redistributor, ShieldBatch
from apir_shield_ros.shield.mode_shield import select

Env = gymnasium.Env[Any, Any]


class _MaskingWrapper(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Shows the allowed actions in the observation, and replaces any other that is asked for."""

    def __init__(self, env: Env, redistributor: Redistributor, features: int) -> None:
        super().__init__(env)
        self.redistributor = redistributor
        """For `ShieldedCategorical` and `ShieldedPolicy`."""
        count = len(redistributor.distance)
        if env.action_space != spaces.Discrete(count):
            raise ConfigError(f"the action space must be Discrete({count}), not {env.action_space}")
        high = np.ones(count + features)
        self._extend = ExtendedObservation(env.observation_space, "shield", 0 * high, high)
        self.observation_space = self._extend.space
        self._allowed: Flags | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        return self._observation(observation, info), info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        """`info["shield_action"]` is the action that ran, and `shield_intervened` if it differs."""
        allowed = self.action_masks()
        if not self.action_space.contains(action):
            raise InputError(f"the action must be from 0 to {len(allowed) - 1}; it is {action!r}")
        logits = np.where(np.arange(len(allowed)) == action, 0.0, -np.inf)
        chosen = self._choose(self.redistributor(logits, allowed).probabilities())
        observation, reward, terminated, truncated, info = self.env.step(chosen)
        observation = self._observation(observation, info)
        info = {**info, "shield_action": chosen, "shield_intervened": chosen != int(action)}
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Flags:
        """The allowed actions, under the name that sb3-contrib looks for."""
        if self._allowed is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._allowed.copy()

    def _observation(self, observation: Any, info: dict[str, Any]) -> Any:
        self._allowed, features = self._look(observation, info)
        return self._extend(observation, np.concatenate([self._allowed, features]))

    def _look(self, observation: Any, info: dict[str, Any]) -> tuple[Flags, Floats]:
        raise NotImplementedError

    def _choose(self, probabilities: Floats) -> int:
        raise NotImplementedError


class ShieldWrapper(_MaskingWrapper, RecordConstructorArgs):
    """The shield node, with one of its ticks for each step.

    `source` is the node's parameter file, its flat values, or a `ModeModel`. The signals and
    resources come from `readings(observation, info)`, by default from `info["readings"]`. The
    observation gains the allowed modes and then `ShieldBatch.features`.
    """

    def __init__(
        self,
        env: Env,
        source: ShieldSource,
        readings: Callable[[Any, dict[str, Any]], Mapping[str, Any]] | None = None,
        *,
        node: str = "/shield",
    ) -> None:
        RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, source=source, readings=readings, node=node
        )
        self.configuration = configuration = ShieldConfiguration(source, node)
        self.shield = ShieldBatch(configuration.model, 1)
        self._readings = readings
        super().__init__(env, configuration.redistributor, self.shield.features().shape[1])

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        self.shield.reset()
        return super().reset(seed=seed, options=options)

    def write_parameters(self, path: PathLike, changes: Mapping[str, Any] | None = None) -> None:
        """Write the source back as a parameter file, with `changes`."""
        self.configuration.write(path, changes or {})

    def _look(self, observation: Any, info: dict[str, Any]) -> tuple[Flags, Floats]:
        spec = self.shield.model.spec
        if self._readings is None and "readings" not in info and (spec.signals or spec.resources):
            raise InputError("the shield needs info['readings'], or a `readings` function")
        readings = self._readings(observation, info) if self._readings else info.get("readings")
        return self.shield.observe(readings)[0], self.shield.features()[0]

    def _choose(self, probabilities: Floats) -> int:
        random = self.np_random if self.configuration.samples else None
        mode = select(self.shield.missions[0], probabilities, random)
        self.shield.commit(mode)
        return mode


class OracleWrapper(_MaskingWrapper, RecordConstructorArgs):
    """A shield whose allowed set is `allowed(env)`, as from a `FeasibilitySearch`.

    A refused action becomes the nearest allowed one by `distance`, and the first among equals.
    """

    def __init__(
        self,
        env: Env,
        allowed: Callable[[Env], ArrayLike],
        distance: ArrayLike | None = None,
        beta: float = 1.0,
        gamma: float = 1.0,
    ) -> None:
        RecordConstructorArgs.__init__(
            self, _disable_deepcopy=True, allowed=allowed, distance=distance, beta=beta, gamma=gamma
        )
        if distance is None:
            distance = 1 - np.eye(getattr(env.action_space, "n", 1))
        super().__init__(env, Redistributor(distance, beta, gamma), 0)
        self._oracle = allowed

    def _look(self, observation: Any, info: dict[str, Any]) -> tuple[Flags, Floats]:
        allowed, count = np.array(self._oracle(self.env), bool), len(self.redistributor.distance)
        if allowed.shape != (count,):
            raise InputError(f"the oracle must give {count} booleans, not {allowed.shape}")
        return allowed, np.empty(0)

    def _choose(self, probabilities: Floats) -> int:
        return int(probabilities.argmax())
