"""A vector as the serialized message that a driver expects."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND, nanoseconds
from apir_shield_ros.messages.types import (
    FLOAT64_ARRAY,
    JOINT_STATE,
    TRAJECTORY,
    TWIST,
    TWIST_AXES,
    TWIST_STAMPED,
)

_CDR_HEADER = 4  # bytes; fields are aligned from its end
_STAMP = struct.Struct("=iI")
_MARKER = 0x7E_FE_FF_FE_FF_00_00_00  # a finite double, and bytes that no UTF-8 name contains


@dataclass(frozen=True)
class Output:
    """The actuator topic and the form of its messages."""

    topic: str
    type: str
    joints: tuple[str, ...]
    interface: str
    frame_id: str = ""
    time_from_start: float = 0.0
    silent_when_stopped: bool = False


class MessageFactory(Protocol):
    """Makes a message from its type's name and all its fields; number lists are numpy arrays."""

    def __call__(self, message_type: str, /, **fields: Any) -> Any: ...


def build_message(new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    """The output message for values in the order of `output.joints`, at a time in nanoseconds."""
    empty = np.zeros(0)
    if output.type == FLOAT64_ARRAY:
        layout = new("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
        return new(FLOAT64_ARRAY, layout=layout, data=values)
    # A trajectory's zero stamp means "from now", whatever the controller's clock says.
    time = _time(new, "Time", 0 if output.type == TRAJECTORY else stamp)
    header = new("std_msgs/msg/Header", stamp=time, frame_id=output.frame_id)
    if output.type == JOINT_STATE:
        fields = {"position": empty, "velocity": empty, "effort": empty, output.interface: values}
        return new(JOINT_STATE, header=header, name=list(output.joints), **fields)
    if output.type == TRAJECTORY:
        point = new(
            "trajectory_msgs/msg/JointTrajectoryPoint",
            positions=values,
            velocities=empty,
            accelerations=empty,
            effort=empty,
            time_from_start=_time(new, "Duration", nanoseconds(output.time_from_start)),
        )
        return new(TRAJECTORY, header=header, joint_names=list(output.joints), points=[point])
    axes = dict.fromkeys(TWIST_AXES, 0.0) | dict(zip(output.joints, values.tolist(), strict=True))
    vectors = {
        part: new("geometry_msgs/msg/Vector3", **{axis: axes[f"{part}_{axis}"] for axis in "xyz"})
        for part in ("linear", "angular")
    }
    twist = new(TWIST, **vectors)
    return twist if output.type == TWIST else new(TWIST_STAMPED, header=header, twist=twist)


class Encoder:
    """Serializes one message, then writes each tick's numbers into those bytes.

    Building and converting a message costs more than all of a tick's mathematics. The serializer
    stays the only judge of the layout: marker values show where it puts each number.
    """

    def __init__(
        self, output: Output, new: MessageFactory, serialize: Callable[[Any], bytes]
    ) -> None:
        markers = (np.arange(len(output.joints), dtype=np.uint64) + np.uint64(_MARKER)).view(float)
        data = serialize(build_message(new, output, markers, 0))
        places = {bits: place for place, bits in enumerate(_doubles(data).view(np.uint64).tolist())}
        self._places = np.array([places[bits] for bits in markers.view(np.uint64).tolist()])
        # rclpy returns uninitialised bytes past the end for each empty list, which strict readers
        # refuse. What really follows the values is each later list's length, and a duration.
        later_lists = {"position": 2, "velocity": 1, "effort": 0}[output.interface]
        if (tail := {JOINT_STATE: 4 * later_lists, TRAJECTORY: 20}.get(output.type)) is not None:
            data = data[: _CDR_HEADER + 8 * (int(self._places.max()) + 1) + tail]
        self._bytes = bytearray(data)
        self._doubles = _doubles(self._bytes)
        self._stamped = output.type in (JOINT_STATE, TWIST_STAMPED)

    def encode(self, values: Floats, stamp: int) -> bytes:
        """The bytes of `build_message` for these values and this time."""
        self._doubles[self._places] = values
        if self._stamped:  # the stamp is the header's first field, and the header the message's
            _STAMP.pack_into(self._bytes, _CDR_HEADER, *divmod(stamp, SECOND))
        return bytes(self._bytes)


def _doubles(data: bytes | bytearray) -> Floats:
    return np.frombuffer(data, np.float64, (len(data) - _CDR_HEADER) // 8, _CDR_HEADER)


def _time(new: MessageFactory, kind: str, time: int) -> Any:
    seconds, rest = divmod(time, SECOND)
    return new(f"builtin_interfaces/msg/{kind}", sec=seconds, nanosec=rest)
