"""Draws the figure of docs/tuning.md with the node's own code: `tuning_plots.py [FILE]`."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from apir_shield_ros import Limiter
from apir_shield_ros.config.apir import apir_settings

RATE = 1000
JOINT = {
    "joints": ["joint"],
    "interface": "position",
    "rate": RATE,
    "lower": -0.5,
    "upper": 1.0,
    "max_rate": np.inf,
    "max_tracking_error": np.inf,
}
DIRECT, TARGET = JOINT | {"command_mode": "direct"}, JOINT | {"command_mode": "target"}


def respond(values, commands):
    limiter = Limiter(values)
    limiter.measure(0.0, [0.0])
    # The first tick sends the measured pose.
    return limiter.run(0.0, np.array([0.0, *commands])[:, None], 1 / RATE).position[1:]


def main(path="tuning.svg"):
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tuning", "font.size": 9})
    figure, axes = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained", sharey=True)
    settles, steps, lags = axes

    commands = np.linspace(-2, 3, 200)
    for label, values in {
        "target": TARGET,
        "direct": DIRECT,
        "direct, p1 = 60": DIRECT | {"p1": 60},
        "direct, gamma = 8": DIRECT | {"gamma": 8},
    }.items():
        outputs = apir_settings(values).apir.equilibrium(commands[:, None])
        settles.plot(commands, outputs, label=label)
    settles.set(title="Where a command settles", xlabel="command", ylabel="output")

    time = np.arange(1, 801) / RATE
    for label, values in {
        "p2 = 20": TARGET,
        "p2 = 5": TARGET | {"p2": 5},
        "p2 = 20, max_rate = 2": TARGET | {"max_rate": 2},
        "and max_acceleration = 10": TARGET | {"max_rate": 2, "max_acceleration": 10},
    }.items():
        steps.plot(time, respond(values, np.full(len(time), 0.9)), label=label)
    steps.set(title="A step to 0.9, in target mode", xlabel="time (s)")

    gait = 0.4 * np.sin(2 * np.pi * 3 * time)
    for p2 in (np.inf, 100, 20):
        lags.plot(time, respond(TARGET | {"p2": p2}, gait), label=f"p2 = {p2:g}")
    lags.set(title="A 3 Hz gait, in target mode", xlabel="time (s)")

    for plot, corner in zip(axes, ("lower right", "lower right", "upper right"), strict=True):
        for limit in (JOINT["lower"], JOINT["upper"]):
            plot.axhline(limit, color="grey", linestyle="--", linewidth=0.8)
        plot.legend(loc=corner, framealpha=1)
    figure.savefig(path, metadata={"Date": None} if path.endswith(".svg") else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
