"""Pendulum-v1 with a torque in [-0.5, 1], by PPO: a batched copy to train, Gymnasium's to score."""

import math

import gymnasium
import numpy as np
import torch
from torch import Tensor
from torch.distributions import Normal

from experiments import ppo
from experiments.actuators import Actuator, Trial, action_figures
from experiments.population import Population

DT, EPISODE, ENVIRONMENTS, ITERATIONS, TEST_EPISODES = 0.05, 200, 16, 150, 32


def swing(angle: Tensor, speed: Tensor, torque: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Pendulum-v1's next angle and speed, and its reward."""
    tilt = (angle + math.pi) % math.tau - math.pi
    reward = -(tilt**2 + 0.1 * speed**2 + 0.001 * torque**2)
    speed = (speed + (15 * angle.sin() + 3 * torque) * DT).clamp(-8, 8)
    return angle + speed * DT, speed, reward


class Pendulum:
    steps, discount = EPISODE, 0.98

    def __init__(self, arm: str, trials: list[Trial], seeds: list[int]) -> None:
        self.actuator = Actuator(arm, trials, DT)
        self.network = Population(seeds, 4, 1, 0.1)
        self._log_spread = torch.full((len(seeds), 1, 1), -0.5, requires_grad=True)
        self.parameters = [*self.network.parameters, self._log_spread]
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        self.begin()

    def begin(self) -> None:
        draws = [torch.rand(2, ENVIRONMENTS, generator=each) for each in self._generators]
        angle, self._speed = torch.stack(draws, 1) * 2 - 1
        self._angle, self._torque = angle * math.pi, torch.zeros_like(angle)
        self.actuator.reset()

    def observe(self) -> tuple[Tensor]:
        return (_features(self._angle.cos(), self._angle.sin(), self._speed, self._torque),)

    def policy(self, *seen: Tensor) -> Normal:
        mean = self.network(seen[0]).squeeze(-1)
        return Normal(mean, self._log_spread.squeeze(-1).exp(), validate_args=False)

    def step(self, action: Tensor) -> tuple[Tensor, Tensor]:
        self._torque = self.actuator(action)
        self._angle, self._speed, reward = swing(self._angle, self._speed, self._torque)
        return reward / 100, torch.zeros_like(reward, dtype=torch.bool)


def run(arm: str, trials: list[Trial], seeds: list[int], effort: float) -> dict[str, Tensor]:
    """Train one policy for each trial and seed, and score its mean action."""
    problem = Pendulum(arm, trials, seeds)
    rates = torch.tensor([trial.rate for trial in trials])
    history = list(ppo.train(problem, seeds, rates, 0 * rates, math.ceil(ITERATIONS * effort)))
    rewards, norms = map(torch.stack, zip(*history, strict=True))
    with torch.no_grad():
        figures = _score(problem, seeds, math.ceil(TEST_EPISODES * effort))
    return figures | {"curve": rewards.T * 100 * EPISODE, "gradient norms": norms.T}


def _score(problem: Pendulum, seeds: list[int], episodes: int) -> dict[str, Tensor]:
    shape = len(seeds), episodes
    envs = gymnasium.make_vec("Pendulum-v1", math.prod(shape), vectorization_mode="sync")
    seen, _ = envs.reset(seed=[1000 * seed + each for seed in seeds for each in range(episodes)])
    problem.actuator.reset()
    torques, tilts, total = [torch.zeros(shape)], [], np.zeros(shape)
    for _ in range(EPISODE):
        cos, sin, speed = torch.as_tensor(seen).reshape(*shape, 3).unbind(-1)
        command = problem.network(_features(cos, sin, speed, torques[-1])).squeeze(-1)
        torques.append(problem.actuator(command))
        tilts.append(torch.atan2(sin, cos))
        seen, reward, *_ = envs.step(torques[-1].reshape(-1, 1).numpy())
        total += reward.reshape(shape)
    return action_figures(torch.stack(torques[1:]), DT) | {
        "return": torch.as_tensor(total.mean(1)),
        "tracking error": torch.stack(tilts[-EPISODE // 4 :]).square().mean((0, 2)).sqrt(),
    }


def _features(cos: Tensor, sin: Tensor, speed: Tensor, torque: Tensor) -> Tensor:
    return torch.stack([cos, sin, speed / 3, torque], -1)
