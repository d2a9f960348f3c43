"""The text of the APIR node's heartbeat."""

import json
from dataclasses import asdict, dataclass

import numpy as np

from apir_shield_ros.apir import interfaces
from apir_shield_ros.apir.settings import Output
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.adapters import OUTPUT_TYPES

MAX_BEAT_LENGTH = 1_000_000
_STOPPED_CHANNELS = [each.channel for each in interfaces.BY_NAME.values() if not each.holds]


@dataclass(frozen=True)
class Beat:
    """Whether the node is driving, and all that it takes to stop the robot in its place."""

    driving: bool
    output: Output
    stop: tuple[float, ...]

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
            if output.type not in OUTPUT_TYPES or output.channel not in _STOPPED_CHANNELS:
                raise ValueError(f"there is no stop for {output.channel} as {output.type}")
            return cls(fields["driving"] is True, output, stop)
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
            raise MessageError("bad heartbeat", f"not a heartbeat: {error!s:.200}") from None
