import copy
import io
import math

import numpy as np
import pytest
from apir_support import EFFORT, POSITION, VELOCITY
from hypothesis import given
from hypothesis import strategies as st

from apir_shield_ros import APIR
from apir_shield_ros.errors import ConfigError, InputError

torch = pytest.importorskip("torch")
APIRLayer = pytest.importorskip("apir_shield_ros.learn").APIRLayer

DT = 0.02
PLAIN = APIR([-0.5, 0.2], [1.0, 0.9])
DIRECT = POSITION | {"command_mode": "direct"}
MODES = DIRECT | {
    "max_acceleration": 30,
    "modes": ["free", "careful", "rest"],
    "profiles.careful.upper": 0.3,
    "inputs.policy.modes": ["free", "careful"],
    "inputs.policy.joints": ["b", "a"],
    "inputs.policy.scale": 0.5,
}
SOURCES = {
    "plain": PLAIN,
    "steep": APIR([-0.5, 0.0], [1.0, 0.9], gamma=4),
    "rate": DIRECT,
    "acceleration": DIRECT | {"max_acceleration": 30},
    "together": VELOCITY
    | {"scale_together": True, "max_slowdown_rate": 5, "inputs.policy.scale": 9},
    "effort": EFFORT,
}


def actions(*shape, dtype=torch.float32):
    return 2 * torch.randn(*shape, 2, generator=torch.Generator().manual_seed(0), dtype=dtype)


def test_it_is_the_apir_step_with_memory():
    layer, u = APIRLayer(PLAIN, DT), PLAIN.neutral
    for action in actions(20, 3, 4, dtype=torch.float64):
        u = PLAIN.step(u, action.numpy(), DT)
        np.testing.assert_allclose(layer(action), u, atol=1e-14)


@pytest.mark.parametrize("name", SOURCES)
def test_gradcheck_through_time(name):
    layer = APIRLayer(SOURCES[name], 0.003 if name == "steep" else DT)

    def unrolled(sequence, start):
        layer.reset(start=start)
        return layer.sequence(sequence)

    start = torch.tensor([[0.31, 0.42], [-0.02, 0.53]], dtype=torch.float64, requires_grad=True)
    sequence = actions(3, 2, dtype=torch.float64).requires_grad_()
    assert torch.autograd.gradcheck(unrolled, (sequence, start))


