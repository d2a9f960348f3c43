"""The four ways from a network's output to an action within the limits, for many runs at once."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from apir_shield_ros import APIR
from apir_shield_ros.learn import APIRLayer

LOWER, UPPER = -0.5, 1.0
ARMS = ("clip", "sigmoid", "clip + low-pass", "APIR")


class Trial(NamedTuple):
    """What is tuned. `gain` multiplies the network's output, and `lag` is in steps."""

    rate: float
    gain: float
    lag: float


class Actuator:
    """Each run is one joint of an `APIRLayer`, whose `target` mode is a clip and a low-pass."""

    def __init__(self, arm: str, trials: list[Trial], dt: float) -> None:
        self._arm = arm
        self._gain = torch.tensor([[trial.gain] for trial in trials])
        p2 = [1 / (trial.lag * dt) for trial in trials]
        mode = "direct" if arm == "APIR" else "target"
        self._layer = APIRLayer(APIR(LOWER, UPPER, p2, p2, command_mode=mode), dt)

    def __call__(self, command: Tensor) -> Tensor:
        """Both are shaped (runs, environments). For APIR, the gain is p1 / p2."""
        command = self._gain * command
        if self._arm == "clip":
            return command.clamp(LOWER, UPPER)
        if self._arm == "sigmoid":  # shifted and scaled to pass through 0 with slope 1
            slope = (UPPER - LOWER) / (UPPER * -LOWER)
            share = torch.sigmoid(slope * command + math.log(-LOWER / UPPER))
            return LOWER + (UPPER - LOWER) * share
        return self._layer(command.T).T

    def reset(self) -> None:
        self._layer.reset()

    def detach(self) -> None:
        self._layer.detach()


def action_figures(actions: Tensor, dt: float) -> dict[str, Tensor]:
    """For actions shaped (steps, runs, environments). Jerk is the RMS second difference."""
    inside = (actions >= LOWER) & (actions <= UPPER)
    return {
        "violations": (~inside).sum((0, 2)),
        "jerk": (actions.diff(n=2, dim=0) / dt**2).square().mean((0, 2)).sqrt(),
    }
