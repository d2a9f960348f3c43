"""The experiments' own ground: their simulators, and that each command still runs."""

import importlib
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
gymnasium = pytest.importorskip("gymnasium")
pytest.importorskip("matplotlib")


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return lambda name: importlib.import_module(f"experiments.{name}")


def test_the_batched_pendulum_is_gymnasiums(load):
    env = gymnasium.make("Pendulum-v1").unwrapped
    env.reset(seed=0)
    state = torch.tensor(env.state)
    for _ in range(150):
        torque = torch.tensor(1.0 if state[1] > 0 else -0.5, dtype=torch.float64)
        *state, reward = load("pendulum").swing(*state, torque)
        assert env.step([torque.item()])[1] == pytest.approx(reward.item())
        np.testing.assert_allclose(state, env.state)


def test_the_optimizer_is_adam_for_each_run_alone(load):
    ours = torch.ones(2, 1, 3, requires_grad=True)
    optimizer = load("population").Optimizer([ours], torch.tensor([0.1, 0.02]))
    theirs = torch.ones(1, 3, requires_grad=True)
    adam = torch.optim.Adam([theirs], 0.02)
    for _ in range(5):
        optimizer.step((ours * torch.arange(3)).square().sum((1, 2)), 0.0)
        adam.zero_grad(), (theirs * torch.arange(3)).square().sum().backward()
        torch.nn.utils.clip_grad_norm_(theirs, 1.0), adam.step()
    torch.testing.assert_close(ours[1], theirs)


def test_only_look_ahead_avoids_the_batterys_dead_ends(load, monkeypatch, tmp_path):
    scheduling = load("scheduling")
    monkeypatch.setattr(load("battery"), "CAPS", {"medium": 6})
    results = scheduling.measure(load("protocol").Plan([100], [0, 1], 0.01))
    failures = [
        [bool(results[arm]["medium"][name].any()) for name in ("violations", "dead ends")]
        for arm in scheduling.ARMS[1:]
    ]
    assert failures == [[False, True], [False, False], [False, False]]
    assert results["no mask"]["medium"]["violations"].all()
    assert "| redistribution |" in scheduling.report(results, tmp_path)


@pytest.mark.filterwarnings("ignore:invalid value", "ignore:divide by zero")
def test_every_arm_of_the_limits_experiment_stays_within_them(load, monkeypatch, tmp_path):
    limits = load("limits")
    monkeypatch.setattr(limits, "TRIALS", limits.TRIALS[:2])
    monkeypatch.setattr(load("tracking"), "TEST_STEPS", 20)
    monkeypatch.setattr(load("pendulum"), "EPISODE", 20)
    monkeypatch.setattr(load("pendulum").Pendulum, "steps", 20)
    results = limits.measure(load("protocol").Plan([100], [0, 1], 0.001))
    for arms in results.values():
        assert [figures["violations"].sum() for figures in arms.values()] == [0] * 4
        assert all(figures["jerk"].any() for figures in arms.values())
    assert "| APIR | smoothest |" in limits.report(results, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"limits.png", "gains.png"}
