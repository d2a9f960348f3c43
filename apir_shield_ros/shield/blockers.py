"""Refuses a model whose goal cannot be forced, and finds what blocks it."""

from collections.abc import Iterator
from dataclasses import replace

from apir_shield_ros.errors import ModelError
from apir_shield_ros.shield.plans import Plans
from apir_shield_ros.shield.rules import Position, Rules
from apir_shield_ros.shield.solver import Budget, solve
from apir_shield_ros.shield.spec import Spec


def require_forceable(rules: Rules, plans: dict[Position, Plans]) -> None:
    """Raise a ModelError unless a cycle can be completed from `start` with the best resources."""
    ticks = _quickest_cycle(rules, plans)
    if ticks is not None and (rules.deadline is None or ticks <= rules.deadline):
        return
    spec = rules.spec
    if ticks is not None:
        cause = (
            f"goal.within is {spec.within:g} s, and the worst case takes {ticks * spec.tick:g} s"
        )
    else:
        cause = _missing_route(rules) or _culprits(spec)
    start = rules.first_position(rules.index[spec.start])
    when = "after leaving" if rules.is_met(start) else "from"
    raise ModelError(f"the goal cannot be forced {when} '{spec.start}': {cause}")


def _quickest_cycle(rules: Rules, plans: dict[Position, Plans]) -> int | None:
    start = rules.first_position(rules.index[rules.spec.start])
    if not rules.is_met(start):
        afforded = plans[start].afforded(rules.full, None)
        return plans[start].quickest(rules.full) if afforded else None
    # The robot starts at the goal, so the question is whether it could ever be let out.
    exits = rules.moves(start._replace(left=0), rules.all_signals)[1:]
    ticks = []
    for position, _ in exits:
        headroom = rules.advance(rules.full, position.mode)
        if plans[position].afforded(headroom, None):
            ticks.append(1 + plans[position].quickest(headroom))
    return min(ticks, default=None) if exits else 0


def _missing_route(rules: Rules) -> str | None:
    """What is out of reach even with every signal true and no resource to mind."""
    spec = rules.spec
    start = rules.first_position(rules.index[spec.start])
    pending = [start]
    if rules.is_met(start):
        pending = [move.position for move in rules.moves(start._replace(left=0), rules.all_signals)]
        del pending[0]
    seen = set(pending)
    while pending:
        for position, _ in rules.moves(pending.pop(), rules.all_signals):
            if position not in seen:
                seen.add(position)
                pending.append(position)
    if any(map(rules.is_met, seen)):
        return None
    entered = {rules.names[position.mode] for position in seen}
    for task in spec.goal_done:
        if task not in entered:
            return f"no route through 'to' and 'after' leads to '{task}' of goal.done"
    tasks = f" once {', '.join(spec.goal_done)} is done" if spec.goal_done else ""
    return f"no route through 'to' leads to {' or '.join(spec.goal_modes)}{tasks}"


def _culprits(spec: Spec) -> str:
    """Each signal or resource without which the goal could be forced."""
    budget, causes = Budget(), []
    try:
        for cause, relaxed in _relaxations(spec):
            rules = Rules(relaxed)
            if _quickest_cycle(rules, solve(rules, budget)) is not None:
                causes.append(cause)
    except ModelError:  # out of steps: report what was found so far
        pass
    names = ", ".join(each.name for each in spec.senses)
    return "; or ".join(causes) or f"several of these block it together: {names}"


def _relaxations(spec: Spec) -> Iterator[tuple[str, Spec]]:
    for signal in spec.signals:
        users = ", ".join(m.name for m in spec.modes if signal.name in m.during + m.enter)
        how = "for too long or too often" if signal.drops and signal.drop_max else "without end"
        steady = [replace(s, drops=0, drop_max=None) if s is signal else s for s in spec.signals]
        yield (
            f"signal '{signal.name}', needed by {users}, may fail {how} (see drops and drop_max)",
            replace(spec, signals=tuple(steady)),
        )
    for resource in spec.resources:
        others = tuple(other for other in spec.resources if other is not resource)
        yield (
            f"resource '{resource.name}' passes its limit of {resource.limit:g} or misses a guard "
            f"at the worst rates, even from {resource.best:g}",
            replace(spec, resources=others),
        )
