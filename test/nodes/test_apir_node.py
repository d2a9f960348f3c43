"""The APIR node as a process on real DDS. The limiter's own tests cover each decision's numbers."""

import signal
import time

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, TWIST, VELOCITY

from apir_shield_ros.messages.types import (
    FLOAT32_ARRAY,
    FLOAT64_ARRAY,
    JOINT_STATE,
    STRING,
    TRAJECTORY,
    TWIST_STAMPED,
)
from apir_shield_ros.messages.types import TWIST as TWIST_TYPE

PATIENT = {"command_timeout": 1.0, "measurement_timeout": 2.0}
COMMAND, ACTUATOR = "policy/command", "actuator/command"


def new(message_type, **fields):
    from apir_shield_ros.nodes.transport import new_message

    return new_message(message_type, **fields)


def array(*values):
    return new(FLOAT64_ARRAY, data=[float(value) for value in values])


def pose(*values):
    return new(JOINT_STATE, name=["b", "other", "a"], position=[values[1], 9.0, values[0]])


def record_output(ros):
    return ros.record(FLOAT64_ARRAY, ACTUATOR, lambda message: list(message.data))


def wait_near(ros, sent, expected):
    ros.wait_for(lambda: sent and np.allclose(sent[-1], expected, atol=1e-6), f"{expected}")


def wait_for_silence(ros, sent):
    def quiet():
        count = len(sent)
        time.sleep(0.3)
        return len(sent) == count

    ros.wait_for(quiet, "silence")


def test_positions_wait_for_a_measurement_and_restart_from_one_on_activation(ros):
    ros.start("apir", POSITION | PATIENT)
    sent, report = record_output(ros), ros.diagnostics("/apir")
    commands = ros.stream(FLOAT64_ARRAY, COMMAND, array(0.2, 50))
    ros.wait_for(lambda: report.get("command age policy (s)", "never") != "never")
    assert report["message"].startswith("waiting: no fresh position of a, b")
    assert not sent

    states = ros.stream(JOINT_STATE, "joint_states", pose(0.1, -0.3))
    wait_near(ros, sent, [0.2, 1.0])
    assert sent[0] == [0.1, -0.3]
    assert np.max(sent) <= 1.0
    ros.wait_for(lambda: report["time near upper limit (s)"].startswith("b "))
    assert float(report["rate held (Hz)"]) > 0
    ros.wait_for(lambda: not states.publisher.get_subscription_count(), "it to stop listening")

    assert ros.transition("/apir", "deactivate")
    states.message, commands.message = pose(1.0, 0.0), None
    wait_for_silence(ros, sent)
    sent.clear()
    assert ros.transition("/apir", "activate")
    ros.wait_for(lambda: "no fresh command from policy" in report["message"])
    assert not sent
    commands.message = array(0, 0)
    ros.wait_for(lambda: sent)
    assert sent[0] == [1.0, 0.0]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ramps_to_exactly_zero_and_exits_0(ros, number):
    node = ros.start("apir", VELOCITY | PATIENT)
    sent = record_output(ros)
    ros.stream(FLOAT64_ARRAY, COMMAND, array(0.5, -0.5))
    wait_near(ros, sent, [0.5, -0.5])
    before = len(sent)
    assert node.end(number) == 0
    ros.wait_for(lambda: sent[-1] == [0.0, 0.0])
    assert sum(0.01 < a < 0.49 for a, _ in sent[before:]) >= 12  # a ramp of 25 ticks, not a jump


def test_a_stop_too_slow_for_launch_is_cut_short(ros):
    node = ros.start("apir", VELOCITY | PATIENT | {"max_slowdown_rate": 0.001})
    sent = record_output(ros)
    ros.stream(FLOAT64_ARRAY, COMMAND, array(0.5, -0.5))
    wait_near(ros, sent, [0.5, -0.5])
    assert node.end() == 0
    ros.wait_for(lambda: sent[-1] == [0.0, 0.0])


def test_bad_messages_are_counted_and_do_not_hold_off_the_timeout(ros):
    node = ros.start("apir", EFFORT | PATIENT)
    sent, report = record_output(ros), ros.diagnostics("/apir")
    commands = ros.stream(FLOAT64_ARRAY, COMMAND, array(0.3, 0.3))
    wait_near(ros, sent, [0.3, 0.3])
    for message in (array(np.nan, 0), array(0, np.inf), array(0.3)):
        commands.publisher.publish(message)
    ros.wait_for(lambda: report.get("refused") == "3")
    assert report["refused policy: not finite"] == "2"
    ros.wait_for(lambda: "no watchdog would stop the robot" in node.log)
    assert report["last refusal"] == "policy: 1 values for 2 joints"
    commands.message = array(np.nan, 1)
    ros.wait_for(lambda: sent[-1] == [0.25, 0.25] and report["state"] == "timed out")
    assert np.isfinite(sent).all()


