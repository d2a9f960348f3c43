"""What a solved model means: thresholds, modes that are of no use, traps, and a diagram."""

import heapq
from collections.abc import Iterator, Mapping
from operator import le

import numpy as np

from apir_shield_ros.shield.document import known
from apir_shield_ros.shield.model import ModeModel
from apir_shield_ros.shield.options import Option, legal_options
from apir_shield_ros.shield.plans import earlier
from apir_shield_ros.shield.reasons import decimals
from apir_shield_ros.shield.rules import Headroom


class Analysis:
    """Thresholds are for a mode's earliest entry in a cycle, and for a reading's bad end."""

    def __init__(self, model: ModeModel) -> None:
        self._model, self._rules, self._spec = model, model.rules, model.spec
        self._entries = self._first_entries()
        self.unusable = tuple(
            name
            for mode, name in enumerate(model.modes)
            if mode not in self._entries and name != model.spec.start
        )
        """The modes that the shield never enters, even with every resource at its best."""

    def threshold(self, mode: str, resource: str, at: Mapping[str, float] = {}) -> float | None:
        """The worst value of `resource` that allows entering `mode`; None if there is none.

        The other resources are as in `at`, or else at their best.
        """
        resources = self._spec.resources
        names = [each.name for each in resources]
        for name in (resource, *at):
            known("threshold", name, "resource", names)
        have = [each.headroom(at.get(each.name, each.best)) for each in resources]
        place = names.index(resource)
        have[place] = resources[place].full
        needs = self._needs(self._model.index(mode))
        least = min((need[place] for need in needs if all(map(le, need, have))), default=None)
        return None if least is None else resources[place].value(least)

    def latest_entry(self, mode: str) -> float | None:
        """How many seconds into a cycle `mode` can still be entered; None without a deadline."""
        entry, deadline = self._entries.get(self._model.index(mode)), self._rules.deadline
        if entry is None or deadline is None:
            return None
        return (deadline - 1 - entry[0].ticks_home()) * self._spec.tick

    def requirements(self, mode: str) -> str:
        """What entering `mode` needs, in words. A trade-off between resources shows its ends."""
        needs = self._needs(self._model.index(mode))
        if not needs:
            return "never entered"
        # For each resource, the plan that asks least of it.
        corners = dict.fromkeys(
            min(needs, key=lambda need: (need[place], need)) for place in range(len(needs[0]))
        )
        words = [", up to ".join(self._in_words(corner) for corner in corners)] if corners else []
        if (latest := self.latest_entry(mode)) is not None:
            words.append(f"at most {latest:g} s into the cycle")
        return "; ".join(words) or "no threshold"

    def warnings(self) -> list[str]:
        """What is legal in the model but probably not meant."""
        unusable = [f"mode '{name}' can never be used" for name in self.unusable]
        return [*unusable, *self._free_cycles(), *self._cheap_emergencies()]

    def diagram(self) -> str:
        """A Mermaid flowchart. Goal modes have a double border, and `else` is dotted."""
        lines, index = ["flowchart LR"], self._rules.index
        for place, name in enumerate(self._model.modes):
            shape = '[["{}"]]' if name in self._spec.goal_modes else '("{}")'
            lines.append(f"  m{place}{shape.format(name)}")
        for place, mode in enumerate(self._spec.modes):
            if mode.to:
                lines.append(f"  m{place} --> {' & '.join(f'm{index[to]}' for to in mode.to)}")
            if mode.otherwise:
                lost = " or ".join(mode.during)
                lines.append(f'  m{place} -. "lost {lost}" .-> m{index[mode.otherwise]}')
        return "\n".join(lines)

    def _first_entries(self) -> dict[int, tuple[Option, bool]]:
        """Each mode's earliest entry, and whether the shield chose it or a signal forced it."""
        rules = self._rules
        pending = [(0, rules.first_position(rules.index[self._spec.start]))]
        seen = set()
        chosen: dict[int, tuple[Option, bool]] = {}
        forced: dict[int, tuple[Option, bool]] = {}
        while pending:
            clock, position = heapq.heappop(pending)
            if position in seen:
                continue
            seen.add(position)
            for signals in rules.signal_choices(position.mode, position.left > 0):
                if rules.count_drops(position.drops, signals)[1]:
                    continue
                free = rules.running(position.mode, signals) == position.mode
                options = legal_options(self._model, position, signals, rules.full, clock)
                for mode, option in options.items():
                    if option.winning:
                        if mode != position.mode:
                            (chosen if free else forced).setdefault(mode, (option, free))
                        later = 0 if rules.is_met(option.position) else clock + 1
                        heapq.heappush(pending, (later, option.position))
        return forced | chosen

    def _needs(self, mode: int) -> list[Headroom]:
        if mode not in self._entries:
            return []
        (option, guarded), rules = self._entries[mode], self._rules
        plans = option.plans
        effect = plans.layout.effect(mode, guarded)
        needs = (
            earlier(need, effect)[: len(rules.full)]
            for need, ticks in zip(plans.needs, plans.ticks, strict=True)
            if option.ticks_left is None or ticks <= option.ticks_left
        )
        return [need for need in needs if all(map(le, need, rules.full))]

    def _in_words(self, need: Headroom) -> str:
        return " and ".join(
            f"{each.name} {each.comparison} {round(each.value(least), decimals(each) + 1):g}"
            for each, least in zip(self._spec.resources, need, strict=True)
        )

    def _free_cycles(self) -> Iterator[str]:
        """Groups of modes in which whatever one mode must spend, another may win back."""
        rules, spec = self._rules, self._spec
        if rules.deadline is not None:
            return
        ends = (*self.unusable, *(() if spec.goal_done else spec.goal_modes))
        pending = [[mode for mode, name in enumerate(rules.names) if name not in ends]]
        while pending:
            for group in self._loops(pending.pop()):
                gains = np.array([rules.best_gain[mode] for mode in group])
                spent = ((gains < 0) & (gains.max(0) <= 0)).any(1)
                if spent.any():
                    pending.append([mode for mode, no in zip(group, spent, strict=True) if not no])
                else:
                    yield (
                        f"staying in {', '.join(rules.names[mode] for mode in group)} may cost "
                        "nothing, so a policy can put off the goal for ever; give it a rate that "
                        "always drains, or set goal.within"
                    )

    def _loops(self, modes: list[int]) -> list[list[int]]:
        """The strongly connected groups among `modes`."""
        reach = np.eye(len(modes), dtype=bool)
        for place, mode in enumerate(modes):
            stated = self._spec.modes[mode]
            reach[place] |= [
                self._rules.names[to] in (*stated.to, stated.otherwise) for to in modes
            ]
        for via in range(len(modes)):
            reach |= reach[:, via, None] & reach[via]
        groups = dict.fromkeys(tuple(np.flatnonzero(row)) for row in reach & reach.T)
        return [[modes[place] for place in group] for group in groups]

    def _cheap_emergencies(self) -> Iterator[str]:
        spec = self._spec
        emergencies = {spec.fallback, *(mode.otherwise for mode in spec.modes)}
        for goal in spec.goal_modes if spec.goal_modes != (spec.start,) else ():
            sources = [m.name for m in spec.modes if goal in m.to and m.name not in spec.goal_modes]
            if goal in emergencies and sources:
                yield (
                    f"'{goal}' is an emergency mode and a goal, and is in 'to' of "
                    f"{', '.join(sources)}: taking it becomes the cheapest way home, and no "
                    "reserve is kept for a proper one; remove it from 'to'"
                )
