"""A joint that sags, is blocked or is moved never draws the output along."""

import math

import numpy as np
import pytest
from apir_support import POSITION, Rig

from apir_shield_ros.apir.status import Cause, State

TRACKING = POSITION | {"max_tracking_error": 0.2, "p2": math.inf}


def follow(rig, seconds, command, driver):
    """In closed loop; `driver` gives the next pose from the pose and the last output."""
    outputs = [rig.pose]
    for tick in range(round(seconds * 100)):
        sent = rig.run(0.01, command(tick / 100) if callable(command) else command, rig.pose)
        outputs += sent.tolist()
        rig.pose = np.asarray(driver(np.array(rig.pose), np.array(outputs[-1]))).tolist()
    return np.array(outputs[1:])


def started(values=TRACKING, pose=(0.0, 0.0)):
    rig = Rig(values)
    rig.pose = list(pose)
    rig.run(0.01, rig.pose, rig.pose)
    return rig


def stuck(pose, output):
    return pose


@pytest.mark.parametrize(
    "extra", [{}, {"max_acceleration": 5}, {"command_mode": "direct", "p2": 20}]
)
@pytest.mark.parametrize("command", [None, [0.0, 0.0]])
def test_an_arm_that_sags_by_more_than_its_window_holds(extra, command):
    rig = started(TRACKING | {"max_tracking_error": 0.02, "max_rate": 0.2} | extra)
    outputs = follow(rig, 10, command, lambda pose, output: output - 0.03)
    assert outputs.shape == (1000, 2)
    assert not outputs.any()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_joint_that_is_moved_away_latches_and_starts_from_there_after_a_reset(sign):
    rig = started(pose=[0.25, 0.25])
    away = 0.25 + sign * 0.7
    outputs = follow(rig, 3, [0.25, 0.25], lambda p, _: p + np.clip([away, 0.25] - p, -0.05, 0.05))
    assert (outputs == 0.25).all()
    assert 205 < len(outputs) < 225
    assert rig.status.startswith(f"latched: 'a' is measured at {away:g}, more than twice")
    assert rig.supervisor.reset()
    np.testing.assert_allclose(follow(rig, 0.01, [0.25, 0.25], stuck), [[away, 0.25]])


@pytest.mark.parametrize(
    "command", [[1, -1], lambda t: [math.sin(6 * t), math.cos(6 * t)]], ids=["steady", "swinging"]
)
def test_an_emergency_stop_under_commands_latches_and_its_release_moves_nothing(command):
    rig, noise = started(), np.random.default_rng(0)
    outputs = follow(rig, 8, command, lambda *_: noise.normal(0, 0.005, 2))
    assert abs(outputs).max() < 0.23
    assert rig.supervisor.status[:2] == (State.LATCHED, Cause.BLOCKED)
    assert rig.status.startswith("latched: a, b do not follow the output")
    assert not len(follow(rig, 3, command, stuck))


def test_it_latches_after_blocked_timeout_and_no_sooner():
    rig = started(TRACKING | {"blocked_timeout": 0.5})
    assert 55 <= len(follow(rig, 2, [1, 1], stuck)) <= 70


def test_one_blocked_joint_is_only_reported_until_it_is_free():
    rig = started()
    follow(rig, 5, [1, 1], lambda pose, output: [pose[0], output[1]])
    assert (rig.status, rig.supervisor.blockage.blocked) == ("driving", ["a"])
    follow(rig, 0.2, [1, 1], lambda pose, output: output)
    assert rig.supervisor.blockage.blocked == []


def test_an_exempt_joint_is_neither_counted_nor_latched_on():
    rig = started(TRACKING | {"limits.b.blocked_timeout": math.inf})
    follow(rig, 5, [1, 1], lambda pose, _: [pose[0], max(pose[1] - 0.05, -0.5)])
    assert (rig.status, rig.supervisor.blockage.blocked) == ("driving", ["a"])


def test_a_slow_driver_that_stays_at_its_windows_is_not_blocked():
    rig = started(pose=[-0.5, -0.5])
    follow(rig, 12, [1, 1], lambda pose, output: pose + np.minimum(output - pose, 0.001))
    assert rig.status == "driving"
    assert rig.pose == pytest.approx([0.7, 0.7], abs=0.01)


def test_two_brief_touches_a_long_rest_apart_are_no_blockage():
    rig = started()
    for command, seconds in (([1, 1], 0.5), ([0, 0], 10), ([1, 1], 0.5)):
        follow(rig, seconds, command, stuck)
    assert rig.status == "driving"


def test_time_without_measurements_neither_counts_nor_wipes_the_count():
    rig = started()
    for state in ("driving", "driving", "latched"):
        rig.run(1.5, [1, 1])
        follow(rig, 0.7, [1, 1], stuck)
        assert rig.status.startswith(state)


@pytest.mark.parametrize(
    ("max_rate", "command"),
    [(2, lambda t: [0.03 * math.sin(19 * t)] * 2), (0.02, [0.8, 0.8])],
    ids=["restless", "slow"],
)
def test_an_arm_that_sags_within_its_window_is_not_blocked(max_rate, command):
    rig = started(TRACKING | {"max_rate": max_rate, "p2": 20})
    follow(rig, 30, command, lambda pose, output: output - 0.16)
    assert rig.status == "driving"
