"""A simulated robot behind the driver that an APIR node expects."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from apir_shield_ros.apir.settings import Output, Settings
from apir_shield_ros.arrays import Floats, Slots
from apir_shield_ros.clock import TickGrid, nanoseconds
from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.errors import ConfigError, MessageError
from apir_shield_ros.messages.decode import Decoder
from apir_shield_ros.messages.types import FLOAT64_ARRAY, TWIST_TYPES
from apir_shield_ros.sim.equipment import ArmCell, Equipment, Rover
from apir_shield_ros.sim.flaws import Flaws
from apir_shield_ros.sim.parameters import SIM_PARAMETERS
from apir_shield_ros.sim.world import World

_FASTEST_DEFAULT_RATE = 500.0  # Hz; each node pays for every message on /clock
_WHEEL_KEYS = ("wheels.joints", "wheels.radius", "wheels.separation")


class Simulation:
    """Like a forward controller, it limits nothing and applies the last command for ever.

    `values` are `sim_node`'s parameters, with `model` relative to `folder`. Without `apir`, it
    takes an array of every actuated joint on `actuator/command`.
    """

    def __init__(self, values: Values, apir: Settings | None, folder: Path) -> None:
        self.values = values = Schema(SIM_PARAMETERS).validate(values)
        self.world = world = World(folder / Path(values["model"]).expanduser(), values["sag"])
        self.flaws = Flaws(world, values)
        self.input = form = apir.output if apir else _every_actuator(world)
        """The actuator topic."""
        usual = min(apir.rate, _FASTEST_DEFAULT_RATE) if apir else _FASTEST_DEFAULT_RATE
        self.rate: float = values.get("rate", usual)
        self.time = 0
        """In nanoseconds."""
        self._grid, self._ticks = TickGrid(self.rate, 0), 0
        self._decoder = Decoder(form.type, form.joints, form.channel)
        joints, mixing = form.joints, np.eye(len(form.joints))
        if form.type in TWIST_TYPES:
            joints, mixing = _differential_drive(values, form.joints)
        self._actuators, gains = world.actuators(joints, form.channel)
        self._mixing = gains[:, None] * mixing
        self._command: Floats = np.zeros(len(form.joints))
        if form.channel == "position":
            self._command = world.positions[[world.joints.index(joint) for joint in joints]]
        elif apir:
            self._command = apir.stop_value.copy()
        self._under_way: deque[tuple[int, Slots, Floats]] = deque()
        self.equipment = Equipment()
        if values["equipment"] == "arm":
            self.equipment = ArmCell(world, values["seed"])
        elif values["equipment"] == "rover":
            self.equipment = Rover(world, values["seed"], values["battery"])

    def receive(self, message: Any) -> None:
        """Obey a message from the actuator topic, or raise MessageError and obey none of it."""
        slots, values, _ = self._decoder.decode(message)
        if not np.isfinite(values).all():
            raise MessageError("not finite", "a value is NaN or infinite")
        self._under_way.append((self.time + nanoseconds(self.values["delay"]), slots, values))

    def tick(self) -> None:
        """Advance by one period of `rate`."""
        while self._under_way and self._under_way[0][0] <= self.time:
            _, slots, values = self._under_way.popleft()
            self._command[slots] = values
        control = self._mixing @ self._command if self.equipment.powered else 0.0
        self.world.data.ctrl[self._actuators] = control
        self._ticks += 1
        self.time = self._grid.time(self._ticks)
        self.world.advance(self.time, self.equipment.step, self.flaws.blocked_joints(self.time))


def _every_actuator(world: World) -> Output:
    interfaces = world.actuated()
    if not interfaces:
        raise ConfigError("the model has no <position>, <velocity> or <motor> on a named joint")
    first = next(iter(interfaces.values()))
    return Output("actuator/command", FLOAT64_ARRAY, tuple(interfaces), first)


def _differential_drive(values: Values, axes: tuple[str, ...]) -> tuple[tuple[str, ...], Floats]:
    """The wheels, and the matrix from a Twist's axes to their speeds."""
    if any(key not in values for key in _WHEEL_KEYS) or len(values["wheels.joints"]) != 2:
        raise ConfigError(
            "to follow a Twist, the simulator needs wheels.joints (the left one and the right "
            "one), wheels.radius and wheels.separation"
        )
    wheels, radius, separation = (values[key] for key in _WHEEL_KEYS)
    columns = {"linear_x": (1, 1), "angular_z": (-separation / 2, separation / 2)}
    for axis in axes:
        if axis not in columns:
            raise ConfigError(f"two wheels cannot follow {axis}, only linear_x and angular_z")
    return wheels, np.array([columns[axis] for axis in axes]).T / radius
