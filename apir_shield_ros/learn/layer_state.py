"""What `APIRLayer` remembers, and how a saved `state_dict` is fitted to the layer that loads it."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from apir_shield_ros.apir.kernel.ops import UNLIMITED
from apir_shield_ros.clock import whole_periods
from apir_shield_ros.learn.plan import Plan

TICKS_KEY = "ticks_per_step"
_UNLIMITED_IN_0_1 = 1e17  # and above


class LayerState(NamedTuple):
    """The kernel's `Motion` and `Command`. Each is shaped (..., joints), but `age` is (..., 1)."""

    output: Tensor
    change: Tensor
    floor: Tensor
    ceiling: Tensor
    max_acceleration: Tensor
    command: Tensor
    age: Tensor


def fit_saved_state(saved: dict[str, Tensor], prefix: str, plan: Plan) -> None:
    """Change the entries of a `state_dict` to the layer's own format and length of tick."""
    if prefix + "bend" in saved:
        _upgrade_from_0_1(saved, prefix, plan)
    if prefix + TICKS_KEY in saved:
        ticks = saved[prefix + TICKS_KEY]
        finer = plan.ticks / int(ticks)
        for name, factor in (("change", 1 / finer), ("age", finer)):
            saved[prefix + name] = saved[prefix + name] * factor
        saved[prefix + TICKS_KEY] = torch.full_like(ticks, plan.ticks)


def _upgrade_from_0_1(saved: dict[str, Tensor], prefix: str, plan: Plan) -> None:
    """Release 0.1.0 kept the acceleration limit per tick, and did not say how long a tick was."""
    bend = saved.pop(prefix + "bend")
    ticks = _ticks_in_0_1(bend.double(), saved[prefix + "age"].double(), plan)
    limit = bend * (ticks / plan.dt) ** 2
    saved[prefix + "max_acceleration"] = limit.where(bend < _UNLIMITED_IN_0_1, UNLIMITED)
    saved[prefix + TICKS_KEY] = torch.tensor(ticks, device=bend.device)


def _ticks_in_0_1(bend: Tensor, age: Tensor, plan: Plan) -> int:
    """A step was one tick, or with `every_tick` all of the node's."""
    fine = whole_periods(plan.dt, plan.settings.rate) or 1
    ages = age[age.isfinite()]
    if (ages % fine != 0).any():
        return 1
    limits = np.array([each.max_acceleration for each in (plan.limits, *plan.by_mode)])
    bends = bend.detach().cpu().numpy().reshape(-1, 1, len(plan.joints))
    fits = np.isclose(bends, limits * (plan.dt / fine) ** 2, rtol=0.01, atol=0).any(axis=1)
    return fine if fits[bends[:, 0] < _UNLIMITED_IN_0_1].all() else 1
