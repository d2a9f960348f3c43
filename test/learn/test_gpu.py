"""The layer on a CUDA device, where there is one, against the same layer on the CPU."""

import pytest
from trace_support import SCENARIOS

torch = pytest.importorskip("torch")
APIRLayer = pytest.importorskip("apir_shield_ros.learn").APIRLayer

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
SLOW_PROFILE = {"effort, slow": SCENARIOS["effort, target"] | {"profiles.careful.max_rate": 0.2}}
FILES = {name: v for name, v in (SCENARIOS | SLOW_PROFILE).items() if "two inputs" not in name}


def outputs_and_gradients(values, device):
    layer = APIRLayer(values, dt=0.02).to(device, torch.float64)
    actions, poses = torch.randn(2, 12, 64, 3, generator=torch.Generator().manual_seed(0)).double()
    actions = actions.to(device).requires_grad_()
    outputs = []
    for step, (action, pose) in enumerate(zip(actions, 0.2 * poses.to(device), strict=True)):
        mode = ("work", "careful", "rest")[step // 4] if "modes" in values else None
        measured = pose if values["interface"] == "position" else None
        outputs.append(layer(action, mode, measured=measured))
    torch.stack(outputs).square().sum().backward()
    return torch.stack(outputs).detach().cpu(), actions.grad.cpu()


@pytest.mark.parametrize("name", FILES)
def test_a_gpu_gives_the_cpus_outputs_and_gradients(name):
    (expected, slopes), (outputs, gradients) = (
        outputs_and_gradients(FILES[name], device) for device in ("cpu", "cuda")
    )
    assert expected.std() > 0.01
    torch.testing.assert_close(outputs, expected, rtol=0, atol=1e-9)
    # Where two limits tie, the last bit decides which of them the gradient follows.
    assert torch.isclose(gradients, slopes, rtol=1e-6, atol=1e-9).double().mean() > 0.98
