import pytest

from apir_shield_ros.apir import heartbeat
from apir_shield_ros.apir.heartbeat import Beat, Watchdog
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.encode import Output

MS = 1_000_000
OUTPUT = Output("/driver", "std_msgs/msg/Float64MultiArray", ("a", "b"), "effort")
DRIVING, IDLE = (Beat(driving, OUTPUT, (0.1, 0.0)).to_text() for driving in (True, False))


def stops(watchdog, start, end):
    return [time for time in range(start, end) if watchdog.must_stop(time * MS)]


def test_it_acts_within_100_ms_repeats_and_then_falls_silent():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert stops(watchdog, 0, 5000) == list(range(80, 580, 20))
    assert watchdog.beat == Beat(True, OUTPUT, (0.1, 0.0))
    watchdog.on_beat(DRIVING, 5000 * MS)
    assert stops(watchdog, 5000, 5090) == [5080]


def test_it_leaves_an_absent_an_idle_and_a_returned_node_alone():
    watchdog = Watchdog()
    assert not stops(watchdog, 0, 1000)
    watchdog.on_beat(DRIVING, 1000 * MS)
    assert stops(watchdog, 1000, 1090)
    watchdog.on_beat(IDLE, 1090 * MS)
    assert not stops(watchdog, 1090, 3000)


def test_the_node_presumes_a_stop_before_the_watchdog_can_have_sent_one():
    assert heartbeat.BEAT_PERIOD < heartbeat.PRESUMED_STOPPED < heartbeat.WATCHDOG_TIMEOUT


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "[" * 100_000,
        DRIVING + " " * 1_000_000,
        DRIVING.replace("0.1", "NaN"),
        DRIVING.replace("0.1,", ""),
        DRIVING.replace("Float64MultiArray", "String"),
    ],
    ids=range(7),
)
def test_an_unreadable_beat_does_not_hold_off_the_stop(text):
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    with pytest.raises(MessageError, match="not a heartbeat"):
        watchdog.on_beat(text, 70 * MS)
    assert watchdog.must_stop(80 * MS)
