import pytest

from apir_shield_ros.apir import watchdog as timing
from apir_shield_ros.apir.watchdog import Heartbeat, Watchdog

MS = 1_000_000
DRIVING, IDLE = True, False


def stops(watchdog, start, end):
    return [time for time in range(start, end) if watchdog.must_stop(time * MS)]


def test_it_acts_within_100_ms_repeats_and_then_falls_silent():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert stops(watchdog, 0, 5000) == list(range(80, 580, 20))
    watchdog.on_beat(DRIVING, 5000 * MS)
    assert stops(watchdog, 5000, 5090) == [5080]


def test_it_leaves_an_absent_an_idle_and_a_returned_node_alone():
    watchdog = Watchdog()
    assert not stops(watchdog, 0, 1000)
    watchdog.on_beat(DRIVING, 1000 * MS)
    assert stops(watchdog, 1000, 1090)
    watchdog.on_beat(IDLE, 1090 * MS)
    assert not stops(watchdog, 1090, 3000)


@pytest.mark.parametrize(("stall", "patience"), [(100, 45), (2000, 45), (30_000, 5000)])
def test_a_watchdog_that_stalled_waits_for_a_beat_before_it_acts(stall, patience):
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert not stops(watchdog, 0, 10)
    assert stops(watchdog, stall, stall + patience + 10) == [stall + patience]


def test_new_beats_end_the_patience_after_a_long_stall():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    stops(watchdog, 0, 10)
    for time in range(30_000, 30_300, 20):
        watchdog.on_beat(DRIVING, time * MS)
        assert not stops(watchdog, time, time + 20)
    assert stops(watchdog, 30_300, 30_370) == [30_360]


def test_a_watchdog_that_is_always_late_still_acts():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert next(time for time in range(0, 200, 30) if watchdog.must_stop(time * MS)) == 90


def test_a_node_is_given_up_only_once_its_stop_has_been_sent():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert not watchdog.is_abandoned(60_000 * MS)
    stops(watchdog, 0, 1000)
    assert not watchdog.is_abandoned(1000 * MS)
    assert watchdog.is_abandoned(11_000 * MS)


def test_only_answers_make_a_guard_and_their_end_shows_within_a_second():
    heartbeat, watchdog = Heartbeat(), Watchdog()
    heartbeat.on_sent(IDLE, True, 0)
    assert not heartbeat.lacks_a_guard(0)
    heartbeat.on_sent(DRIVING, True, 0)
    assert heartbeat.lacks_a_guard(0)
    for time in range(0, 2000 * MS, 35 * MS):
        if watchdog.must_answer(time):
            heartbeat.on_answer(time)
        assert heartbeat.is_guarded(time)
    heartbeat.on_sent(IDLE, True, 2000 * MS)
    assert heartbeat.lacks_a_guard(2700 * MS)


def test_a_node_that_was_stopped_unawares_is_told_so_until_it_has_stopped_too():
    heartbeat, watchdog = Heartbeat(), Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert watchdog.must_answer(0)
    assert not watchdog.has_overruled
    stops(watchdog, 0, 100)
    for time in (100 * MS, 115 * MS):
        watchdog.on_beat(DRIVING, time)
        assert watchdog.has_overruled
        assert watchdog.must_answer(time)
    watchdog.on_beat(IDLE, 116 * MS)
    assert not watchdog.has_overruled
    heartbeat.on_overruled()
    assert [heartbeat.has_lapsed(0), heartbeat.has_lapsed(0)] == [True, False]


def test_the_node_presumes_a_stop_before_the_watchdog_can_have_sent_one():
    assert timing.BEAT_PERIOD < timing.PRESUMED_STOPPED < timing.WATCHDOG_TIMEOUT


def test_a_beat_is_due_after_its_period_and_on_any_change():
    heartbeat = Heartbeat()
    assert heartbeat.is_due(IDLE, 0)
    heartbeat.on_sent(IDLE, True, 0)
    assert not heartbeat.is_due(IDLE, 14 * MS)
    assert heartbeat.is_due(IDLE, 15 * MS)
    assert heartbeat.is_due(DRIVING, 1)


def test_only_a_driving_node_that_was_watched_can_lapse_and_it_does_so_once():
    for driving, watched in [(IDLE, True), (DRIVING, False), (DRIVING, True)]:
        heartbeat = Heartbeat()
        heartbeat.on_sent(driving, watched, 0)
        assert not heartbeat.has_lapsed(70 * MS)
        assert heartbeat.has_lapsed(71 * MS) == (driving and watched)
        assert not heartbeat.has_lapsed(72 * MS)


def test_a_beat_that_was_held_up_while_being_sent_is_a_lapse():
    heartbeat = Heartbeat()
    heartbeat.on_sent(DRIVING, True, 0)
    heartbeat.on_sent(DRIVING, True, 300 * MS)
    assert heartbeat.has_lapsed(300 * MS)
