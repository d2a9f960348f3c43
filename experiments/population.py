"""Many small independent networks trained side by side, as one batched matrix product."""

from collections.abc import Sequence

import torch
from torch import Tensor

HIDDEN = 48


class Population:
    """One two-layer network for each seed. A seed gives the same weights in every arm."""

    def __init__(self, seeds: Sequence[int], inputs: int, outputs: int, spread: float) -> None:
        def weights(seed: int) -> list[Tensor]:
            generator = torch.Generator().manual_seed(seed)
            return [
                torch.randn(inputs, HIDDEN, generator=generator) / inputs**0.5,
                torch.randn(1, HIDDEN, generator=generator) * 0.3,
                torch.randn(HIDDEN, outputs, generator=generator) * spread / HIDDEN**0.5,
                torch.zeros(1, outputs),
            ]

        layers = zip(*map(weights, seeds), strict=True)
        self.parameters = [torch.stack(layer).requires_grad_() for layer in layers]

    def __call__(self, inputs: Tensor) -> Tensor:
        """From (runs, batch, inputs) to (runs, batch, outputs)."""
        first, first_bias, second, second_bias = self.parameters
        return torch.baddbmm(second_bias, torch.baddbmm(first_bias, inputs, first).relu_(), second)


class Optimizer:
    """Adam with a learning rate and a gradient clip for each run, which torch's own lacks."""

    def __init__(self, parameters: list[Tensor], rates: Tensor, max_norm: float = 1.0) -> None:
        self._parameters, self._rates, self._max_norm = parameters, rates[:, None, None], max_norm
        self._directions = [torch.zeros_like(parameter) for parameter in parameters]
        self._adam = torch.optim.Adam(self._directions, lr=1.0)

    def step(self, losses: Tensor, progress: float) -> Tensor:
        """Descend each run's loss at a linearly falling rate; returns its gradient's norm."""
        gradients = torch.autograd.grad(losses.sum(), self._parameters)
        norms = torch.stack([each.square().sum((1, 2)) for each in gradients]).sum(0).sqrt()
        shrink = (self._max_norm / norms).clamp(max=1)[:, None, None]
        for direction, gradient in zip(self._directions, gradients, strict=True):
            direction.zero_().grad = gradient * shrink
        self._adam.step()
        with torch.no_grad():
            for parameter, direction in zip(self._parameters, self._directions, strict=True):
                parameter.addcmul_(direction, self._rates, value=1 - progress)
        return norms
