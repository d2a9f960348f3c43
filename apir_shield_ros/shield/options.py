"""A legal move on one tick, and whether the goal can still be forced after it."""

from operator import ge
from typing import NamedTuple

from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.plans import Plans, Shortfall
from apir_shield_ros.shield.rules import Headroom, Position


class Option(NamedTuple):
    """`position`, `headroom` and `ticks_left` are as after the move, at the worst rates."""

    position: Position
    headroom: Headroom
    ticks_left: int | None
    plans: Plans
    winning: bool

    def ticks_home(self) -> int:
        """For a winning move, the most ticks that the quickest way to the goal takes after it."""
        return self.plans.quickest(self.headroom) if self.plans.afforded(self.headroom, None) else 0

    def shortfall(self) -> Shortfall:
        """For a move that has plans, what the nearest of them lacks."""
        return self.plans.shortfall(self.headroom, self.ticks_left)


def legal_options(
    model: ModeModel, position: Position, signals: int, headroom: Headroom, clock: int
) -> dict[int, Option]:
    """The legal moves by mode, `clock` ticks into the cycle. To stay comes first."""
    rules = model.rules
    ticks_left = None if rules.deadline is None else rules.deadline - clock - 1
    met = rules.is_met(position)
    options = {}
    for after, guarded in rules.moves(position, signals):
        mode = after.mode
        if not guarded or all(map(ge, headroom, rules.guards[mode])):
            plans, left = model.plans[after], rules.advance(headroom, mode)
            winning = (met and mode == position.mode) or plans.afforded(left, ticks_left)
            options[mode] = Option(after, left, ticks_left, plans, winning)
    return options
