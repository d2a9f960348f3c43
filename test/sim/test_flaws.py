import math
from pathlib import Path

import numpy as np
import pytest
from apir_support import POSITION
from sim_support import new, write_sagging_arm

from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.sim.simulation import Simulation

pytest.importorskip("mujoco")


@pytest.fixture
def run(tmp_path):
    """The true and the reported positions at each tick of two seconds."""

    def run(flaws, command=(0.5, 0.5)):
        model = write_sagging_arm(tmp_path / "arm.xml", "position")
        sim = Simulation({"model": str(model), **flaws}, apir_settings(POSITION), Path())
        sim.receive(build_message(new, sim.input, np.array(command, float), 0))
        ticks = [(sim.tick(), sim.world.positions, sim.flaws.reading(sim.time)) for _ in range(200)]
        return np.array([tick[1:] for tick in ticks]).transpose(1, 0, 2)

    return run


def test_an_ideal_arm_is_where_it_is_told_and_one_that_sags_is_not(run):
    true, reported = run({}, (0, 0))
    assert abs(true).max() < 1e-9
    assert (true == reported).all()
    assert run({"sag": True}, (0, 0))[0, -1] == pytest.approx([0.03, 0.03], abs=0.002)


def test_a_delay_shifts_the_motion(run):
    np.testing.assert_allclose(run({"delay": 0.1})[0, 10:], run({})[0, :-10], atol=1e-9)


def test_noise_is_in_the_readings_alone(run):
    true, reported = run({"noise": 0.01})
    assert (true == run({})[0]).all()
    assert (reported - true).std() == pytest.approx(0.01, rel=0.15)


def test_a_blocked_joint_stands_still_until_it_is_freed(run):
    true, _ = run({"blocked.joints": ["b"], "blocked.until": 1})
    assert not true[:99, 1].any()
    assert [true[98, 0], true[-1, 1]] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize("reads", ["zero", "nan", "frozen"])
def test_a_failing_encoder_lies_about_its_own_joint(run, reads):
    true, reported = run({"encoder.joints": ["a"], "encoder.from": 0.1, "encoder.reads": reads})
    false = {"zero": 0, "nan": math.nan, "frozen": true[8, 0]}[reads]
    np.testing.assert_array_equal(reported[:, 0], [*true[:9, 0], *[false] * 191])
    assert (reported[:, 1] == true[:, 1]).all()


def test_an_unknown_joint_is_named(run):
    with pytest.raises(ConfigError, match=r"blocked\.joints: the model has no 'c'"):
        run({"blocked.joints": ["c"]})
