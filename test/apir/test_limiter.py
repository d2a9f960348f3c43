"""The public `Limiter`. test_supervisor.py has the decisions that it shares with the node."""

import math

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, VELOCITY
from hypothesis import given
from hypothesis import strategies as st

from apir_shield_ros import Limiter
from apir_shield_ros.apir.status import Cause, State
from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.errors import ConfigError, InputError

MODES = {"modes": ["work", "careful"], "profiles.careful.upper": 0.4}
TWO = {"inputs.policy.joints": ["b"], "inputs.hand.joints": ["a"], "inputs.hand.topic": "hand"}
ARM = POSITION | {"max_acceleration": 10, "p2": math.inf}


def drive(limiter, first, last, command=None, pose=None):
    """The first joint's output in ticks `first` to `last` of 10 ms, with None for silence."""
    outputs = []
    for tick in range(first, last):
        if pose is not None:
            limiter.measure(tick / 100, pose)
        if command is not None:
            limiter.command(tick / 100, command)
        out = limiter.tick(tick / 100)
        outputs.append(out and next(field for field in out if field is not None)[0])
    return outputs


@pytest.mark.parametrize(
    ("values", "first"), [(POSITION, [0.5, 0.0]), (VELOCITY, [0.02, -0.02]), (EFFORT, [0.27, 0.23])]
)
def test_a_file_gives_the_channel_of_its_interface_and_no_other(tmp_path, values, first):
    write_parameters(tmp_path / "robot.yaml", values, "/left/apir")
    limiter = Limiter(tmp_path / "robot.yaml", node="/left/apir")
    assert (limiter.joints, limiter.period) == (("a", "b"), 0.01)
    assert limiter.tick(-0.01) is None
    assert limiter.measure(0, [0.5, 0], velocity=[0, 0]) is limiter.command(0, (1, -1)) is None
    fields = limiter.tick(0)._asdict()
    assert fields.pop(values["interface"]).tolist() == pytest.approx(first)
    assert list(fields.values()) == [None] * 4


@pytest.mark.parametrize("compiled", [None, False])
def test_no_array_is_shared_with_the_caller(compiled):
    limiter = Limiter(POSITION | {"command_mode": "direct"}, compiled=compiled)
    pose, command = np.zeros(2), np.ones(2)
    limiter.measure(0, pose), limiter.command(0, command)
    pose[:] = command[:] = -9
    for tick in range(4):
        out = limiter.tick(tick / 100)
        assert out.position[0] == pytest.approx(0.02 * tick)
        out.position[:] = 9


@pytest.mark.parametrize("origin", [0.0, -3.0, 1.8e9])
def test_a_clock_that_jitters_or_rounds_still_gets_one_output_a_period(origin):
    limiter, rng = Limiter(VELOCITY | {"max_rate": 0.1}), np.random.default_rng(0)
    for tick in range(500):
        t = origin + tick / 100 + (rng.uniform(-0.002, 0.002) if tick else 0)
        limiter.command(t, [1, 1])
        assert limiter.tick(t).velocity[0] == pytest.approx(0.001 * (tick + 1))
        assert limiter.tick(t + 0.003) is None
    assert limiter.missed_ticks == 0


@pytest.mark.parametrize(("simulated", "output", "missed"), [(False, 0.04, 4), (True, 0.12, 0)])
def test_periods_that_were_skipped_are_made_up_only_on_sim_time(simulated, output, missed):
    limiter = Limiter(VELOCITY | {"use_sim_time": simulated})
    drive(limiter, 0, 1, [1, 1])
    assert limiter.tick(0.05).velocity[0] == pytest.approx(output)
    assert limiter.missed_ticks == missed


def test_bad_data_is_refused_without_an_exception_and_ends_in_the_stop():
    limiter = Limiter(VELOCITY)
    drive(limiter, 0, 20, [1, 1])
    assert str(limiter.command(0.2, [0, math.nan])) == "'b' is nan"
    assert drive(limiter, 20, 90, [math.inf, 0])[-1] == 0
    assert limiter.status()[:2] == (State.TIMED_OUT, Cause.NO_COMMAND)
    assert limiter.refusals == {"policy: not finite": 71}