def test_gradcheck_of_the_gains_and_at_zero():
    layer = APIRLayer(APIR([-0.5, -1.0], 1.0), DT, learn_gains=True).double()

    def output(p1, p2, action):
        layer.reset()
        gains = {"log_gains.p1": p1, "log_gains.p2": p2}
        return torch.func.functional_call(layer, gains, (action,))

    action = torch.tensor([[0.0, 0.0], [1.0, -3.0]], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(output, (*layer.parameters(), action))


@pytest.mark.parametrize("name", [name for name in SOURCES if name != "steep"])
@given(st.lists(st.floats(width=32), min_size=6, max_size=6), st.booleans())
def test_any_floats_give_outputs_within_the_limits_and_finite_gradients(name, values, learn):
    layer = APIRLayer(SOURCES[name], DT, learn_gains=learn)
    sequence = torch.tensor(values).reshape(3, 2).requires_grad_()
    outputs = layer.sequence(sequence)
    apir, exact = layer.plan.apir, outputs.detach().double().numpy()
    assert ((exact >= apir.lower) & (exact <= apir.upper)).all()
    for gradient in torch.autograd.grad(outputs.sum(), (sequence, *layer.parameters())):
        assert gradient.isfinite().all()


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_bad_action_is_ignored_whole_and_only_in_its_environment(bad):
    sequence = actions(6, 2)
    held, spoiled = sequence.clone(), sequence.clone()
    held[2, 0], spoiled[2, 0, 1] = sequence[1, 0], bad
    assert torch.equal(APIRLayer(PLAIN, DT).sequence(spoiled), APIRLayer(PLAIN, DT).sequence(held))


def test_the_held_command_survives_a_reused_action_buffer():
    layer, buffer = APIRLayer(PLAIN, DT), torch.ones(2)
    layer(buffer).zero_()
    output = layer(buffer.fill_(math.nan))
    np.testing.assert_allclose(output, PLAIN.step(PLAIN.neutral, np.ones(2), 2 * DT), rtol=1e-5)


def test_a_reset_by_mask_leaves_the_others_alone():
    layer, twin, sequence = APIRLayer(PLAIN, DT), APIRLayer(PLAIN, DT), actions(5, 3)
    layer.sequence(sequence), twin.sequence(sequence)
    start = torch.tensor([0.7, 5.0]).expand(3, 2)
    layer.reset(torch.tensor([False, True, False]), start)
    assert layer.state.output[1].tolist() == pytest.approx([0.7, 0.9])
    assert torch.equal(layer(sequence[0])[[0, 2]], twin(sequence[0])[[0, 2]])


def test_resets_within_a_sequence_cut_the_state_and_its_gradient():
    sequence, resets = actions(6, 2).requires_grad_(), torch.zeros(6, 2, dtype=torch.bool)
    resets[3, 0] = True
    outputs = APIRLayer(PLAIN, DT).sequence(sequence, resets=resets)
    assert torch.allclose(outputs[3:, 0], APIRLayer(PLAIN, DT).sequence(sequence[3:, 0]))
    outputs[-1].sum().backward()
    assert not sequence.grad[:3, 0].any()
    assert sequence.grad[:3, 1].all()


def test_truncation_keeps_the_values_and_stops_the_gradient():
    sequence, layer = actions(6).requires_grad_(), APIRLayer(PLAIN, DT)
    outputs = layer.sequence(sequence, truncate=4)
    assert torch.equal(outputs, APIRLayer(PLAIN, DT).sequence(sequence))
    outputs[-1].sum().backward()
    assert sequence.grad.any(-1).tolist() == [False] * 4 + [True] * 2
    layer.detach()
    layer(sequence[0]).sum().backward()  # the first graph has been freed


def test_gains_are_learned_and_stay_valid():
    sequence = actions(10, 16)
    wanted = APIRLayer(APIR(PLAIN.lower, PLAIN.upper, p1=8, p2=35), DT).sequence(sequence)
    layer = APIRLayer(PLAIN, DT, learn_gains=True)
    optimizer = torch.optim.LBFGS(layer.parameters(), max_iter=40, line_search_fn="strong_wolfe")

    def loss():
        optimizer.zero_grad(), layer.reset()
        value = (layer.sequence(sequence) - wanted).square().sum()
        value.backward()
        return value

    optimizer.step(loss)
    assert list(layer.learned_parameters().values()) == pytest.approx([8, 8, 35, 35], rel=0.01)
    layer.log_gains["p1"].data = torch.tensor([-500.0, 500.0])
    assert list(layer.learned_parameters().values())[:2] == [1e-3, 1e9]
    assert loss().isfinite()
    assert all(gain.grad.isfinite().all() for gain in layer.parameters())


def test_state_dict_and_copies_go_on_from_the_same_state():
    model = torch.nn.Sequential(APIRLayer(DIRECT | {"max_acceleration": 30}, DT, learn_gains=True))
    fresh = copy.deepcopy(model)
    model[0].log_gains["p2"].data += 1
    model[0].sequence(actions(4, 3).requires_grad_())
    torch.save(model.state_dict(), file := io.BytesIO())
    file.seek(0)
    fresh.load_state_dict(torch.load(file))
    twins = [fresh, copy.deepcopy(model)]
    expected = model(actions(3))
    assert all(torch.equal(twin(actions(3)), expected) for twin in twins)


def test_loading_does_not_write_into_tensors_that_the_layer_handed_out():
    layer, other = APIRLayer(PLAIN, DT), APIRLayer(PLAIN, DT)
    layer(actions(3)), other(-actions(3))
    kept = layer.state.output
    before = kept.clone()
    layer.load_state_dict(other.state_dict())
    assert torch.equal(kept, before)
    assert torch.equal(layer.state.output, other.state.output)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16])
def test_to_another_dtype_keeps_the_exact_limits(dtype):
    layer = APIRLayer(APIR([-0.3, 0.1], [0.7, 0.9]), DT, learn_gains=True)
    layer(torch.full((2,), 1e4))
    output = layer.to(dtype)(torch.full((2,), 1e4, dtype=dtype))
    assert output.dtype == torch.promote_types(dtype, torch.float32)
    assert output.tolist() == pytest.approx([0.7, 0.9], abs=1e-3)
    assert (output.double() <= torch.tensor([0.7, 0.9], dtype=torch.float64)).all()


def test_to_another_device_moves_the_state_and_the_gains():
    layer = APIRLayer(PLAIN, DT, learn_gains=True)
    layer(actions(3))
    assert {value.device.type for value in layer.to("meta").state_dict().values()} == {"meta"}


