import numpy as np
import pytest

from apir_shield_ros import APIR
from apir_shield_ros.apir.kernel.riccati import advance, solve
from apir_shield_ros.apir.tables import joint_row

torch = pytest.importorskip("torch")
LOWER, UPPER = np.array([(-0.5, 1.0), (-3.0421, -0.1518), (0.0, 0.8), (-0.1, 0.1)]).T
VARIANTS = [{}, {"gamma": [2, 4, 8, 16]}, {"command_mode": "target"}, {"max_rate": 5}]


@pytest.mark.parametrize("options", VARIANTS)
def test_tensors_give_the_numbers_of_arrays(options):
    apir, rng = APIR(LOWER, UPPER, **options), np.random.default_rng(0)
    u, command = rng.uniform(LOWER, UPPER, (3, 50, 4)), rng.normal(0, 3, (50, 4))
    expected = apir.step(u, command, 0.02)
    for dtype, tolerance in ((torch.float64, 1e-13), (torch.float32, 1e-5), (torch.bfloat16, 0.1)):
        result = apir.step(torch.tensor(u, dtype=dtype), command, 0.02)
        assert result.dtype == dtype
        result = result.double().numpy()
        np.testing.assert_allclose(result, expected, atol=tolerance)
        assert ((result >= LOWER) & (result <= UPPER)).all()
    settled = apir.equilibrium(torch.tensor(command)).numpy()
    np.testing.assert_allclose(settled, apir.equilibrium(command), atol=1e-13)


@pytest.mark.parametrize("gamma", [2, 4])
def test_gradients_are_right_at_zero_and_across_neutral(gamma):
    apir = APIR([-0.5], [1.0], gamma=gamma)
    pairs = torch.tensor([(u, c) for u in (-0.3, -0.01, 0, 0.6) for c in (-4, 0, 0.5)]).double()
    u, command = (column[:, None].clone().requires_grad_() for column in pairs.T)
    assert torch.autograd.gradcheck(lambda *both: apir.step(*both, 0.004), (u, command))


def test_float32_gradients_keep_their_digits_for_small_commands():
    apir, sizes = APIR([-0.5], [1.0]), [0, 1e-20, -1e-12, 1e-7, -1e-4, 1]
    pairs = [(u, c) for u in (-0.3, -1e-6, 0, 1e-9, 0.6) for c in sizes]
    gradients = []
    for dtype in (torch.float32, torch.float64):
        both = torch.tensor(pairs, dtype=dtype, requires_grad=True)
        apir.step(both[:, :1], both[:, 1:], 0.02).sum().backward()
        gradients.append(both.grad.double())
    assert gradients[0].min() > 0.1
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=0)


@pytest.mark.parametrize("options", VARIANTS)
@pytest.mark.parametrize("dt", [0, 1e-9, 0.02, 1e30])
def test_gradients_are_finite_at_every_corner_in_float32(options, dt):
    apir = APIR(LOWER, UPPER, **options)
    sizes = np.array([0, 1e-40, 1e-20, 1e-9, 1, 1e8, 1e16, 3e38])
    commands = np.concatenate([sizes, -sizes])[:, None, None] + apir.neutral
    states = np.stack([LOWER, UPPER, apir.neutral, apir.neutral + 1e-30, (LOWER + UPPER) / 2])
    u, command = (
        torch.tensor(x, dtype=torch.float32, requires_grad=True)
        for x in np.broadcast_arrays(states, commands)
    )
    apir.step(u, command, dt).sum().backward()
    assert u.grad.isfinite().all()
    assert command.grad.isfinite().all()


def test_a_tensor_with_nan_is_refused_and_integers_become_floats():
    apir = APIR([-1], [1])
    with pytest.raises(ValueError, match="command contains NaN"):
        apir.step(torch.zeros(1), torch.tensor([np.nan]), 0.1)
    assert apir.step([0], torch.tensor([1]), 0.1).dtype == torch.float32


def test_a_rollout_in_inference_mode_does_not_spoil_later_training():
    apir = APIR([-1], [1])
    with torch.inference_mode():
        apir.step(torch.zeros(1), torch.ones(1), 0.1)
    command = torch.ones(1, requires_grad=True)
    apir.step(torch.zeros(1), command, 0.1).backward()
    assert command.grad > 0


def test_the_kernel_can_be_mapped_over_a_batch_in_float64():
    apir, rng = APIR(LOWER, UPPER), np.random.default_rng(0)
    commands = torch.tensor(rng.normal(0, 3, (5, 4)))
    joint = joint_row(apir, apir.neutral, commands)

    def output(push):
        return advance(joint, solve(joint, push, 0.02), joint.lower, 0.02).output

    torch.testing.assert_close(torch.func.vmap(output)(commands), output(commands))


def test_the_step_compiles_to_one_graph():
    apir, u, command = APIR(LOWER, UPPER, max_rate=5), torch.zeros(4), torch.ones(4)
    expected = apir.step(u, command, 0.02)
    step = torch.compile(apir.step, fullgraph=True, backend="eager")
    torch.testing.assert_close(step(u, command, 0.02), expected)
