"""`scale_together`: where one joint is cut to a share of what it wants, all are cut to that share.

A base then keeps the curvature of its path. These are the kernel's reductions over joints.
"""

from typing import NamedTuple

from apir_shield_ros.apir.kernel.memory import Memory, lanes, read, write
from apir_shield_ros.apir.kernel.ops import at_most, clip, in_all_joints, least_of_joints, where
from apir_shield_ros.apir.kernel.rows import Motion
from apir_shield_ros.arrays import Array


class Wish(NamedTuple):
    """What a joint wanted in this tick, within its range."""

    start: Array
    goal: Array
    is_outside: Array
    """1 where it started outside the range in force, else 0."""


def least_share(wanted: Array, permitted: Array, so_far: Array) -> Array:
    """The largest factor up to `so_far` that keeps each joint's `wanted` within `permitted`."""
    cut = permitted != wanted
    return at_most(least_of_joints(where(cut, permitted / where(cut, wanted, 1.0), 1.0)), so_far)


def move_together(memory: Memory) -> None:
    """Cut each joint's change in this tick to the share that the slowest joint has achieved."""
    share: Array = 1.0
    all_stop: Array = True
    all_arrive: Array = True
    for lane in range(lanes(memory)):
        wish, state = read(memory, Wish, lane), read(memory, Motion, lane)
        share = least_share(wish.goal - wish.start, state.change, share)
        all_stop = in_all_joints(wish.goal == 0.0) & all_stop
        all_arrive = in_all_joints(state.output == wish.goal) & all_arrive
    for lane in range(lanes(memory)):
        wish, state = read(memory, Wish, lane), read(memory, Motion, lane)
        # No axis may hold up another's stop, or its way back inside the range.
        stops_alone = (wish.goal == 0.0) & ~all_stop
        alone = stops_alone | (wish.is_outside > 0.0) | all_arrive  # so that a stop is exactly 0
        shared = clip(wish.start + (wish.goal - wish.start) * share, state.floor, state.ceiling)
        output = where(alone, state.output, shared)
        change = output - wish.start
        write(
            memory, Motion(output, change, state.floor, state.ceiling, state.max_acceleration), lane
        )
