"""The range:  lower <= u <= upper.

When a profile or a retune leaves the output outside, it may not go further out than it is, except
to brake, and it is steered back inside at its other limits.
"""

from typing import NamedTuple

from apir_shield_ros.apir.joint_values import value_parameter
from apir_shield_ros.apir.kernel.limits.acceleration import stoppable_step
from apir_shield_ros.apir.kernel.limits.key import Key
from apir_shield_ros.apir.kernel.ops import at_least, at_most, where
from apir_shield_ros.apir.kernel.rows import Motion
from apir_shield_ros.arrays import Array

KEYS = (
    Key(value_parameter("lower", "The lowest output."), is_lower_bound=True),
    Key(value_parameter("upper", "The highest output.")),
)


class Envelope(NamedTuple):
    """The limits that can be kept in this tick. See `Motion` for the first three."""

    floor: Array
    ceiling: Array
    max_acceleration: Array
    max_rate: Array


def limits_are_new(state: Motion, wanted: Envelope) -> Array:
    """Where the last tick ran under other limits, so that nothing is known of these yet."""
    other_range = (state.floor != wanted.floor) | (state.ceiling != wanted.ceiling)
    return other_range | (state.max_acceleration != wanted.max_acceleration)


def feasible_envelope(state: Motion, wanted: Envelope, period: float) -> Envelope:
    """New limits for an output that came through others.

    A joint that cannot stop inside them brakes as hard as it was allowed to before, which keeps it
    within the range that held before.
    """
    u = state.output
    floor, ceiling = at_most(wanted.floor, u), at_least(wanted.ceiling, u)
    room = where(state.change > 0.0, ceiling - u, u - floor)
    max_step_change = wanted.max_acceleration * (period * period)
    too_fast = abs(state.change) - max_step_change > stoppable_step(room, max_step_change)
    overruns = too_fast & limits_are_new(state, wanted)
    hardest = at_least(wanted.max_acceleration, state.max_acceleration)
    return Envelope(
        where(overruns, at_most(floor, state.floor), floor),
        where(overruns, at_least(ceiling, state.ceiling), ceiling),
        where(overruns, hardest, wanted.max_acceleration),
        where(overruns, 0.0, wanted.max_rate),
    )
