"""How long each command and node takes to start, at the usual size and at ten times it."""

import subprocess
import sys
import time

import numpy as np
from _nodes import HERE, Recorder, print_row, private_ros, start_peer
from apir_node import parameters

from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.messages.types import FLOAT64_ARRAY
from apir_shield_ros.nodes.transport import new_message

EFFORT = {"interface": "effort", "stop_value": 0}


def command(*arguments):
    began = time.monotonic()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.monotonic() - began


def first_output(start, joints):
    with private_ros() as ros:
        recorder = Recorder(ros, FLOAT64_ARRAY)
        ros.stream(FLOAT64_ARRAY, "policy/command", new_message(FLOAT64_ARRAY, data=[0.0] * joints))
        began = time.monotonic()
        start(ros)
        ros.wait_for(lambda: recorder.take()[0])
        return time.monotonic() - began


def retune(joints):
    with private_ros() as ros:
        ros.start("apir", parameters(joints, EFFORT))
        ros.set_parameters("/apir", {"p1": 1})
        began = time.monotonic()
        assert ros.set_parameters("/apir", {"p1": 2})[0].successful
        return time.monotonic() - began


def check(joints):
    with private_ros() as ros:
        write_parameters(ros.folder / "robot.yaml", parameters(joints, {}))
        return command("-m", "apir_shield_ros", "check", ros.folder / "robot.yaml")


def import_limits(joints):
    limit = '<limit lower="-1" upper="1" effort="9" velocity="2"/>'
    body = "".join(f'<joint name="j{i}" type="revolute">{limit}</joint>' for i in range(joints))
    with private_ros() as ros:
        (urdf := ros.folder / "robot.urdf").write_text(f'<robot name="robot">{body}</robot>')
        options = ("--interface", "position", "--command-mode", "target")
        return command("-m", "apir_shield_ros", "import-limits", urdf, *options)


def main():
    drone = HERE.parent / "config" / "modes" / "drone.yaml"
    rows = {
        "`apir_node`, to its first output": lambda joints: first_output(
            lambda ros: ros.start("apir", parameters(joints, EFFORT)), joints
        ),
        "The plain node, to its first output": lambda joints: first_output(
            lambda ros: start_peer(ros, "plain", joints), joints
        ),
        "A live retune, there and back": retune,
        "`apir_shield check`": check,
        "`apir_shield import-limits`": import_limits,
    }
    print_row("Seconds, median of 3", "30 joints", "300 joints", header=True)
    for name, measure in rows.items():
        medians = (np.median([measure(joints) for _ in range(3)]) for joints in (30, 300))
        print_row(name, *(f"{seconds:.2f}" for seconds in medians))
    model = np.median([command("-m", "apir_shield_ros", "check", drone) for _ in range(3)])
    print(f"\n`apir_shield check` on the drone's model, solved and explained: {model:.2f} s")


if __name__ == "__main__":
    main()