def test_autocast_leaves_it_in_float32():
    head, layer = torch.nn.Linear(2, 2), APIRLayer(PLAIN, DT)
    with torch.autocast("cpu", torch.bfloat16):
        action = head(actions(5))
        output = layer(action)
    assert action.dtype == torch.bfloat16
    assert torch.equal(output, APIRLayer(PLAIN, DT)(action.float()))
    output.sum().backward()
    assert head.weight.grad.isfinite().all()


@pytest.mark.parametrize(("source", "mode"), [(PLAIN, None), (MODES, [0, 1, 2])])
def test_it_compiles_to_one_graph_with_the_same_outputs_and_gradients(source, mode):
    results, mode = [], mode and torch.tensor(mode)
    for compiled in (False, True):
        layer, sequence = APIRLayer(source, DT, learn_gains=True), actions(4, 3)
        if mode is not None:
            layer.reset(start=torch.full((3, 2), 0.4))
        sequence[2, 1, 0] = math.nan
        sequence.requires_grad_()
        step = torch.compile(layer, fullgraph=True, backend="eager") if compiled else layer
        outputs = torch.stack([step(action, mode) for action in sequence])
        inputs = (sequence, *layer.parameters())
        results.append((outputs, *torch.autograd.grad(outputs.sum(), inputs)))
    torch.testing.assert_close(*results)


def test_each_environment_has_its_own_mode():
    sequence = torch.full((60, 3, 2), 20.0)
    outputs = APIRLayer(MODES, DT).sequence(sequence, torch.arange(3).expand(60, 3))
    assert outputs[-1, :, 0].tolist() == pytest.approx([0.951, 0.3, 0.0], abs=1e-3)


def test_an_input_that_drives_some_joints_gives_those():
    values = POSITION | {"inputs.arm.joints": ["b"], "inputs.grip.joints": ["a"], "p2": math.inf}
    layer = APIRLayer(values | {"inputs.grip.topic": "grip"}, DT, input="arm")
    assert layer.joints == ("b",)
    assert layer(torch.ones(1)).item() == pytest.approx(0.04)


def test_under_inference_mode_and_then_in_training():
    layer, action = APIRLayer(PLAIN, DT, learn_gains=True), actions(3).requires_grad_()
    with torch.inference_mode():
        layer(actions(3))
    layer(action).sum().backward()
    assert action.grad.all()


@pytest.mark.parametrize(
    ("use", "text"),
    [
        (lambda layer: layer(torch.ones(4, 3)), r"shaped \(\.\.\., 2\)"),
        (lambda layer: [layer(actions(4)), layer(actions(1))], "call reset"),
        (lambda layer: layer(actions(4), "free"), "have no modes"),
        (lambda layer: layer.reset(start=torch.tensor([0, math.nan])), "start contains NaN"),
        (lambda layer: [layer(actions(2)), layer.reset(torch.tensor([0, 1]))], "booleans"),
        (lambda layer: [layer(actions(2)), layer.reset(torch.tensor([True]))], r"shaped \(2,\)"),
        (lambda layer: layer.sequence(actions(2), truncate=0), "at least 1"),
        (lambda _: APIRLayer(MODES, DT)(actions(1)), "name one of: free, careful, rest"),
        (lambda _: APIRLayer(MODES, DT)(actions(1), "carful"), "did you mean 'careful'"),
        (lambda _: APIRLayer(MODES, DT)(actions(1), torch.tensor([-1])), "from 0 to 2"),
        (lambda _: APIRLayer(MODES, DT)(actions(3), torch.zeros(3, 1).long()), "mode must be"),
        (lambda _: APIRLayer(MODES, DT)(actions(3), torch.ones(3).bool()), "mode must be"),
    ],
)
def test_bad_use_is_named(use, text):
    with pytest.raises(InputError, match=text):
        use(APIRLayer(PLAIN, DT))


@pytest.mark.parametrize(
    ("source", "dt", "options", "text"),
    [
        (PLAIN, 0, {}, "dt must be"),
        (POSITION, 0.2, {}, "would stop between two commands"),
        (POSITION, 0.015, {"every_tick": True}, "whole periods of 100 Hz"),
        (POSITION, DT, {"input": "polcy"}, "did you mean 'policy'"),
        (POSITION | {"p2": math.inf}, DT, {"learn_gains": True}, "infinite p2"),
        ([-0.5], DT, {}, "expected a parameter file"),
    ],
)
def test_bad_settings_are_named(source, dt, options, text):
    with pytest.raises(ConfigError, match=text):
        APIRLayer(source, dt, **options)
