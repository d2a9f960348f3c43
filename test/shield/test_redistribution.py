import math
import tracemalloc
from decimal import Decimal, localcontext

import numpy as np
import pytest

from apir_shield_ros.errors import InputError
from apir_shield_ros.shield import Redistributor, redistribute

P = np.log([0.1, 0.2, 0.3, 0.4])
LN2 = math.log(2)


def line(modes):
    return np.abs(np.subtract.outer(np.arange(modes), np.arange(modes))).astype(float)


def bits(text):
    return np.array([digit == "1" for digit in text])


def definition(logits, allowed, distance, beta, gamma):
    """q, log q and the correction, in decimals whose exponents cannot underflow."""
    with localcontext() as context:
        context.Emin, context.Emax = -(10**9), 10**9
        pi = [Decimal(float(z)).exp() for z in logits]
        pi = [p / sum(pi) for p in pi]
        kept = np.flatnonzero(allowed)
        flat = gamma == 0 or not any(pi[a] for a in kept)
        q = [p if ok else Decimal(0) for p, ok in zip(pi, allowed, strict=True)]
        correction = Decimal(0)
        for e in np.flatnonzero(~allowed):
            w = {
                a: Decimal(-beta * distance[e, a]).exp() * (1 if flat else pi[a] ** Decimal(gamma))
                for a in kept
            }
            for a in kept:
                q[a] += pi[e] * w[a] / sum(w.values())
                correction += pi[e] * w[a] / sum(w.values()) * Decimal(distance[e, a])
        return [float(x) for x in q], [float(x.ln()) for x in q], float(correction)


def cases(scale, count=12, modes=5):
    rng = np.random.default_rng(int(scale))
    logits = rng.normal(size=(count, modes)) * scale
    logits[:, 1:][rng.random((count, modes - 1)) < 0.25] = -np.inf
    allowed = rng.random((count, modes)) < 0.4
    allowed[np.arange(count), rng.integers(modes, size=count)] = True
    allowed[0] = True
    logits[1], allowed[1] = [0] + [-np.inf] * (modes - 1), np.arange(modes) > 1
    return logits, allowed, rng.uniform(0, 4, (modes, modes))


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture(params=["numpy", "torch"])
def convert(request):
    return np.asarray if request.param == "numpy" else pytest.importorskip("torch").as_tensor


@pytest.mark.parametrize("scale", [1, 40, 3000])
@pytest.mark.parametrize("beta", [0, 1, 15, 140, 500])
@pytest.mark.parametrize("gamma", [0, 0.5, 1, 3])
def test_every_figure_matches_the_definition(convert, scale, beta, gamma):
    logits, allowed, distance = cases(scale)
    for dtype, tolerance in ((np.float64, 1e-9), (np.float32, 1e-5)):
        rounded = logits.astype(dtype)
        rows = zip(rounded, allowed, strict=True)
        q, log_q, correction = map(
            np.array, zip(*(definition(*row, distance, beta, gamma) for row in rows), strict=True)
        )
        result = Redistributor(distance, beta, gamma)(convert(rounded), convert(allowed))
        found = np.asarray(result.probabilities())
        assert found.dtype == dtype
        assert not found[~allowed].any()
        np.testing.assert_allclose(found, q, atol=tolerance, rtol=0)
        np.testing.assert_allclose(result.log_probabilities(), log_q, tolerance, 10 * tolerance)
        np.testing.assert_allclose(result.correction(), correction, atol=4 * tolerance)
        entropy = -(q * np.maximum(log_q, -1e9)).sum(-1)
        np.testing.assert_allclose(result.entropy(), entropy, atol=4 * tolerance)


@pytest.mark.parametrize(
    ("logits", "allowed", "beta", "expected"),
    [
        (P, bits("1111"), 0, [0.1, 0.2, 0.3, 0.4]),
        (P, bits("1100"), LN2, [0.24, 0.76, 0, 0]),
        (np.float32([-2e8, -2e8, 0]), bits("110"), 0, [0.5, 0.5, 0]),
        (np.zeros(992, np.float32), np.arange(992) < 496, 0, (np.arange(992) < 496) / 496),
        (
            P,
            np.array([bits("1100"), bits("0011")]),
            0,
            [[1 / 3, 2 / 3, 0, 0], [0, 0, 3 / 7, 4 / 7]],
        ),
        (np.array([0, 0, 0]), np.array([2, 0, 1]), 0, [0.5, 0, 0.5]),
    ],
)
def test_known_values(convert, logits, allowed, beta, expected):
    q = redistribute(convert(logits), convert(allowed), convert(line(len(logits))), beta)
    np.testing.assert_allclose(q, expected, atol=1e-7)


def test_entropy_greedy_mode_and_broadcast_mask(convert):
    entropy = Redistributor(line(4), LN2)(convert(P), bits("1100")).entropy()
    assert float(entropy) == pytest.approx(0.551080, abs=1e-6)
    assert redistribute([0.0, 1, 10, 2], convert(bits("1010")), line(4), 0).argmax() == 2
    result = Redistributor(line(5), 0)(convert(np.zeros((2, 3, 4, 5))), bits("10101"))
    first = result.log_probabilities(convert(np.zeros((2, 3, 4, 1), np.int64)))
    np.testing.assert_allclose(first, np.full((2, 3, 4, 1), -1.098612), atol=1e-6)


