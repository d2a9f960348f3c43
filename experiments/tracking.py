"""A lagging plant that follows a reference through noise, by backpropagation through time."""

import math

import torch
from torch import Tensor

from experiments.actuators import Actuator, Trial, action_figures
from experiments.population import Optimizer, Population

DT, PLANT_LAG, NOISE = 0.02, 0.1, 0.1
ENVIRONMENTS, WINDOW, UPDATES, TEST_STEPS = 32, 25, 600, 500


class Tracking:
    """The reference is three sines of 0.1 to 0.8 Hz, which at times exceed the limits."""

    def __init__(self, network: Population, actuator: Actuator, seeds: list[int]) -> None:
        self._network, self._actuator = network, actuator
        self._generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        draws = [torch.rand(2, ENVIRONMENTS, 3, generator=each) for each in self._generators]
        frequency, phase = torch.stack(draws, 1)
        self._turn, self._phase = math.tau * DT * (0.1 + 0.7 * frequency), math.tau * phase
        self._position = self._action = torch.zeros(len(seeds), ENVIRONMENTS)
        actuator.reset()

    def unroll(self, steps: int) -> tuple[Tensor, Tensor]:
        """The errors and the actions, each shaped (steps, runs, environments)."""
        position, action = self._position.detach(), self._action.detach()
        self._actuator.detach()
        phases = self._phase + self._turn * torch.arange(steps + 1)[:, None, None, None]
        reference, self._phase = 0.25 + 0.28 * phases.sin().sum(-1), phases[-1] % math.tau
        draws = [torch.randn(steps, 2, ENVIRONMENTS, generator=each) for each in self._generators]
        errors, actions = [], []
        for step, noise in enumerate(NOISE * torch.stack(draws, 2)):
            seen = torch.stack([reference[step] + noise[0], position + noise[1], action], -1)
            action = self._actuator(self._network(seen).squeeze(-1))
            position = torch.lerp(action, position, math.exp(-DT / PLANT_LAG))
            errors.append(position - reference[step + 1])
            actions.append(action)
        self._position, self._action = position, action
        return torch.stack(errors), torch.stack(actions)


def run(arm: str, trials: list[Trial], seeds: list[int], effort: float) -> dict[str, Tensor]:
    """Train one policy for each trial and seed, and score it on fresh references and noise."""
    network, actuator = Population(seeds, 3, 1, 0.1), Actuator(arm, trials, DT)
    optimizer = Optimizer(network.parameters, torch.tensor([trial.rate for trial in trials]))
    task, updates = Tracking(network, actuator, seeds), math.ceil(UPDATES * effort)
    losses, norms = [], []
    for update in range(updates):
        loss = task.unroll(WINDOW)[0].square().mean((0, 2))
        norms.append(optimizer.step(loss, update / updates))
        losses.append(loss.detach())
    with torch.no_grad():
        errors, actions = Tracking(network, actuator, [s + 10**6 for s in seeds]).unroll(TEST_STEPS)
    mean_square = errors.square().mean((0, 2))
    return action_figures(actions, DT) | {
        "return": -TEST_STEPS * mean_square,
        "tracking error": mean_square.sqrt(),
        "curve": -TEST_STEPS * torch.stack(losses).T,
        "gradient norms": torch.stack(norms).T,
    }
