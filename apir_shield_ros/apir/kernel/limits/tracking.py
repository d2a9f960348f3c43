"""The tracking error:  |u - measured| <= max_tracking_error,  as far as the range allows."""

from typing import NamedTuple

from apir_shield_ros.apir.joint_values import UNIT, bound_parameter
from apir_shield_ros.apir.kernel.limits.key import Key
from apir_shield_ros.apir.kernel.ops import at_least, at_most, clip
from apir_shield_ros.arrays import Array

KEYS = (
    Key(
        bound_parameter(
            "max_tracking_error",
            "How far the output may be from the measured position. A position joint must state it, "
            "so that a joint that was held or moved does not leap: use somewhat more than the "
            "driver's error at full speed, or .inf for no limit.",
            UNIT,
        ),
        only_for="position",
        in_profiles=False,
    ),
)


class Window(NamedTuple):
    """The ends of a range into which the output is steered."""

    low: Array
    high: Array


def window_around(measured: Array, max_tracking_error: Array) -> Window:
    return Window(measured - max_tracking_error, measured + max_tracking_error)


def limit_tracking_error(allowed: Window, tracking: Window, u: Array) -> Window:
    """`allowed` narrowed to the tracking window, which never draws `u` out of it."""
    floor, ceiling = at_most(allowed.low, u), at_least(allowed.high, u)
    return Window(
        clip(clip(allowed.low, tracking.low, tracking.high), floor, ceiling),
        clip(clip(allowed.high, tracking.low, tracking.high), floor, ceiling),
    )
