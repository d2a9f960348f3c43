"""How far one tick of 20 ms strays from the node's twenty of 1 ms, for docs/training.md."""

import math

import torch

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


def largest_gap(limits: dict, hold: int) -> str:
    """Over both command modes, for commands that are each held for `hold` steps."""
    torch.manual_seed(0)
    commands = torch.randn(200 // hold, 50, 1, dtype=torch.float64).repeat_interleave(hold, 0)
    gaps = []
    for mode in ("direct", "target"):
        values = JOINT | limits | {"command_mode": mode}
        layers = (APIRLayer(values, 0.02, every_tick=exact) for exact in (False, True))
        gaps.append(torch.sub(*(layer.sequence(commands) for layer in layers)).abs().max())
    return f"{max(gaps):.2g}"


if __name__ == "__main__":
    rows = [
        {"limits": limits, "held": largest_gap(limits, 25), "new": largest_gap(limits, 1)}
        for limits in LIMITS
    ]
    print(table("The largest gap between 50 Hz and 1 kHz", rows))
