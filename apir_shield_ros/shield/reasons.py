"""Why a mode was refused, in words that an operator can act on."""

from typing import NamedTuple

from apir_shield_ros.shield.options import Option
from apir_shield_ros.shield.rules import Headroom, Position, Rules, members
from apir_shield_ros.shield.spec import Resource

_MOST_DECIMALS = 12


class Situation(NamedTuple):
    """What the shield knew on one tick, kept so that reasons are worded only when asked for."""

    rules: Rules
    position: Position
    signals: int
    headroom: Headroom
    options: dict[int, Option]
    missing: tuple[str, ...]

    def cause(self, mode: int) -> str:
        """One word for why `mode` was refused, which holds still while the figures move."""
        if self.missing:
            return "waiting"
        option = self.options.get(mode)
        if option is None:
            return self.rules.obstacle(self.position, self.signals, mode) or "guard"
        if option.winning:
            return "latch"
        if not option.plans.needs:
            return "dead end"
        return "deadline" if option.plans.afforded(option.headroom, None) else "resource"

    def reason(self, mode: int) -> str:
        """A sentence on why `mode` was refused."""
        rules, position, tick = self.rules, self.position, self.rules.spec.tick
        current = rules.names[position.mode]
        signals = [signal.name for signal in rules.spec.signals]
        match self.cause(mode):
            case "waiting":
                why = f"must wait for a first reading of {', '.join(self.missing)}"
            case "else":
                failed = " and ".join(members(rules.during[position.mode] & ~self.signals, signals))
                forced = rules.names[rules.running(position.mode, self.signals)]
                why = f"is ruled out: {current} lost {failed}, which forces {forced}"
            case "to":
                why = f"cannot follow {current}"
            case "dwell":
                why = f"must wait {position.left * tick:g} s more for {current} to serve its dwell"
            case "after":
                tasks = members(rules.after[mode] & ~rules.carried(position), rules.names)
                why = f"needs {' and '.join(tasks)} done first"
            case "signal":
                failed = " and ".join(members(rules.entry[mode] & ~self.signals, signals))
                why = f"needs {failed}, which is false or stale"
            case "guard":
                why = self._needs(rules.guards[mode], in_context=False)
            case "latch":
                why = "is held back until the goal is met, since the way home was forced"
            case "dead end":
                why = "leads where the goal cannot be forced, whatever the resources"
            case "deadline":
                option = self.options[mode]
                needed, left = option.ticks_home() + 1, max((option.ticks_left or 0) + 1, 0)
                why = f"needs {needed * tick:g} s to the goal at worst; {left * tick:g} s are left"
            case _:
                after = self.options[mode].shortfall().need
                need = tuple(map(int.__sub__, after, rules.worst_gain[mode]))
                why = self._needs(need, in_context=True)
        return f"{rules.names[mode]} {why}"

    def _needs(self, need: Headroom, in_context: bool) -> str:
        short, have, context = [], [], []
        for place, resource in enumerate(self.rules.spec.resources):
            if need[place] > self.headroom[place]:
                bound, value = _apart(resource, need[place], self.headroom[place])
                short.append(f"{resource.name} {resource.comparison} {bound}")
                have.append(value)
            elif in_context:
                rounded = round(resource.value(self.headroom[place]), decimals(resource))
                context.append(f"{resource.name} {rounded:g}")
        at = f" at {' and '.join(context)}" if context else ""
        verb = "it is" if len(have) == 1 else "they are"
        return f"needs {' and '.join(short)}{at}; {verb} {' and '.join(have)}"


def decimals(resource: Resource) -> int:
    """Enough decimals to show a hundredth of the resource's span."""
    places = 1
    while abs(resource.best - resource.limit) * 10**places < 100:
        places += 1
    return places


def _apart(resource: Resource, first: int, second: int) -> tuple[str, str]:
    """Two headrooms as values, with as many decimals as it takes to tell them apart."""
    values, places = (resource.value(first), resource.value(second)), decimals(resource)
    while round(values[0], places) == round(values[1], places) and places < _MOST_DECIMALS:
        places += 1
    return f"{values[0]:.{places}f}", f"{values[1]:.{places}f}"
