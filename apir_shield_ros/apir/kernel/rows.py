"""What the kernel reads and writes. A field is one joint's number, or all joints' array."""

from typing import NamedTuple

from apir_shield_ros.arrays import Array


class Options(NamedTuple):
    """Plain numbers that are the same for all joints. A flag is 0 or 1."""

    direct: float
    """The command mode is `direct` and not `target`."""
    max_gamma: float
    holds: float
    """A joint without a command brakes and stays, instead of going to its stop value."""
    together: float
    limits_change: float
    """The limits may differ from those of the last tick."""
    brakes_only: float
    """Neither a range nor a measurement may move the output."""
    brakes_at_own_rate: float
    """A profile's max_rate is not to slow a stop, and no max_slowdown_rate sees to that."""
    unmeasured: float
    """The joints are taken to be at the last output, as if they followed it exactly."""
    timeout_ticks: float
    """A command is obeyed while its age is below this."""


class Joint(NamedTuple):
    """The joint's own range, gains and brake, which hold whatever the profile."""

    lower: Array
    upper: Array
    neutral: Array
    below: Array
    """neutral - lower, but never zero."""
    above: Array
    p1: Array
    p2: Array
    gamma: Array
    stop_value: Array
    max_rate: Array


class Command(NamedTuple):
    """The last valid command, after scale and offset."""

    value: Array
    age: Array
    """In ticks; infinite for a command that is not to be obeyed."""


class Aim(NamedTuple):
    """What a held command comes to, worked out once for all its ticks."""

    command: Array
    """As the equation gets it."""
    settles_at: Array
    """In `direct` mode, it is worked out only under an acceleration limit."""
    fade: Array
    """`target` mode: the share of the distance that is left after one tick."""


class Motion(NamedTuple):
    """All that one tick hands to the next."""

    output: Array
    change: Array
    """Of the output, in the last tick."""
    floor: Array
    """With `ceiling`: the range that the output never leaves. Wider than the limits in force only
    until it is back inside them."""
    ceiling: Array
    max_acceleration: Array
    """At which the output is known to be able to stop within that range."""


class Goal(NamedTuple):
    """Where the command or the stop would take the output, before any limit."""

    next: Array
    """In this tick."""
    last: Array
    """In the end."""
