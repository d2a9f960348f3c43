"""The watchdog beside a real APIR node. benchmarks/stops.py measures how soon it acts."""

import signal
import time
from dataclasses import replace

import pytest
from apir_support import EFFORT

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.messages.beat import Beat
from apir_shield_ros.messages.types import FLOAT64_ARRAY, STRING

STOP, DRIVEN = [0.25, 0.25], [1.0, -0.5]
GUARDED = EFFORT | {"command_timeout": 1.0, "p2": float("inf"), "wait_for_watchdog": True}


@pytest.fixture
def driving(ros):
    from std_msgs.msg import Float64MultiArray

    watchdog = ros.start("watchdog")
    node = ros.start("apir", GUARDED, "-r", "actuator/command:=driver")
    sent = ros.record(FLOAT64_ARRAY, "driver", lambda message: list(message.data))
    ros.stream(FLOAT64_ARRAY, "policy/command", Float64MultiArray(data=DRIVEN))
    ros.wait_for(lambda: sent and sent[-1] == DRIVEN)
    return node, watchdog, sent


def test_it_sends_the_stop_of_a_killed_node_as_last_retuned(ros, driving):
    node, watchdog, sent = driving
    assert ros.set_parameters("/apir", {"limits.b.stop_value": 0.5})[0].successful
    ros.wait_for_more(sent, 20)
    ros.wait_for(lambda: sent[-1] == DRIVEN)  # a stall on a busy machine makes the node stop itself
    node.kill()
    ros.wait_for(lambda: sent[-1] == [0.25, 0.5])
    ros.wait_for(lambda: "fell silent while driving" in watchdog.log)
    assert watchdog.end() == 0


def test_a_frozen_node_comes_back_from_the_stop(ros, driving):
    node, watchdog, sent = driving
    watchdog.send_signal(signal.SIGTSTP)  # Ctrl-Z reaches both
    node.send_signal(signal.SIGSTOP)
    ros.wait_for(lambda: sent[-3:] == [STOP] * 3)
    frozen_at = len(sent)
    node.send_signal(signal.SIGCONT)
    ros.wait_for(lambda: sent[-1] == DRIVEN)
    # A freeze between a tick's last check and its publish lets that one message out afterwards.
    ramp = [a for a, _ in sent[frozen_at:] if 0.25 < a < 1.0]
    assert ramp[0] < 0.35
    assert len(ramp) >= 20


@pytest.mark.parametrize("name", ["apir", "other"])
def test_an_idle_node_beside_it_does_not_hide_the_death_of_the_driving_one(ros, driving, name):
    node, watchdog, sent = driving
    write_parameters(
        file := ros.folder / "idle.yaml", GUARDED | {"inputs.policy.topic": "idle"}, name
    )
    ros.start("apir", file, "-r", f"__node:={name}")
    ros.wait_for(lambda: f"guarding /actuator/command for /{name} " in watchdog.log)
    ros.wait_for(lambda: sent[-1] == DRIVEN)
    node.kill()
    ros.wait_for(lambda: sent[-1] == STOP)


def test_its_death_is_reported_although_a_recorder_listens(ros, driving):
    _, watchdog, _ = driving
    ros.wait_for_more(ros.record(STRING, "apir/heartbeat"))
    report = ros.diagnostics("/apir")
    ros.wait_for(lambda: report.get("message") == "driving")
    watchdog.kill()
    ros.wait_for(lambda: "no watchdog would stop the robot" in report["message"])


def test_a_node_that_waits_for_it_does_not_start_without_it(ros):
    from std_msgs.msg import Float64MultiArray

    ros.start("apir", GUARDED)
    sent, report = ros.record(FLOAT64_ARRAY, "actuator/command"), ros.diagnostics("/apir")
    ros.stream(FLOAT64_ARRAY, "policy/command", Float64MultiArray(data=DRIVEN))
    ros.wait_for(lambda: report.get("command age policy (s)", "never") != "never")
    assert (report["message"], sent) == ("waiting: no watchdog has answered yet", [])
    ros.start("watchdog")
    ros.wait_for(lambda: sent)


def test_it_sends_no_stop_when_it_thaws(ros, driving):
    node, watchdog, _ = driving
    for _ in range(5):
        watchdog.send_signal(signal.SIGSTOP)
        time.sleep(0.4)
        watchdog.send_signal(signal.SIGCONT)
        time.sleep(0.2)
    report = ros.diagnostics("/apir")
    ros.wait_for(lambda: "level" in report)
    # On a busy machine the node itself may stall for long enough, and then it counts a timeout.
    assert watchdog.log.count("fell silent") <= int(report["timeouts"]), node.log


def test_it_outlives_heartbeats_whose_stop_cannot_be_sent(ros, driving):
    from std_msgs.msg import String

    node, watchdog, sent = driving
    beats = ros.stream(STRING, "apir/heartbeat")
    good = Output("/elsewhere", "geometry_msgs/msg/TwistStamped", ("linear_x",), "velocity")
    beats.message = String(data=Beat("x", True, good, (0.0,)).to_text())
    ros.wait_for(lambda: "guarding /elsewhere" in watchdog.log)
    for change, refusal in [
        ({"topic": "/no spaces"}, "its stop cannot be sent"),
        ({"joints": ("wheel",)}, "has no axis 'wheel'"),
        ({"frame_id": 7}, "7 is not a name"),
        ({"topic": "/driver"}, "another node sends another type on /driver"),
    ]:
        beats.message = String(data=Beat("x", True, replace(good, **change), (0.0,)).to_text())
        ros.wait_for(lambda text=refusal: text in watchdog.log, refusal)
        time.sleep(0.2)
    ros.wait_for(lambda: sent[-1] == DRIVEN)
    node.kill()
    ros.wait_for(lambda: sent[-1] == STOP)


def test_it_raises_no_alarm_and_leaves_a_deactivated_node_alone(ros, driving):
    node, watchdog, sent = driving
    report = ros.diagnostics("/apir")
    for _ in range(3):
        report.clear()
        ros.wait_for(lambda: "level" in report)
        assert report["other publishers"] == "none"
    assert "no watchdog" not in report["message"]
    assert ros.transition("/apir", "deactivate")
    time.sleep(0.7)
    count, log = len(sent), watchdog.log
    node.kill()
    time.sleep(0.5)
    assert (len(sent), sent[-1], watchdog.log) == (count, STOP, log)
