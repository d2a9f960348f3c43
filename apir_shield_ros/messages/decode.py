"""A message as values for named joints."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.arrays import EVERY_SLOT, Floats, Slots
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.adapters import BY_TYPE
from apir_shield_ros.messages.stamps import stamp_of

_NAME_ORDERS_REMEMBERED = 32


class Reading(NamedTuple):
    """`values` belong to the joints `slots`. The stamp is in nanoseconds."""

    slots: Slots
    values: Floats
    stamp: int | None


class Decoder:
    """Reads one message type for a list of joints; `channel` picks a JointState's field."""

    def __init__(self, message_type: str, joints: Sequence[str], channel: str) -> None:
        self._read = BY_TYPE[message_type].read
        self._joints = {name: slot for slot, name in enumerate(joints)}
        self._channel = channel
        self._match = lru_cache(_NAME_ORDERS_REMEMBERED)(self._match_names)

    def decode(self, message: Any) -> Reading:
        """The values for our joints, which may not be finite, or a MessageError."""
        names, values = self._read(message, self._channel)
        if names is None:
            if len(values) != len(self._joints):
                detail = f"{len(values)} values for {len(self._joints)} joints"
                raise MessageError("wrong length", detail)
            return Reading(EVERY_SLOT, np.array(values, dtype=np.float64), stamp_of(message))
        slots, places = self._match(tuple(names))
        if len(values) != len(names):
            detail = f"{len(values)} {self._channel} values for {len(names)} names"
            raise MessageError("wrong length", detail)
        return Reading(slots, np.asarray(values, dtype=np.float64)[places], stamp_of(message))

    def _match_names(self, names: tuple[str, ...]) -> tuple[Slots, Slots]:
        places: dict[int, int] = {}
        for place, name in enumerate(names):
            if name in self._joints and places.setdefault(self._joints[name], place) != place:
                raise MessageError("repeated joint", f"joint '{name}' is named twice")
        if not places:
            raise MessageError("no known joint", f"none of {list(names[:8])!s:.200} is expected")
        return np.array(list(places)), np.array(list(places.values()))
