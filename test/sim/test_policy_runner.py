from pathlib import Path

import numpy as np
import pytest
from sim_support import FOLDER, Fields, joint_state, section, write_onnx

from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.shield import shield_settings
from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.sim.policy_runner import PolicyRunner, mode_request

APIR = {
    "joints": ["a", "b"],
    "interface": "position",
    "command_mode": "target",
    "lower": -1,
    "upper": 2,
    "max_rate": 3,
    "max_tracking_error": 1,
}
MODES = ("slow", "fast")
STATE = joint_state(["b", "other", "a"], [0.2, 9.0, 0.1], [0.4, 9.0, 0.3])
PERIOD = SECOND // 50


def runner(apir=None, **values):
    return PolicyRunner(values, apir_settings(APIR | (apir or {})), MODES, Path())


def test_it_is_silent_until_every_joint_is_measured():
    sweep = runner()
    assert sweep.on_joint_state(joint_state(["a"], [0.1]), 0) is None
    assert sweep.on_joint_state(joint_state(["b"], [0.2]), 1).command == pytest.approx([0.1, 0.2])


def test_it_keeps_its_own_rate_and_survives_a_rewind():
    sweep = runner(rate=20)
    for _ in range(2):
        actions = [sweep.on_joint_state(STATE, now) for now in range(0, SECOND, SECOND // 500)]
        assert sum(action is not None for action in actions) == 20


@pytest.mark.parametrize("start", [-1.0, 0.3, 2.0])
def test_sweep_stays_within_range_and_rate_in_the_inputs_own_units(start):
    own = {"joints": ["b", "a"], "scale": 0.5, "offset": [0.1, 0.2]}
    sweep = runner({f"inputs.policy.{key}": value for key, value in own.items()})
    state = joint_state(["a", "b"], [start, 0.0])
    sent = [sweep.on_joint_state(state, k * PERIOD).command for k in range(500)]
    targets = 0.5 * np.array(sent) + [0.1, 0.2]
    assert targets[0] == pytest.approx([0.0, start])
    assert -1 - 1e-9 <= targets.min() < targets.max() <= 2 + 1e-9
    assert (np.ptp(targets, axis=0) > 0.3).all()
    assert abs(np.diff(targets, axis=0)).max() * 50 < 3


def test_the_bad_policy_does_everything_wrong():
    bad = runner(policy="bad")
    actions = [bad.on_joint_state(STATE, k * PERIOD) for k in range(1000)]
    values = np.concatenate([action.command for action in actions if action])
    assert actions.count(None) > 50
    assert {len(action.command) for action in actions if action} == {1, 2}
    assert np.isnan(values).any()
    assert np.isinf(values).any()
    assert abs(values[np.isfinite(values)]).max() > 1e8
    assert any(np.isnan(action.logits).any() for action in actions if action)


def test_an_onnx_policy_sees_positions_velocities_and_the_last_output(tmp_path):
    # The commands are the two last outputs, and the logits are b's position and a's velocity.
    file = write_onnx(tmp_path / "p.onnx", np.eye(6)[:, 4:], np.eye(6)[:, 1:3])
    trained = runner(policy=str(file), mode="fast")
    first = trained.on_joint_state(STATE, 0)
    assert first.command == pytest.approx([0.1, 0.2])
    assert first.logits == pytest.approx([0.2, 0.3])
    trained.on_output(Fields(data=[0.5, 0.6]))
    assert trained.on_joint_state(STATE, PERIOD).command == pytest.approx([0.5, 0.6])


def test_a_policy_without_logits_requests_the_mode_that_is_set(tmp_path):
    file = str(write_onnx(tmp_path / "p.onnx", np.ones((6, 2))))
    assert runner(policy=file, mode="fast").on_joint_state(STATE, 0).logits.argmax() == 1
    assert runner(policy=file).on_joint_state(STATE, 0).logits is None


def test_an_onnx_policy_is_not_run_on_velocities_that_nobody_measured(tmp_path):
    trained = runner(policy=str(write_onnx(tmp_path / "p.onnx", np.ones((6, 2)))))
    with pytest.raises(MessageError, match="velocity"):
        trained.on_joint_state(joint_state(["a", "b"], [0.1, 0.2]), 0)


@pytest.mark.parametrize(
    ("shapes", "words"),
    [
        ([(4, 2)], r"shaped \(1, 6\).*It takes tensor\(float\) \['batch', 4\]"),
        ([(6, 3)], "3 commands for 2 joints"),
        ([(6, 2), (6, 1)], r"of 2 logits; its others hold \[1\]"),
    ],
)
def test_an_onnx_file_of_the_wrong_shape_is_refused_at_once(tmp_path, shapes, words):
    file = write_onnx(tmp_path / "p.onnx", *map(np.ones, shapes))
    with pytest.raises(ConfigError, match=words):
        runner(policy=str(file))


def test_a_missing_or_broken_onnx_file_is_explained(tmp_path):
    pytest.importorskip("onnxruntime")
    with pytest.raises(ConfigError, match="no policy file"):
        runner(policy=str(tmp_path / "p.onnx"))
    (tmp_path / "p.onnx").write_text("not a model")
    with pytest.raises(ConfigError, match="not a valid ONNX model"):
        runner(policy=str(tmp_path / "p.onnx"))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"policy": "swep"}, "did you mean 'sweep'"),
        ({"policy": "greedy"}, "drives linear_x and angular_z, but input 'policy' has a, b"),
        ({"mode": "fsat"}, "did you mean 'fast'"),
        ({"input": "homing"}, "no input 'homing'"),
    ],
)
def test_wrong_parameters_are_explained(values, words):
    with pytest.raises(ConfigError, match=words):
        runner(**values)


@pytest.mark.parametrize(
    ("form", "data"),
    [
        ({}, [0.0, 0.0, np.log(2)]),
        ({"input.values": "probabilities"}, [0.25, 0.25, 0.5]),
        ({"input.type": "std_msgs/msg/Int32"}, 2),
        ({"input.type": "std_msgs/msg/String"}, "work"),
    ],
)
def test_a_request_takes_the_form_that_the_shield_is_set_to(form, data):
    shield = shield_settings(section("arm", "shield") | form, FOLDER)
    assert mode_request(shield, np.log([1, 1, 2])) == pytest.approx(data)
