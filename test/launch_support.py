"""Run the real `ros2` command against the installed package."""

import re
import shutil
import subprocess

import pytest

ARRAY = "std_msgs/msg/Float64MultiArray"


def require(*packages):
    """Skip the test unless the `ros2` command can find these packages, and ours."""
    from ament_index_python import get_packages_with_prefixes

    if shutil.which("ros2") is None:
        pytest.skip("the ros2 command is not installed")
    if absent := {"apir_shield_ros", *packages} - set(get_packages_with_prefixes()):
        pytest.skip(f"not in the ament index: {', '.join(sorted(absent))}")


def launch(ros, file, **arguments):
    """`ros2 launch` on one of our launch files by name, or on any other by its path."""
    from ros_support import NodeProcess

    require("ros2launch")
    target = ["apir_shield_ros", file] if isinstance(file, str) else [str(file)]
    assignments = [f"{name}:={value}" for name, value in arguments.items()]
    command = ["ros2", "launch", "--noninteractive", *target, *assignments]
    ros.processes.append(NodeProcess(command, ros.folder / f"launch{len(ros.processes)}.log"))
    return ros.processes[-1]


def pid_of(executable, launched):
    return int(
        re.search(rf"\[{executable}-\d+\]: process started with pid \[(\d+)", launched.log)[1]
    )


def ros2(command, verb, *arguments):
    """What a verb that addresses a node prints. No daemon is used, as it would outlive the test."""
    from ros_support import PATIENCE

    require(f"ros2{command}")
    for seconds in (1, 3, 10):  # how long it listens for nodes
        words = ["ros2", command, verb, "--no-daemon", "--spin-time", str(seconds), *arguments]
        result = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
        if "Node not found" not in result.stderr:
            break
    return result.stdout + result.stderr


def array(*values):
    from std_msgs.msg import Float64MultiArray

    return Float64MultiArray(data=[float(value) for value in values])


def record_arrays(ros, topic):
    return ros.record(ARRAY, topic, lambda message: list(message.data))


def wait_until_at(ros, received, expected, tolerance=1e-6):
    """Wait for a new message that holds these values."""
    seen = len(received)
    ros.wait_for(
        lambda: len(received) > seen and received[-1] == pytest.approx(expected, abs=tolerance),
        f"the values {expected}",
    )
