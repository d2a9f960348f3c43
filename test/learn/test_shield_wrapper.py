import numpy as np
import pytest

from apir_shield_ros import ModeModel, ModeShield
from apir_shield_ros.config.file import read_parameters, write_parameters
from apir_shield_ros.errors import ConfigError, InputError
from apir_shield_ros.share import config_dir

torch = pytest.importorskip("torch")
gymnasium = pytest.importorskip("gymnasium")
learn = pytest.importorskip("apir_shield_ros.learn")
check_env = pytest.importorskip("gymnasium.utils.env_checker").check_env
spaces = gymnasium.spaces

pytestmark = pytest.mark.filterwarnings("ignore:.*WARN.*(unwrapped|render modes)")
MODEL = ModeModel.parse(
    """
    tick: 1
    start: rest
    resources: {heat: {limit: 10, best: 0}}
    modes:
      rest: {to: [walk], rate: {heat: [-2, -2]}}
      walk: {to: [rest, run], rate: {heat: [1, 1]}}
      run: {to: [walk], rate: {heat: [2, 2]}}
    goal: {modes: [rest]}
    """
)


class Runner(gymnasium.Env):
    """Is paid for speed, and does not mind overheating."""

    action_space, observation_space = spaces.Discrete(3), spaces.Box(0, 99, (1,))
    hottest = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.heat = self.steps = 0
        return np.zeros(1, np.float32), {"readings": {"heat": 0}}

    def step(self, action):
        self.heat, self.steps = max(self.heat + (-2, 1, 2)[action], 0), self.steps + 1
        self.hottest = max(self.hottest, self.heat)
        info = {"readings": {"heat": self.heat}}
        return np.float32([self.heat / 10]), float(action) ** 2, False, self.steps == 12, info


def searched():
    def transition(heat, action):
        return None if (heat := max(heat + (-2, 1, 2)[action], 0)) > 10 else heat

    search = learn.FeasibilitySearch(transition, (0).__eq__, 3)
    return learn.OracleWrapper(Runner(), lambda env: search.allowed(env.heat), MODEL.distance)


WRAPPERS = {"model": lambda: learn.ShieldWrapper(Runner(), MODEL), "oracle": searched}


@pytest.mark.parametrize("kind", WRAPPERS)
def test_gymnasiums_checker(kind):
    check_env(WRAPPERS[kind]())


@pytest.mark.parametrize("kind", WRAPPERS)
def test_run_is_replaced_on_the_tick_at_which_it_would_overheat(kind):
    bare, env = Runner(), WRAPPERS[kind]()
    bare.reset(), env.reset()
    infos = [(bare.step(2), env.step(2))[1][-1] for _ in range(12)]
    assert bare.hottest > 10 >= env.unwrapped.hottest >= 9
    assert [info["shield_intervened"] for info in infos[1:6]].count(True) >= 1
    assert all(info["shield_intervened"] == (info["shield_action"] != 2) for info in infos)


def test_it_decides_as_the_running_shield_does_and_shows_the_mask():
    env, random = learn.ShieldWrapper(Runner(), MODEL), np.random.default_rng(0)
    for _ in range(10):
        shield, (observation, info) = ModeShield(MODEL), env.reset()
        for request in random.choice(3, 12, p=[0.2, 0.2, 0.6]):
            decision = shield.step(request, info["readings"])
            assert observation[1:4].tolist() == env.action_masks().tolist() == list(decision.mask)
            observation, *_, info = env.step(request)
            assert MODEL.modes[info["shield_action"]] == decision.mode


def test_the_nodes_file_is_loaded_and_written_back(tmp_path):
    model = str(config_dir() / "sim" / "arm_modes.yaml")
    values = {"model": model, "assume_start": True, "beta": 3, "selection": "sample"}
    write_parameters(path := tmp_path / "robot.yaml", values, "/**/shield")
    env = learn.ShieldWrapper(Runner(), path, lambda *_: {"clear": True, "heat": 55})
    check_env(env)
    assert env.redistributor.beta == 3
    env.write_parameters(path, {"beta": 2})
    assert read_parameters(path, "/shield") == values | {"beta": 2}
    with pytest.raises(ConfigError, match="beta"):
        env.write_parameters(path, {"beta": -1})


@pytest.mark.parametrize("trainer", ["PPO", "MaskablePPO", "ShieldedPolicy"])
def test_stable_baselines_learns_through_it_and_never_overheats(tmp_path, trainer):
    contrib, env = pytest.importorskip("sb3_contrib"), learn.ShieldWrapper(Runner(), MODEL)
    from stable_baselines3 import PPO

    from apir_shield_ros.learn.sb3 import ShieldedPolicy

    kind, policy = PPO if trainer == "PPO" else contrib.MaskablePPO, "MlpPolicy"
    options = {"n_steps": 192, "n_epochs": 4, "seed": 0, "device": "cpu"}
    if trainer == "ShieldedPolicy":
        policy, options["policy_kwargs"] = ShieldedPolicy, {"redistributor": env.redistributor}
    model = kind(policy, env, 3e-3, **options).learn(1152)
    returns = model.get_env().envs[0].get_episode_rewards()
    assert np.mean(returns[-16:]) > 1.2 * np.mean(returns[:16])
    assert env.unwrapped.hottest <= 10

    if trainer == "ShieldedPolicy":
        model.save(tmp_path / "model.zip")
        loaded, seen = kind.load(tmp_path / "model.zip").policy, torch.tensor(env.reset()[0][None])
        raw = loaded.get_distribution(seen).distribution.probs
        probs = loaded.get_distribution(seen, env.action_masks()).distribution.probs
        expected = env.redistributor(raw.log(), env.action_masks()).probabilities()
        torch.testing.assert_close(probs, expected)


def test_bad_use_is_named():
    with pytest.raises(ConfigError, match=r"must be Discrete\(3\)"):
        learn.ShieldWrapper(gymnasium.make("CartPole-v1"), MODEL)
    with pytest.raises(InputError, match="needs info"):
        learn.ShieldWrapper(gymnasium.make("MountainCar-v0"), MODEL).reset()
    with pytest.raises(InputError, match="must give 3 booleans"):
        learn.OracleWrapper(Runner(), lambda env: [True]).reset()
    env = learn.OracleWrapper(Runner(), lambda env: [False] * 3)
    env.reset()
    with pytest.raises(InputError, match="from 0 to 2"):
        env.step(3)
    with pytest.raises(InputError, match="no mode is allowed"):
        env.step(0)
