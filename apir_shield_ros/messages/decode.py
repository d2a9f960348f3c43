"""A message as values for named joints."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.arrays import Floats
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.stamps import stamp_of
from apir_shield_ros.messages.types import (
    JOINT_STATE,
    TRAJECTORY,
    TWIST_AXES,
    TWIST_STAMPED,
    TWIST_TYPES,
)

Indices = NDArray[np.intp]
_NAME_ORDERS_REMEMBERED = 32


class Reading(NamedTuple):
    """`values[i]` belongs to joint `slots[i]`. A stamp of 0 ns means that there was none."""

    slots: Indices
    values: Floats
    stamp: int


class Decoder:
    """Reads one message type for a list of joints; `interface` picks a JointState's field."""

    def __init__(self, message_type: str, joints: Sequence[str], interface: str) -> None:
        self._type = message_type
        self._joints = {name: slot for slot, name in enumerate(joints)}
        self._interface = interface
        self._all = np.arange(len(joints))
        self._match = lru_cache(_NAME_ORDERS_REMEMBERED)(self._match_names)

    def decode(self, message: Any) -> Reading:
        """The values for our joints, which may not be finite, or a MessageError."""
        if self._type == JOINT_STATE:
            return self._by_name(message.name, getattr(message, self._interface), stamp_of(message))
        if self._type == TRAJECTORY:
            positions = message.points[0].positions if len(message.points) else ()
            return self._by_name(message.joint_names, positions, stamp_of(message))
        if self._type in TWIST_TYPES:
            stamped = self._type == TWIST_STAMPED
            twist = message.twist if stamped else message
            linear, angular = twist.linear, twist.angular
            axes = (linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
            for axis, value in zip(TWIST_AXES, axes, strict=True):
                if not math.isfinite(value):  # in an axis that we do not drive, too
                    raise MessageError("not finite", f"'{axis}' is {value}")
            return self._by_name(TWIST_AXES, axes, stamp_of(message))
        if len(message.data) != len(self._all):
            raise MessageError(
                "wrong length", f"{len(message.data)} values for {len(self._all)} joints"
            )
        return Reading(self._all, np.array(message.data, dtype=np.float64), 0)

    def _by_name(self, names: Sequence[str], values: Sequence[float], stamp: int) -> Reading:
        slots, places = self._match(tuple(names))
        if len(values) != len(names):
            raise MessageError(
                "wrong length", f"{len(values)} {self._interface} values for {len(names)} names"
            )
        return Reading(slots, np.asarray(values, dtype=np.float64)[places], stamp)

    def _match_names(self, names: tuple[str, ...]) -> tuple[Indices, Indices]:
        places: dict[int, int] = {}
        for place, name in enumerate(names):
            if name in self._joints and places.setdefault(self._joints[name], place) != place:
                raise MessageError("repeated joint", f"joint '{name}' is named twice")
        if not places:
            raise MessageError("no known joint", f"none of {list(names[:8])!s:.200} is expected")
        return np.array(list(places)), np.array(list(places.values()))
