"""The tracking error:  |u - measured| <= max_tracking_error,  or no further out than it is.

A measurement may hold the output back, and never draws it along: a joint that sags would sink,
and a sensor that fails would steer the robot.
"""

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
    """`allowed` cut to the tracking window, which is first widened to contain `u`."""
    low, high = at_most(tracking.low, u), at_least(tracking.high, u)
    return Window(clip(allowed.low, low, high), clip(allowed.high, low, high))
