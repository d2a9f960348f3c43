"""One command sequence through the layer at 50 Hz, the limiter at 1 kHz, and replay."""

import math

import numpy as np
import pytest
from apir_support import VELOCITY, Rig
from hypothesis import given, settings
from hypothesis import strategies as st

from apir_shield_ros import APIR, Limiter
from apir_shield_ros.config.file import write_parameters
from apir_shield_ros.errors import ConfigError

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


def through_wrapper(values, sequence, modes=None, measured=None):
    gymnasium = pytest.importorskip("gymnasium")
    from apir_shield_ros.learn import APIRWrapper

    class Still(gymnasium.Env):
        action_space = observation_space = gymnasium.spaces.Box(-9, 9, (2,), np.float64)

        def reset(self, **_):
            return np.zeros(2), {}

        def step(self, action):
            return np.zeros(2), 0.0, False, False, {}

    upcoming = iter(modes or ())
    mode, positions = modes and (lambda _: next(upcoming)), measured and (lambda _: measured)
    env = APIRWrapper(Still(), values, DT, positions=positions, mode=mode)
    env.reset()
    return np.array([env.step(action)[-1]["apir_output"] for action in sequence])


def through_limiter(values, sequence, modes=None, measured=None):
    rig, outputs = Rig(values, POSE), []
    start = rig.now
    for index, command in enumerate(sequence):
        if modes:
            rig.select(modes[index])
        rig.measure(measured or POSE)
        rig.send(command.tolist())
        if index == 0 and values["interface"] == "position":
            assert rig.tick().tolist() == POSE
        for tick in range(1, (ticks := round(DT * values["rate"])) + 1):
            rig.now = start + round((index + tick / ticks) * DT * 1e9)
            output = rig.loop.tick(rig.now, early=1)
        outputs.append(output)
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
        BASE | MODES | {"interface": "effort", "stop_value": 0.1, "max_rate": 3.0},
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


@st.composite
def any_settings(draw):
    """Every key that bears on the numbers, in any valid combination."""

    def some(choices):
        return draw(
            st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in choices.items()})
        )

    values = draw(st.sampled_from([FREE, BASE, BASE | {"interface": "effort", "stop_value": 0.1}]))
    values = values | {"rate": draw(st.sampled_from([50, 150, 400, 1000]))}
    values |= some({"command_mode": ["target"], "p2": [3.0, 300.0], "limits.a.gamma": [4, 8]})
    values |= some({"max_rate": [1.0, 30.0], "command_timeout": [0.02, 0.033, 0.05, 0.2]})
    if values["interface"] == "position":
        values |= some({"limits.b.max_acceleration": [3.0, 200.0], "max_tracking_error": [0.2]})
    if values["interface"] == "velocity":
        values |= some({"max_slowdown_rate": [0.7, 9.0]})
        values |= some({"scale_together": [True]}) if values["command_mode"] == "target" else {}
    return values | draw(st.sampled_from([{}, MODES]))


@settings(max_examples=60)
@given(values=any_settings(), hold=st.sampled_from([1, 5]))
def test_the_default_layer_and_the_wrapper_give_the_nodes_numbers_for_any_settings(values, hold):
    sequence = commands(40, hold)
    modes = (
        ["work"] * 12 + ["careful"] * 20 + ["rest"] * 3 + ["work"] * 5
        if "modes" in values
        else None
    )
    pose = POSE if values["interface"] == "position" else None
    node = through_limiter(values, sequence, modes, pose)
    for trained in (through_layer, through_wrapper):
        np.testing.assert_allclose(trained(values, sequence, modes, pose), node, rtol=0, atol=1e-8)


def test_they_still_agree_after_long_enough_for_a_last_bit_to_have_grown():
    values = LIMITED | {"rate": 250, "p2": 23.7}
    sequence = np.random.default_rng(0).normal(size=(1500, 2))
    with torch.no_grad():
        layer = through_layer(values, sequence)
    np.testing.assert_array_equal(layer, through_limiter(values, sequence))


@pytest.mark.parametrize("values", [FREE, FREE | {"max_rate": 2.0}, BASE | {"max_rate": 3.0}])
def test_float32_stays_within_the_figure_of_the_manual(values):
    sequence = commands(200)
    layer = APIRLayer(values, DT)
    layer.reset(start=torch.tensor(POSE) if values["interface"] == "position" else None)
    outputs = layer.sequence(torch.tensor(sequence, dtype=torch.float32))
    np.testing.assert_allclose(outputs, through_limiter(values, sequence), rtol=0, atol=2e-5)


@pytest.mark.parametrize("every_tick", [True, False])
def test_scaling_together_with_another_inputs_joints_is_refused(every_tick):
    two = {"inputs.policy.joints": ["a"], "inputs.turn.joints": ["b"], "inputs.turn.topic": "turn"}
    with pytest.raises(ConfigError, match="by what input 'turn' asks for"):
        APIRLayer(VELOCITY | two | {"scale_together": True}, DT, every_tick=every_tick)


def test_a_step_that_is_not_whole_periods_is_refused_with_a_rate_that_would_do():
    with pytest.raises(ConfigError, match="Set rate to a multiple of 30, such as 1020"):
        APIRLayer(LIMITED, 1 / 30)
    assert APIRLayer(LIMITED | {"rate": 1020}, 1 / 30).plan.ticks == 34
    assert APIRLayer(LIMITED, 1 / 30, every_tick=False).plan.ticks == 1


@pytest.mark.parametrize("dt", [1 / 60, 0.008, 0.3])
def test_a_layer_from_an_apir_writes_a_file_on_which_the_node_agrees(tmp_path, dt):
    layer = APIRLayer(APIR([-0.5], [1.0], gamma=4, max_rate=2), dt)
    layer.write_parameters(tmp_path / "robot.yaml", {"interface": "velocity"})
    actions = np.random.default_rng(0).normal(size=(10, 1))
    ticks = Limiter(tmp_path / "robot.yaml").run(0, actions, dt).velocity.reshape(10, -1)
    np.testing.assert_allclose(
        layer.sequence(torch.tensor(actions))[:, 0], ticks[:, -1], atol=1e-12
    )


@pytest.mark.parametrize("limits", [{"max_acceleration": 10.0}, {"max_rate": math.inf}, {}])
def test_without_a_measured_pose_they_stand_for_a_robot_that_follows_exactly(limits):
    values = FREE | {"max_rate": 2.0, "max_tracking_error": 0.01, "command_mode": "target"} | limits
    sequence, limiter, pose, node = commands(40, hold=10), Limiter(values), [0.0, -1.575], []
    for tick in range(20 * len(sequence) + 1):
        limiter.measure(tick / 1000, pose)
        if tick == 0:
            limiter.command(0, sequence[0])
        node.append(pose := limiter.tick(tick / 1000).position)
        if tick % 20 == 0 and tick < 20 * len(sequence):
            limiter.command(tick / 1000, sequence[tick // 20])
    layer = APIRLayer(values, DT).sequence(torch.tensor(sequence))
    for trained in (layer, through_wrapper(values, sequence)):
        np.testing.assert_allclose(trained, node[20::20], rtol=0, atol=1e-12)
    untracked = APIRLayer(values | {"max_tracking_error": math.inf}, DT)
    assert torch.equal(layer, untracked.sequence(torch.tensor(sequence))) == (not limits)