def test_an_event_with_an_earlier_time_is_late_and_no_rewind():
    limiter = Limiter(POSITION | {"max_tracking_error": 5})
    drive(limiter, 100, 110, [1, 1], [0, 0])
    assert limiter.measure(1.085, [0, 0]) is limiter.command(1.085, [-1, -1]) is None
    assert limiter.measure(0.0, [0, 0]).cause == limiter.command(0.0, [-1, -1]).cause == "old stamp"
    assert drive(limiter, 110, 111) == [pytest.approx(0.2)]


def test_an_event_that_is_dated_just_after_the_tick_is_no_rewind():
    limiter = Limiter(POSITION)
    for tick in range(20):
        limiter.measure(tick / 100 + 1e-6, [0, 0]), limiter.command(tick / 100 + 2e-6, [1, 1])
        assert limiter.tick(tick / 100).position[0] == pytest.approx(0.02 * tick)


def test_a_tick_that_is_less_than_a_period_late_misses_nothing():
    limiter = Limiter(VELOCITY)
    drive(limiter, 0, 1, [1, 1])
    outputs = [limiter.tick(t).velocity[0] for t in (0.019, 0.02)]
    assert (outputs, limiter.missed_ticks) == (pytest.approx([0.04, 0.06]), 0)


def test_a_delayed_mode_is_as_old_as_its_time_says():
    limiter = Limiter(VELOCITY | MODES | {"max_rate": math.inf, "p2": math.inf})
    limiter.tick(100)
    assert limiter.select_mode(0, "work").cause == "old stamp"
    assert drive(limiter, 10001, 10002, [1, 1]) == [None]
    assert limiter.select_mode(99, "careful") is limiter.select_mode(98.9, "work") is None
    assert set(drive(limiter, 10002, 10050, [1, 1])) == {0.4}
    assert drive(limiter, 10050, 10052, [1, 1])[-1] == 0


def test_a_reset_at_an_earlier_time_begins_a_new_episode():
    limiter = Limiter(POSITION)
    drive(limiter, 0, 100, [1, 1], [0, 0])
    limiter.reset(0.0)
    assert drive(limiter, 0, 2, [1, 1], [-0.3, 0]) == pytest.approx([-0.3, -0.28])


def test_modes_and_inputs_by_name():
    limiter = Limiter(VELOCITY | MODES | TWO | {"max_rate": math.inf, "p2": math.inf})
    assert limiter.inputs == {"hand": ("a",), "policy": ("b",)}
    limiter.select_mode(0, "careful")
    limiter.command(0, [9]), limiter.command(0, [-0.2], input="hand")
    assert limiter.tick(0).velocity.tolist() == [-0.2, 0.4]
    with pytest.raises(InputError, match="did you mean 'work'"):
        limiter.select_mode(0.01, "wrok")
    assert limiter.tick(0.01).velocity.tolist() == [0, 0]
    assert limiter.status().cause is Cause.NO_MODE


