"""What a simulated robot has beside its joints. The numbers are chosen to show results quickly."""

import math

import numpy as np

from apir_shield_ros.errors import ConfigError
from apir_shield_ros.sim.policies import Pose
from apir_shield_ros.sim.world import World


class Equipment:
    """A robot with nothing but its joints."""

    powered = True

    def step(self, dt: float) -> None:
        """Follow one step of the physics."""

    def readings(self) -> dict[str, float]:
        """What the sensors say, noise included, by the names in the robot's mode model."""
        return {}


class ArmCell(Equipment):
    """Motors that heat with the square of their effort, in a cell that a person enters at times."""

    AMBIENT, FIRST_HEAT = 25.0, 69.0  # deg C; the arm has been working
    HEATING = 14.0  # deg C/s at a motor's full effort
    COOLING_TIME = 30.0  # s
    VISIT_PERIOD, VISIT = 20.0, (5.0, 8.5)  # s; the person is inside during that part of each
    NOISE = 0.2

    def __init__(self, world: World, seed: int) -> None:
        self._world, self._random = world, np.random.default_rng(seed)
        self._full_force = abs(world.model.actuator_forcerange).max(axis=1)
        if not world.model.nu or not self._full_force.all():
            raise ConfigError("equipment arm needs a forcerange on every actuator of the model")
        self._heat = np.full(world.model.nu, self.FIRST_HEAT)

    @property
    def heat(self) -> float:
        """The true temperature of the hottest motor."""
        return float(self._heat.max())

    def step(self, dt: float) -> None:
        load = self._world.data.actuator_force / self._full_force
        cooling = (self._heat - self.AMBIENT) / self.COOLING_TIME
        self._heat += dt * (self.HEATING * load * load - cooling)

    def readings(self) -> dict[str, float]:
        enters, leaves = self.VISIT
        return {
            "heat": self.heat + self._random.uniform(-self.NOISE, self.NOISE),
            "clear": not enters <= self._world.data.time % self.VISIT_PERIOD < leaves,
        }


class Rover(Equipment):
    """A battery that feeds the wheels, and a dock at the origin that charges a standing rover."""

    CAPACITY = 2700.0  # J
    IDLE_POWER, CHARGING_POWER = 10.0, 100.0  # W
    DOCK_RADIUS = 0.6  # m
    STANDING = 0.5  # rad/s of a wheel
    BATTERY_NOISE, RANGE_NOISE = 0.3, 0.02

    def __init__(self, world: World, seed: int, battery: float) -> None:
        self._world, self._random = world, np.random.default_rng(seed)
        if world.floating_body is None:
            raise ConfigError("equipment rover needs a model whose first joint is a <freejoint>")
        self.battery = battery
        """The true charge, in percent."""

    @property
    def pose(self) -> Pose:
        x, y, _, *orientation = self._world.data.qpos[:7].tolist()
        return Pose.of(x, y, orientation)

    @property
    def twist(self) -> tuple[float, float]:
        """The speed forwards and the rate of turning."""
        velocity, yaw = self._world.data.qvel, self.pose.yaw
        return velocity[0] * math.cos(yaw) + velocity[1] * math.sin(yaw), float(velocity[5])

    @property
    def range(self) -> float:
        """The true distance from the middle of the dock."""
        return math.hypot(*self._world.data.qpos[:2])

    def step(self, dt: float) -> None:
        data = self._world.data
        wheels = data.actuator_velocity.tolist()
        drawn = (data.actuator_force * data.actuator_velocity).tolist()
        power = -self.IDLE_POWER - sum(max(each, 0.0) for each in drawn)  # braking returns nothing
        if max(map(abs, wheels)) < self.STANDING and self.range <= self.DOCK_RADIUS:
            power = self.CHARGING_POWER
        self.battery = min(max(self.battery + float(100 * power * dt / self.CAPACITY), 0.0), 100.0)
        self.powered = self.battery > 0

    def readings(self) -> dict[str, float]:
        battery, distance = self._random.uniform(-1, 1, 2).tolist()
        return {
            "battery": min(max(self.battery + self.BATTERY_NOISE * battery, 0.0), 100.0),
            "range": abs(self.range + self.RANGE_NOISE * distance),
        }
