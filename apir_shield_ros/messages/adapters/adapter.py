"""What an adapter says about its message type."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import suggest


class MessageFactory(Protocol):
    """Makes a message from its type's name and all its fields; number lists are numpy arrays."""

    def __call__(self, message_type: str, /, **fields: Any) -> Any: ...


Contents = tuple[Sequence[str] | None, Sequence[float]]
"""A message's joint names, or None if it has none, and its values."""


@dataclass(frozen=True)
class Adapter:
    """`read` takes rclpy's and rosbags' messages alike."""

    type: str
    read: Callable[[Any, str], Contents]
    """From a message and a channel, such as position. It may raise MessageError."""
    build: Callable[[MessageFactory, Output, Floats, int], Any]
    """From values in the order of `output.joints`, and a time in nanoseconds."""
    is_input: bool = True
    is_output: bool = True
    """Its values must then be float64."""
    is_stamped: bool = False
    """Whether `build` begins the message with a header that has the time."""
    only_for: str | None = None
    """The one channel that it can carry."""
    axes: tuple[str, ...] = ()
    """The only joint names that it can carry."""
    bytes_after_values: Callable[[Output], int] | None = None
    """Needed if a message has empty lists, for which rclpy appends uninitialised bytes."""

    def cannot_carry(self, channel: str, joints: Sequence[str]) -> str | None:
        """Why the type is of no use for these, if it is not."""
        if self.only_for not in (None, channel):
            return f"{self.type} needs interface {self.only_for}, not {channel}"
        for joint in joints:
            if self.axes and joint not in self.axes:
                return f"{self.type} has no axis '{joint}'; {suggest(joint, self.axes)}"
        return None


def new_time(new: MessageFactory, kind: str, time: int) -> Any:
    """A `Time` or a `Duration` from nanoseconds."""
    seconds, rest = divmod(time, SECOND)
    return new(f"builtin_interfaces/msg/{kind}", sec=seconds, nanosec=rest)


def new_header(new: MessageFactory, output: Output, stamp: int) -> Any:
    return new("std_msgs/msg/Header", stamp=new_time(new, "Time", stamp), frame_id=output.frame_id)
