import numpy as np
import pytest
from apir_support import EFFORT, POSITION, TWIST, VELOCITY, Rig, joint_state, mode, twist
from hypothesis import given
from hypothesis import strategies as st

from apir_shield_ros.apir.supervisor import STOP_REPEATS
from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.messages.types import JOINT_STATE

MODES = {"modes": ["work", "careful"], "profiles.careful.a.upper": 0.4}
TRACKING = POSITION | {"max_tracking_error": 0.2}
BY_NAME = {"inputs.policy.type": JOINT_STATE}
SIM = {"use_sim_time": True}


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-7)


class TestStart:
    def test_silent_until_a_valid_command(self):
        rig = Rig(VELOCITY)
        assert not len(rig.run(1))
        assert not len(rig.run(1, [np.nan, 0]))
        assert rig.status == "waiting: no fresh command from policy"
        assert not rig.supervisor.driving
        close(rig.run(0.01, [1, -1]), [[0.02, -0.02]])
        assert (rig.status, rig.supervisor.driving) == ("driving", True)

    def test_an_effort_starts_from_its_stop_value(self):
        close(Rig(EFFORT).run(0.01, [1, -1]), [[0.27, 0.23]])

    def test_positions_wait_until_every_joint_is_measured(self):
        rig = Rig(POSITION)
        assert not len(rig.run(1, [0, 0]))
        rig.receiver.on_measurement(joint_state(["b"], [0.7]), rig.now)
        assert not len(rig.run(0.1, [0, 0]))
        assert rig.status == "waiting: no fresh position of a"
        rig.receiver.on_measurement(joint_state(["wheel", "a"], [5, -0.2]), rig.now)
        close(rig.run(0.02, [0, 0]), [[-0.2, 0.7], [-0.18, 0.68]])
        assert not rig.supervisor.needs_measurements

    def test_a_measured_pose_alone_starts_nothing(self):
        rig = Rig(POSITION)
        assert not len(rig.run(1, pose=[0, 0]))
        assert rig.status == "waiting: no fresh command from policy"

    def test_an_old_measurement_does_not_start_it(self):
        rig = Rig(POSITION, pose=[0, 0])
        rig.run(0.25)
        assert not len(rig.run(1, [0, 0]))

    def test_state_is_matched_by_name_and_velocities_are_not_read(self):
        rig = Rig(POSITION | {"joints": list("123456")})
        state = joint_state(list("124536"), [0.1, 0.2, 0.4, 0.5, 0.3, 0.6], [np.nan] * 6)
        assert rig.receiver.on_measurement(state, rig.now) is None
        close(rig.run(0.01, [0] * 6), [[0.1, 0.2, 0.3, 0.4, 0.5, 0.6]])

    def test_other_publishers_states_are_no_fault_but_broken_ones_are(self):
        rig = Rig(POSITION)
        for state in (
            joint_state(["wheel"], [1.0]),
            joint_state(["a", "b"], velocity=[1, 1]),
            joint_state(["a", "b"], [np.nan, 0]),
            joint_state(["a", "b"], [0.0]),
            joint_state(["a", "b"], [0, 0], stamp=rig.now - SECOND),
        ):
            rig.receiver.on_measurement(state, rig.now)
        assert not len(rig.run(0.1, [0, 0]))
        assert set(rig.loop.refusals) == {
            "joint_states: wrong length",
            "joint_states: old stamp",
        }

    def test_just_outside_a_limit_starts_there_and_far_outside_does_not(self):
        assert Rig(POSITION, pose=[1.005, -0.505]).run(0.01, [0, 0]).tolist() == [[1, -0.5]]
        for outside in (2.0, -0.53):
            rig = Rig(POSITION)
            assert not len(rig.run(1, [0, 0], pose=[0, outside]))
            assert rig.status.startswith(f"cannot start: 'b' is measured at {outside:g}, outside")

    def test_reactivation_starts_at_the_new_pose_and_forgets_the_command(self):
        rig = Rig(POSITION, pose=[0, 0])
        rig.run(1, [0.2, 0.2], pose=[0.2, 0.2])
        close(rig.deactivate()[-1], [0.2, 0.2])
        assert not len(rig.run(0.05, pose=[1, 1]))
        close(rig.run(0.01, [0, 0]), [[1, 1]])

    def test_joints_with_a_range_of_two_turns_are_never_wrapped(self):
        rig = Rig(POSITION | {"lower": -6.28, "upper": 6.28}, pose=[-3.1414, 0])
        path = rig.run(5, [3.1421, 0])[:, 0]
        assert (np.diff(path) >= 0).all()
        close(path[-1], 3.1421)


