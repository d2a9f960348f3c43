"""An MJCF model in MuJoCo: its joints, their actuators, and time."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError, suggest

try:
    import mujoco
except ImportError:
    mujoco = None

_ELEMENTS = {"position": "<position>", "velocity": "<velocity>", "effort": "<motor>"}


class DivergedError(RuntimeError):
    """The physics has blown up."""


class World:
    """Starts at the keyframe `home`, else at the first one, with every position servo holding."""

    def __init__(self, path: Path, sags: bool = False) -> None:
        if mujoco is None:
            raise ConfigError("the simulator needs MuJoCo: pip install 'apir_shield_ros[sim]'")
        if not path.is_file():
            raise ConfigError(f"there is no model file {path}")
        # MuJoCo would otherwise write a log file into the working folder.
        self.warnings: list[str] = []
        mujoco.set_mju_user_warning(self.warnings.append)
        try:
            self.model = model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            reason = " ".join(str(error).split())
            raise ConfigError(f"{path} is not a valid MJCF model: {reason}") from None
        if not 1e-6 <= model.opt.timestep <= 1:
            raise ConfigError(f"{path}: the timestep {model.opt.timestep:g} is not from 1e-6 to 1")
        if sags:
            model.body_gravcomp[:] = 0
        self.data = data = mujoco.MjData(model)
        if model.nkey:
            home = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, "home")
            mujoco.mj_resetDataKeyframe(model, data, max(home, 0))
        mujoco.mj_forward(model, data)
        for actuator in range(model.nu):
            if self._interface_of(actuator) == "position":
                data.ctrl[actuator] = data.actuator_length[actuator]
        scalar = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))
        ids = [i for i in range(model.njnt) if model.jnt_type[i] in scalar and model.joint(i).name]
        self.joints: tuple[str, ...] = tuple(model.joint(i).name for i in ids)
        """The named hinges and sliders, which `positions`, `velocities` and `efforts` follow."""
        self._positions, self._dofs = model.jnt_qposadr[ids], model.jnt_dofadr[ids]
        floats = model.njnt and model.jnt_type[0] == int(mujoco.mjtJoint.mjJNT_FREE)
        self.floating_body: int | None = int(model.jnt_bodyid[0]) if floats else None
        """The base of a mobile robot, if the first joint is a free one."""
        self._steps = 0

    @property
    def positions(self) -> Floats:
        return np.asarray(self.data.qpos[self._positions])

    @property
    def velocities(self) -> Floats:
        return np.asarray(self.data.qvel[self._dofs])

    @property
    def efforts(self) -> Floats:
        return np.asarray(self.data.qfrc_actuator[self._dofs])

    def actuated(self) -> dict[str, str]:
        """The interface of each joint that can be commanded, in the order of the actuators."""
        model, found = self.model, {}
        for actuator in np.flatnonzero(model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)):
            joint = model.joint(model.actuator_trnid[actuator, 0]).name
            if joint in self.joints and (interface := self._interface_of(int(actuator))):
                found[joint] = interface
        return found

    def actuators(self, joints: Sequence[str], interface: str) -> tuple[list[int], Floats]:
        """For each joint its actuator, and the control that stands for one unit of `interface`."""
        model = self.model
        chosen = [self._actuator(joint, interface) for joint in joints]
        gears = model.actuator_gear[chosen, 0]
        gains = model.actuator_gainprm[chosen, 0]
        if interface == "effort":
            return chosen, 1 / (gears * gains)
        feedback = model.actuator_biasprm[chosen, 1 if interface == "position" else 2]
        return chosen, -feedback * gears / gains

    def advance(
        self, time: int, after_step: Callable[[float], None], blocked: Sequence[int] = ()
    ) -> None:
        """Step up to `time` nanoseconds, calling `after_step` with each step's length.

        The `blocked` ones of `joints` stay where they are.
        """
        step, places = self.model.opt.timestep, list(blocked)
        held_at = self.positions[places] if places else None
        while self._steps < round(time / SECOND / step):
            before = self.data.time
            mujoco.mj_step(self.model, self.data)
            self._steps += 1
            if places:
                self.data.qpos[self._positions[places]] = held_at
                self.data.qvel[self._dofs[places]] = 0
            # On such a warning MuJoCo resets the model and goes on, as if the robot had leapt.
            if self.warnings and (self.data.time <= before or "unstable" in self.warnings[-1]):
                raise DivergedError(f"{self.warnings[-1]} Try a shorter timestep or softer gains.")
            after_step(step)

    def _actuator(self, joint: str, interface: str) -> int:
        if joint not in self.joints:
            raise ConfigError(
                f"the model has no hinge or slide joint '{joint}'; {suggest(joint, self.joints)}"
            )
        model = self.model
        on_joint = (model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)) & (
            model.actuator_trnid[:, 0] == model.joint(joint).id
        )
        found = {self._interface_of(int(i)): int(i) for i in np.flatnonzero(on_joint)}
        if interface not in found:
            has = " and ".join(_ELEMENTS.get(kind, "another kind") for kind in found) or "none"
            raise ConfigError(
                f"joint '{joint}' needs a {_ELEMENTS[interface]} actuator for interface "
                f"{interface}; in the model it has {has}"
            )
        return found[interface]

    def _interface_of(self, actuator: int) -> str:
        """Judged by the force law, since MuJoCo compiles every actuator to a `general` one."""
        view: Any = self.model.actuator(actuator)
        integrates = view.dyntype[0] == int(mujoco.mjtDyn.mjDYN_INTEGRATOR)
        if integrates or view.gaintype[0] != int(mujoco.mjtGain.mjGAIN_FIXED):
            return ""
        if not view.gainprm[0] or not view.gear.any():
            return ""
        if view.biastype[0] == int(mujoco.mjtBias.mjBIAS_NONE) or not view.biasprm[:3].any():
            return "effort"
        return "position" if view.biasprm[1] else "velocity" if view.biasprm[2] else ""
