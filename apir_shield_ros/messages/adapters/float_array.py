"""Float64MultiArray and Float32MultiArray: values without names, in the order of the joints."""

from functools import partial
from typing import Any

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.messages.adapters.adapter import (
    Adapter,
    Contents,
    MessageFactory,
)
from apir_shield_ros.messages.types import (
    FLOAT32_ARRAY,
    FLOAT64_ARRAY,
)


def _read(message: Any, channel: str) -> Contents:
    return None, message.data


def _build(kind: str, new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    layout = new("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    return new(kind, layout=layout, data=values.astype("f4" if kind == FLOAT32_ARRAY else "f8"))


ADAPTERS = (
    Adapter(FLOAT64_ARRAY, _read, partial(_build, FLOAT64_ARRAY)),
    # Rounding to float32 could carry an output past its limit.
    Adapter(FLOAT32_ARRAY, _read, partial(_build, FLOAT32_ARRAY), is_output=False),
)
