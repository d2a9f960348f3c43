import itertools

import pytest

from apir_shield_ros import APIR

torch = pytest.importorskip("torch")
APIRLayer = pytest.importorskip("apir_shield_ros.learn").APIRLayer

# Ordinary, stiff, with neutral on either limit, and with a range that excludes zero.
JOINTS = APIR(
    [-0.5, -2, 0, -1, 0.5], [1, 3, 1, 0, 4], p1=[20, 900, 5, 20, 20], p2=[20, 3, 50, 20, 9]
)
PUSHES = [0, 1e-12, 1e-6, 0.01, 0.7, 3, 100, 1e6, 1e14, 1e30]


def gradients(step, dtype):
    lower, neutral, upper = (torch.tensor(v) for v in (JOINTS.lower, JOINTS.neutral, JOINTS.upper))
    starts = [neutral.lerp(end, s) for end in (lower, upper) for s in (0, 1e-3, 0.5, 0.999, 1)]
    commands = [neutral + sign * push for push in PUSHES for sign in (1, -1)]
    pairs = zip(*itertools.product(starts, commands), strict=True)
    inputs = [torch.stack(values).to(dtype).requires_grad_() for values in pairs]
    return torch.autograd.grad(step(*inputs).sum(), inputs)


def layer_step(dt):
    layer = APIRLayer(JOINTS, dt)

    def step(u, command):
        layer.reset(start=u)
        return layer(command)

    return step


@pytest.mark.parametrize("dt", [0.001, 0.02, 0.5])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-7), (torch.float32, 2e-3)])
def test_the_slopes_are_those_of_autograd_in_every_corner(dt, dtype, tolerance):
    expected = gradients(lambda u, command: JOINTS.step(u, command, dt), dtype)
    for ours, theirs in zip(gradients(layer_step(dt), dtype), expected, strict=True):
        torch.testing.assert_close(ours, theirs, atol=tolerance, rtol=tolerance)


def test_second_derivatives_and_function_transforms():
    step = layer_step(0.02)
    u = torch.tensor([-0.1, 0.5, 0.2, -0.3, 1.0], dtype=torch.float64, requires_grad=True)
    command = torch.tensor([2.0, 0.01, 0.5, -1.0, 3.0], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(step, (u, command))
    expected = torch.autograd.functional.jacobian(lambda c: step(u, c), command)
    for transform in (torch.func.jacrev, torch.func.jacfwd):
        torch.testing.assert_close(transform(lambda c: step(u.detach(), c))(command), expected)
