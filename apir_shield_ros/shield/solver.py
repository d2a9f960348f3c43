"""Finds, for each position, the least headroom from which the goal can be forced.

The search runs backwards from the goal, one tick a round: a union over the shield's moves and an
intersection over the world's signals. A plan found in round n takes n ticks at worst, so a
deadline needs no dimension of its own, and following ever shorter plans ends at the goal.
"""

from collections import defaultdict, deque
from operator import gt

from apir_shield_ros.errors import ModelError
from apir_shield_ros.shield.antichain import Vector
from apir_shield_ros.shield.plans import Effect, Layout, Plans, earlier
from apir_shield_ros.shield.rules import Move, Position, Rules

MAX_POSITIONS = 100_000
MAX_STEPS = 2_000_000

Choice = frozenset[Move]
"""The moves that one setting of the signals leaves to the shield."""


class Budget:
    """Counts the solver's steps, so that a model is refused alike on every computer."""

    def __init__(self) -> None:
        self.left = MAX_STEPS

    def spend(self, steps: int) -> None:
        """Raise a ModelError once the steps are used up."""
        self.left -= steps
        if self.left < 0:
            raise _too_large(f"{MAX_STEPS:,} solver steps")


def solve(rules: Rules, budget: Budget | None = None) -> dict[Position, Plans]:
    """The plans of every position that can arise, after a takeover or a broken bound too."""
    budget = budget or Budget()
    search = _Search(Layout(rules), budget)
    positions = {place: search.node(choices) for place, choices in _explore(rules, budget).items()}
    search.run(positions)
    return positions


def _too_large(limit: str) -> ModelError:
    return ModelError(
        f"the model is past the size limit of {limit}. Use a longer tick, or fewer tasks, "
        "bounded signals or resources"
    )


def _explore(rules: Rules, budget: Budget) -> dict[Position, frozenset[Choice]]:
    """For each position, the choices that the world may leave; none where the goal is met."""
    pending = deque(map(rules.first_position, range(len(rules.names))))
    graph: dict[Position, frozenset[Choice]] = dict.fromkeys(pending, frozenset())
    while pending:
        position = pending.popleft()
        choices = set()
        reached = set()
        for signals in rules.signal_choices(position.mode, position.left > 0):
            moves = rules.moves(position, signals)
            targets = 0 if position.left else len(rules.to[position.mode])
            budget.spend(4 + targets + 2 * len(moves) + len(position.drops))
            if not rules.count_drops(position.drops, signals)[1]:
                choices.add(frozenset(moves))
            reached.update([move.position for move in moves])
            if not position.left:
                reached.add(rules.last_resort(position, signals))
        for successor in reached:
            if successor not in graph:
                graph[successor] = frozenset()
                pending.append(successor)
        if len(graph) > MAX_POSITIONS:
            raise _too_large(f"{MAX_POSITIONS:,} positions")
        if not rules.is_met(position):
            # The world gains nothing by leaving the shield more moves than it has to.
            budget.spend(len(choices) ** 2 // 16)
            graph[position] = frozenset(c for c in choices if not any(o < c for o in choices))
    return graph


class _Search:
    """One node for each distinct choice, and one for each distinct set of several."""

    def __init__(self, layout: Layout, budget: Budget) -> None:
        self._layout, self._budget = layout, budget
        self._goal = Plans(layout)
        self._unions: dict[Choice, Plans] = {}
        self._nodes: dict[frozenset[Choice], Plans] = {frozenset(): self._goal}
        self._intersections: dict[Plans, list[tuple[Plans, list[Plans]]]] = defaultdict(list)

    def node(self, choices: frozenset[Choice]) -> Plans:
        if choices not in self._nodes:
            parts = [self._union(choice) for choice in choices]
            node = self._nodes[choices] = parts[0] if len(parts) == 1 else Plans(self._layout)
            for part in parts if len(parts) > 1 else ():
                self._intersections[part].append((node, parts))
        return self._nodes[choices]

    def run(self, positions: dict[Position, Plans]) -> None:
        layout, full = self._layout, self._layout.full
        effects = {
            (mode, guarded): layout.effect(mode, guarded)
            for mode in range(len(layout.rules.names))
            for guarded in (False, True)
        }
        before: dict[Plans, dict[Effect, list[Plans]]] = defaultdict(dict)
        for choice, union in self._unions.items():
            for position, guarded in choice:
                effect = effects[position.mode, guarded]
                before[positions[position]].setdefault(effect, []).append(union)

        ticks = 0
        new = self._keep({self._goal: [layout.nothing]}, ticks)
        while new:
            ticks += 1
            self._budget.spend(4)
            found: dict[Plans, list[Vector]] = defaultdict(list)
            for node, needs in new.items():
                for effect, unions in before[node].items():
                    self._budget.spend(len(needs) * len(unions))
                    for need in needs:
                        candidate = earlier(need, effect)
                        if not any(map(gt, candidate, full)):
                            for union in unions:
                                found[union].append(candidate)
            new = self._keep(found, ticks)
            new.update(self._keep(self._intersect(new), ticks))

    def _union(self, choice: Choice) -> Plans:
        if choice not in self._unions:
            self._unions[choice] = Plans(self._layout)
        return self._unions[choice]

    def _intersect(self, new: dict[Plans, list[Vector]]) -> dict[Plans, list[Vector]]:
        found: dict[Plans, list[Vector]] = defaultdict(list)
        for union, needs in new.items():
            for node, parts in self._intersections.get(union, ()):
                joint = set(needs)
                for part in parts:
                    if part is not union:
                        joint = self._raise(joint, part)
                found[node] += joint
        return found

    def _raise(self, needs: set[Vector], part: Plans) -> set[Vector]:
        raised = set()
        for need in needs:
            above = list(part.front.above(need))
            self._budget.spend(1 + len(above))
            raised.update(above)
        return raised

    def _keep(self, found: dict[Plans, list[Vector]], ticks: int) -> dict[Plans, list[Vector]]:
        """Record the candidates that are new. In sorted order, none is beaten by a later one."""
        new = {}
        for node, needs in found.items():
            kept = []
            for need in sorted(needs):
                self._budget.spend(1 + len(node.front.stairs) // 2)
                if node.front.add(need):
                    kept.append(need)
            if kept:
                new[node] = kept
                node.needs += kept
                node.ticks += [ticks] * len(kept)
        return new
