"""The exact step of the APIR equation for gamma = 2.

With the output u, the command c and the limit L on u's side all measured from neutral:

    du/dt = p1 c (1 - (u/L)^2) - p2 u

Mirrored so that c is positive, and with x = u/|L|, this is x' = (p2/2) (drive (1 - x^2) - 2x).
On each side of neutral, `gap(x)` then decays at a constant rate. Nothing here clamps its result.
"""

from typing import NamedTuple

from apir_shield_ros.apir.kernel.ops import (
    at_least,
    at_most,
    clip,
    exp,
    indicator,
    log1p,
    may_hold,
    positive_part,
    sqrt,
)
from apir_shield_ros.apir.kernel.rows import Joint
from apir_shield_ros.arrays import Array

# These keep every value and gradient within float32. None moves a result by 1e-14 of its range.
TINY = 1e-18
_HUGE_COMMAND = 1e24
_HUGE_DRIVE = 1e15


class Side(NamedTuple):
    """One side of neutral, scaled to width 1."""

    width: Array
    drive: Array
    stiffness: Array
    settled: Array
    """The equilibrium q."""
    decay: Array
    """Of the gap, in 1/s."""
    fade: Array
    """Of the gap, over a whole tick."""


class Riccati(NamedTuple):
    """All that is constant while one command is held, for ticks of one length."""

    sign: Array
    ahead: Side
    """The side that the command points to."""
    behind: Side
    slack: Array
    """1 - q behind, without cancellation: it sets how long a huge command takes to leave the
    far limit."""
    spread: Array


class Passage(NamedTuple):
    """A tick's result, and the steps on the way from which its derivatives follow."""

    output: Array
    divisor: Array
    far_gap: Array
    crossing: Array
    """Seconds until neutral is reached."""
    lead: Array
    near_gap: Array
    near_time: Array
    """Seconds spent ahead of neutral, negated."""
    near_fade: Array


def push_of(joint: Joint, command: Array) -> Array:
    """Any finite command, measured from neutral."""
    return clip(command, -_HUGE_COMMAND, _HUGE_COMMAND) - joint.neutral


def solve(joint: Joint, push: Array, period: float) -> Riccati:
    """The constants for a command that is measured from neutral."""
    upwards = indicator(push >= 0.0, push)
    downwards = 1.0 - upwards
    sign = upwards - downwards
    push = push * sign * (2.0 * joint.p1 / joint.p2)
    ahead = _side(joint, push, upwards * joint.above + downwards * joint.below, period)
    behind = _side(joint, push, upwards * joint.below + downwards * joint.above, period)
    slack = 2.0 / ((1.0 + behind.stiffness) * (1.0 + behind.settled))
    settled = behind.settled + TINY  # a zero command has a finite crossing time too
    behind = Side(behind.width, behind.drive, behind.stiffness, settled, behind.decay, behind.fade)
    return Riccati(sign, ahead, behind, slack, settled + 1.0 / settled)


def advance(joint: Joint, riccati: Riccati, u: Array, period: float) -> Passage:
    """One tick from `u`, which must lie within the joint's own range."""
    ahead, behind = riccati.ahead, riccati.behind
    mirrored = (u - joint.neutral) * riccati.sign
    lead = at_least(mirrored, 0.0) / ahead.width

    # Behind neutral until the gap has shrunk to q; this part is zero once it has.
    if may_hold(mirrored < 0.0):
        lag = positive_part(-mirrored / behind.width)
        divisor = 1.0 - lag + lag * riccati.slack
        far_gap = (behind.settled + lag) / divisor
        before = at_most(_gap(behind, far_gap * behind.fade), 0.0)
        crossing = log1p(lag * riccati.spread / divisor) / behind.decay  # log(gap / q)
        near_time = at_most(crossing - period, 0.0)
        near_fade = exp(ahead.decay * near_time)
    else:
        before = crossing = positive_part(-mirrored)
        divisor, far_gap, near_time, near_fade = 1.0, behind.settled, crossing - period, ahead.fade

    # Ahead of neutral for the rest of the tick; this part is zero if no time is left.
    near_gap = _gap(ahead, lead)
    after = _gap(ahead, near_gap * near_fade)
    output = joint.neutral + riccati.sign * (before * behind.width + after * ahead.width)
    return Passage(output, divisor, far_gap, crossing, lead, near_gap, near_time, near_fade)


def _side(joint: Joint, push: Array, width: Array, period: float) -> Side:
    drive = at_most(push, _HUGE_DRIVE * width) / width
    stiffness = sqrt(1.0 + drive * drive)
    decay = joint.p2 * stiffness
    return Side(width, drive, stiffness, drive / (1.0 + stiffness), decay, exp(decay * -period))


def _gap(side: Side, x: Array) -> Array:
    """(q - x) / (1 + q x). The function is its own inverse."""
    return (side.settled - x) / (1.0 + side.settled * x)