class TestStop:
    def test_positions_brake_fall_silent_and_start_again_from_the_measured_pose(self):
        limiter = Limiter(ARM | {"max_tracking_error": 3})
        path = drive(limiter, 0, 11, [1, 1], [0, 0])
        limiter.stop(0.105)
        assert str(limiter.status()) == "latched: a stop was asked for; reset to go on"
        path += drive(limiter, 11, 500, [1, 1], [-9, -9])
        sent = [output for output in path if output is not None]
        assert path[len(sent) :] == [None] * (500 - len(sent))
        assert abs(np.diff(sent, 2)).max() == pytest.approx(10 * 0.01**2)
        assert sent[-3:] == [pytest.approx(0.1)] * 3
        limiter.measure(5, [0.7, 0])
        limiter.reset(5)
        assert limiter.status()[:2] == (State.WAITING, Cause.NO_COMMAND)
        assert drive(limiter, 500, 502, [1, 1]) == pytest.approx([0.7, 0.701])

    @pytest.mark.parametrize(("values", "stop"), [(VELOCITY, 0), (EFFORT, 0.25)])
    def test_the_others_go_on_sending_their_stop(self, values, stop):
        limiter = Limiter(values | {"p2": math.inf})
        drive(limiter, 0, 60, [1, 1])
        limiter.stop(0.6)
        path = drive(limiter, 60, 400, [1, 1])
        assert (path[0], path[60:]) == (0.98, [stop] * 280)
        assert limiter.status().state == "latched"
        limiter.reset(4)
        assert drive(limiter, 400, 403) == [None] * 3
        assert drive(limiter, 403, 404, [1, 1]) == [pytest.approx(stop + 0.02)]

    def test_a_reset_in_motion_lets_the_stop_finish_and_uses_no_pose_from_before(self):
        limiter = Limiter(ARM)
        drive(limiter, 0, 11, [1, 1], [0, 0])
        limiter.stop(0.1), limiter.reset(0.1)
        assert limiter.status()[:2] == (State.STOPPING, Cause.RESET)
        path = drive(limiter, 11, 30, [1, 1])
        assert [output for output in path if output][-1] == pytest.approx(0.1)
        assert (path[-1], limiter.status().cause) == (None, Cause.NO_MEASUREMENT)
        assert drive(limiter, 30, 31, [1, 1], [0.1, 0.1]) == [0.1]

    def test_a_position_that_has_fallen_silent_stays_so_through_a_stall(self):
        limiter = Limiter(ARM)
        drive(limiter, 0, 11, [1, 1], [0, 0])
        limiter.stop(0.1)
        assert drive(limiter, 11, 40)[-1] is None
        assert drive(limiter, 240, 250, [1, 1], [-0.5, 0]) == [None] * 10

    def test_a_delayed_pose_from_before_the_stop_is_not_the_next_start(self):
        limiter, poses = Limiter(POSITION), [0.0] * 20
        for tick in range(80):
            limiter.measure(tick / 100 - 0.2, [poses[-20], 0])
            if tick == 30:
                limiter.stop(0.3), limiter.reset(0.3)
            poses += [
                output for output in drive(limiter, tick, tick + 1, [1, 1]) if output
            ] or poses[-1:]
        assert poses[-1] > poses[50]
        assert 0 <= np.diff(poses).min() <= np.diff(poses).max() <= 0.02 + 1e-12

    def test_a_command_from_the_time_of_the_latch_is_not_obeyed_after_it(self):
        limiter = Limiter(VELOCITY)
        limiter.stop(0)
        drive(limiter, 0, 20)
        limiter.reset(0.2), limiter.command(0.15, [1, 1])
        assert drive(limiter, 20, 25) == [None] * 5

    def test_a_stop_that_is_reset_at_once_is_still_sent_three_times(self):
        limiter = Limiter(VELOCITY | {"max_rate": math.inf})
        drive(limiter, 0, 20, [1, 1])
        limiter.stop(0.2), limiter.reset(0.2)
        assert drive(limiter, 20, 25) == [0, 0, 0, None, None]

    def test_a_reset_without_a_stop_changes_nothing(self):
        limiter = Limiter(VELOCITY)
        drive(limiter, 0, 5, [1, 1])
        limiter.reset(0.05)
        assert drive(limiter, 5, 6) == [pytest.approx(0.12)]

    def test_neither_a_stall_nor_a_rewind_ends_it(self):
        limiter = Limiter(VELOCITY)
        limiter.stop(1)
        for first in (100, 9000, 0):
            assert drive(limiter, first, first + 20, [1, 1]) == [0] * 20
        assert limiter.status().state is State.LATCHED


