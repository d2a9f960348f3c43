"""How far the layer at 50 Hz strays from the limiter at 1 kHz, for docs/training.md."""

import itertools
import math

import numpy as np
import torch

from apir_shield_ros import Limiter
from apir_shield_ros.learn import APIRLayer
from experiments.protocol import table

JOINT = {
    "interface": "position",
    "rate": 1000,
    "joints": ["a"],
    "lower": -0.5,
    "upper": 1.0,
    "max_rate": math.inf,
    "max_tracking_error": math.inf,
}
LIMITS = [{}, {"max_rate": 2}, *({"max_rate": 2, "max_acceleration": a} for a in (100, 10))]


LAYERS = {
    "float64": (torch.float64, True),
    "float32": (torch.float32, True),
    "every_tick=False": (torch.float64, False),
}


def node_outputs(values: dict, commands: np.ndarray) -> np.ndarray:
    limiter = Limiter(values)
    limiter.measure(0, [0.0])
    limiter.command(0, [0.0])
    limiter.tick(0)  # it sends the measured pose
    return limiter.run(0, commands, 0.02).position[19::20]


def largest_gaps(limits: dict) -> dict:
    """Over both command modes, for commands that change at each step or are held for 0.5 s."""
    rng, gaps = np.random.default_rng(0), dict.fromkeys(LAYERS, 0.0)
    for mode, hold in itertools.product(("direct", "target"), (1, 25)):
        values = JOINT | limits | {"command_mode": mode}
        commands = rng.normal(size=(200 // hold, 50, 1)).repeat(hold, 0)
        node = np.stack([node_outputs(values, commands[:, run]) for run in range(50)], axis=1)
        for name, (dtype, every_tick) in LAYERS.items():
            layer = APIRLayer(values, 0.02, every_tick=every_tick)
            outputs = layer.sequence(torch.tensor(commands, dtype=dtype)).numpy()
            gaps[name] = max(gaps[name], abs(outputs - node).max())
    return {name: f"{gap:.2g}" for name, gap in gaps.items()}


if __name__ == "__main__":
    rows = [{"limits": limits} | largest_gaps(limits) for limits in LIMITS]
    print(table("The largest gap between the layer and the limiter", rows))
