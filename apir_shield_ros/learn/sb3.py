"""Lets sb3-contrib's MaskablePPO train through the redistribution. It needs sb3-contrib."""

from typing import Any

import torch
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor

from apir_shield_ros.errors import ConfigError
from apir_shield_ros.learn.distribution import ShieldedCategorical
from apir_shield_ros.shield.redistribution import Redistributor


class ShieldedPolicy(MaskableActorCriticPolicy):
    """Pass `policy_kwargs={"redistributor": wrapper.redistributor}`."""

    def __init__(self, *args: Any, redistributor: Redistributor, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not isinstance(self.action_dist, MaskableCategoricalDistribution):
            raise ConfigError(f"the action space must be Discrete; it is {self.action_space}")
        self.redistributor = redistributor
        self.action_dist = _Shielded(self.action_dist.action_dim, redistributor)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {**super()._get_constructor_parameters(), "redistributor": self.redistributor}


class _Shielded(MaskableCategoricalDistribution):
    distribution: Any

    def __init__(self, modes: int, redistributor: Redistributor) -> None:
        super().__init__(modes)
        self._redistributor = redistributor

    def proba_distribution(self, action_logits: Tensor) -> "_Shielded":
        self._logits = action_logits.view(-1, self.action_dim)
        self.apply_masking(None)
        return self

    def apply_masking(self, masks: Any) -> None:
        logits = self._logits
        allowed = torch.ones_like(logits) if masks is None else torch.as_tensor(masks)
        self.distribution = ShieldedCategorical(
            logits, allowed.view_as(logits), self._redistributor
        )
