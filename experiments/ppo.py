"""A compact PPO for a population. Tensors are shaped (runs, environments, ...)."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import torch
from torch import Tensor
from torch.distributions import Distribution

from experiments.population import Optimizer, Population

EPOCHS, MINIBATCHES, CLIP, TRACE = 4, 4, 0.2, 0.9


class Problem(Protocol):
    """Environments together with the policy that acts in them."""

    steps: int
    discount: float
    parameters: list[Tensor]

    def begin(self) -> None:
        """Called before each rollout."""

    def observe(self) -> tuple[Tensor, ...]:
        """The observation, and whatever else `policy` needs."""

    def policy(self, *seen: Tensor) -> Distribution: ...

    def step(self, action: Tensor) -> tuple[Tensor, Tensor]:
        """The reward, and whether the episode has ended and begun again."""


class Iteration(NamedTuple):
    reward: Tensor
    gradient_norm: Tensor


def train(
    problem: Problem, seeds: list[int], rates: Tensor, entropy_bonus: Tensor, iterations: int
) -> Iterator[Iteration]:
    """Yields each run's mean reward and policy gradient norm after each rollout and update."""
    critic = Population([seed + 10**6 for seed in seeds], problem.observe()[0].shape[-1], 1, 0.3)
    actor_optimizer = Optimizer(problem.parameters, rates)
    critic_optimizer = Optimizer(critic.parameters, torch.full_like(rates, 1e-2))
    for iteration in range(iterations):
        with torch.no_grad():
            reward, columns = _rollout(problem, critic)
        norms = []
        for _ in range(EPOCHS):
            for rows in torch.randperm(columns[0].shape[1]).chunk(MINIBATCHES):
                action, old, advantage, target, *seen = (c.index_select(1, rows) for c in columns)
                policy = problem.policy(*seen)
                ratio = (policy.log_prob(action) - old).exp()
                gain = torch.minimum(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                loss = -gain.mean(1) - entropy_bonus * policy.entropy().mean(1)
                norms.append(actor_optimizer.step(loss, iteration / iterations))
                error = critic(seen[0]).squeeze(-1) - target
                critic_optimizer.step(error.square().mean(1), iteration / iterations)
        yield Iteration(reward, torch.stack(norms).mean(0))


def _rollout(problem: Problem, critic: Population) -> tuple[Tensor, list[Tensor]]:
    problem.begin()
    records = []
    for _ in range(problem.steps):
        seen = problem.observe()
        policy = problem.policy(*seen)
        action = policy.sample()
        value = critic(seen[0]).squeeze(-1)
        records.append((*problem.step(action), value, action, policy.log_prob(action), *seen))
    reward, ended, value, action, log_prob, *seen = map(torch.stack, zip(*records, strict=True))
    following, running = critic(problem.observe()[0]).squeeze(-1), 0.0
    advantage = torch.empty_like(reward)
    for step in reversed(range(problem.steps)):
        discount = problem.discount * ~ended[step]
        running = reward[step] + discount * (following + TRACE * running) - value[step]
        advantage[step], following = running, value[step]
    spread, mean = torch.std_mean(advantage, (0, 2), keepdim=True)
    columns = (action, log_prob, (advantage - mean) / (spread + 1e-8), advantage + value, *seen)
    return reward.mean((0, 2)), [column.transpose(0, 1).flatten(1, 2) for column in columns]
