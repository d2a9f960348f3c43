"""Readings that cannot be true move nothing, and are named."""

import math

import numpy as np
import pytest
from apir_support import POSITION, Rig, joint_state

from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.share import config_dir

ARM = POSITION | {"lower": -2.7, "upper": 2.7, "max_tracking_error": 0.2, "p2": math.inf}
TWO_TURNS = ARM | {"lower": -2 * math.pi, "upper": 2 * math.pi}


@pytest.mark.parametrize("commanded", [False, True])
def test_an_fr3_whose_encoder_starts_to_read_0_holds_and_says_why(commanded):
    rig, pose = Rig(read_parameters(config_dir() / "fr3.yaml")), [2.0, 0, 0, -1.5, 0, 1.5, 0]
    rig.run(0.01, pose, pose)
    outputs = rig.run(5, pose if commanded else None, [0, *pose[1:]])
    assert (outputs == pose).all()
    assert len(outputs) < 300
    assert rig.supervisor.status[:2] == (State.LATCHED, Cause.BAD_MEASUREMENT)
    assert "'fr3_joint1' read 2 and then 0, faster than a joint can move" in rig.status


def test_a_glitch_is_refused_and_the_other_joints_of_its_message_are_taken():
    rig = Rig(ARM)
    rig.run(0.1, [2, 0], [2, 0])
    assert rig.measure([0, 0.1]).cause == "jump"
    assert rig.supervisor.measurements.positions.tolist() == [2, 0.1]
    assert (rig.run(3, [2, 0.1], [2, 0.1])[-1] == [2, 0.1]).all()
    assert (rig.status, rig.loop.refusals.total()) == ("driving", 1)


def test_a_glitch_before_an_outage_is_only_a_timeout():
    rig = Rig(ARM)
    rig.run(0.1, [2, 0], [2, 0])
    rig.measure([0, 0])
    rig.run(1, [2, 0])
    assert rig.status == "timed out: no fresh positions on joint_states"


@pytest.mark.parametrize("outage", [0.05, 0.3, 3])
@pytest.mark.parametrize("commanded", [False, True])
@pytest.mark.parametrize("reading", [0, 2 - 2 * math.pi])
def test_an_encoder_that_comes_back_wrong_after_an_outage_latches(outage, commanded, reading):
    rig, command = Rig(TWO_TURNS), [2, 0] if commanded else None
    rig.run(0.1, [2, 0], [2, 0])
    outputs = [rig.run(outage, command, [math.nan, 0]), rig.run(3, command, [reading, 0])]
    assert (np.concatenate([*outputs, rig.run(1, [2, 0], [reading, 0])]) == [2, 0]).all()
    assert rig.status.startswith("latched") or (reading and outage < 0.1)


