from apir_shield_ros.apir import watchdog as timing
from apir_shield_ros.apir.watchdog import Heartbeat, Watchdog

MS = 1_000_000
DRIVING, IDLE = True, False


def stops(watchdog, start, end):
    return [time for time in range(start, end) if watchdog.must_stop(time * MS)]


def test_it_acts_within_100_ms_repeats_and_then_falls_silent():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert stops(watchdog, 0, 5000) == list(range(82, 582, 20))
    watchdog.on_beat(DRIVING, 5000 * MS)
    assert stops(watchdog, 5000, 5090) == [5082]


def test_it_leaves_an_absent_an_idle_and_a_returned_node_alone():
    watchdog = Watchdog()
    assert not stops(watchdog, 0, 1000)
    watchdog.on_beat(DRIVING, 1000 * MS)
    assert stops(watchdog, 1000, 1090)
    watchdog.on_beat(IDLE, 1090 * MS)
    assert not stops(watchdog, 1090, 3000)


def test_a_watchdog_that_stalled_looks_again_before_it_acts():
    watchdog = Watchdog()
    watchdog.on_beat(DRIVING, 0)
    assert not stops(watchdog, 2000, 2002)
    watchdog.on_beat(DRIVING, 2001 * MS)
    assert not stops(watchdog, 2002, 2080)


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
        assert heartbeat.unguarded == (not watched)
        assert not heartbeat.has_lapsed(70 * MS)
        assert heartbeat.has_lapsed(71 * MS) == (driving and watched)
        assert not heartbeat.has_lapsed(72 * MS)


def test_a_beat_that_was_held_up_while_being_sent_is_a_lapse():
    heartbeat = Heartbeat()
    heartbeat.on_sent(DRIVING, True, 0)
    heartbeat.on_sent(DRIVING, True, 300 * MS)
    assert heartbeat.has_lapsed(300 * MS)
