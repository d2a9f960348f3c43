import math

import numpy as np
import pytest

from apir_shield_ros import ModeModel
from apir_shield_ros.errors import ConfigError, InputError
from apir_shield_ros.shield import Redistributor, ShieldBatch

torch = pytest.importorskip("torch")
learn = pytest.importorskip("apir_shield_ros.learn")
ShieldedCategorical = learn.ShieldedCategorical

LINE = abs(np.subtract.outer(range(4), range(4)))


def logits():
    return torch.tensor([0.1, 0.2, 0.3, 0.4], dtype=torch.float64).log().requires_grad_()


def mask(*rows):
    return torch.tensor([[digit == "1" for digit in row] for row in rows]).squeeze(0)


def close(actual, expected):
    np.testing.assert_allclose(actual.detach(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("allowed", "beta", "gradient"),
    [
        ("1111", 0.0, [0.9, -0.2, -0.3, -0.4]),
        ("1010", math.log(2), [0.817758, 0.076596, -0.664566, -0.229787]),
    ],
)
def test_the_gradient_of_a_log_probability(allowed, beta, gradient):
    z = logits()
    ShieldedCategorical(z, mask(allowed), LINE, beta).log_prob(torch.tensor(0)).backward()
    close(z.grad, gradient)


def test_nothing_excluded_is_the_policy_itself():
    policy = ShieldedCategorical(logits(), mask("1111"), LINE)
    close(policy.probs, [0.1, 0.2, 0.3, 0.4])
    assert (policy.intervention, policy.correction) == (0, 0)


def test_the_figures_of_a_redistribution():
    z = logits()
    policy = ShieldedCategorical(z, mask("1100"), LINE, math.log(2))
    close(policy.probs, [0.24, 0.76, 0, 0])
    close(policy.entropy(), 0.551080)
    close(policy.intervention, 0.7)
    close(policy.correction, 0.3 * 1.2 + 0.4 * 2.2)
    assert policy.log_prob(torch.tensor(2)) == -math.inf
    (policy.entropy() + policy.log_prob(torch.tensor(1)) + policy.correction).backward()
    assert z.grad.isfinite().all()


def test_gradcheck():
    def figures(z):
        policy = ShieldedCategorical(z, mask("1010", "0111"), LINE, 0.7, 1.5)
        chosen = policy.log_prob(torch.tensor([2, 1]))
        return chosen, policy.entropy(), policy.intervention, policy.correction

    assert torch.autograd.gradcheck(figures, (logits(),))


def test_nothing_allowed_is_an_error():
    with pytest.raises(InputError, match="no mode is allowed"):
        ShieldedCategorical(logits(), mask("1100", "0000"))


def test_the_greedy_action_is_allowed():
    assert ShieldedCategorical(torch.tensor([0.0, 1, 10, 2]), mask("1010")).mode == 2
    assert ShieldedCategorical(torch.tensor([0.0, 1, 10, 2]), mask("1101")).mode == 3


def test_very_negative_logits_still_beat_the_mask():
    policy = ShieldedCategorical(torch.tensor([-2e8, -2e8, 0]), mask("110"))
    close(policy.probs, [0.5, 0.5, 0])
    assert set(policy.sample((200,)).tolist()) == {0, 1}


def test_many_modes_in_float32():
    policy = ShieldedCategorical(torch.zeros(992), torch.arange(992) < 496)
    np.testing.assert_allclose(policy.probs, (np.arange(992) < 496) / 496, rtol=1e-5)
    assert policy.sample((5000,)).max() < 496


def test_the_mask_and_the_value_broadcast():
    policy = ShieldedCategorical(torch.zeros(2, 3, 4, 5), mask("10101"))
    assert policy.log_prob(torch.tensor(0)).shape == (2, 3, 4)
    close(policy.log_prob(torch.tensor(0)), np.full((2, 3, 4), -1.098612))
    drawn = policy.sample((7, 6))
    assert drawn.shape == policy.log_prob(drawn).shape == (7, 6, 2, 3, 4)
    close(policy.log_prob(policy.enumerate_support()).exp().sum(0), np.ones((2, 3, 4)))
    assert policy.expand((9, 2, 3, 4)).sample().shape == (9, 2, 3, 4)


def test_two_environments_and_a_reset_of_one():
    modes = {"a": {"to": ["b"]}, "b": {"to": ["c"]}, "c": {"to": ["d"]}, "d": {"to": ["a"]}}
    model = ModeModel({"tick": 1, "start": "a", "modes": modes, "goal": {"modes": ["a"]}})
    shields = ShieldBatch(model, 2)
    for chosen in ([0, 1], [1, 2]):
        shields.observe(), shields.commit(chosen)
    shields.reset([True, False])
    policy = ShieldedCategorical(logits(), shields.observe(), model.distance, beta=0)
    close(policy.probs, [[1 / 3, 2 / 3, 0, 0], [0, 0, 3 / 7, 4 / 7]])


def test_the_rollout_and_the_update_give_a_ratio_of_one():
    torch.manual_seed(0)
    z, allowed = 5 * torch.randn(64, 4), (torch.rand(64, 4) < 0.5) | mask("0100")
    with torch.no_grad():
        rollout = ShieldedCategorical(z, allowed, LINE)
        action = rollout.sample()
        old = rollout.log_prob(action)
    new = ShieldedCategorical(z.requires_grad_(), allowed, LINE).log_prob(action.float())
    assert torch.equal((new - old).exp(), torch.ones(64))


def test_an_export_does_not_freeze_the_mask(tmp_path):
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    redistributor = Redistributor(LINE, beta=0)

    class Head(torch.nn.Module):
        def forward(self, z, allowed):
            return ShieldedCategorical(z, allowed, redistributor).probs

    z, path = logits().detach().float(), str(tmp_path / "head.onnx")
    torch.onnx.export(Head().eval(), (z, mask("1100")), path, dynamo=True, verbose=False)
    feed = {"z": z.numpy(), "allowed": mask("0011").numpy()}
    (probs,) = runtime.InferenceSession(path).run(None, feed)
    np.testing.assert_allclose(probs, [0, 0, 3 / 7, 4 / 7], atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_samples_follow_the_probabilities(dtype):
    torch.manual_seed(0)
    policy = ShieldedCategorical(logits().to(dtype), mask("0110", "1011"), LINE)
    shares = torch.nn.functional.one_hot(policy.sample((40_000,)), 4).float().mean(0)
    np.testing.assert_allclose(shares, policy.probs.detach(), atol=0.01)
    assert not shares[policy.probs == 0].any()


@pytest.mark.parametrize("draw", [0.0, 1 - 2**-24])
def test_the_extreme_draws_are_allowed_too(monkeypatch, draw):
    monkeypatch.setattr(torch.Tensor, "uniform_", lambda self: self.fill_(draw))
    torch.manual_seed(0)
    drawn = ShieldedCategorical(9 * torch.randn(500, 6), mask("010110")).sample()
    assert set(drawn.tolist()) <= {1, 3, 4}


def test_a_redistributor_keeps_its_own_gains():
    with pytest.raises(ConfigError, match="its own beta"):
        ShieldedCategorical(logits(), mask("1100"), Redistributor(LINE), beta=2)
