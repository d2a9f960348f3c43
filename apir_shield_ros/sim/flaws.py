"""What keeps a simulated robot from being ideal: a blocked joint, noise and a failing encoder."""

import math

import numpy as np

from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.schema import Values
from apir_shield_ros.errors import ConfigError, suggest
from apir_shield_ros.sim.world import World


class Flaws:
    """`values` are `sim_node`'s validated parameters. Times are in nanoseconds."""

    def __init__(self, world: World, values: Values) -> None:
        self._world, self._random = world, np.random.default_rng(values["seed"])
        self._last_reading = world.positions
        self.use(values)

    def use(self, values: Values) -> None:
        """Other flaws from now on."""
        self._values = values
        self._blocked, self._failing = (self._joints(group) for group in ("blocked", "encoder"))

    def blocked_joints(self, now: int) -> list[int]:
        """Their places in the world's `joints`."""
        return self._blocked if self._is_on("blocked", now) else []

    def reading(self, now: int) -> Floats:
        """What the encoders say of the world's joints."""
        reading = self._world.positions
        if noise := self._values["noise"]:
            reading += self._random.normal(0, noise, len(reading))
        if self._failing and self._is_on("encoder", now):
            false = {"zero": 0 * reading, "nan": math.nan * reading, "frozen": self._last_reading}
            reading[self._failing] = false[self._values["encoder.reads"]][self._failing]
        self._last_reading = reading
        return reading

    def _is_on(self, group: str, now: int) -> bool:
        return bool(self._values[f"{group}.from"] <= now / SECOND < self._values[f"{group}.until"])

    def _joints(self, group: str) -> list[int]:
        known, names = self._world.joints, self._values.get(f"{group}.joints", ())
        for name in names:
            if name not in known:
                raise ConfigError(
                    f"{group}.joints: the model has no '{name}'; {suggest(name, known)}"
                )
        return [known.index(name) for name in names]