def test_joint_states_of_any_layout_are_followed_and_damaged_ones_dropped(ros):
    from rclpy.serialization import serialize_message

    node = ros.start("apir", POSITION | PATIENT | {"max_tracking_error": 0.1})
    sent = record_output(ros)
    ros.stream(FLOAT64_ARRAY, COMMAND, array(1, 1))
    ros.stream(JOINT_STATE, "joint_states", serialize_message(pose(0.9, 0.9))[:30])
    states = ros.stream(JOINT_STATE, "joint_states", pose(0.0, 0.1))
    wait_near(ros, sent, [0.1, 0.2])
    states.message = pose(0.05, 0.15)
    wait_near(ros, sent, [0.15, 0.25])
    states.message = new(JOINT_STATE, name=["a", "other", "b"], position=[0.1, 9.0, 0.2])
    wait_near(ros, sent, [0.2, 0.3])
    assert node.poll() is None


def test_any_publisher_is_heard_but_not_a_latched_command(ros):
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

    latching = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    latched = ros.publisher(FLOAT64_ARRAY, COMMAND, latching)
    latched.publish(array(-0.5, -0.5))
    ros.start("apir", VELOCITY | PATIENT)
    sent, report = record_output(ros), ros.diagnostics("/apir")
    ros.wait_for(lambda: latched.get_subscription_count() and report)
    report.clear()
    ros.wait_for(lambda: report)
    assert report["command age policy (s)"] == "never"
    best_effort = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
    ros.stream(FLOAT64_ARRAY, COMMAND, array(0.4, 0.4), qos=best_effort)
    wait_near(ros, sent, [0.4, 0.4])
    assert np.min(sent) >= 0


def twist_message():
    message = new(TWIST_TYPE)
    message.linear.x, message.angular.z = 0.25, -0.5
    return message


def twist_axes(message):
    return [message.linear.x, message.angular.z]


@pytest.mark.parametrize(
    ("base", "input_type", "command", "output_type", "read"),
    [
        (
            EFFORT,
            FLOAT32_ARRAY,
            lambda: new(FLOAT32_ARRAY, data=[0.25, -0.5]),
            JOINT_STATE,
            lambda message: message.name == ["a", "b"] and list(message.effort),
        ),
        (
            POSITION,
            JOINT_STATE,
            lambda: pose(0.25, -0.5),
            TRAJECTORY,
            lambda message: message.header.stamp.sec == 0 and list(message.points[0].positions),
        ),
        (
            TWIST,
            TWIST_TYPE,
            twist_message,
            TWIST_STAMPED,
            lambda message: (
                abs(message.header.stamp.sec - time.time()) < 60 and twist_axes(message.twist)
            ),
        ),
        (
            TWIST,
            TWIST_STAMPED,
            lambda: new(TWIST_STAMPED, twist=twist_message()),
            TWIST_TYPE,
            twist_axes,
        ),
    ],
)
def test_each_message_type_passes_through(ros, base, input_type, command, output_type, read):
    ros.start(
        "apir", base | PATIENT | {"inputs.policy.type": input_type, "output.type": output_type}
    )
    sent = ros.record(output_type, ACTUATOR, read)
    ros.stream(JOINT_STATE, "joint_states", pose(0.0, 0.0))
    ros.stream(input_type, COMMAND, command())
    wait_near(ros, sent, [0.25, -0.5])


def test_the_mode_selects_the_profile_in_a_namespace(ros):
    modes = {"modes": ["work", "careful"], "profiles.careful.a.upper": 0.4}
    ros.start("apir", VELOCITY | PATIENT | modes, "-r", "__ns:=/left")
    sent = ros.record(FLOAT64_ARRAY, f"/left/{ACTUATOR}", lambda message: list(message.data))
    ros.stream(FLOAT64_ARRAY, f"/left/{COMMAND}", array(9, 9))
    mode = ros.stream(STRING, "/left/mode", new(STRING, data="work"))
    wait_near(ros, sent, [1, 1])
    mode.message = new(STRING, data="careful")
    wait_near(ros, sent, [0.4, 1])
    mode.message = new(STRING, data="dance")
    ros.wait_for(lambda: sent[-1] == [0, 0])


