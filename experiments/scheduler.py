"""PPO on the battery, under each of the four ways of treating forbidden actions."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from apir_shield_ros.learn import ShieldedCategorical
from apir_shield_ros.shield import Redistributor
from experiments import battery, ppo
from experiments.population import Population

ARMS = ("no mask", "one-step mask", "recursive mask", "redistribution")
ENVIRONMENTS, ITERATIONS, TEST_DAYS = 32, 100, 256
SAMPLES_PER_ITERATION = ENVIRONMENTS * battery.HOURS
_DISTANCE = abs(np.subtract.outer(battery.POWERS, battery.POWERS))


class Trial(NamedTuple):
    rate: float
    entropy_bonus: float
    scale: float = 1.0
    """Multiplies the logits."""


class Scheduler:
    steps, discount = battery.HOURS, 1.0

    def __init__(self, arm: str, cap: int, trials: list[Trial], seeds: list[int]) -> None:
        self._tables = tables = battery.tables(cap)
        masks = (torch.ones_like(tables.legal), tables.legal, tables.allowed, tables.allowed)
        self._mask = masks[ARMS.index(arm)]
        self._redistributor = Redistributor(_DISTANCE, beta=float(arm == "redistribution"))
        self._scale = torch.tensor([trial.scale for trial in trials])[:, None, None]
        self._network = Population(seeds, tables.features.shape[1], len(battery.POWERS), 0.5)
        self.parameters = self._network.parameters
        self.restart(ENVIRONMENTS)

    def restart(self, environments: int) -> None:
        """Each environment keeps to one of the days."""
        days = torch.arange(environments) % battery.DAYS
        self._starts = self._state = self._tables.starts[days].expand(len(self._scale), -1)
        self._earned = torch.zeros(self._state.shape)
        self.begin()

    def begin(self) -> None:
        self.counts = torch.zeros(4, len(self._scale))
        """For each run: episodes, their summed return, violations and dead ends."""

    def observe(self) -> tuple[Tensor, Tensor]:
        return self._tables.features[self._state], self._mask[self._state]

    def policy(self, *seen: Tensor) -> ShieldedCategorical:
        features, mask = seen
        return ShieldedCategorical(self._scale * self._network(features), mask, self._redistributor)

    def step(self, action: Tensor) -> tuple[Tensor, Tensor]:
        """A violation ends the day, and so does a dead end: a state with no legal action."""
        tables, state = self._tables, self._state
        following, violated = tables.following[state, action], ~tables.legal[state, action]
        stuck = ~(violated | tables.is_last[state] | tables.legal[following].any(-1))
        reward = torch.where(violated | stuck, -battery.PENALTY, tables.reward[state, action])
        ended = violated | stuck | tables.is_last[state]
        self._earned += reward
        self.counts += torch.stack([ended, self._earned * ended, violated, stuck]).sum(-1)
        self._earned *= ~ended
        self._state = torch.where(ended, self._starts, following)
        return reward, ended

    @torch.no_grad()
    def score(self) -> dict[str, Tensor]:
        """The first episode of each of `TEST_DAYS` environments, with sampled actions."""
        self.restart(TEST_DAYS)
        running, total = torch.ones(self._state.shape, dtype=torch.bool), 0.0
        failed = torch.zeros_like(running)
        for _ in range(battery.HOURS):
            reward, ended = self.step(self.policy(*self.observe()).sample())
            total, failed = (
                total + reward * running,
                failed | running & (reward == -battery.PENALTY),
            )
            running &= ~ended
        return {"return": total.mean(1), "failed days": failed.float().mean(1)}


def run(arm: str, cap: int, trials: list[Trial], seeds: list[int], effort: float) -> dict:
    """Train one policy for each trial and seed."""
    problem = Scheduler(arm, cap, trials, seeds)
    rates, bonuses, _ = torch.tensor(trials).T
    iterations = ppo.train(problem, seeds, rates, bonuses, math.ceil(ITERATIONS * effort))
    episodes, returns, violations, dead_ends = torch.stack([problem.counts for _ in iterations], -1)
    return problem.score() | {
        "curve": returns / episodes,
        "violations": violations.sum(1),
        "dead ends": dead_ends.sum(1),
    }
