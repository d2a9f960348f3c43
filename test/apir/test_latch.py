"""What latches the stop, and that only a reset or a new activation ends it."""

import math

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, VELOCITY, Rig, joint_state

from apir_shield_ros.apir.status import Cause, State
from apir_shield_ros.clock import SECOND

MODES = {"modes": ["walk", "stand", "rest"]}
BY_MODE = MODES | {"inputs.walk.modes": ["walk"], "inputs.stand.modes": ["stand"]}
CAREFUL = {"modes": ["work", "careful"], "profiles.careful.max_rate": 0.1, "p2": math.inf}


class TestStopSignal:
    def test_its_release_moves_nothing_and_a_reset_needs_the_release(self):
        rig = Rig(EFFORT)
        rig.run(1, [1, 1])
        rig.supervisor.on_stop_signal(True)
        assert rig.run(1, [1, 1])[-1].tolist() == [0.25, 0.25]
        assert not rig.supervisor.reset()
        rig.supervisor.on_stop_signal(False)
        assert rig.run(1, [1, 1]).tolist() == [[0.25, 0.25]] * 100
        assert rig.status == "latched: a stop was signalled on 'stop'; reset to go on"
        assert rig.supervisor.reset()
        assert not len(rig.run(1))
        np.testing.assert_allclose(rig.run(0.01, [1, 1]), [[0.27, 0.27]])

    def test_an_activation_starts_latched_while_it_is_on(self):
        rig = Rig(VELOCITY)
        rig.supervisor.on_stop_signal(True)
        rig.deactivate()
        assert rig.run(1, [1, 1]).tolist() == [[0, 0]] * 100
        assert rig.supervisor.status[:2] == (State.LATCHED, Cause.STOP_SIGNAL)
        rig.supervisor.on_stop_signal(False)
        rig.deactivate()
        assert len(rig.run(1, [1, 1])) == 100

    def test_the_first_cause_is_the_one_shown(self):
        rig = Rig(VELOCITY)
        rig.supervisor.stop()
        rig.supervisor.on_stop_signal(True)
        assert rig.supervisor.status.cause is Cause.REQUEST
        assert not rig.supervisor.reset()


def test_a_latched_base_does_not_give_way_to_another_source():
    rig = Rig(VELOCITY | {"output.silent_when_stopped": True})
    rig.run(1, [1, 1])
    rig.supervisor.stop()
    assert len(rig.run(2, [1, 1])) == 200


def test_a_position_that_has_given_way_starts_afresh_from_where_it_was_taken():
    rig = Rig(POSITION | {"output.silent_when_stopped": True})
    rig.run(1, [0.9, 0.9], [0.9, 0.9])
    assert len(rig.run(1, pose=[0.9, 0.9])) < 20
    for position in np.linspace(0.9, -0.3, 100):
        rig.run(0.01, pose=[position, 0.9])
    assert rig.run(0.01, [0, 0], [-0.3, 0.9]).tolist() == [[-0.3, 0.9]]


class TestLongTimeout:
    def test_by_default_a_timeout_never_latches(self):
        rig = Rig(VELOCITY | {"rate": 10})
        rig.run(1, [1, 1])
        rig.run(1000)
        assert rig.run(1, [1, 1])[-1].all()

    @pytest.mark.parametrize("latch_after", [0, 0.5])
    def test_it_latches_just_after_latch_after(self, latch_after):
        rig = Rig(VELOCITY | {"latch_after": latch_after})
        rig.run(10)
        rig.run(1, [1, 1])
        rig.run(0.1 + latch_after)
        assert rig.supervisor.status.state is not State.LATCHED
        rig.run(0.01)
        assert rig.status == (
            "latched: no fresh command from policy, for longer than latch_after; reset to go on"
        )
        assert not rig.run(1, [1, 1])[-1].any()

    def test_short_timeouts_do_not_add_up(self):
        rig = Rig(VELOCITY | {"latch_after": 0.5})
        for _ in range(5):
            rig.run(0.1, [1, 1])
            rig.run(0.5)
        assert (rig.supervisor.timeouts, rig.supervisor.status.state) == (5, State.TIMED_OUT)

    def test_a_driver_that_stays_away_counts_although_the_output_has_fallen_silent(self):
        rig = Rig(POSITION | {"max_tracking_error": 0.2, "latch_after": 5})
        rig.run(1, [0, 0], [0, 0])
        rig.run(6, [0, 0])
        assert not len(rig.run(1, [0, 0], [0, 0]))
        assert rig.supervisor.status.cause is Cause.LONG_TIMEOUT

    def test_a_new_mode_may_take_command_timeout_to_speak_and_an_idle_one_for_ever(self):
        rig = Rig(VELOCITY | BY_MODE | {"latch_after": 0})
        rig.run(1, [1, 1], mode_name="walk", source="walk")
        rig.run(0.09, mode_name="stand")
        rig.run(1, [1, 1], mode_name="stand", source="stand")
        rig.run(5, mode_name="rest")
        assert rig.supervisor.status.state is State.WAITING
        rig.run(0.12, mode_name="walk")
        assert rig.supervisor.status.state is State.LATCHED

    def test_a_watchdogs_stop_latches_even_if_a_command_comes_before_the_next_tick(self):
        rig = Rig(VELOCITY | {"latch_after": 0, "rate": 10})
        rig.run(1, [1, 1])
        rig.watchdog_stop()
        assert not rig.run(1, [1, 1]).any()