@pytest.mark.parametrize("compiled", [None, False])
@given(
    values=st.sampled_from(
        [
            ARM,
            ARM | {"max_tracking_error": 0.5, "command_mode": "direct", "p2": 20},
            VELOCITY | MODES | {"mode_timeout": 0.4, "scale_together": True},
            EFFORT | TWO | {"command_timeout": 0.3, "inputs.policy.scale": 3, "rate": 300},
        ]
    ),
    ticks=st.sampled_from([1, 3, 10, 12]),
    bad_rows=st.sets(st.integers(0, 39), max_size=4),
)
def test_run_is_command_and_tick_in_a_loop(compiled, values, ticks, bad_rows):
    limiters = [Limiter(values, compiled=compiled) for _ in range(2)]
    period, width = limiters[0].period, len(limiters[0].inputs["policy"])
    commands = np.random.default_rng(ticks).normal(size=(40, width))
    commands[list(bad_rows)], commands[7] = math.nan, 1e308
    for limiter in limiters:
        limiter.measure(0, [0.2, 0.1])
        if "modes" in values:
            limiter.select_mode(0, "careful")
        if "hand" in limiter.inputs:
            limiter.command(0, [0.9], "hand")
    channel, expected = values["interface"], []
    for tick in range(len(commands) * ticks):
        if tick % ticks == 0:
            limiters[0].command(tick * period, commands[tick // ticks])
        out = limiters[0].tick(tick * period)
        expected.append(getattr(out, channel) if out else [math.nan] * 2)
    halves = [
        limiters[1].run(0 if i == 0 else 24 * ticks * period, part, ticks * period)
        for i, part in enumerate((commands[:24], commands[24:]))
    ]
    np.testing.assert_array_equal(np.vstack([getattr(out, channel) for out in halves]), expected)
    assert limiters[0].status() == limiters[1].status()
    assert limiters[0].refusals == limiters[1].refusals


def test_run_goes_on_from_the_next_tick_or_begins_again_at_an_earlier_time():
    limiter = Limiter(POSITION)
    drive(limiter, 0, 3, [1, 1], [0, 0])
    assert limiter.run(0.02, [[1, 1]], 0.02).position[:, 0] == pytest.approx([0.06, 0.08])
    assert limiter.run(0.05, np.empty((0, 2)), 0.02).position.shape == (0, 2)
    assert np.isnan(limiter.run(0.0, [[1, 1]], 0.02).position).all()


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (lambda x: x.command(0, [1, 2, 3]), r"command must be shaped \(2,\).*it is \(3,\)"),
        (lambda x: x.command(0, [[1, 2]]), r"it is \(1, 2\)"),
        (lambda x: x.command(0, ["a", "b"]), "must be an array of numbers"),
        (lambda x: x.command(0, [1, 2], "polcy"), "did you mean 'policy'"),
        (lambda x: x.measure(0, [1]), "position must be shaped"),
        (lambda x: x.measure(0, [1, 2], 3), "velocity must be shaped"),
        (lambda x: x.select_mode(0, "walk"), "have no modes"),
        (lambda x: x.tick(math.nan), "t must be in seconds"),
        (lambda x: x.tick(1_800_000_000 * 10**9), "t must be in seconds"),
        (lambda x: x.run(0, [1, 2], 0.02), r"shaped \(steps, 2\)"),
        (lambda x: x.run(0, [[1, 2]], 0.015), "whole number of ticks of 0.01 s"),
        (lambda x: x.run(0, [[1, 2]], math.nan), "whole number of ticks"),
        (lambda x: x.run(0, [[1, 2]], 1e9), "at most 1,000,000,000 values"),
    ],
)
def test_misuse_is_named(use, text):
    with pytest.raises(InputError, match=text):
        use(Limiter(VELOCITY))


def test_what_the_node_would_refuse_is_refused():
    with pytest.raises(ConfigError, match="did you mean 'max_rate'"):
        Limiter(VELOCITY | {"max_rte": 1})
    with pytest.raises(ConfigError, match="expected a parameter file or its values"):
        Limiter([VELOCITY])


def test_it_names_a_blocked_joint_and_returns_the_error_for_a_jump():
    limiter = Limiter(POSITION | {"max_tracking_error": 0.1})
    for tick in range(300):
        limiter.measure(tick / 100, [0, 0])
        limiter.command(tick / 100, [1, 0])
        limiter.tick(tick / 100)
    assert (limiter.blocked, limiter.status().state) == (("a",), "driving")
    assert limiter.measure(3, [0, 1]).cause == "jump"
