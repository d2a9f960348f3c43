"""Exact look-ahead for a small deterministic simulator that a mode model cannot express."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Generic, TypeVar

import numpy as np

from apir_shield_ros.arrays import Flags
from apir_shield_ros.errors import ConfigError, InputError, ModelError

StateT = TypeVar("StateT", bound=Hashable)


class FeasibilitySearch(Generic[StateT]):
    """Allows an action only if a goal can still be reached after it.

    `transition(state, action)` gives the next state, or None if the action breaks a constraint.
    It must be deterministic, and states must be hashable. Cycles and any depth are handled, and
    every answer is remembered, for at most `max_states` states.
    """

    def __init__(
        self,
        transition: Callable[[StateT, int], StateT | None],
        is_goal: Callable[[StateT], bool],
        actions: int,
        max_states: int = 1_000_000,
    ) -> None:
        if actions < 1:
            raise ConfigError(f"actions must be their number, at least 1; it is {actions}")
        self.actions = actions
        self._transition, self._is_goal, self._max_states = transition, is_goal, max_states
        self._feasible: dict[StateT, bool] = {}
        self._allowed: dict[StateT, list[bool]] = {}

    def allowed(self, state: StateT) -> Flags:
        """The actions that keep a goal within reach, shaped (actions,); none at a dead end."""
        if _hashable(state) not in self._allowed:
            successors = (self._transition(state, action) for action in range(self.actions))
            self._allowed[state] = [
                after is not None and self.is_feasible(after) for after in successors
            ]
        return np.array(self._allowed[state])

    def allowed_batch(self, states: Iterable[StateT]) -> Flags:
        """`allowed` for many environments, shaped (environments, actions)."""
        return np.array([self.allowed(state) for state in states], bool).reshape(-1, self.actions)

    def is_feasible(self, state: StateT) -> bool:
        """Whether `state` is a goal or leads to one."""
        if _hashable(state) not in self._feasible:
            self._search(state)
        return self._feasible[state]

    def _search(self, start: StateT) -> None:
        """Depth first until a goal is found. Without one, everything seen is a dead end."""
        parents: dict[StateT, list[StateT]] = defaultdict(list)
        seen, stack = {start}, [(start, iter(range(self.actions)))]
        found = start if self._is_goal(start) else None
        while stack and found is None:
            state, actions = stack[-1]
            action = next(actions, None)
            if action is None:
                stack.pop()
                continue
            after = self._transition(state, action)
            if after is None or self._feasible.get(_hashable(after)) is False:
                continue
            parents[after].append(state)
            if after in seen:
                continue
            seen.add(after)
            if len(seen) + len(self._feasible) > self._max_states:
                raise ModelError(
                    f"the search passed max_states ({self._max_states}); leave out of the state "
                    "whatever does not affect the constraints, or raise the limit"
                )
            if after in self._feasible or self._is_goal(after):
                found = after
            else:
                stack.append((after, iter(range(self.actions))))

        # A state that was left without success may still loop back to the path that succeeded.
        winners = [] if found is None else [found]
        verdicts = dict.fromkeys(seen, False) | dict.fromkeys(winners, True)
        while winners:
            for parent in parents[winners.pop()]:
                if not verdicts[parent]:
                    verdicts[parent] = True
                    winners.append(parent)
        self._feasible.update(verdicts)


def _hashable(state: StateT) -> StateT:
    try:
        hash(state)
    except TypeError:
        raise InputError(
            f"a state must be hashable, such as a tuple; it is a {type(state).__name__}"
        ) from None
    return state
