"""One command sequence through the layer at 50 Hz, the limiter at 1 kHz, and replay."""

import math

import numpy as np
import pytest
from apir_support import Rig

from apir_shield_ros.config.file import write_parameters

torch = pytest.importorskip("torch")
APIRLayer = pytest.importorskip("apir_shield_ros.learn").APIRLayer

DT, POSE = 0.02, [0.3, -1.0]
COMMON = {
    "rate": 1000,
    "joints": ["a", "b"],
    "command_mode": "direct",
    "inputs.policy.joints": ["b", "a"],
    "inputs.policy.scale": [0.5, 2.0],
    "inputs.policy.offset": [-1.2, 0.1],
    "limits.a.lower": -0.5,
    "limits.a.upper": 1.0,
    "limits.b.lower": -3.0,
}
FREE = COMMON | {
    "interface": "position",
    "limits.b.upper": -0.15,
    "max_rate": math.inf,
    "max_tracking_error": math.inf,
}
BASE = COMMON | {"interface": "velocity", "limits.b.upper": 2.0}
LIMITED = FREE | {"max_rate": 2.0, "max_acceleration": 10.0}
MODES = {
    "modes": ["work", "careful", "rest"],
    "inputs.policy.modes": ["work", "careful"],
    "profiles.careful.a.upper": 0.2,
    "profiles.careful.max_rate": 0.7,
}


def commands(steps, hold=1):
    values = np.random.default_rng(0).normal(0, 2, (steps // hold, 2)).repeat(hold, 0)
    values[10, 0], values[20:29, 1] = math.nan, math.inf  # one that is bridged, and a timeout
    return values


def through_layer(values, sequence, modes=None, measured=None, **options):
    layer = APIRLayer(values, DT, **options)
    if layer.configuration.settings.interface.name == "position":
        layer.reset(start=torch.tensor(POSE, dtype=torch.float64))
    measured = measured and torch.tensor(measured, dtype=torch.float64)
    pairs = zip(torch.tensor(sequence), modes or [None] * len(sequence), strict=True)
    return np.array([layer(action, mode, measured).numpy() for action, mode in pairs])


def through_limiter(values, sequence, modes=None, measured=None):
    rig, outputs = Rig(values, POSE), []
    for index, command in enumerate(sequence):
        if modes:
            rig.select(modes[index])
        rig.send(command.tolist())
        if index == 0 and values["interface"] == "position":
            assert rig.tick().tolist() == POSE
        outputs.append(rig.run(DT, pose=measured)[-1])
    return np.array(outputs)


@pytest.mark.parametrize("mode", ["direct", "target"])
def test_layer_limiter_and_replay_agree_from_one_file(tmp_path, mode):
    support = pytest.importorskip("replay_support")
    from apir_shield_ros.replay import replay

    values, sequence = FREE | {"command_mode": mode}, commands(100)
    write_parameters(config := tmp_path / "robot.yaml", values)
    layer = through_layer(config, sequence)
    assert np.ptp(layer, axis=0).min() > 0.5
    np.testing.assert_allclose(through_limiter(values, sequence), layer, rtol=0, atol=1e-9)

    # The tick at 0 s sends the measured pose; each later command comes just after a tick.
    messages = [(-0.001, "/joint_states", support.state(*POSE))]
    for index, command in enumerate([*sequence, sequence[-1]]):
        time = index * DT + (5e-4 if index else -5e-4)
        messages.append((time, "/policy/command", support.array(*command)))
    result = replay(support.write_bag(tmp_path / "bag", messages), config, tmp_path / "out")
    replayed = support.read_outputs(result)[1]
    np.testing.assert_allclose(replayed[20::20][: len(layer)], layer, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "values",
    [
        LIMITED,
        FREE | {"max_rate": 2.0},
        FREE | {"gamma": 4},
        BASE | {"max_rate": 3.0, "max_slowdown_rate": 9.0},
        BASE | {"max_rate": 3.0, "command_mode": "target", "scale_together": True},
        BASE | {"interface": "effort", "stop_value": 0.25},
    ],
)
def test_the_default_layer_is_exact_under_any_limits(values):
    sequence = commands(40, hold=4)
    layer = through_layer(values, sequence)
    np.testing.assert_allclose(layer, through_limiter(values, sequence), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "values",
    [
        LIMITED | MODES | {"profiles.careful.max_acceleration": 1.0},
        FREE | MODES | {"max_rate": 2.0},
        BASE | MODES,
    ],
)
def test_the_default_layer_follows_changes_of_mode(values):
    sequence = commands(100, hold=20)
    sequence[30:80, 1] = 5.0
    modes = ["work"] * 52 + ["careful"] * 28 + ["rest"] * 8 + ["work"] * 12
    layer = through_layer(values, sequence, modes)
    assert layer[51, 0] > 0.4
    np.testing.assert_allclose(layer, through_limiter(values, sequence, modes), rtol=0, atol=1e-9)


def test_a_blocked_joint_holds_the_output_back_in_both():
    values, sequence = LIMITED | {"max_tracking_error": 0.1}, commands(40, hold=10)
    layer = through_layer(values, sequence, measured=POSE)
    assert abs(layer - POSE).max() == pytest.approx(0.1, abs=1e-3)
    limiter = through_limiter(values, sequence, measured=POSE)
    np.testing.assert_allclose(layer, limiter, rtol=0, atol=1e-9)


def test_one_tick_a_step_keeps_the_rate_and_the_acceleration():
    outputs = through_layer(LIMITED, commands(300, hold=15), every_tick=False)
    assert abs(np.diff(outputs, axis=0)).max() == pytest.approx(2.0 * DT)
    assert abs(np.diff(outputs, 2, axis=0)).max() == pytest.approx(10.0 * DT**2)
