"""The watchdog beside a real APIR node. benchmarks/faults.py measures how soon it acts."""

import signal
import time

import pytest
from apir_support import EFFORT

from apir_shield_ros.messages.types import FLOAT64_ARRAY

STOP, DRIVEN = [0.25, 0.25], [1.0, -0.5]


@pytest.fixture
def driving(ros):
    from std_msgs.msg import Float64MultiArray

    watchdog = ros.start("watchdog")
    values = EFFORT | {"command_timeout": 1.0, "p2": float("inf")}
    node = ros.start("apir", values, "-r", "actuator/command:=driver")
    sent = ros.record(FLOAT64_ARRAY, "driver", lambda message: list(message.data))
    ros.wait_for(lambda: ros.node.count_publishers("driver") == 2, "the watchdog's publisher")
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