def test_total_variation_is_the_intervention_and_distance_falls_with_beta():
    logits, allowed, distance = cases(2, count=500)
    policy = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    corrections = []
    for beta in (0, 0.5, 2, 8, 100, 1000):
        result = Redistributor(distance, beta)(logits, allowed)
        variation = np.abs(result.probabilities() - policy).sum(-1) / 2
        np.testing.assert_allclose(variation, result.intervention(), atol=1e-12)
        corrections.append(result.correction())
    assert (np.diff(corrections, axis=0) <= 1e-12).all()
    assert (np.diff(np.mean(corrections, axis=1)) < 0).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"allowed": bits("0000")}, "no mode is allowed"),
        ({"logits": [0, np.nan, 0, 0]}, "NaN"),
        ({"logits": [0, np.inf, 0, 0]}, "NaN or \\+inf"),
        ({"logits": [-np.inf] * 4}, "-inf for every mode"),
        ({"logits": P[:3]}, r"logits must be shaped \(..., 4\); it is \(3,\)"),
        ({"logits": np.zeros((2, 4)), "allowed": np.ones((3, 4))}, "do not broadcast"),
        ({"distance": np.ones((4, 3))}, "distance must be shaped"),
        ({"distance": -line(4)}, "every distance must be from 0"),
        ({"beta": np.nan}, "beta must be from 0"),
        ({"gamma": -1}, "gamma must be from 0"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        redistribute(**{"logits": P, "allowed": bits("1100"), "distance": line(4), **change})


@pytest.mark.parametrize("beta", [1, 500])
def test_memory_is_proportional_to_batch_times_modes(beta):
    logits = np.random.default_rng(0).normal(size=(1024, 64))
    tracemalloc.start()
    q = redistribute(logits, logits > 0, line(64), beta)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 24 * logits.nbytes
    np.testing.assert_allclose(q[-1], redistribute(logits[-1], logits[-1] > 0, line(64), beta))


@pytest.mark.parametrize("beta", [1, 500])
def test_autograd_keeps_no_array_of_pairs(torch, beta):
    logits = torch.randn(512, 64, dtype=torch.float64, requires_grad=True)
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda tensor: saved.append(tensor.numel()) or tensor, lambda tensor: tensor
    ):
        q = redistribute(logits, logits > 0, line(64), beta)
    assert sum(saved) < 24 * logits.numel()
    (gradient,) = torch.autograd.grad(q[-1].square().sum(), logits)
    alone = redistribute(logits[-1], logits[-1] > 0, line(64), beta).square().sum()
    torch.testing.assert_close(gradient, torch.autograd.grad(alone, logits)[0])


@pytest.mark.parametrize(
    ("allowed", "beta", "expected"),
    [
        ("1111", 0, [0.9, -0.2, -0.3, -0.4]),
        ("1010", LN2, [0.817758, 0.076596, -0.664566, -0.229787]),
    ],
)
def test_known_gradients(torch, allowed, beta, expected):
    logits = torch.tensor(P, requires_grad=True)
    Redistributor(line(4), beta)(logits, bits(allowed)).log_probabilities()[0].backward()
    np.testing.assert_allclose(logits.grad, expected, atol=1e-6)


@pytest.mark.parametrize("beta", [0, 15, 140, 500])
@pytest.mark.parametrize("gamma", [0, 0.5, 1, 3])
def test_gradients_are_right_and_finite(torch, beta, gamma):
    for scale in (1, 40, 3000):
        logits, allowed, distance = cases(scale, count=6)

        def figures(values, allowed=allowed, distance=distance):
            result = Redistributor(distance, beta, gamma)(values, allowed)
            log_q = result.log_probabilities().nan_to_num(neginf=0).sum(-1)
            return log_q + result.entropy() + result.correction() + result.intervention()

        exact = torch.tensor(logits.astype(np.float32), dtype=torch.float64, requires_grad=True)
        assert torch.autograd.gradcheck(figures, exact, eps=1e-5, atol=1e-4, fast_mode=True)
        single = exact.detach().float().requires_grad_()
        for values in (exact, single):
            figures(values).sum().backward()
        torch.testing.assert_close(single.grad.double(), exact.grad, atol=5e-3, rtol=1e-3)


@pytest.mark.parametrize("beta", [0, 500])
def test_an_export_does_not_keep_the_mask(torch, beta):
    redistributor = Redistributor(line(4), beta)

    class Head(torch.nn.Module):
        def forward(self, logits, allowed):
            return redistributor(logits, allowed).probabilities()

    exported = torch.export.export(Head(), (torch.tensor(P), torch.tensor(bits("1100")))).module()
    q = exported(torch.tensor(P), torch.tensor(bits("0011")))
    np.testing.assert_allclose(q, [0, 0, 0.6, 0.4] if beta else [0, 0, 3 / 7, 4 / 7], atol=1e-12)


def test_autocast_does_not_round_the_products(torch):
    with torch.autocast("cpu", dtype=torch.bfloat16):
        q = redistribute(torch.tensor(P).float(), bits("1100"), line(4), LN2)
    np.testing.assert_allclose(q, [0.24, 0.76, 0, 0], atol=1e-6)
