"""Other people's walking policies for walk.py, read from the user's own copy of their projects.

Each `start()` gives a function from `Senses` to joint targets in radians, in the order of the
model's actuators. All are asked to walk forwards at 0.5 m/s.
"""

import json
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from apir_shield_ros.errors import InputError

WANTED_VELOCITY = np.array([0.5, 0.0, 0.0])
"""Forwards, sideways and turning."""


class Senses(NamedTuple):
    t: float
    angular_velocity: np.ndarray
    gravity: np.ndarray
    """Its direction. Both are in the frame of the base."""
    position: np.ndarray
    velocity: np.ndarray


class UnitreePolicy:
    """A TorchScript policy of unitree_rl_gym, with the settings of its MuJoCo deployment."""

    GAIT_PERIOD = 0.8

    def __init__(self, settings, weights, scene, urdf):
        self._settings, self._weights, self.scene, self.urdf = settings, weights, scene, urdf
        self.timestep = settings["simulation_dt"]
        self.kp, self.kd = np.array(settings["kps"]), np.array(settings["kds"])
        self.default_pose = np.array(settings["default_angles"])

    def start(self):
        import torch

        settings, action = self._settings, np.zeros(len(self.kp))
        network = torch.jit.load(self._weights)  # afresh, since it has a memory

        def act(senses):
            phase = 2 * math.pi * senses.t / self.GAIT_PERIOD
            observation = [
                senses.angular_velocity * settings["ang_vel_scale"],
                senses.gravity,
                WANTED_VELOCITY * settings["cmd_scale"],
                (senses.position - self.default_pose) * settings["dof_pos_scale"],
                senses.velocity * settings["dof_vel_scale"],
                action,
                [math.sin(phase), math.cos(phase)],
            ]
            with torch.no_grad():
                action[:] = network(torch.tensor(np.concatenate(observation)[None]).float())[0]
            return self.default_pose + settings["action_scale"] * action

        return act


class HolosomaPolicy:
    """Holosoma's ONNX policy for a G1 with 29 joints. The figures are from its configuration."""

    GAIT_PERIOD, ACTION_SCALE, timestep = 1.0, 0.25, 0.002
    _LEG, _WAIST = (-0.312, 0, 0, 0.669, -0.363, 0), (0, 0, 0)
    _ARMS = (0.2, 0.2, 0, 0.6, 0, 0, 0, 0.2, -0.2, 0, 0.6, 0, 0, 0)
    default_pose = np.array([*_LEG, *_LEG, *_WAIST, *_ARMS])

    def __init__(self, folder):
        import onnxruntime

        robot = folder / "holosoma/data/robots/g1"
        self.scene, self.urdf = (
            robot / "scenes/scene_g1_29dof_wbt_plane.xml",
            robot / "g1_29dof.urdf",
        )
        weights = folder / "holosoma_inference/models/loco/g1_29dof/ppo_g1_29dof.onnx"
        self._network = onnxruntime.InferenceSession(weights)
        stored = self._network.get_modelmeta().custom_metadata_map
        self.kp, self.kd = (np.array(json.loads(stored[key])) for key in ("kp", "kd"))

    def start(self):
        action = np.zeros(len(self.kp))

        def act(senses):
            phases = 2 * math.pi * senses.t / self.GAIT_PERIOD + np.array([0, math.pi])
            # In the alphabetical order of holosoma's names for them.
            observation = [
                action,
                senses.angular_velocity * 0.25,
                WANTED_VELOCITY[2:],
                WANTED_VELOCITY[:2],
                np.cos(phases),
                senses.position - self.default_pose,
                senses.velocity * 0.05,
                senses.gravity,
                np.sin(phases),
            ]
            row = np.concatenate(observation, dtype=np.float32)[None]
            action[:] = self._network.run(None, {"actor_obs": row})[0][0]
            return self.default_pose + self.ACTION_SCALE * action

        return act


_UNITREE_URDFS = {"g1": "g1_12dof.urdf", "h1": "urdf/h1.urdf", "h1_2": "h1_2_12dof.urdf"}


def find_policy(folder: Path, robot: str):
    """Also takes a folder with just deploy.yaml, policy.pt, scene.xml and robot.urdf in it."""
    deploy = folder / "deploy/deploy_mujoco/configs" / f"{robot}.yaml"
    if deploy.is_file() and robot in _UNITREE_URDFS:
        settings = yaml.safe_load(deploy.read_bytes())
        weights, scene = (
            Path(settings[key].replace("{LEGGED_GYM_ROOT_DIR}", str(folder)))
            for key in ("policy_path", "xml_path")
        )
        return UnitreePolicy(settings, weights, scene, scene.parent / _UNITREE_URDFS[robot])
    if (folder / "deploy.yaml").is_file():
        files = (folder / name for name in ("policy.pt", "scene.xml", "robot.urdf"))
        return UnitreePolicy(yaml.safe_load((folder / "deploy.yaml").read_bytes()), *files)
    if robot == "g1" and all((folder / x).is_dir() for x in ("holosoma", "holosoma_inference")):
        return HolosomaPolicy(folder)
    raise InputError(
        f"{folder} has no policy for '{robot}': it must be a clone of unitree_rl_gym (g1, h1, "
        "h1_2), or hold the packages holosoma and holosoma_inference (g1)"
    )
