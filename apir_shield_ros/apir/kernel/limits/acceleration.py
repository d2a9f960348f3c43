"""The acceleration:  |change - last change| <= max_acceleration * period^2.

The output also brakes in time for where it is to settle, and so for the ends of its range.
"""

from apir_shield_ros.apir.joint_values import UNIT, bound_parameter
from apir_shield_ros.apir.kernel.limits.key import Key
from apir_shield_ros.apir.kernel.ops import at_most, clip, round_down, sqrt
from apir_shield_ros.arrays import Array

KEYS = (
    Key(
        bound_parameter(
            "max_acceleration", "Positions: the fastest change of speed.", f"{UNIT}/s^2"
        ),
        only_for="position",
    ),
)


def limit_acceleration(
    wanted: Array, last: Array, distance: Array, max_step: Array, max_step_change: Array
) -> Array:
    """The change nearest to `wanted` that can follow `last` and be braked within `distance`."""
    most = at_most(stoppable_step(distance, max_step_change), max_step)
    return clip(clip(wanted, -most, most), last - max_step_change, last + max_step_change)


def stoppable_step(distance: Array, max_step_change: Array) -> Array:
    """The largest d with d + (d - A) + (d - 2A) + ... <= distance, over the positive terms."""
    terms = round_down(sqrt(0.25 + distance * (2.0 / max_step_change)) + 0.5)
    return distance / terms + max_step_change * (terms - 1.0) * 0.5