@pytest.mark.parametrize("started", [False, True])
def test_it_listens_again_after_an_outage(started):
    rig = Rig(ARM, listens_for=SECOND // 4)
    rig.run(0.5, [2, 0] if started else None, [2, 0])
    rig.run(3)
    outputs = [rig.run(0.02, [2, 0], [0, 0]), rig.run(1.5, [2, 0], [2, 0])]
    assert np.concatenate(outputs).tolist()[:9] == [[2, 0]] * 9


def test_a_joint_without_a_window_may_read_anything_once_started():
    rig = Rig(ARM | {"limits.a.max_tracking_error": math.inf})
    rig.run(0.1, [2, 0], [2, 0])
    rig.run(1, [2, 0], [0, 0])
    assert (rig.status, rig.loop.refusals.total()) == ("driving", 0)


@pytest.mark.parametrize(("scale", "speed"), [(1, 45), (180 / math.pi, 25)], ids=["rad", "degrees"])
def test_a_joint_that_is_struck_is_believed(scale, speed):
    rig = Rig(ARM | {key: scale * ARM[key] for key in ("lower", "upper", "max_tracking_error")})
    rig.run(0.1, [0, 0], [0, 0])
    for tick in (1, 2, 3, 2, 3, 2):
        rig.run(0.01, [0, 0], [scale * speed * tick / 100, 0])
    assert not rig.loop.refusals


@pytest.mark.parametrize("true", [1.5, 0.3])
@pytest.mark.parametrize("every", [1, 3, 10])
@pytest.mark.parametrize("phase", range(10))
def test_a_second_publisher_of_zeros_never_gives_the_start(true, every, phase):
    rig, outputs = Rig(ARM, listens_for=SECOND // 4), []
    for tick in range(300):
        if tick % 10 == phase:
            rig.measure([0, 0])
        outputs += rig.run(0.01, [true, 0], [true, 0] if tick % every == 0 else None).tolist()
    assert not outputs
    assert rig.status.startswith("cannot start: 'a' read")
    assert "two publishers disagree on it" in rig.status
    assert rig.run(1.1, [true, 0], [true, 0])[0].tolist() == [true, 0]


def test_a_second_publisher_that_appears_later_moves_nothing():
    rig, outputs = Rig(ARM), []
    rig.run(0.1, [1.5, 0], [1.5, 0])
    for _ in range(50):
        rig.measure([0, 0])
        outputs += rig.run(0.1, [1.5, 0], [1.5, 0]).tolist()
    assert outputs == [[1.5, 0]] * 500
    assert rig.loop.refusals == {"joint_states: jump": 50}


def test_it_listens_to_each_joint_before_each_start():
    rig = Rig(ARM, listens_for=SECOND // 4)
    for _ in range(2):
        assert not len(rig.run(0.25, [1, 1], [1, 1]))
        assert rig.status == "waiting: listening to the measured pose"
        assert len(rig.run(0.1, [1, 1], [1, 1])) == 10
        rig.deactivate()


def test_an_obstacle_that_the_node_sees_keeps_it_from_starting():
    rig = Rig(ARM)
    rig.supervisor.outside_obstacle = Status(State.CANNOT_START, Cause.BAD_MEASUREMENT, "why")
    assert not len(rig.run(1, [1, 1], [1, 1]))
    assert rig.status == "cannot start: why"


def test_a_longer_timeout_does_not_revive_a_measurement():
    rig = Rig(ARM)
    rig.run(0.1, [0, 0], [0, 0])
    rig.run(1)
    rig.retune({"measurement_timeout": 60})
    assert not rig.run(0.5, [1, 1]).any()


class TestWrappedReadings:
    @staticmethod
    def drive(rig, target, position, lowest=-math.pi):
        outputs = [position]
        for _ in range(300):
            reading = (outputs[-1] - lowest) % (2 * math.pi) + lowest
            outputs += rig.run(0.01, [target, 0], [reading, 0])[:, 0].tolist()
        return np.array(outputs)

    @pytest.mark.parametrize(
        ("start", "target", "lowest"), [(3, 3.3, -math.pi), (-3, -3.3, -math.pi), (0.2, -0.3, 0)]
    )
    def test_the_output_passes_the_wrap_and_comes_back_without_chatter(self, start, target, lowest):
        rig = Rig(TWO_TURNS)
        for origin, goal in ((start, target), (target, start)):
            path = self.drive(rig, goal, origin, lowest)
            assert (np.diff(path) * (goal - origin) >= -1e-12).all()
            assert (path[-1], rig.status) == (pytest.approx(goal), "driving")
        assert not rig.loop.refusals

    def test_a_new_start_keeps_the_turn_unless_the_joint_is_elsewhere(self):
        rig = Rig(TWO_TURNS)
        self.drive(rig, 3.3, 3)
        rig.deactivate()
        np.testing.assert_allclose(self.drive(rig, 3.3, 3.3), 3.3)
        rig.deactivate()
        assert not self.drive(rig, 0, 0).any()

    def test_a_joint_of_another_publisher_is_left_alone(self):
        rig = Rig(TWO_TURNS)
        self.drive(rig, 3.3, 3)
        assert rig.receiver.on_measurement(joint_state(["b"], [0.1]), rig.now) is None
        np.testing.assert_allclose(rig.supervisor.measurements.positions, [3.3, 0.1])