class TestProfilesAndBrakes:
    def stop_after_entering_careful(self, values, command=None):
        rig = Rig(values)
        rig.run(2, [1, -0.5], mode_name="work")
        return rig.run(12, command, mode_name="careful")

    def test_a_base_stops_as_short_as_without_the_profile(self):
        for command, distance in ((None, 0.345), ([0, 0], 0.245)):
            path = self.stop_after_entering_careful(VELOCITY | CAREFUL, command)
            assert path[:, 0].sum() / 100 == pytest.approx(distance)

    def test_a_stated_slowdown_rate_is_obeyed(self):
        gentle = {"profiles.careful.max_slowdown_rate": 0.5}
        path = self.stop_after_entering_careful(VELOCITY | CAREFUL | gentle)
        assert path[:, 0].sum() / 100 == pytest.approx(1.095)

    def test_an_effort_stops_at_its_own_rate(self):
        path = self.stop_after_entering_careful(EFFORT | CAREFUL)
        np.testing.assert_allclose(path[10], [0.98, -0.48])
        assert (path[48:] == 0.25).all()

    @pytest.mark.parametrize("base", [VELOCITY, EFFORT], ids=["velocity", "effort"])
    def test_it_slows_into_the_range_at_its_own_rate_and_speeds_up_at_the_profiles(self, base):
        narrow = {"profiles.careful.upper": 0.5, "profiles.careful.lower": -0.3}
        rig = Rig(base | CAREFUL | narrow)
        rig.run(2, [1, -0.5], mode_name="work")
        assert rig.run(0.26, [1, -0.5], mode_name="careful")[-1].tolist() == [0.5, -0.3]
        stop = rig.run(1, mode_name="careful")[-1]
        np.testing.assert_allclose(rig.run(1, [1, -1], mode_name="careful")[-1] - stop, [0.1, -0.1])


class TestCoarseClock:
    @pytest.mark.parametrize("steps", [(97, 103), (103, 97), (300,), (60, 60, 120)])
    @pytest.mark.parametrize("stamped", [False, True])
    def test_a_steady_stream_never_times_out_and_silence_still_does(self, steps, stamped):
        by_name = {"inputs.policy.type": "sensor_msgs/msg/JointState", "use_sim_time": True}
        rig, outputs = Rig(VELOCITY | by_name | {"max_rate": math.inf, "p2": math.inf}), []
        rig.tick()
        for count, step in enumerate(steps * 30):
            before, rig.now = rig.now, rig.now + step * SECOND // 1000
            outputs.append(rig.tick())
            if count < 20:  # a sender may not yet have heard the clock's last step
                stamp = stamped * (before if count and len(steps) == 2 else rig.now)
                rig.send(joint_state(["a", "b"], velocity=[0.43, 0.43], stamp=stamp))
        assert np.array(outputs[1:20]).tolist() == [[0.43, 0.43]] * 19
        assert not np.array(outputs[24:]).any()
        assert (rig.supervisor.timeouts, rig.loop.refusals.total()) == (1, 0)

    def test_measurements_and_modes_get_the_same_allowance(self):
        rig = Rig(
            POSITION | MODES | {"max_tracking_error": 2, "use_sim_time": True, "mode_timeout": 0.2}
        )
        for _ in range(10):
            rig.tick()
            rig.select("walk")
            rig.measure([0, 0])
            rig.send([0, 0])
            rig.now += 3 * SECOND // 10
        assert (rig.status, rig.supervisor.starts) == ("driving", 1)
