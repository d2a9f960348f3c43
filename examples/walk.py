"""Walk a published policy through `Limiter` in MuJoCo, and compare that with walking without it.

python examples/walk.py FOLDER [--robot g1] [--params robot.yaml] [--push 0.4] [--seeds 3]

FOLDER is a clone of unitree_rl_gym, or a folder into which holosoma's packages were installed.
The exit status is 1 if the robot falls, or changes its speed, only because of the limiter.
"""

import argparse
import math
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from walking_policies import Senses, find_policy

from apir_shield_ros import Limiter
from apir_shield_ros.cli import main as apir_shield
from apir_shield_ros.errors import InputError

POLICY_PERIOD, WARM_UP, PUSH_PERIOD = 0.02, 2.0, 2.0
FALLEN_TILT, SPEED_TOLERANCE = math.radians(60), 0.05


class Walk(NamedTuple):
    fell_at: float | None
    speed: float
    """Forwards, in m/s, after the warm-up."""
    cut_share: float
    """Of the ticks in which some joint's output differed from its command by over 0.01 rad."""

    def __str__(self):
        return f"{self.speed:.3f} m/s" if self.fell_at is None else f"fell at {self.fell_at:.1f} s"


def import_limits(policy, path):
    """The parameter file that `apir_shield import-limits` writes with its defaults."""
    options = ["--interface", "position", "--command-mode", "target", "--out", str(path)]
    if apir_shield(["import-limits", str(policy.urdf), *options]):
        sys.exit(2)
    return path


def walk(policy, limiter=None, seconds=10.0, push=0.0, seed=0):
    """The driver is a PD loop at the physics' rate, as on the real robots."""
    model = mujoco.MjModel.from_xml_path(str(policy.scene))
    model.opt.timestep = step = policy.timestep
    data, rng = mujoco.MjData(model), np.random.default_rng(seed)
    joints = [model.joint(index).name for index in model.actuator_trnid[:, 0]]
    if limiter and (sorted(limiter.joints) != sorted(joints) or limiter.period < step):
        raise InputError(f"the file must have the joints {joints}, at {1 / step:g} Hz or less")
    order = [joints.index(joint) for joint in limiter.joints] if limiter else []
    position, velocity = data.qpos[7:], data.qvel[6:]
    position[:] = policy.default_pose + rng.uniform(-0.02, 0.02, len(joints))
    mujoco.mj_forward(model, data)
    act, target, speeds, cuts = policy.start(), position.copy(), [], []

    for tick in range(round(seconds / step)):
        t, base = tick * step, data.xmat[1].reshape(3, 3)
        if base[2, 2] < math.cos(FALLEN_TILT):
            return Walk(t, math.nan, float(np.mean(cuts or 0)))
        if tick and tick % round(PUSH_PERIOD / step) == 0:
            angle = rng.uniform(0, 2 * math.pi)
            data.qvel[:2] += push * np.array([math.cos(angle), math.sin(angle)])
        if tick % round(POLICY_PERIOD / step) == 0:
            command = act(Senses(t, data.qvel[3:6], -base[2], position, velocity))
            if limiter:
                limiter.command(t, command[order])

        if limiter:
            limiter.measure(t, position[order], velocity[order])
            if out := limiter.tick(t):
                target[order] = out.position
            cuts.append(abs(target - command).max() > 0.01)
        else:
            target = command
        data.ctrl[:] = policy.kp * (target - position) - policy.kd * velocity
        mujoco.mj_step(model, data)
        if t >= WARM_UP:
            speeds.append(data.qvel[:2] @ base[:2, 0] / np.linalg.norm(base[:2, 0]))
    return Walk(None, float(np.mean(speeds)), float(np.mean(cuts or 0)))


def compare(policy, params, seconds, push, seeds):
    """Prints a row for each seed, and returns whether the limiter did no harm in any."""
    print("| Seed | Without the limiter | Through it | Ticks cut, % |\n|---|---|---|---|")
    harmless = True
    for seed in range(seeds):
        free, limited = (walk(policy, x, seconds, push, seed) for x in (None, Limiter(params)))
        print(f"| {seed} | {free} | {limited} | {100 * limited.cut_share:.0f} |")
        if free.fell_at is None:
            harmless &= abs(limited.speed - free.speed) <= SPEED_TOLERANCE
    return harmless


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--robot", default="g1", help="g1, h1 or h1_2; holosoma has g1")
    parser.add_argument(
        "--params", type=Path, help="in radians; by default, imported from the URDF"
    )
    parser.add_argument("--push", type=float, default=0.0, help=f"m/s, every {PUSH_PERIOD:g} s")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    if not options.seconds > WARM_UP or options.seeds < 1:
        parser.error(f"it takes at least one seed, and more than {WARM_UP:g} seconds")
    try:
        policy = find_policy(options.folder, options.robot)
        with tempfile.TemporaryDirectory() as scratch:
            params = options.params or import_limits(policy, Path(scratch) / "robot.yaml")
            harmless = compare(policy, params, options.seconds, options.push, options.seeds)
    except InputError as error:
        parser.error(str(error))
    if not harmless:
        sys.exit(f"The limiter made it fall, or changed its speed by over {SPEED_TOLERANCE} m/s.")


if __name__ == "__main__":
    main()
