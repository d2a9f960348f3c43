"""The ways to force the goal from one position, and what each of them needs."""

from functools import cached_property
from operator import sub
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apir_shield_ros.shield.antichain import Antichain, Vector
from apir_shield_ros.shield.rules import NO_GUARD, Headroom, Rules

Effect = tuple[Vector, Vector]
"""A move's worst gain, and the least that it needs whatever follows."""

_FEW = 16  # below this, a loop is quicker than numpy


class Layout:
    """A plan's columns: the headroom that it needs, then the part of that which guards demand.

    Limits can be crossed in an emergency but guards cannot, so recovery must tell the two apart.
    """

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.padding = (0,) * max(2 - len(rules.full), 0)
        self.full = rules.full + self.padding
        columns = enumerate(zip(*rules.guards, strict=True))
        self.guarded = [place for place, column in columns if max(column) > NO_GUARD]
        self.nothing = (0,) * len(self.full) + (NO_GUARD,) * len(self.guarded)

    def spread(self, values: Headroom) -> Vector:
        """One value for each resource, in every column of that resource."""
        return values + self.padding + tuple(values[place] for place in self.guarded)

    def effect(self, mode: int, guarded: bool) -> Effect:
        """What a tick in `mode` does to a plan."""
        floor = tuple(map(max, self.nothing, self.spread(self.rules.guards[mode])))
        return self.spread(self.rules.worst_gain[mode]), floor if guarded else self.nothing


def earlier(need: Vector, effect: Effect) -> Vector:
    """What is needed before a move in order to have `need` after it."""
    return tuple(map(max, map(sub, need, effect[0]), effect[1]))


class Shortfall(NamedTuple):
    """How far the nearest plan is out of reach, in shares of the spans. Smaller is better."""

    of_guards: float
    of_limits: float
    ticks: int
    need: Headroom


class Plans:
    """Every plan that no other beats in both headroom and ticks, the quickest first."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.front = Antichain(len(layout.full))
        self.needs: list[Vector] = []
        self.ticks: list[int] = []

    def afforded(self, headroom: Headroom, ticks_left: int | None) -> bool:
        """Whether the goal can be forced with this headroom in the time that is left."""
        if not self.front.covers(headroom + self.layout.padding):
            return False
        return ticks_left is None or self.quickest(headroom) <= ticks_left

    def quickest(self, headroom: Headroom) -> int:
        """The fewest ticks in which the goal can be forced, for a headroom that is enough."""
        if len(self.needs) < _FEW:
            fits = [all(map(int.__le__, need, headroom)) for need in self.needs]
            return self.ticks[fits.index(True)]
        enough = self._columns[0] <= headroom[0]
        for column, have in zip(self._columns[1:], headroom[1:], strict=False):
            enough &= column <= have
        return self.ticks[int(enough.argmax())]

    def shortfall(self, headroom: Headroom, ticks_left: int | None) -> Shortfall:
        """The nearest plan, preferring those whose guards can be met. There must be a plan."""
        layout, size = self.layout, len(self.layout.full)
        have = np.array(layout.spread(headroom), dtype=np.float64)[:, None]
        spans = np.maximum(layout.spread(layout.rules.full), 1)[:, None]
        missing = np.maximum(self._columns - have, 0) / spans
        of_guards, of_limits = missing[size:].sum(0), missing[:size].sum(0)
        if ticks_left is not None and layout.rules.deadline:
            of_limits += np.maximum(np.array(self.ticks) - ticks_left, 0) / layout.rules.deadline
        best = int(np.where(of_guards == of_guards.min(), of_limits, np.inf).argmin())
        need = self.needs[best][: len(headroom)]
        return Shortfall(float(of_guards[best]), float(of_limits[best]), self.ticks[best], need)

    @cached_property
    def _columns(self) -> NDArray[np.int64]:
        return np.array(self.needs, dtype=np.int64).T.copy()
