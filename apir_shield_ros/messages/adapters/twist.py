"""Twist and TwistStamped: a base's velocities, whose axes stand for joints."""

import math
from typing import Any

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.arrays import Floats
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.adapters.adapter import (
    Adapter,
    Contents,
    MessageFactory,
    new_header,
)
from apir_shield_ros.messages.types import (
    TWIST,
    TWIST_AXES,
    TWIST_STAMPED,
)


def _read(twist: Any, channel: str) -> Contents:
    linear, angular = twist.linear, twist.angular
    values = (linear.x, linear.y, linear.z, angular.x, angular.y, angular.z)
    for axis, value in zip(TWIST_AXES, values, strict=True):
        if not math.isfinite(value):  # in an axis that we do not drive, too
            raise MessageError("not finite", f"'{axis}' is {value}")
    return TWIST_AXES, values


def _read_stamped(message: Any, channel: str) -> Contents:
    return _read(message.twist, channel)


def _build(new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    axes = dict.fromkeys(TWIST_AXES, 0.0) | dict(zip(output.joints, values.tolist(), strict=True))
    vectors = {
        part: new("geometry_msgs/msg/Vector3", **{axis: axes[f"{part}_{axis}"] for axis in "xyz"})
        for part in ("linear", "angular")
    }
    return new(TWIST, **vectors)


def _build_stamped(new: MessageFactory, output: Output, values: Floats, stamp: int) -> Any:
    header = new_header(new, output, stamp)
    return new(TWIST_STAMPED, header=header, twist=_build(new, output, values, stamp))


ADAPTERS = (
    Adapter(TWIST, _read, _build, only_for="velocity", axes=TWIST_AXES),
    Adapter(
        TWIST_STAMPED,
        _read_stamped,
        _build_stamped,
        is_stamped=True,
        only_for="velocity",
        axes=TWIST_AXES,
    ),
)
