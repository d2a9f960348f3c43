"""The text of the APIR node's heartbeat, and of the watchdog's answer."""

import json
from dataclasses import asdict, dataclass
from enum import Enum

import numpy as np

from apir_shield_ros.apir import interfaces
from apir_shield_ros.apir.settings import Output
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.adapters import BY_TYPE, OUTPUT_TYPES

MAX_BEAT_LENGTH = 1_000_000
ANSWER_SUFFIX = "/answer"
"""Added to a heartbeat's topic."""
_STOPPED_CHANNELS = [each.channel for each in interfaces.BY_NAME.values() if not each.holds]


@dataclass(frozen=True)
class Beat:
    """Whether the node is driving, and all that it takes to stop the robot in its place."""

    sender: str
    """Unique to its process."""
    driving: bool
    output: Output
    stop: tuple[float, ...]
    use_sim_time: bool = False

    def to_text(self) -> str:
        """JSON, for a std_msgs/String."""
        return json.dumps(asdict(self))

    @classmethod
    def from_text(cls, text: str) -> "Beat":
        """The inverse of `to_text`, or a MessageError."""
        try:
            if len(text) > MAX_BEAT_LENGTH:
                raise ValueError("it is too long")
            fields = json.loads(text)
            output = Output(**fields["output"] | {"joints": tuple(fields["output"]["joints"])})
            stop = tuple(map(float, fields["stop"]))
            if len(stop) != len(output.joints) or not np.isfinite(stop).all():
                raise ValueError("it needs one finite stop value for each joint")
            _check(output, fields["sender"])
            driving, simulated = (fields[key] is True for key in ("driving", "use_sim_time"))
            return cls(fields["sender"], driving, output, stop, simulated)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            why = str(error)[:200].encode(errors="replace").decode()
            raise MessageError("bad heartbeat", f"not a heartbeat: {why}") from None


class Answer(str, Enum):
    """What the watchdog says to a heartbeat's sender."""

    GUARDING = "guarding"
    NO_DRIVER = "no driver found for"
    OVERRULED = "sent the stop for"

    def to(self, sender: str) -> str:
        return f"{self.value} {sender}"


def _check(output: Output, sender: object) -> None:
    for name in (sender, output.topic, output.frame_id, *output.joints):
        if not isinstance(name, str):
            raise ValueError(f"{name!a:.40} is not a name")
        name.encode()  # JSON can hold half a character, and ROS cannot
    if not (str(sender).isprintable() and output.topic.isprintable()):
        raise ValueError("its sender or its topic is not printable")
    if output.type not in OUTPUT_TYPES or output.channel not in _STOPPED_CHANNELS:
        raise ValueError(f"there is no stop for {output.channel!a} as {output.type!a}")
    if why := BY_TYPE[output.type].cannot_carry(output.channel, output.joints):
        raise ValueError(why)
