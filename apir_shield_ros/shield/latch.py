"""Keeps the mode from chattering once the shield has had to end one.

A drain that is kinder than the worst makes a refused mode affordable again for a tick or two. So
from the first forced exit on, a mode that is refused stays barred until the goal is met, or until
the declared worst rates alone, as in a mode that is sure to cool, have paid for it with a margin.
"""

from apir_shield_ros.shield.options import Option
from apir_shield_ros.shield.rules import Headroom, Rules

MARGIN = 0.05
"""The share of each resource's span, and of the deadline, that must be to spare."""


class Latch:
    """The barred modes of one cycle."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self.margins = tuple(round(MARGIN * full) for full in rules.full)
        self._time_margin = round(MARGIN * (rules.deadline or 0))
        self.barred: dict[int, Headroom] = {}
        """For each barred mode, the headroom had every tick since then been the worst."""
        self.homing = False
        """Set when the way home leads through a barred mode; only progress is allowed then."""

    def clear(self) -> None:
        """Lift every bar."""
        self.barred.clear()
        self.homing = False

    def advance(self, mode: int, ticks: int) -> None:
        """Let `ticks` pass in `mode`."""
        for barred, headroom in self.barred.items():
            self.barred[barred] = self._rules.advance(headroom, mode, ticks)

    def update(self, current: int, options: dict[int, Option], headroom: Headroom) -> None:
        """Bar the modes that are refused on this tick, and free those that were paid for."""
        if not self.barred and (current not in options or options[current].winning):
            return
        for mode, option in options.items():
            if not option.winning:
                if option.plans.needs:
                    self.barred.setdefault(mode, headroom)
            elif mode in self.barred and self._paid_for(mode, option):
                del self.barred[mode]

    def _paid_for(self, mode: int, option: Option) -> bool:
        spare = tuple(map(int.__sub__, self._rules.advance(self.barred[mode], mode), self.margins))
        ticks_left = None if option.ticks_left is None else option.ticks_left - self._time_margin
        return option.plans.afforded(spare, ticks_left)