class TestTimeout:
    def test_a_velocity_reaches_exactly_zero_in_the_stated_time(self):
        rig = Rig(VELOCITY | {"p2": np.inf})
        rig.run(1, [0.5, -0.5])
        path = rig.run(0.4)
        assert (path[:10] == [0.5, -0.5]).all()
        close(path[10], [0.48, -0.48])
        assert (path[35:] == 0).all()
        assert (rig.status, rig.supervisor.timeouts) == (
            "timed out: no fresh command from policy",
            1,
        )
        assert not rig.supervisor.driving

    def test_an_effort_without_a_rate_stops_at_once(self):
        rig = Rig(EFFORT | {"max_rate": np.inf})
        rig.run(1, [1, 1])
        assert rig.run(0.11)[-1].tolist() == [0.25, 0.25]

    @pytest.mark.parametrize("command_mode", ["direct", "target"])
    def test_a_calf_holds_where_it_is(self, command_mode):
        calf = {"lower": -2.7227, "upper": -0.83776, "command_mode": command_mode}
        rig = Rig(POSITION | calf | {"command_timeout": 0.01}, pose=[-1.5, -1.5])
        rig.send([-1.5, -1.5])
        assert (rig.run(10) == -1.5).all()

    def test_each_input_times_out_on_its_own(self):
        two = {"inputs.legs.joints": ["a"], "inputs.arm.joints": ["b"], "inputs.arm.topic": "arm"}
        rig = Rig(VELOCITY | two)
        rig.send([1], "arm")
        path = rig.run(1, [0.5], source="legs")
        assert path[:, 1].max() > 0.1
        close(path[-1], [0.5, 0])
        assert rig.status == "timed out: no fresh command from arm"

    def test_an_arm_brakes_and_holds_while_the_legs_go_on(self):
        two = {"inputs.legs.joints": ["a"], "inputs.arm.joints": ["b"], "inputs.arm.topic": "arm"}
        rig = Rig(POSITION | two | {"max_acceleration": 10}, pose=[0, 0])
        rig.send([1], "arm")
        path = rig.run(2, [0.5], source="legs")
        close(path[-1], [0.5, 0.081])  # nine ticks of speeding up, and eight of braking

    def test_a_joint_state_may_drive_some_joints_only(self):
        rig = Rig(VELOCITY | BY_NAME)
        rig.run(1, joint_state(["b", "a"], velocity=[0.2, 0.4]))
        close(rig.run(1, joint_state(["x", "b"], velocity=[np.nan, 0.3]))[-1], [0, 0.3])

    def test_a_longer_timeout_does_not_revive_a_command_or_a_mode(self):
        rig = Rig(VELOCITY | MODES)
        rig.run(1, [1, 1], mode_name="work")
        rig.run(1, mode_name="work")
        rig.retune({"command_timeout": 60})
        assert not rig.run(2).any()
        rig.retune({"mode_timeout": 60})
        assert not rig.run(1, [1, 1]).any()

    def test_it_can_fall_silent_once_stopped(self):
        rig = Rig(VELOCITY | {"output.silent_when_stopped": True})
        assert len(rig.run(1, [0, 0])) == 100
        rig.run(1, [0.5, 0.5])
        path = rig.run(2)
        assert (path[:, 0] == 0).sum() == STOP_REPEATS
        assert not path[-1].any()
        assert not rig.deactivate()
        assert len(rig.run(0.1, [0.5, 0.5])) == 10

    def test_stopping_ramps_and_repeats_the_stop(self):
        rig = Rig(VELOCITY | {"max_slowdown_rate": 10, "p2": np.inf})
        assert not rig.deactivate()
        rig.run(1, [0.25, 0])
        close([a for a, _ in rig.deactivate()], [0.15, 0.05] + [0] * (1 + STOP_REPEATS))
        assert not rig.supervisor.driving
        assert not len(rig.run(1))

    def test_stopping_is_not_cut_short_by_the_option_to_fall_silent(self):
        rig = Rig(VELOCITY | {"output.silent_when_stopped": True})
        rig.run(1, [0.5, 0.5])
        assert not rig.deactivate()[-1].any()

    def test_stopping_brakes_a_position_and_does_not_finish_a_walk_back(self):
        rig = Rig(POSITION | {"max_acceleration": 10}, pose=[1, 0])
        rig.run(0.01, [1, 0])
        rig.retune({"limits.a.upper": 0})
        path = np.concatenate([rig.run(0.1, [1, 0]), rig.deactivate()])[:, 0]
        assert abs(np.diff(path, 2)).max() <= 10 * 0.01**2 + 1e-12
        assert path[-1] == path[-2] == pytest.approx(0.9)

    def test_a_deactivation_that_would_outlast_launch_is_cut_short(self):
        rig = Rig(VELOCITY | {"max_slowdown_rate": 0.001, "p2": np.inf})
        rig.run(1, [0.5, 0.5])
        path = np.array(rig.deactivate())[:, 0]
        close(path[800:], [0.49199] + [0] * STOP_REPEATS)
        assert rig.status == "waiting: no fresh command from policy"

    def test_the_cause_of_a_timeout_is_named_until_a_new_command_comes(self):
        rig = Rig(VELOCITY)
        for interrupt, cause in [
            (rig.watchdog_stop, "the heartbeat lapsed"),
            (lambda: rig.supervisor.see(rig.now + SECOND), "the clock went back"),
            (lambda: setattr(rig, "now", rig.now + SECOND), "the loop stalled"),
        ]:
            rig.run(1, [1, 1])
            interrupt()
            rig.run(0.05)
            assert rig.status == f"timed out: no fresh command from policy since {cause}"
        rig.run(1, [1, 1])
        rig.run(1)
        assert rig.status == "timed out: no fresh command from policy"

    def test_an_output_passes_the_guard_while_the_heartbeat_is_regular(self):
        rig = Rig(EFFORT)
        rig.run(1, [1, 1])
        rig.supervisor.heartbeat.on_sent(True, True, 0)
        assert rig.loop.guard("output", rig.now, SECOND // 20) == "output"
        assert rig.loop.guard("output", rig.now, SECOND // 10).tolist() == [0.25, 0.25]

    def test_after_a_watchdogs_stop_it_goes_on_from_there(self):
        rig = Rig(EFFORT)
        rig.watchdog_stop()
        rig.run(1, [1, 1])
        rig.watchdog_stop()
        assert not rig.supervisor.driving
        close(rig.run(0.03, [1, 1])[:, 0], [0.25, 0.27, 0.29])


class TestBadMessages:
    def test_they_are_refused_whole_and_do_not_hold_off_the_timeout(self):
        rig = Rig(VELOCITY)
        rig.run(1, [0.3, 0.3])
        assert rig.send([1, np.nan]).cause == "not finite"
        assert str(rig.send([np.inf, 1])) == "'a' is inf"
        close(rig.run(0.05)[-1], [0.3, 0.3])
        assert rig.loop.refusals == {"policy: not finite": 2}
        assert not rig.run(1, [np.nan, 0.3])[-1].any()

    def test_a_twist_with_nan_in_any_axis(self):
        message = twist(0.1, 0.1)
        message.linear.y = np.nan
        assert str(Rig(TWIST).send(message)) == "'linear_y' is nan"

    def test_legs_are_reordered_and_a_short_message_names_both_lengths(self):
        def legs(order):
            return [f"{leg}_{part}" for leg in order.split() for part in ("hip", "thigh", "calf")]

        policy = {"joints": legs("FL FR RL RR"), "scale": 0.01, "offset": [0.5] + [0.0] * 11}
        inputs = {f"inputs.policy.{key}": value for key, value in policy.items()}
        rig = Rig(VELOCITY | {"joints": legs("FR FL RR RL")} | inputs)
        close(rig.run(2, list(range(12)))[-1] * 100, [3, 4, 5, 50, 1, 2, 9, 10, 11, 6, 7, 8])
        rig.send([0] * 11)
        assert rig.loop.refusals.last == "policy: 11 values for 12 joints"

    @pytest.mark.parametrize(
        ("names", "values", "age", "cause"),
        [
            (["x", "y"], [0, 0], 0, "no known joint"),
            (["a", "b"], [0], 0, "wrong length"),
            (["a", "b", "a"], [0, 0, 1], 0, "repeated joint"),
            (["a", "b"], [0, 0], 0.101, "old stamp"),
            (["a", "b"], [0, 0], -1.001, "future stamp"),
        ],
    )
    def test_joint_states(self, names, values, age, cause):
        rig = Rig(EFFORT | BY_NAME)
        message = joint_state(names, effort=values, stamp=rig.now - round(age * SECOND))
        error = rig.send(message)
        assert error.cause == cause
        assert not age or f"the stamp is {abs(age)} s" in str(error)
        assert not len(rig.run(1))

    @pytest.mark.parametrize(("age", "ticks"), [(0.06, 4), (-0.9, 10)])
    def test_the_timeout_runs_from_the_stamp_but_never_from_the_future(self, age, ticks):
        rig = Rig(VELOCITY | BY_NAME)
        rig.send(joint_state(["a"], velocity=[1], stamp=rig.now - round(age * SECOND)))
        assert rig.run(1)[:, 0].argmax() + 1 == ticks

    def test_a_command_that_was_overtaken_is_ignored(self):
        rig = Rig(VELOCITY | BY_NAME)
        rig.send(joint_state(["a"], velocity=[0], stamp=rig.now))
        rig.send(joint_state(["a", "b"], velocity=[1, 1], stamp=rig.now - 1))
        close(rig.run(0.01), [[0, 0.02]])
        for velocity in (1, -1):  # a coarse clock gives both the same stamp
            rig.send(joint_state(["a"], velocity=[velocity], stamp=rig.now))
        assert rig.run(0.01)[0, 0] < 0

    def test_the_largest_finite_value_is_a_command_like_any_other(self):
        rig = Rig(VELOCITY | {"inputs.policy.scale": 1e12, "command_mode": "direct"})
        with np.errstate(over="raise"):
            close(rig.run(1, [1.7e308, -1.7e308])[-1], [1, -0.5])


class TestModes:
    def test_a_missing_stale_or_unknown_mode_is_a_timeout(self):
        rig = Rig(VELOCITY | MODES)
        assert not len(rig.run(1, [1, 1]))
        assert rig.status == "waiting: no fresh mode"
        rig.run(0.01, [1, 1], mode_name="careful")
        close(rig.run(1.5, [1, 1])[-1], [0.4, 1])
        assert not rig.run(0.6, [1, 1])[-1].any()
        assert (rig.status, rig.loop.limits.upper[0]) == ("timed out: no fresh mode", 0.4)
        rig.run(1, [1, 1], mode_name="work")
        assert "did you mean 'work'" in str(rig.receiver.on_mode(mode("wrok"), rig.now))
        assert not rig.run(0.6, [1, 1])[-1].any()
        assert rig.supervisor.timeouts == 2

    def test_a_joint_that_no_input_drives_in_this_mode_is_no_timeout(self):
        rig = Rig(VELOCITY | MODES | {"inputs.policy.joints": ["b"]})
        close(rig.run(2, [1], mode_name="work")[-1], [0, 1])
        assert rig.status == "driving"

    def test_a_change_of_mode_never_revives_a_command(self):
        inputs = {"inputs.walk.modes": ["work"], "inputs.stand.modes": ["careful"]}
        rig = Rig(VELOCITY | {"modes": ["work", "careful", "rest"], "command_timeout": 60} | inputs)
        rig.run(1, [1, 1], mode_name="work", source="walk")
        rig.send([-1, -1], "stand")
        assert not rig.run(1, mode_name="careful")[-1].any()
        assert not rig.run(1, mode_name="work").any()
        close(rig.run(1, [-1, -1], mode_name="careful", source="stand")[-1], [-0.5, -0.5])
        timeouts = rig.supervisor.timeouts
        assert not rig.run(1, mode_name="rest")[-1].any()
        assert rig.status == "waiting: no input is obeyed in mode rest"
        assert rig.supervisor.timeouts == timeouts

    def test_a_mode_that_comes_back_between_two_ticks_revives_nothing(self):
        rig = Rig(VELOCITY | MODES | {"command_timeout": 60})
        rig.run(1, [1, 1], mode_name="work")
        rig.receiver.on_mode(mode("nonsense"), rig.now)
        assert not rig.run(1, mode_name="work")[-1].any()

    def test_an_input_obeyed_in_both_modes_goes_on(self):
        rig = Rig(VELOCITY | MODES | {"command_timeout": 60})
        rig.run(1, [1, 1], mode_name="work")
        close(rig.run(1, mode_name="careful")[-1], [0.4, 1])

    def test_a_profile_clamps_and_leaves_the_dynamics_alone(self):
        direct = VELOCITY | MODES | {"command_mode": "direct"}
        paths = [Rig(direct).run(1, [0.3, 0.3], mode_name=name) for name in MODES["modes"]]
        assert (paths[0] == paths[1]).all()


class TestTracking:
    def test_a_blocked_joint_keeps_the_output_near_it(self):
        rig = Rig(TRACKING)
        close(rig.run(2, [1, -1], pose=[0.1, 0.1])[-1], [0.3, -0.1])
        assert (rig.supervisor.needs_measurements, rig.status) == (True, "driving")

    def test_walking_back_does_not_outrun_a_blocked_joint(self):
        rig = Rig(TRACKING | MODES)
        close(rig.run(1, [1, 1], pose=[0.9, 0.9], mode_name="careful")[-1], [0.7, 1])

    def test_one_joint_alone_can_be_tracked(self):
        rig = Rig(POSITION | {"limits.b.max_tracking_error": 0.2})
        close(rig.run(2, [1, 1], pose=[0, 0])[-1], [1, 0.2])

    def test_a_stale_measurement_is_a_timeout(self):
        rig = Rig(TRACKING | {"max_rate": 0.1})
        rig.run(0.01, [1, 1], pose=[0, 0])
        close(rig.run(1, [1, 1])[-1], [0.025, 0.025])
        assert rig.status == "timed out: no fresh positions on joint_states"
        close(rig.run(0.5, pose=[0, 0])[-1], [0.025, 0.025])
        close(rig.run(0.1, [1, 1], pose=[0, 0])[-1], [0.035, 0.035])

    @pytest.mark.parametrize(("outage", "held"), [(1, 100), (4, 226)])
    @pytest.mark.parametrize(("moved", "blocked_timeout"), [(0.35, 2), (0.9, np.inf)])
    def test_an_arm_that_moved_a_little_or_is_exempt_starts_afresh_after_an_outage(
        self, outage, held, moved, blocked_timeout
    ):
        rig = Rig(TRACKING | {"blocked_timeout": blocked_timeout})
        rig.run(0.1, [0, 0], pose=[0, 0])
        assert rig.run(outage, [0, 0]).tolist() == [[0, 0]] * held
        close(rig.run(0.02, [0, 0], pose=[moved, 0]), [[moved, 0], [moved - 0.02, 0]])

    def test_a_coarse_clock_does_not_escape_it(self):
        rig = Rig(TRACKING | SIM | {"command_timeout": 1})
        for _ in range(5):
            output = rig.loop.tick(rig.now)
            rig.measure([0, 0])
            rig.send([1, 1])
            rig.now += 3 * SECOND // 10
        close(output, [0.2, 0.2])

    def test_a_measurement_that_was_overtaken_is_ignored(self):
        rig = Rig(POSITION, pose=[0.5, 0.5])
        rig.receiver.on_measurement(joint_state(["a"], [0.0], stamp=rig.now - 1), rig.now)
        close(rig.run(0.01, [0, 0]), [[0.5, 0.5]])

    def test_tracking_switched_on_later_waits_for_a_new_measurement(self):
        rig = Rig(POSITION, pose=[0, 0])
        rig.run(2, [1, 1])
        rig.retune({"max_tracking_error": 0.2})
        close(rig.run(1, [0, 0])[-1], [1, 1])
        rig.retune({"max_tracking_error": np.inf})
        close(rig.run(2, [0, 0])[-1], [0, 0])


class TestSmoothness:
    @pytest.mark.parametrize("command_mode", ["direct", "target"])
    def test_acceleration_is_bounded_and_nothing_overshoots(self, command_mode):
        values = POSITION | {"command_mode": command_mode, "rate": 1000}

        def drive(extra):
            rig = Rig(values | extra, pose=[-0.5, -0.5])
            return np.concatenate([[[-0.5, -0.5]], rig.run(2, [1e9, 0.5])]), rig

        assert abs(np.diff(drive({})[0], 2, axis=0)).max() * 1000**2 > 1000
        path, rig = drive({"max_acceleration": 10})
        assert abs(np.diff(path, 2, axis=0)).max() * 1000**2 < 10 + 1e-6
        settled = rig.loop.settings.apir.equilibrium([1e9, 0.5])
        assert (path <= settled + 1e-12).all()
        close(path[-1], settled)
        assert path[960, 0] > 0.999  # 1.5 / 2 + 2 / 10 s is the least that the limits allow

    def test_slowing_down_has_its_own_rate_even_within_one_tick(self):
        rig = Rig(VELOCITY | {"max_slowdown_rate": 10, "p2": np.inf})
        rig.run(1, [0.25, -0.25])
        close(rig.run(0.04, [-1, 1]).T, np.outer([1, -1], [0.15, 0.05, -0.01, -0.03]))

    def test_scaling_together_keeps_the_curvature_from_start_to_stop(self):
        def drive(together):
            rig = Rig(TWIST | {"scale_together": together, "limits.angular_z.max_rate": 0.3})
            return np.concatenate([rig.run(3, twist(4, -1)), rig.run(3)])

        assert drive(False)[299].tolist() == pytest.approx([1, -0.5])
        path = drive(True)
        close(path[:, 0], -4 * path[:, 1])
        close(path[299], [1, -0.25])
        assert abs(np.diff(path[:, 1])).max() <= 0.003 + 1e-12
        assert not path[-1].any()
        close(Rig(TWIST | {"scale_together": True}).run(2, twist(0.2, 0.1))[-1], [0.2, 0.1])

    @pytest.mark.parametrize("edge", [1, -0.5])
    def test_a_stop_from_top_speed_keeps_the_curve(self, edge):
        together = {"scale_together": True, "p2": np.inf, "limits.b.max_rate": 0.2}
        rig = Rig(VELOCITY | together)
        assert rig.run(2, [edge, edge / 4])[-1, 0] == edge
        path = rig.run(2)
        close(path[:, 0], 4 * path[:, 1])

    def test_a_turning_axis_holds_up_neither_a_profile_nor_a_stop(self):
        together = VELOCITY | {"scale_together": True, "p2": np.inf, "limits.b.max_rate": 0.1}
        rig = Rig(together | MODES)
        rig.run(1, [1, 0], mode_name="work")
        close(rig.run(0.3, [0.4, -0.5], mode_name="careful")[-1, 0], 0.4)
        assert rig.run(0.21, [0, 1], mode_name="careful")[-1, 0] == 0


class TestRetune:
    @pytest.mark.parametrize("command_mode", ["direct", "target"])
    def test_it_walks_back_at_its_rate_and_then_obeys_again(self, command_mode):
        rig = Rig(POSITION | {"command_mode": command_mode}, pose=[1, 1])
        rig.run(0.01, [1e9, 1e9])
        rig.retune({"limits.a.upper": 0.4, "max_rate": 3})
        close(rig.run(0.2, [-1e9, 1e9])[:, 0], np.linspace(0.97, 0.4, 20))
        close(rig.run(1, [-1e9, 1e9])[-1], [-0.5, 1])

    def test_a_limit_that_lands_in_front_of_a_moving_joint(self):
        rig = Rig(POSITION | {"max_acceleration": 10}, pose=[-0.5, 0])
        before = rig.run(0.4, [1, 0])[:, 0]
        rig.retune({"limits.a.upper": 0.15})
        after = rig.run(1, [1, 0])[:, 0]
        assert abs(np.diff(np.concatenate([before, after]), 2)).max() <= 10 * 0.01**2 + 1e-12
        distance = after.max() - 0.15
        assert 0 < distance < 0.2
        assert (after[round(100 * (2 * 2 / 10 + distance / 2)) + 2 :] <= 0.15).all()

    @given(
        st.sampled_from([3, 10, 300]), st.floats(0.3, 4), st.integers(1, 80), st.floats(-0.49, 0.5)
    )
    def test_the_way_back_takes_no_longer_than_the_manual_says(self, a, rate, ticks, upper):
        rig = Rig(POSITION | {"max_acceleration": a, "max_rate": rate}, pose=[-0.5, 0])
        before = rig.run((ticks + 1) / 100, [1, 0])[:, 0]
        rig.retune({"limits.a.upper": upper})
        d, v = max(before[-1] - upper, 0), (before[-1] - before[-2]) * 100
        stated = v / a + (d + v * v / (2 * a)) / rate + rate / a + 0.02
        assert (rig.run(stated + 0.2, [1, 0])[int(stated * 100) :, 0] <= upper).all()

    def test_a_lower_acceleration_never_costs_a_position_limit(self):
        rig = Rig(POSITION | {"max_acceleration": 10}, pose=[-0.5, 0])
        before = rig.run(0.7, [1, 0])
        rig.retune({"max_acceleration": 0.1})
        path = np.concatenate([before, rig.run(5, [1, 0])])[:, 0]
        assert path.max() <= 1
        assert abs(np.diff(path, 2)).max() <= 10 * 0.01**2 + 1e-12
        assert abs(np.diff(path[100:], 2)).max() <= 0.1 * 0.01**2 + 1e-12

    @pytest.mark.parametrize("edge", [1, -0.5])
    def test_a_first_acceleration_limit_never_costs_a_position_limit(self, edge):
        rig = Rig(POSITION | {"p2": np.inf}, pose=[edge * 0.8, 0])
        before = rig.run(0.04, [edge, 0])
        rig.retune({"max_acceleration": 1})
        path = np.concatenate([before, rig.run(2, [edge, 0])])[:, 0]
        assert path[4] == path[3]
        close([abs(path).max(), path[-1]], [abs(edge), edge])

    @pytest.mark.parametrize(("edge", "key"), [(1, "upper"), (-0.5, "lower")])
    def test_only_the_joint_that_is_outside_waits(self, edge, key):
        rig = Rig(POSITION | {"max_rate": np.inf}, pose=[edge, edge])
        rig.run(0.01, [edge, edge])
        rig.retune({f"limits.a.{key}": edge / 2})
        close(rig.run(0.01, [0, 0]), [[edge / 2, edge * np.exp(-0.2)]])

    def test_a_key_for_all_joints_that_none_would_take_is_refused(self):
        rig = Rig(VELOCITY | {"limits.a.max_rate": 1, "limits.b.max_rate": 1})
        rig.retune({"max_rate": 2, "upper": 0.5})
        with pytest.raises(ConfigError, match="max_rate would change nothing"):
            rig.retune({"max_rate": 0.1})

    def test_it_interrupts_neither_a_command_nor_a_mode(self):
        rig = Rig(VELOCITY | MODES)
        rig.run(2, [1, 1], mode_name="work")
        rig.retune({"p2": 30})
        close(rig.run(0.1), np.ones((10, 2)))

    def test_neutral_moves_only_when_asked(self):
        rig = Rig(POSITION | {"command_mode": "direct", "lower": -3, "upper": -1})
        rig.retune({"limits.a.upper": -1.5})
        assert rig.loop.settings.apir.neutral.tolist() == [-2, -2]
        assert rig.values["limits.a.neutral"] == -2
        with pytest.raises(ConfigError, match="joint 'a': neutral is -2, but must lie within"):
            rig.retune({"limits.a.upper": -2.5})
        rig.retune({"limits.a.upper": -2.5, "limits.a.neutral": -2.6})
        assert rig.loop.settings.apir.neutral.tolist() == [-2.6, -2]


class TestTime:
    @pytest.mark.parametrize("clock_rate", [1, 10, 100, 4000])
    def test_the_path_is_the_same_whatever_the_rate_of_the_clock(self, clock_rate):
        def drive(steps):
            rig = Rig(VELOCITY | SIM | {"p2": 1, "command_timeout": 0.9})
            rig.loop.tick(rig.now)
            rig.send([1, -1])
            ticks = [rig.loop.tick(rig.now + SECOND * (k + 1) // steps) for k in range(steps)]
            return [output for output in ticks if output is not None]

        outputs = drive(clock_rate)
        assert len(outputs) == min(clock_rate, 100)
        assert (outputs[-1] == drive(100)[-1]).all()
        close(outputs[-1][0], 1 - np.exp(-0.9) - 0.2)

    def test_preparing_a_command_early_changes_no_output(self):
        def drive(prepares):
            rig, outputs = Rig(VELOCITY | {"command_mode": "direct"}), []
            for command in ([1, -1], [0.3, 2], [-4, 0]):
                rig.send(command)
                if prepares:
                    rig.supervisor.prepare()
                outputs += rig.run(0.15 if command[0] < 1 else 0.05).tolist()
            return outputs, rig.supervisor.timeouts

        assert drive(True) == drive(False)

    def test_a_paused_clock_sends_nothing(self):
        rig = Rig(VELOCITY | SIM)
        rig.run(1, [1, 1])
        assert rig.loop.tick(rig.now) is None
        assert rig.loop.next_tick == rig.now + rig.period

    @pytest.mark.parametrize(("clock", "seconds"), [(SIM, 60), ({}, 60), ({}, 0.05), ({}, 0.01)])
    def test_after_a_stall_there_is_no_burst_and_no_leap(self, clock, seconds):
        rig = Rig(VELOCITY | clock)
        before = rig.run(0.1, [1, 1])[-1]
        rig.now += round(seconds * SECOND)
        after = rig.run(0.01, [1, 1])
        close(after - before, [[0.02 if seconds < 0.1 else -0.02] * 2])
        assert rig.loop.tick(rig.now + 1) is None
        assert rig.loop.schedule.missed_ticks == seconds * 100

    def test_commands_that_queued_during_a_stall_are_not_obeyed(self):
        rig = Rig(VELOCITY)
        rig.run(0.01)
        rig.now += SECOND
        assert not len(rig.run(0.02, [1, 1]))
        assert len(rig.run(0.01, [1, 1]))

    def test_a_mode_that_queued_during_a_stall_is_no_sign_of_life(self):
        rig = Rig(VELOCITY | MODES)
        rig.run(0.01)
        rig.now += 60 * SECOND
        rig.run(0.01, mode_name="work")
        assert not len(rig.run(1, [1, 1]))

    def test_an_arm_that_stood_still_through_a_stall_stays_still(self):
        rig = Rig(POSITION | {"max_acceleration": 10}, pose=[0, 0])
        before = rig.run(0.3, [1, 1])[-1]
        rig.now += 10 * SECOND
        assert (rig.run(1) == before).all()

    def test_a_rewind_restarts_positions_from_a_new_measurement(self):
        rig = Rig(POSITION | SIM)
        rig.run(1, [1, 1], pose=[0, 0])
        rig.now = 0
        assert not len(rig.run(1, [1, 1]))
        close(rig.run(0.01, [1, 1], pose=[-0.3, 0.3]), [[-0.3, 0.3]])

    def test_a_rewind_stops_a_velocity(self):
        rig = Rig(VELOCITY | SIM)
        rig.run(2, [1, 1])
        rig.now = 0
        path = rig.run(0.6)
        close(path[0], [0.98, 0.98])
        assert not path[-1].any()
