import random

import pytest
from shield_support import Adversary, BruteForce, example, random_document

from apir_shield_ros.errors import ModelError
from apir_shield_ros.shield import ModeModel, ModeShield, solver
from apir_shield_ros.shield.antichain import Antichain


def can_cycle(game):
    start = game.first(game.start, [r["best"] for r in game.resources.values()])
    if not game.met(start):
        return game.wins(start)
    rested, (signals, drops) = (start[0], 9, *start[2:]), next(game.worlds(start))
    return len(game.legal(rested, signals)) == 1 or len(game.allowed(rested, signals, drops)) > 1


def walk(model, game, rng, silent):
    """A random play from a random state. Yields each decision with the exact allowed set."""
    values = [rng.randint(1, max(r["limit"], r["best"])) for r in game.resources.values()]
    state = game.first(rng.choice(model.modes), values)
    shield = ModeShield(model, mode=state[0], latch=silent, selection="sample", beta=0)
    for _ in range(200 if silent else 15):
        signals, drops = rng.choice(list(game.worlds(state)))
        readings = {**signals, **dict(zip(game.resources, state[5], strict=True))}
        decision = shield.step(None if silent else [0] * len(model.modes), readings)
        expected = game.allowed(state, signals, drops)
        yield decision, expected
        if not expected:
            return
        state = rng.choice(game.outcomes(state, drops, decision.mode))


@pytest.mark.parametrize("seed", range(3))
def test_allowed_sets_equal_a_brute_force_solvers_on_100_random_models(seed):
    rng, solved, refusals = random.Random(seed), 0, 0
    while solved < 100:
        document = random_document(rng)
        game = BruteForce(document)
        if not can_cycle(game):
            with pytest.raises(ModelError, match="cannot be forced"):
                ModeModel(document)
            continue
        model = ModeModel(document)
        solved += 1
        for _ in range(3):
            for decision, expected in walk(model, game, rng, silent=False):
                assert decision.recovering == (not expected), document
                assert not expected or set(decision.allowed) == expected, document
                assert set(decision.reasons) == set(model.modes) - set(decision.allowed)
                refusals += bool({"resource", "deadline"} & set(decision.causes.values()))
        for tick, (decision, expected) in enumerate(walk(model, game, rng, silent=True)):
            assert expected or not tick, document
            if decision.at_goal or not expected:
                break
        else:
            pytest.fail(f"a silent policy did not get home in {document}")
    assert refusals > 150


@pytest.mark.parametrize("name", ["drone", "cell", "quadruped"])
@pytest.mark.parametrize("latch", [True, False])
def test_an_adversary_within_the_model_crosses_no_limit(name, latch):
    adversary = Adversary(example(name), random.Random(1), latch=latch)
    adversary.play(8000 if name == "quadruped" else 5000)
    assert (adversary.violations, adversary.stuck) == (0, 0)
    assert adversary.cycles
    assert adversary.refusals > 100
    assert adversary.closest < 0.05


def test_an_adversary_beyond_the_model_does_cross_one():
    class Cheat(Adversary):
        def _change_habits(self):
            super()._change_habits()
            self.harshness = 3

    adversary = Cheat(example("drone"), random.Random(1))
    adversary.play(4000)
    assert adversary.violations
    assert adversary.stuck


def test_separate_minima_would_be_unsound():
    modes = {
        "out": {"to": ["fast", "slow"], "rate": {"charge": -1, "cool": -1}},
        "fast": {"to": ["home"], "rate": {"cool": -8}},
        "slow": {"to": ["home"], "rate": {"charge": -8}},
        "home": {},
    }
    resources = {name: {"limit": 0, "best": 10} for name in ("charge", "cool")}
    parts = {"resources": resources, "modes": modes, "goal": {"modes": ["home"]}}
    model = ModeModel({"tick": 1, "start": "out", **parts})
    assert ModeShield(model).step("out", {"charge": 9, "cool": 1}).allowed == ("out", "slow")
    assert ModeShield(model).step("out", {"charge": 5, "cool": 5}).recovering


@pytest.mark.parametrize("size", [2, 3, 4])
def test_an_antichain_agrees_with_a_plain_list(size):
    rng, front, plain = random.Random(size), Antichain(size), []
    for _ in range(300):
        vector, probe = (tuple(rng.randrange(12) for _ in range(size)) for _ in "ab")
        covered = any(all(map(int.__le__, each, vector)) for each in plain)
        both = covered and all(map(int.__le__, probe, vector))
        assert any(all(map(int.__le__, each, vector)) for each in front.above(probe)) == both
        if sum(vector) > 5 * size:
            assert front.add(vector) != covered
            plain.append(vector)


@pytest.mark.parametrize(
    ("limit", "words"), [("MAX_POSITIONS", "positions"), ("MAX_STEPS", "steps")]
)
def test_a_model_past_the_size_limit_is_refused(monkeypatch, limit, words):
    monkeypatch.setattr(solver, limit, 1000)
    with pytest.raises(ModelError, match=f"size limit of 1,000 .*{words}. Use a longer tick"):
        example("cell")
