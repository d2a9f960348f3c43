"""The shield's corrected policy as a torch distribution."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.distributions import Distribution, constraints

from apir_shield_ros.arrays import Array
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.shield.redistribution import Redistributor


class ShieldedCategorical(Distribution):
    """A choice among modes in which the probability of excluded ones moves to allowed ones.

    `logits` and the boolean `allowed` broadcast to (..., modes). `distance` is a (modes, modes)
    table for `beta` and `gamma`, which are 1 by default, or a `Redistributor` that holds all three.
    Without it, every mode is as near as any other, which at gamma = 1 is ordinary masking.
    """

    arg_constraints = {}  # noqa: RUF012 (the redistribution checks its own arguments)
    has_enumerate_support = True

    def __init__(
        self,
        logits: Tensor,
        allowed: Array,
        distance: Array | Redistributor = None,
        beta: float | None = None,
        gamma: float | None = None,
    ) -> None:
        if isinstance(distance, Redistributor):
            if beta is not None or gamma is not None:
                raise ConfigError("a Redistributor has its own beta and gamma; give them to it")
            redistributor = distance
        elif distance is None:
            redistributor = _equidistant(logits.shape[-1], 1.0 if gamma is None else gamma)
        else:
            redistributor = Redistributor(
                distance, 1.0 if beta is None else beta, 1.0 if gamma is None else gamma
            )
        # Half precision is too coarse to sample from, or for the ratio of two probabilities.
        logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
        self._arguments = logits, allowed, redistributor
        self._result = redistributor(logits, allowed)
        self.probs: Tensor = self._result.probabilities()
        super().__init__(self.probs.shape[:-1], validate_args=False)

    @property
    def support(self) -> constraints.Constraint:
        last = self.probs.shape[-1] - 1
        return constraints.integer_interval(0, last)  # type: ignore[no-untyped-call]

    @property
    def logits(self) -> Tensor:
        """The logarithms of `probs`, -inf on excluded modes."""
        return torch.as_tensor(self._result.log_probabilities())

    @property
    def mode(self) -> Tensor:
        """The likeliest mode after the correction, which is always allowed."""
        return self.probs.argmax(-1)

    @property
    def intervention(self) -> Tensor:
        """The policy's mass on excluded modes, shaped (...)."""
        return torch.as_tensor(self._result.intervention())

    @property
    def correction(self) -> Tensor:
        """The expected distance from the policy's mode to its replacement, shaped (...)."""
        return torch.as_tensor(self._result.correction())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Allowed modes only, by inverting the cumulative distribution."""
        probs, shape = self.probs.detach(), torch.Size(sample_shape)
        totals = probs.cumsum(-1)
        # In (0, 1], so that the first total to reach the draw belongs to a mode that has mass.
        shares = 1 - probs.new_empty((*self.batch_shape, shape.numel())).uniform_()
        drawn = torch.searchsorted(totals.contiguous(), shares * totals[..., -1:])
        if probs.device.type != "cpu":  # a parallel sum can rise by rounding where there is none
            drawn = drawn.clamp(max=probs.shape[-1] - 1)
            drawn = torch.where(probs.gather(-1, drawn) > 0, drawn, self.mode[..., None])
        return drawn.movedim(-1, 0).reshape(shape + self.batch_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        """-inf for an excluded mode. `value` broadcasts with the batch."""
        index = torch.as_tensor(value, device=self.probs.device).long()[..., None]
        if index.shape[:-1] == self.batch_shape:
            return torch.as_tensor(self._result.log_probabilities(index)).squeeze(-1)
        index, logits = torch.broadcast_tensors(index, self.logits)  # type: ignore[no-untyped-call]
        return torch.gather(logits, -1, index[..., :1]).squeeze(-1)

    def entropy(self) -> Tensor:
        return torch.as_tensor(self._result.entropy())

    def enumerate_support(self, expand: bool = True) -> Tensor:
        modes = torch.arange(self.probs.shape[-1], device=self.probs.device)
        modes = modes.reshape(-1, *[1] * len(self.batch_shape))
        return modes.expand(-1, *self.batch_shape) if expand else modes

    def expand(self, batch_shape: Sequence[int], _instance: object = None) -> "ShieldedCategorical":
        logits, allowed, redistributor = self._arguments
        return ShieldedCategorical(logits.expand(*batch_shape, -1), allowed, redistributor)


@lru_cache(maxsize=16)
def _equidistant(modes: int, gamma: float) -> Redistributor:
    return Redistributor(1 - np.eye(modes), 0.0, gamma)
