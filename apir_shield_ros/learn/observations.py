"""Adds a filter's state to an observation, without which the task would not be Markov."""

from typing import Any

import numpy as np
from gymnasium import spaces

from apir_shield_ros.arrays import Floats
from apir_shield_ros.errors import ConfigError


class ExtendedObservation:
    """A flat float Box gets the values appended, and a Dict gets them under `key`.

    Any other observation goes into a Dict beside them, as `observation`.
    """

    def __init__(self, space: spaces.Space[Any], key: str, low: Floats, high: Floats) -> None:
        self._key, self._is_dict = key, isinstance(space, spaces.Dict)
        self._flat = False
        self._added = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self.space: spaces.Space[Any]
        if isinstance(space, spaces.Dict):
            if key in space.spaces:
                raise ConfigError(f"the observation already has a part called '{key}'")
            self.space = spaces.Dict({**space.spaces, key: self._added})
        elif (
            isinstance(space, spaces.Box) and len(space.shape) == 1 and space.low.dtype.kind == "f"
        ):
            self._flat = True
            lows = np.concatenate([space.low, self._added.low])
            highs = np.concatenate([space.high, self._added.high])
            self.space = spaces.Box(lows, highs, dtype=lows.dtype.type)
        else:
            self.space = spaces.Dict({"observation": space, key: self._added})
        self._dtype = self.space.dtype

    def __call__(self, observation: Any, values: Floats) -> Any:
        """`values` must lie within their bounds, which rounding to float32 then keeps."""
        added = values.astype(np.float32)
        if self._flat:
            return np.concatenate((observation, added), dtype=self._dtype)
        return {
            **(observation if self._is_dict else {"observation": observation}),
            self._key: added,
        }
