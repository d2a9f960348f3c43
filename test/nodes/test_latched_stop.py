"""The stop's topic and services on a real node."""

import time

import numpy as np
import pytest
from apir_support import POSITION, VELOCITY
from launch_support import array, record_arrays, wait_until_at

from apir_shield_ros.messages.types import BOOL, FLOAT64_ARRAY, JOINT_STATE

PATIENT = {"command_timeout": 1.0, "latch_after": 30.0}


def trigger(ros, name):
    from std_srvs.srv import Trigger

    return ros.call(Trigger, f"/apir/{name}")


def flag(value):
    from std_msgs.msg import Bool

    return Bool(data=value)


def qos(kind):
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

    return QoSProfile(
        depth=1,
        reliability=ReliabilityPolicy(2 if kind == "best effort" else 1),
        durability=DurabilityPolicy(1 if kind == "latched" else 2),
    )


def drive(ros, values):
    node = ros.start("apir", values)
    ros.stream(FLOAT64_ARRAY, "policy/command", array(0.5, 0.5))
    return node, record_arrays(ros, "actuator/command"), ros.diagnostics("/apir")


def test_a_position_falls_silent_and_starts_from_where_it_was_moved_to(ros):
    from sensor_msgs.msg import JointState

    _, sent, report = drive(ros, POSITION | PATIENT | {"measurement_timeout": 2.0})
    states = ros.stream(
        JOINT_STATE, "joint_states", JointState(name=["a", "b"], position=[0.5] * 2)
    )
    wait_until_at(ros, sent, [0.5, 0.5])
    assert trigger(ros, "stop").success
    ros.wait_for(lambda: report.get("state") == "latched")
    assert (report["level"], report["cause"]) == (2, "request")
    assert "ros2 service call /apir/reset std_srvs/srv/Trigger" in report["message"]
    states.message = JointState(name=["a", "b"], position=[-0.4, 0.9])
    time.sleep(0.3)
    sent.clear()
    time.sleep(0.5)
    assert not sent
    assert trigger(ros, "reset").success
    assert ros.wait_for(lambda: sent)[0] == [-0.4, 0.9]


@pytest.mark.parametrize("kind", ["best effort", "reliable"])
def test_the_topic_latches_and_a_reset_waits_for_its_release(ros, kind):
    node, sent, report = drive(ros, VELOCITY | PATIENT | {"stop_topic": "/estop"})
    signal = ros.stream(BOOL, "/estop", flag(False), qos=qos(kind))
    wait_until_at(ros, sent, [0.5, 0.5])
    signal.message = flag(True)
    wait_until_at(ros, sent, [0, 0], 0)
    refusal = trigger(ros, "reset")
    assert not refusal.success
    assert "'/estop' is still true" in refusal.message
    signal.message = flag(False)
    ros.wait_for(lambda: report["state"] == "latched" and "to be false" not in report["message"])
    ros.wait_for_more(sent, 20)
    assert sent[-20:] == [[0, 0]] * 20
    assert trigger(ros, "reset").success
    wait_until_at(ros, sent, [0.5, 0.5])
    assert "incompatible" not in node.log


@pytest.mark.parametrize(
    ("kind", "topic"), [("latched", "stop"), ("reliable", "stop"), ("late", "e")]
)
def test_a_node_that_starts_under_a_pressed_stop_never_drives(ros, kind, topic):
    if kind == "latched":
        ros.publisher(BOOL, topic, qos(kind)).publish(flag(True))
    elif kind == "reliable":
        ros.stream(BOOL, topic, flag(True), 1.0)
    _, sent, report = drive(ros, VELOCITY | PATIENT | {"stop_topic": topic})
    if kind == "late":
        ros.wait_for(lambda: report.get("message") == "waiting: nothing heard on 'e' yet")
        time.sleep(1)
        ros.stream(BOOL, topic, flag(True))
    ros.wait_for(lambda: report.get("cause") == "stop signal" and sent)
    assert not np.any(sent)


def test_a_button_that_has_never_spoken_does_not_keep_it_from_starting(ros):
    ros.publisher(BOOL, "stop")
    wait_until_at(ros, drive(ros, VELOCITY | PATIENT)[1], [0.5, 0.5])


def test_a_value_from_before_the_start_holds_through_every_transition(ros):
    signal = ros.publisher(BOOL, "stop", qos("latched"))
    signal.publish(flag(True))
    ros.start("apir", VELOCITY | PATIENT)
    sent, report = record_arrays(ros, "actuator/command"), ros.diagnostics("/apir")
    ros.wait_for(lambda: report.get("cause") == "stop signal")
    ros.node.destroy_publisher(signal)
    ros.stream(FLOAT64_ARRAY, "policy/command", array(0.5, 0.5))
    for label in ("deactivate", "cleanup", "configure", "activate"):
        assert ros.transition("/apir", label)
    assert not trigger(ros, "reset").success
    assert ros.transition("/apir", "deactivate")
    assert "not active" in trigger(ros, "reset").message
    release = ros.stream(BOOL, "stop", flag(False))
    ros.wait_for(lambda: release.publisher.get_subscription_count() == 2)
    time.sleep(0.5)
    assert not np.any(sent)
    assert ros.transition("/apir", "activate")
    wait_until_at(ros, sent, [0.5, 0.5])