def test_live_parameters_change_as_a_whole_or_not_at_all(ros):
    from rcl_interfaces.srv import DescribeParameters

    ros.start("apir", EFFORT | PATIENT)
    sent = record_output(ros)
    ros.stream(FLOAT64_ARRAY, COMMAND, array(9, 9))
    wait_near(ros, sent, [1, 1])
    assert ros.get_parameter("/apir", "p1") == 20.0

    for changes, reason in [
        ({"limits.a.upper": 0.5, "limits.b.lower": 2}, "joint 'b': lower is 2, but must be below"),
        ({"limits.a.uper": 0.5}, "did you mean 'limits.a.upper'?"),
        ({"limits.a.upper": float("nan")}, "limits.a.upper is nan"),
        ({"rate": 50}, "rate cannot change while the node is configured"),
        ({"use_sim_time": True}, "use_sim_time cannot change"),
    ]:
        results = ros.set_parameters("/apir", changes)
        assert not any(result.successful for result in results)
        assert reason in results[0].reason
    assert ros.get_parameter("/apir", "limits.a.upper") is None

    # One at a time, the first of these would be refused.
    whole = {"limits.a.lower": 2, "limits.a.upper": 3, "limits.a.stop_value": 2, "rate": 100}
    assert all(result.successful for result in ros.set_parameters("/apir", whole))
    wait_near(ros, sent, [3, 1])
    assert repr(ros.get_parameter("/apir", "limits.a.upper")) == "3.0"
    answer = ros.call(DescribeParameters, "/apir/describe_parameters", names=["rate"])
    assert answer.descriptors[0].description.endswith("[Hz]")
    assert answer.descriptors[0].floating_point_range[0].to_value == 10_000


def test_sim_time_pauses_follows_a_coarse_clock_and_restarts_on_a_rewind(ros):
    ros.start("apir", POSITION | PATIENT | {"use_sim_time": True, "p2": np.inf, "max_rate": 0.1})
    sent = record_output(ros)
    states = ros.stream(JOINT_STATE, "joint_states", pose(0.0, 0.0))
    ros.stream(FLOAT64_ARRAY, COMMAND, array(1, 1))
    clock = ros.stream("rosgraph_msgs/msg/Clock", "/clock")

    def set_clock(tenths):
        stamp = new("builtin_interfaces/msg/Time", sec=tenths // 10, nanosec=tenths % 10 * 10**8)
        clock.message = new("rosgraph_msgs/msg/Clock", clock=stamp)

    def run_until_it_sends(tenths):
        sent.clear()
        while not sent:
            tenths += 1
            set_clock(tenths)
            time.sleep(0.1)
            assert tenths % 1000 < 600
        wait_for_silence(ros, sent)
        return tenths

    tenths = run_until_it_sends(1000)
    count, position = len(sent), sent[-1][0]
    set_clock(tenths + 5)
    wait_near(ros, sent, [position + 0.05] * 2)
    assert len(sent) == count + 1

    set_clock(tenths + 605)
    ros.wait_for(lambda: len(sent) > count + 1)
    wait_for_silence(ros, sent)
    assert (len(sent), sent[-1]) == (count + 2, sent[count])

    states.message = pose(-0.4, -0.4)
    time.sleep(0.2)
    run_until_it_sends(0)
    assert -0.4 <= sent[0][0] < -0.3


def test_a_second_publisher_is_reported(ros):
    ros.start("apir", VELOCITY)
    report = ros.diagnostics("/apir")
    ros.wait_for(lambda: report.get("other publishers") == "none")
    ros.publisher(FLOAT64_ARRAY, ACTUATOR)
    ros.wait_for(lambda: report["other publishers"] == "/test")
    assert report["level"] == 2


def test_without_autostart_it_waits_and_survives_an_invalid_transition(ros):
    node = ros.start("apir", VELOCITY | PATIENT | {"autostart": False, "gamma": 3})
    sent = record_output(ros)
    ros.stream(FLOAT64_ARRAY, COMMAND, array(0.5, 0.5))
    assert not ros.transition("/apir", number=4)
    assert not ros.transition("/apir", "configure")
    assert "gamma is 3" in node.log
    assert ros.set_parameters("/apir", {"gamma": 4, "cpus": [4000]})[0].successful
    for _ in range(2):
        assert ros.transition("/apir", "configure")
        assert not sent
        assert ros.transition("/apir", "activate")
        wait_near(ros, sent, [0.5, 0.5])
        assert ros.transition("/apir", "deactivate")
        ros.wait_for(lambda: sent[-1] == [0, 0])
        assert ros.transition("/apir", "cleanup")
        wait_for_silence(ros, sent)
        sent.clear()
    assert "cpus [4000] cannot be used" in node.log


@pytest.mark.parametrize(
    ("text", "arguments", "reason"),
    [
        (None, (), "cannot be read"),
        ("apri:\n  ros__parameters:\n    rate: 5\n", (), "no section matches the node /apir"),
        ("apir:\n  ros__parameters:\n    jionts: [a]\n", (), "did you mean 'joints'?"),
        (VELOCITY, ("-r", f"{ACTUATOR}:={COMMAND}"), "both on /policy/command"),
    ],
)
def test_bad_settings_exit_2_with_the_reason(ros, tmp_path, text, arguments, reason):
    path = tmp_path / "given.yaml"
    if isinstance(text, str):
        path.write_text(text)
    node = ros.start("apir", text if isinstance(text, dict) else path, *arguments)
    assert node.wait(60) == 2
    assert reason in node.log
    assert "Traceback" not in node.log
