"""What a real node makes of the other ends of its topics."""

import time

import pytest
from apir_support import POSITION, VELOCITY
from launch_support import array, record_arrays

from apir_shield_ros.messages.types import FLOAT64_ARRAY, JOINT_STATE, TRAJECTORY, TWIST

PATIENT = {"command_timeout": 1.0, "measurement_timeout": 2.0}


def pose(*values):
    from sensor_msgs.msg import JointState

    return JointState(name=["a", "b"], position=values)


def test_a_qos_or_a_type_that_can_never_match_is_an_error_that_names_it(ros):
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from std_msgs.msg import Float64MultiArray

    ros.start("apir", VELOCITY)
    record_arrays(ros, "actuator/command")
    report = ros.diagnostics("/apir")
    for _ in range(2):
        report.clear()
        ros.wait_for(lambda: "level" in report)
    assert report["level"] == 0
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    ros.node.create_subscription(Float64MultiArray, "actuator/command", print, latched)
    ros.publisher(TWIST, "policy/command")
    ros.publisher("std_msgs/msg/String", "stop")
    for error in (
        "/test cannot hear /actuator/command, since the QoS differs: Volatile publisher and "
        "transient local subscription",
        f"/test publishes {TWIST} on /policy/command, but we read {FLOAT64_ARRAY}",
        "/test publishes std_msgs/msg/String on /stop, but we read std_msgs/msg/Bool",
    ):
        ros.wait_for(lambda text=error: text in report["message"], error)
    assert report["level"] == 2


def test_a_driver_that_reads_another_type_is_named(ros):
    ros.start("apir", VELOCITY)
    ros.record(TWIST, "actuator/command")
    report = ros.diagnostics("/apir")
    ros.wait_for(lambda: f"reads /actuator/command as {TWIST}" in report.get("message", ""))


def test_joint_state_publisher_is_no_source(ros):
    import rclpy

    inventor = rclpy.create_node("joint_state_publisher", context=ros.context)
    ros.stream(JOINT_STATE, "joint_states", pose(0.0, 0.0))
    inventor.create_publisher(type(pose()), "joint_states", 1)
    ros.stream(FLOAT64_ARRAY, "policy/command", array(1, 1))
    ros.start("apir", POSITION | PATIENT)
    sent, report = record_arrays(ros, "actuator/command"), ros.diagnostics("/apir")
    ros.wait_for(lambda: report.get("state") == "cannot start")
    assert "/joint_state_publisher publishes on /joint_states" in report["message"]
    time.sleep(0.5)
    assert not sent
    inventor.destroy_node()
    ros.wait_for(lambda: sent)


def test_publishers_that_disagree_give_no_start(ros):
    ros.stream(JOINT_STATE, "joint_states", pose(0.9, 0.0), 0.01)
    zeros = ros.stream(JOINT_STATE, "joint_states", pose(0.0, 0.0), 0.1)
    ros.stream(FLOAT64_ARRAY, "policy/command", array(0.9, 0))
    ros.start("apir", POSITION | PATIENT)
    sent, report = record_arrays(ros, "actuator/command"), ros.diagnostics("/apir")
    ros.wait_for(lambda: "two publishers disagree" in report.get("message", ""))
    assert (sent, report["level"]) == ([], 2)
    zeros.message = None
    assert ros.wait_for(lambda: sent)[0] == [0.9, 0.0]


@pytest.mark.parametrize(("method", "due"), [("none", 0), ("splines", 20_000_000)])
def test_points_are_due_at_once_for_a_controller_that_does_not_interpolate(ros, method, due):
    from rcl_interfaces.msg import ParameterValue
    from rcl_interfaces.srv import GetParameters

    questions = []

    def answer(request, response):
        questions.append(request.names)
        response.values = [ParameterValue(type=4, string_value=method)]
        return response

    ros.node.create_service(GetParameters, "~/get_parameters", answer)
    ros.start("apir", POSITION | PATIENT | {"output.type": TRAJECTORY, "output.topic": "test/in"})
    sent = ros.record(TRAJECTORY, "~/in", lambda message: message.points[0].time_from_start.nanosec)
    ros.stream(JOINT_STATE, "joint_states", pose(0.0, 0.0))
    ros.stream(FLOAT64_ARRAY, "policy/command", array(1, 1))
    ros.wait_for(lambda: len(questions) > 1 and sent)
    assert (questions[0], sent[-1]) == (["interpolation_method"], due)
