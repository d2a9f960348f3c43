import math
from pathlib import Path

import numpy as np
import pytest
from sim_support import FOLDER, Fields, new, section, write_slider

from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.sim.simulation import Simulation
from apir_shield_ros.sim.world import DivergedError

pytest.importorskip("mujoco")


def simulate(model, apir=None, **values):
    return Simulation({"model": str(model), **values}, apir and apir_settings(apir), Path())


def one_joint(joint="x", interface="velocity", **more):
    common = {"joints": [joint], "interface": interface, "command_mode": "target"}
    return {**common, "lower": -1, "upper": 1, **more}


def run(sim, seconds, command=None):
    if command is not None:
        sim.receive(build_message(new, sim.input, np.array(command, float), 0))
    for _ in range(round(seconds * sim.rate)):
        sim.tick()


@pytest.mark.parametrize("gear", [1, 2.5])
@pytest.mark.parametrize(
    ("element", "reading"),
    [
        ('position kp="100" kv="20"', "positions"),
        ('velocity kv="20"', "velocities"),
        ("motor", "efforts"),
    ],
)
def test_a_command_is_in_the_joints_own_units(tmp_path, element, reading, gear):
    sim = simulate(write_slider(tmp_path / "m.xml", f'<{element} joint="x" gear="{gear}"/>'))
    run(sim, 3, [0.4])
    assert getattr(sim.world, reading) == pytest.approx([0.4], abs=1e-3)
    assert sim.time == 3e9
    assert sim.world.data.time == pytest.approx(3)


def test_physics_keeps_up_with_a_rate_that_is_no_multiple_of_its_timestep(tmp_path):
    sim = simulate(write_slider(tmp_path / "m.xml", timestep=0.003), rate=70)
    run(sim, 10)
    assert sim.world.data.time == pytest.approx(10, abs=0.003)


def test_it_starts_at_the_home_keyframe_and_holds_it(tmp_path):
    keys = '<keyframe><key name="other" qpos="-1"/><key name="home" qpos="0.7"/></keyframe>'
    sim = simulate(write_slider(tmp_path / "m.xml", extra=keys))
    run(sim, 1)
    assert sim.world.positions == pytest.approx([0.7])


def test_commands_follow_apirs_order_and_other_servos_hold():
    own = {"max_rate": 1, "max_tracking_error": 1, "joints": ["joint3", "joint1"]}
    sim = simulate(FOLDER / "arm.xml", one_joint(interface="position", **own))
    home = sim.world.positions
    run(sim, 2, [0.3, -0.5])
    assert sim.world.positions - home == pytest.approx([-0.5, 0, 0.3, 0, 0, 0, 0], abs=1e-3)


def test_the_rover_follows_a_twist():
    sim = Simulation(section("rover", "sim"), apir_settings(section("rover", "apir")), FOLDER)
    run(sim, 2, [0.5, 0.4])
    assert sim.equipment.twist == pytest.approx((0.5, 0.4), abs=0.03)


@pytest.mark.parametrize("data", [[math.nan], [math.inf], [0.1, 0.2], []])
def test_a_bad_command_is_refused_and_the_last_one_stays(tmp_path, data):
    sim = simulate(write_slider(tmp_path / "m.xml"))
    run(sim, 0, [0.2])
    with pytest.raises(MessageError):
        sim.receive(Fields(data=data))
    run(sim, 2)
    assert sim.world.positions == pytest.approx([0.2], abs=1e-3)


@pytest.mark.parametrize(
    ("apir", "values", "words"),
    [
        (one_joint("xx"), {}, "no hinge or slide joint 'xx'; did you mean 'x'"),
        (one_joint(), {}, "'x' needs a <velocity> actuator .* it has <position>"),
        (None, {"equipment": "arm"}, "needs a forcerange"),
        (None, {"equipment": "rover"}, "<freejoint>"),
        (None, {"sped": 2}, "did you mean 'speed'"),
        (one_joint("linear_x", **{"output.type": "geometry_msgs/msg/Twist"}), {}, "wheels.radius"),
    ],
)
def test_settings_that_do_not_fit_the_model_are_explained(tmp_path, apir, values, words):
    with pytest.raises(ConfigError, match=words):
        simulate(write_slider(tmp_path / "m.xml"), apir, **values)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (None, "no model file .*m.xml"),
        ("", "not a valid MJCF"),
        ("<mujoco><worldbody></mujoco>", "not a valid MJCF"),
        ("<mujoco><worldbody><geom sise='1'/></worldbody></mujoco>", "sise"),
        ("<mujoco/>", "no <position>, <velocity> or <motor>"),
    ],
)
def test_a_bad_model_is_explained(tmp_path, text, words):
    if text is not None:
        (tmp_path / "m.xml").write_text(text)
    with pytest.raises(ConfigError, match=words):
        simulate(tmp_path / "m.xml")


def test_diverging_physics_is_an_error_and_not_a_silent_reset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sim = simulate(write_slider(tmp_path / "m.xml", '<position joint="x" kp="1e9"/>'))
    with pytest.raises(DivergedError, match="shorter timestep"):
        run(sim, 1, [0.5])
    assert [path.name for path in tmp_path.iterdir()] == ["m.xml"]
