from copy import deepcopy

import numpy as np
import pytest
from apir_support import POSITION

from apir_shield_ros import APIR
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.errors import ConfigError

torch = pytest.importorskip("torch")
gymnasium = pytest.importorskip("gymnasium")
learn = pytest.importorskip("apir_shield_ros.learn")
check_env = pytest.importorskip("gymnasium.utils.env_checker").check_env
spaces = gymnasium.spaces

pytestmark = pytest.mark.filterwarnings("ignore:.*WARN.*(unwrapped|symmetric|render modes)")
ARM = POSITION | {"max_acceleration": 20, "inputs.policy.joints": ["b", "a"]}


class Follower(gymnasium.Env):
    """Two joints that are wherever they are sent, and are paid for being near a goal."""

    dt, action_space = 0.05, spaces.Box(-2, 2, (2,))

    def __init__(self, observation_space=None):
        self.observation_space = observation_space or spaces.Box(0, 1, (1,))
        self._observation = self.observation_space.sample()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.pose = self.np_random.uniform(0, 0.5, 2)
        return deepcopy(self._observation), {}

    def step(self, action):
        self.pose = action
        reward = -float(abs(action - [0.5, -0.25]).sum())
        return deepcopy(self._observation), reward, False, False, {}


def test_gymnasiums_checker_and_its_spec_on_the_pendulum():
    env = learn.APIRWrapper(gymnasium.make("Pendulum-v1"), APIR(-0.5, 1.0))
    check_env(env, skip_render_check=True)
    assert gymnasium.make(env.spec).observation_space.shape == (4,)


@pytest.mark.parametrize(
    "space",
    [None, spaces.Discrete(3), spaces.Dict({"camera": spaces.Box(0, 255, (4, 4), "uint8")})],
)
def test_gymnasiums_checker_on_each_kind_of_observation(space):
    check_env(learn.APIRWrapper(Follower(space), ARM, positions=lambda env: env.pose))


def test_it_sends_and_shows_what_the_layer_gives():
    env = learn.APIRWrapper(Follower(), ARM, positions=lambda env: env.pose)
    layer = learn.APIRLayer(ARM, Follower.dt)
    for seed in (0, 1):
        observation, _ = env.reset(seed=seed)
        assert observation[1:] == pytest.approx([*env.unwrapped.pose, 0, 0])
        layer.reset(start=torch.tensor(env.unwrapped.pose))
        for action in [[3.0, -3.0]] * 5 + [[np.nan, 0.0]] * 6 + [[0.0, 0.2]] * 5:
            observation, *_, info = env.step(action)
            expected = layer(torch.tensor(action, dtype=torch.float64))
            for actual in (env.unwrapped.pose, observation[1:3], info["apir_output"]):
                np.testing.assert_allclose(actual, expected, atol=1e-6)
            rate = layer.state.change * ARM["rate"]
            np.testing.assert_allclose(observation[3:], rate, atol=1e-5)


def test_float32_does_not_round_past_a_limit():
    env = learn.APIRWrapper(Follower(), APIR([-0.3, -0.3], 0.3, p2=np.inf, command_mode="target"))
    env.reset()
    assert abs(env.step([9, -9])[-1]["apir_output"].astype(float)).max() <= 0.3


@pytest.mark.parametrize(("mode", "share"), [("target", 1.0), ("direct", 0.951)])
def test_the_action_space_spans_the_limits_in_the_policys_units(mode, share):
    changes = {"command_mode": mode, "p1": 5, "inputs.policy.scale": -0.25, "limits.a.upper": 0.5}
    env = learn.APIRWrapper(Follower(), ARM | changes | {"inputs.policy.offset": [0.1, 0.3]})
    env.reset()
    for _ in range(60):
        env.step(env.action_space.low)
    assert env.unwrapped.pose == pytest.approx([0.5 * share, share], abs=1e-3)


def test_a_mode_and_writing_back(tmp_path):
    values = POSITION | {"modes": ["free", "low"], "profiles.low.upper": 0.1}
    env = learn.APIRWrapper(Follower(), values, mode=lambda env: "low")
    env.reset()
    assert max(env.step([1, 1])[0][1] for _ in range(20)) == pytest.approx(0.1)
    env.write_parameters(tmp_path / "robot.yaml")
    assert read_parameters(tmp_path / "robot.yaml") == values


def test_stable_baselines_learns_through_it():
    ppo = pytest.importorskip("stable_baselines3").PPO
    apir = APIR([-0.5, -0.5], 1.0)
    env = gymnasium.wrappers.TimeLimit(learn.APIRWrapper(Follower(), apir), 8)
    model = ppo("MlpPolicy", env, 3e-3, n_steps=256, n_epochs=4, gamma=0.5, seed=0, device="cpu")

    def final_error():
        observation, _ = env.reset()
        for _ in range(8):
            observation, reward, *_ = env.step(model.predict(observation, deterministic=True)[0])
        return -reward

    before = final_error()
    model.learn(2048)
    assert final_error() < before / 2


def test_what_does_not_fit_is_named():
    with pytest.raises(ConfigError, match="Box of 1 floats"):
        learn.APIRWrapper(Follower(), APIR(-1, 1))
    with pytest.raises(ConfigError, match="has no dt"):
        learn.APIRWrapper(gymnasium.make("MountainCarContinuous-v0"), APIR(-1, 1))
