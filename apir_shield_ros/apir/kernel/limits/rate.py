"""The rate:  |change| <= max_rate * period,  or max_slowdown_rate * period towards zero.

An effort stops, and returns to a profile's range, at the joint's own max_rate.
"""

from apir_shield_ros.apir.joint_values import UNIT, bound_parameter
from apir_shield_ros.apir.kernel.limits.key import Key
from apir_shield_ros.apir.kernel.ops import at_least, at_most, clip
from apir_shield_ros.arrays import Array

KEYS = (
    Key(
        bound_parameter(
            "max_rate",
            "The fastest change of the output. A position joint must state it, since the equation "
            "does not bound speed: use the joint's rated speed or less, or .inf for no limit.",
            f"{UNIT}/s",
        )
    ),
    Key(
        bound_parameter(
            "max_slowdown_rate",
            "Velocities: the fastest change towards zero, stops included. By default the joint's "
            "own max_rate, in every profile.",
            f"{UNIT}/s",
        ),
        only_for="velocity",
        defaults_to="max_rate",
    ),
)


def limit_rate(u: Array, goal: Array, max_step: Array) -> Array:
    """The point nearest to `goal` that is at most `max_step` from `u`."""
    return clip(goal, u - max_step, u + max_step)


def limit_rate_unless_braking(
    u: Array, goal: Array, max_step: Array, brakes_to: Array, max_braking_step: Array
) -> Array:
    """`limit_rate` with a longer step as far as `brakes_to`, and no further."""
    braked = limit_rate(u, brakes_to, max_braking_step)
    return clip(goal, at_most(u - max_step, braked), at_least(u + max_step, braked))


def limit_both_rates(u: Array, goal: Array, max_step: Array, max_slowdown_step: Array) -> Array:
    """`limit_rate` with a step of its own towards zero."""
    lowest = -_highest(-u, max_step, max_slowdown_step)
    return clip(goal, lowest, _highest(u, max_step, max_slowdown_step))


def _highest(u: Array, max_step: Array, max_slowdown_step: Array) -> Array:
    """The highest next output: slow down to zero, then speed up for the rest of the tick."""
    slowed = at_most(at_least(-u, 0.0), max_slowdown_step)
    return u + slowed + max_step * (1.0 - slowed / max_slowdown_step)
