"""data/layers-0.1.0.npz has states that release 0.1.0 saved in motion, and what it sent next."""

import math

import numpy as np
import pytest
from trace_support import RELEASED, SCENARIOS

torch = pytest.importorskip("torch")
APIRLayer = pytest.importorskip("apir_shield_ros.learn").APIRLayer

NAMES = ["profiles, direct", "rate, target"]
SILENCE = torch.full((8, 2, 3), math.nan, dtype=torch.float64)


def released(name, every_tick):
    with np.load(RELEASED.with_name("layers-0.1.0.npz")) as stored:
        prefix = f"{name}/{every_tick}/state/"
        keys = [key for key in stored if key.startswith(prefix)]
        state = {f"0.{key.removeprefix(prefix)}": torch.tensor(stored[key]) for key in keys}
        return state, stored[f"{name}/{every_tick}/next"]


def loaded(name, state, every_tick):
    layer = APIRLayer(SCENARIOS[name], 0.02, learn_gains=True, every_tick=every_tick).double()
    torch.nn.Sequential(layer).load_state_dict(state)
    return layer


@pytest.mark.parametrize("every_tick", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_a_released_state_goes_on_as_it_did(name, every_tick):
    state, expected = released(name, every_tick)
    keys = list(state)
    layer = loaded(name, state, every_tick)
    assert list(state) == keys
    outputs = layer.sequence(SILENCE, "careful" if layer.modes else None)
    np.testing.assert_allclose(outputs.detach(), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("saved_fine", [False, True])
def test_speeds_ages_and_limits_keep_their_meaning_under_another_tick(saved_fine):
    state, _ = released(NAMES[0], saved_fine)
    same, other = (loaded(NAMES[0], state, fine) for fine in (saved_fine, not saved_fine))
    resaved = loaded(NAMES[0], torch.nn.Sequential(same).state_dict(), not saved_fine)

    def in_seconds(layer):
        state, period = layer.state, layer.plan.period
        return state.output, state.change / period, state.age * period, state.max_acceleration

    assert same.state.change.abs().max() > 0
    assert same.state.max_acceleration.max().item() == pytest.approx(30)
    torch.testing.assert_close(in_seconds(other), in_seconds(same))
    torch.testing.assert_close(in_seconds(resaved), in_seconds(same))


def test_a_released_state_without_a_command_shows_its_tick_by_its_limits():
    state, _ = released(NAMES[0], every_tick=False)
    state["0.age"][:] = math.inf
    assert loaded(NAMES[0], state, True).state.max_acceleration.max().item() == pytest.approx(30)


def test_a_released_layer_that_had_never_run_loads():
    state, _ = released(NAMES[0], every_tick=False)
    state = {key: value if "gains" in key else torch.empty(0) for key, value in state.items()}
    assert loaded(NAMES[0], state, True).state is None
