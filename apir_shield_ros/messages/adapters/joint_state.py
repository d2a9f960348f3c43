"""JointState: values by name, in the field of the interface's channel."""

from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.messages.adapters.adapter import (
    Adapter,
    Contents,
    MessageFactory,
    new_header,
)
from apir_shield_ros.messages.types import (
    JOINT_STATE,
)

_LISTS = ("position", "velocity", "effort")


def _read(message: Any, channel: str) -> Contents:
    return message.name, getattr(message, channel)


def _build(new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    lists = dict.fromkeys(_LISTS, np.zeros(0)) | {output.channel: values}
    header = new_header(new, output, stamp)
    return new(JOINT_STATE, header=header, name=list(output.joints), **lists)


def _later_lengths(output: Output) -> int:
    return 4 * (len(_LISTS) - 1 - _LISTS.index(output.channel))


ADAPTERS = (
    Adapter(JOINT_STATE, _read, _build, is_stamped=True, bytes_after_values=_later_lengths),
)
