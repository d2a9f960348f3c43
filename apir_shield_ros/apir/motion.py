"""The clamps that follow the equation: a range, a rate and an acceleration, in discrete time."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from apir_shield_ros.arrays import (
    Array,
    Floats,
    at_least,
    at_most,
    clip,
    like,
    namespace,
    range_like,
)

UNLIMITED = 1e18
"""Stands for an infinite rate or gain, which would give NaN when multiplied by zero."""


@dataclass(frozen=True)
class Limits:
    """A joint set's own limits, or those of one profile. Each array is shaped (joints,)."""

    lower: Floats
    upper: Floats
    max_rate: Floats
    max_slowdown_rate: Floats
    """The rate towards zero; it differs from `max_rate` only for velocities."""
    max_acceleration: Floats


class Motion(NamedTuple):
    """`Limits` for ticks of one length: the amounts below are per tick."""

    lower: Array
    """With `upper`: the range into which the output is steered."""
    upper: Array
    floor: Array
    """With `ceiling`: the range that the output never leaves. Wider only while walking back."""
    ceiling: Array
    step: Array
    slowdown_step: Array | None
    bend: Array | None
    """The most by which one tick's change may differ from the last one's."""
    together: bool

    @classmethod
    def of(
        cls, limits: Limits, dt: float, *, together: bool = False, template: Array = None
    ) -> "Motion":
        """For float64 arrays, or for the kind, dtype and device of `template`."""
        template = limits.lower if template is None else template

        def per_tick(rate: Floats, duration: float) -> Array:
            return like(np.minimum(rate * duration, UNLIMITED), template)

        lower, upper = range_like(limits.lower, limits.upper, template)
        slows_apart = (limits.max_slowdown_rate != limits.max_rate).any()
        bends = np.isfinite(limits.max_acceleration).any()
        return cls(
            lower,
            upper,
            lower,
            upper,
            per_tick(limits.max_rate, dt),
            per_tick(limits.max_slowdown_rate, dt) if slows_apart else None,
            per_tick(limits.max_acceleration, dt * dt) if bends else None,
            together,
        )

    def fit(self, command: Array) -> Array:
        """The command to hand to the equation: with `together`, shrunk whole into the range."""
        if not self.together:
            return command
        xp = namespace(command)
        return _shrink_whole(xp, command, clip(xp, command, self.lower, self.upper))

    def approach(self, u: Array, change: Array, goal: Array, rest: Array) -> tuple[Array, Array]:
        """One tick from `u` towards `goal`: the new output, and its change for the next call.

        `rest` is where the goal will settle. With an acceleration limit the output brakes for that
        point, and so for the limits too; without one `rest` and `change` are not read.
        """
        xp = namespace(u)
        goal = clip(xp, goal, self.lower, self.upper)
        if self.bend is not None:
            distance = abs(clip(xp, rest, self.lower, self.upper) - u)
            most = at_most(xp, stoppable_step(xp, distance, self.bend), self.step)
            change = clip(
                xp, clip(xp, goal - u, -most, most), change - self.bend, change + self.bend
            )
            return clip(xp, u + change, self.floor, self.ceiling), change
        if self.slowdown_step is None:
            reached = limit_rate(xp, u, goal, self.step)
        else:
            reached = clip(xp, goal, -self._highest(xp, -u), self._highest(xp, u))
        if self.together:
            shared = u + _shrink_whole(xp, goal - u, reached - u)
            # No axis may hold up another's stop, or its way back inside the range.
            stops = goal == 0
            alone = (stops & ~stops.all(-1)[..., None]) | (u < self.lower) | (u > self.upper)
            alone = alone | (reached == goal).all(-1)[..., None]  # so that a stop is exactly 0
            reached = xp.where(alone, reached, clip(xp, shared, self.floor, self.ceiling))
        return reached, reached - u

    def entered(self, old: "Motion", u: Array, change: Array) -> tuple["Motion", Array]:
        """These limits for an output that came through `old`, and where it cannot stop in time.

        Such a joint brakes as hard as it was allowed to before, which keeps it within the range
        that held before.
        """
        xp = namespace(u)
        floor, ceiling = xp.minimum(self.lower, u), xp.maximum(self.upper, u)
        if self.bend is None:
            return self._replace(floor=floor, ceiling=ceiling), xp.zeros_like(u, dtype=bool)
        room = xp.where(change > 0, ceiling - u, u - floor)
        overruns = abs(change) - self.bend > stoppable_step(xp, room, self.bend)
        earlier = UNLIMITED if old.bend is None else old.bend
        motion = self._replace(
            floor=xp.where(overruns, xp.minimum(floor, old.floor), floor),
            ceiling=xp.where(overruns, xp.maximum(ceiling, old.ceiling), ceiling),
            bend=xp.where(overruns, at_least(xp, self.bend, earlier), self.bend),
            step=xp.where(overruns, 0.0, self.step),
        )
        return motion, overruns

    def within(self, u: Array, window: Array) -> "Motion":
        """The range narrowed to two bounds around the measured pose, which never draw `u` out."""
        xp = namespace(u)
        floor, ceiling = xp.minimum(self.lower, u), xp.maximum(self.upper, u)
        return self._replace(
            lower=clip(xp, clip(xp, self.lower, *window), floor, ceiling),
            upper=clip(xp, clip(xp, self.upper, *window), floor, ceiling),
        )

    def _highest(self, xp: Any, u: Array) -> Array:
        """The highest next output: slow down to zero, then speed up for the rest of the tick."""
        slowed = at_most(xp, at_least(xp, -u, 0.0), self.slowdown_step)
        return u + slowed + self.step * (1 - slowed / self.slowdown_step)


def limit_rate(xp: Any, u: Array, goal: Array, step: Array) -> Array:
    """The point nearest to `goal` that is at most `step` from `u`."""
    return clip(xp, goal, u - step, u + step)


def stoppable_step(xp: Any, distance: Array, bend: Array) -> Array:
    """The largest d with d + (d - bend) + (d - 2 bend) + ... <= distance, over positive terms."""
    terms = xp.floor(xp.sqrt(0.25 + (distance + distance) / bend) + 0.5)
    return distance / terms + bend * (terms - 1) * 0.5


def _shrink_whole(xp: Any, wanted: Array, permitted: Array) -> Array:
    """`wanted` times the largest factor that keeps each joint within `permitted`."""
    cut = permitted != wanted
    shares = xp.where(cut, permitted / xp.where(cut, wanted, xp.ones_like(wanted)), 1.0)
    return wanted * xp.amin(shares, -1)[..., None]
