"""sim.launch.py, through the real `ros2 launch`."""

import numpy as np
import pytest
from launch_support import launch

JOINT_STATE = "sensor_msgs/msg/JointState"


@pytest.fixture(autouse=True)
def _needs_mujoco():
    pytest.importorskip("mujoco")


def record_positions(ros, topic):
    return ros.record(JOINT_STATE, topic, lambda message: list(message.position))


def travel(positions):
    return np.ptp(positions[:], axis=0).max() if positions else 0.0


def test_the_arm_moves_in_a_mode_that_the_shield_allows_and_ctrl_c_ends_all(ros):
    launched = launch(ros, "sim.launch.py")
    measured = record_positions(ros, "/joint_states")
    modes = ros.record("std_msgs/msg/String", "/mode", lambda message: message.data)
    ros.wait_for(lambda: "work" in modes and travel(measured) > 0.3, "the arm to work")
    assert launched.end() == 0
    assert launched.log.count("process has finished cleanly") == 5, launched.log


def test_two_robots_run_side_by_side_without_crosstalk(ros):
    launch(ros, "sim.launch.py", namespace="busy")
    launch(ros, "sim.launch.py", namespace="idle", policy="none")
    busy, idle = (record_positions(ros, f"/{name}/joint_states") for name in ("busy", "idle"))
    sent_to_idle = record_positions(ros, "/idle/actuator/command")
    idle_modes = ros.record("std_msgs/msg/String", "/idle/mode", lambda message: message.data)
    ros.wait_for(lambda: idle and idle_modes, "the idle robot")
    busy.clear()
    ros.wait_for(lambda: travel(busy) > 0.3, "the busy robot to move")
    assert travel(idle) < 0.05
    assert sent_to_idle == []
    published = [name for name, _ in ros.node.get_topic_names_and_types()]
    shared = {name for name in published if not name.startswith(("/busy/", "/idle/"))}
    assert shared <= {"/diagnostics", "/parameter_events", "/rosout"}


def test_the_rover_is_driven_by_twists(ros):
    launch(ros, "sim.launch.py", robot="rover")
    wheels = record_positions(ros, "/joint_states")
    ros.wait_for(lambda: travel(wheels) > 3.0, "the wheels to turn")


def test_a_missing_model_ends_the_launch_with_the_reason(ros):
    launched = launch(ros, "sim.launch.py", model="absent.xml")
    ros.wait_for(lambda: launched.poll() is not None, "the end of the launch")
    assert launched.returncode == 1
    said = [line for line in launched.log.splitlines() if line.startswith("[sim_node")]
    assert any("absent.xml" in line for line in said), launched.log
