"""Seeded runs of the limiter through commands, silences, modes, retunes, stalls and stops.

data/traces-0.1.0.npz holds what release 0.1.0 sent in them, at every `STRIDE`th tick.
"""

import contextlib
import random
from pathlib import Path

import numpy as np
from apir_support import Rig

from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError

RELEASED = Path(__file__).parent / "data" / "traces-0.1.0.npz"
STRIDE = 7

COMMON = {
    "joints": ["a", "b", "c"],
    "rate": 200,
    "lower": -0.5,
    "upper": 1.0,
    "limits.c.lower": -2.0,
    "max_rate": 3.0,
    "inputs.policy.joints": ["c", "a", "b"],
    "inputs.policy.scale": [2.0, 1.0, -0.5],
    "inputs.policy.offset": [-0.5, 0.0, 0.2],
}
RANGE_BY_MODE = {
    "modes": ["work", "careful", "rest"],
    "mode_timeout": 0.2,
    "inputs.policy.modes": ["work", "careful"],
    "profiles.careful.a.upper": 0.4,
}
MODES = RANGE_BY_MODE | {"profiles.careful.max_rate": 1.0}
POSITION = COMMON | {"interface": "position", "max_tracking_error": np.inf}
ACCELERATION = POSITION | {"max_acceleration": 30}
VELOCITY = COMMON | {"interface": "velocity"}
TWO_INPUTS = {
    "inputs.policy.joints": ["c", "a"],
    "inputs.policy.scale": 1.0,
    "inputs.policy.offset": 0.0,
    "inputs.hand.joints": ["b"],
    "inputs.hand.topic": "hand",
}
SETUPS = {
    "free": POSITION | {"max_rate": np.inf},
    "rate": POSITION,
    "acceleration": ACCELERATION,
    "some acceleration": POSITION | {"limits.b.max_acceleration": 5},
    "acceleration by mode": POSITION | MODES | {"profiles.careful.max_acceleration": 8},
    "profiles": ACCELERATION | MODES | {"profiles.careful.b.max_acceleration": 3},
    "tracking": POSITION | MODES | {"max_tracking_error": 0.2},
    "tracking and acceleration": ACCELERATION | MODES | {"max_tracking_error": 0.2},
    "two inputs": ACCELERATION | TWO_INPUTS,
    "sim time": ACCELERATION | {"use_sim_time": True},
    "gamma": ACCELERATION | {"gamma": 4, "limits.a.gamma": 8},
    "velocity": VELOCITY | MODES | {"max_slowdown_rate": 8},
    "silent": VELOCITY | {"output.silent_when_stopped": True},
    # The release let a profile's max_rate slow an effort's stop.
    "effort": COMMON | RANGE_BY_MODE | {"interface": "effort", "stop_value": 0.25},
}
SCENARIOS = {
    f"{name}, {command_mode}": values | {"command_mode": command_mode}
    for name, values in SETUPS.items()
    for command_mode in ("direct", "target")
} | {
    name: VELOCITY | {"command_mode": "target", "scale_together": True} | extra
    for name, extra in {
        "together": MODES | {"limits.b.max_rate": 1.2, "max_slowdown_rate": 6},
        "together, two inputs": TWO_INPUTS | {"p2": np.inf},
    }.items()
}
EVENTS = [
    *("silence", "no hand", "no mode", "not finite", "blind", "blocked"),
    *("jump", "deactivate", "watchdog"),
]
RETUNES = {
    "limits.a.lower": (-1.0, -0.1),
    "limits.b.upper": (0.3, 1.5),
    "max_rate": (1.0, 6.0),
    "max_acceleration": (8.0, 60.0),
    "p2": (5.0, 80.0),
    "command_timeout": (0.03, 0.3),
}


def play(values, seed, episodes=120, **options):
    """Each tick's output, NaN where it was silent, and each tick's state."""
    # Of Python's and numpy's generators, only random() is promised to stay as it is.
    draw = random.Random(seed).random
    rig, outputs, states = Rig(values, **options), [], []
    pose, mode = np.array([0.2, -0.1, -1.0]), "work"
    widths = {source.name: len(source.joints) for source in rig.settings.inputs}

    def choose(choices):
        return choices[int(draw() * len(choices))]

    for _ in range(episodes):
        event = choose(["drive"] * 12 + ["retune", "mode"] * 3 + EVENTS)
        if event == "retune":
            low, high = RETUNES[key := choose(list(RETUNES))]
            with contextlib.suppress(ConfigError):
                rig.retune({key: round(low + draw() * (high - low), 3)})
        elif event == "mode":
            mode = choose(["work", "work", "careful", "careful", "rest", "unknown"])
        elif event == "jump":
            rig.now += round(choose([-5, 0.012, 0.05, 0.5, 30]) * SECOND)
        elif event == "deactivate":
            outputs += rig.deactivate()
        elif event == "watchdog" and values["interface"] != "position":
            rig.watchdog_stop()
        size = choose([0.3, 1, 1, 3, 1e6])
        commands = {name: [size * (2 * draw() - 1) for _ in range(n)] for name, n in widths.items()}
        if event == "not finite":
            commands["policy"][0] = np.nan
        for tick in range(choose([3, 10, 30, 70])):
            rig.now += rig.period
            if "modes" in values and event != "no mode":
                rig.select(mode)
            if event != "blind" and tick % 2 == 0:
                rig.measure(pose.tolist())
            for name, command in commands.items():
                if tick % 4 == 0 and event not in ("silence", f"no {name}"):
                    rig.send(command, name)
            output = rig.tick()
            outputs.append(np.full(3, np.nan) if output is None else output)
            states.append(rig.status.partition(":")[0])
            if output is not None and event != "blocked":
                pose = pose + 0.3 * (output - pose)
    return np.array(outputs), np.array(states)
