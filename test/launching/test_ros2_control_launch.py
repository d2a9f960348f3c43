"""ros2_control.launch.py: a real controller_manager, with mock hardware, behind our nodes."""

import itertools
import math
import os
import random
import signal

import numpy as np
import pytest
from launch_support import ARRAY, array, launch, pid_of, require, wait_until_at

from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.share import config_dir

EXAMPLES = config_dir() / "ros2_control"
WHEELS = ["left_wheel", "right_wheel"]


def start(ros, controller_package, namespace="", **arguments):
    require("controller_manager", "robot_state_publisher", "joint_state_broadcaster")
    require(controller_package)
    if namespace:
        arguments["namespace"] = namespace
    launched = launch(ros, "ros2_control.launch.py", **arguments)
    ros.wait_for(lambda: "spawner-3]: process has finished cleanly" in launched.log, "the spawner")
    return launched


def record_joints(ros, field, joints, namespace=""):
    def by_name(message):
        return [getattr(message, field)[message.name.index(joint)] for joint in joints]

    return ros.record("sensor_msgs/msg/JointState", f"{namespace}/joint_states", by_name)


def controller_state(ros, namespace=""):
    from controller_manager_msgs.srv import ListControllers

    listed = ros.call(ListControllers, f"{namespace}/controller_manager/list_controllers")
    return next(each.state for each in listed.controller if each.name == "controller")


def hostile(valid):
    """`valid`, and between its repeats everything that a driver must never be sent."""
    bad = [[math.nan] * 3, [math.inf, 0, -math.inf], [5.0, 5.0], [5.0] * 4, []]
    messages = itertools.cycle(itertools.chain.from_iterable((valid, each) for each in bad))
    return lambda: array(*next(messages))


@pytest.mark.parametrize(
    ("file", "controller_package", "namespace"),
    [
        ("arm_forward.yaml", "forward_command_controller", ""),
        ("arm_trajectory.yaml", "joint_trajectory_controller", "/arm"),
    ],
)
def test_the_arm_follows_a_hostile_policy_inside_its_limits(
    ros, file, controller_package, namespace
):
    settings = apir_settings(read_parameters(EXAMPLES / file))
    lower, upper = settings.limits.lower, settings.limits.upper
    start(ros, controller_package, namespace, params_file=EXAMPLES / file)
    measured = record_joints(ros, "position", settings.joints, namespace)
    wait_until_at(ros, measured, [0.3, -1.2, 0.0])

    policy = ros.stream(ARRAY, f"{namespace}/policy/command", hostile([5.0, 1e300, 5.0]), 0.01)
    wait_until_at(ros, measured, upper.tolist(), 1e-3)
    noise = random.Random(0)
    policy.message = lambda: array(*(noise.gauss(0, 100) for _ in range(3)))
    ros.wait_for_more(measured, 100)
    policy.message = None
    ros.wait_for_more(measured, 30)
    policy.message = hostile([-1e300, -5.0, -5.0])
    wait_until_at(ros, measured, lower.tolist(), 1e-3)

    positions = np.array(measured[:])
    assert np.all((lower - 1e-9 <= positions) & (positions <= upper + 1e-9))
    assert controller_state(ros, namespace) == "active"


def test_a_trajectory_controller_that_does_not_interpolate_moves(ros, tmp_path):
    text = (EXAMPLES / "arm_trajectory.yaml").read_text()
    changed = text.replace(
        "    command_interfaces:", "    interpolation_method: none\n    command_interfaces:"
    )
    assert changed != text
    (tmp_path / "none.yaml").write_text(changed)
    start(ros, "joint_trajectory_controller", params_file=tmp_path / "none.yaml")
    measured = record_joints(ros, "position", read_parameters(tmp_path / "none.yaml")["joints"])
    ros.stream(ARRAY, "/policy/command", array(0.9, -1.0, 0.5))
    wait_until_at(ros, measured, [0.9, -1.0, 0.5], 1e-3)
    assert np.diff(measured[:], axis=0).max() < 0.1


def test_the_wheels_stop_when_the_apir_node_is_killed(ros):
    files = {"urdf": EXAMPLES / "base.urdf", "params_file": EXAMPLES / "base_forward.yaml"}
    launched = start(ros, "forward_command_controller", **files)
    speeds = record_joints(ros, "velocity", WHEELS)
    ros.stream(ARRAY, "/policy/command", array(1e6, -1e6))
    ros.wait_for(lambda: ros.node.count_publishers("/controller/commands") == 2, "the watchdog")
    wait_until_at(ros, speeds, [10.0, -4.0])
    os.kill(pid_of("apir_node", launched), signal.SIGKILL)
    ros.wait_for(lambda: "process has died" in launched.log, "the kill")
    wait_until_at(ros, speeds, [0.0, 0.0], 0.0)
    assert controller_state(ros) == "active"


def test_diff_drive_controller_obeys_the_limited_twist(ros):
    from geometry_msgs.msg import Twist, Vector3

    files = {"urdf": EXAMPLES / "base.urdf", "params_file": EXAMPLES / "base_diff_drive.yaml"}
    start(ros, "diff_drive_controller", **files)
    speeds = record_joints(ros, "velocity", WHEELS)
    too_fast = Twist(linear=Vector3(x=100.0), angular=Vector3(z=100.0))
    policy = ros.stream("geometry_msgs/msg/Twist", "/policy/command", too_fast)
    # 0.8 m/s and 1.5 rad/s, on wheels of radius 0.1 that stand 0.4 apart.
    wait_until_at(ros, speeds, [5.0, 11.0])
    policy.message = None
    wait_until_at(ros, speeds, [0.0, 0.0], 0.0)


@pytest.mark.parametrize("argument", ["urdf", "params_file"])
def test_a_missing_file_ends_the_launch_before_anything_starts(ros, argument):
    launched = launch(ros, "ros2_control.launch.py", **{argument: "absent.file"})
    ros.wait_for(lambda: launched.poll() is not None, "the end of the launch")
    assert launched.returncode == 1
    assert "absent.file" in launched.log
    assert "process started" not in launched.log


@pytest.mark.parametrize(
    "path", sorted(EXAMPLES.glob("*_forward.yaml")), ids=lambda path: path.name
)
def test_a_forward_controller_has_the_same_joints_and_interface_as_the_node(path):
    settings = apir_settings(read_parameters(path))
    controller = read_parameters(path, "/controller")
    assert tuple(controller["joints"]) == settings.joints
    assert controller["interface_name"] == settings.interface.name
