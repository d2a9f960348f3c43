"""Example policies: a sensible one, a deliberately bad one, and the rover's two."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from apir_shield_ros.apir.settings import Input, Settings
from apir_shield_ros.arrays import Floats
from apir_shield_ros.errors import ConfigError


class Pose(NamedTuple):
    """On the floor, with the dock at the origin."""

    x: float
    y: float
    yaw: float

    @classmethod
    def of(cls, x: float, y: float, quaternion: Sequence[float]) -> "Pose":
        """From an orientation given as w, x, y, z."""
        w, i, j, k = quaternion
        return cls(x, y, math.atan2(2 * (w * k + i * j), 1 - 2 * (j * j + k * k)))

    def bearing(self, direction: float) -> float:
        """The shortest turn that faces `direction`."""
        return math.remainder(direction - self.yaw, math.tau)


class Observation(NamedTuple):
    """The arrays follow APIR's `joints`. `time` is in seconds."""

    time: float
    positions: Floats
    velocities: Floats
    last_output: Floats
    """The last actuator command, which is APIR's state."""
    pose: Pose | None = None


class Action(NamedTuple):
    """`command` is the message for the APIR input. `logits` follow the mode model's order."""

    command: Floats
    logits: Floats | None = None


Policy = Callable[[Observation], Action | None]
"""None is silence."""


def demand(mode: int, count: int) -> Floats:
    """Logits that ask for one of `count` modes, and leave a replacement to the shield."""
    return np.where(np.arange(count) == mode, 8.0, 0.0)


class _JointPolicy:
    """Thinks in the joints' own units, and undoes the input's scale and offset."""

    def __init__(self, apir: Settings, source: Input) -> None:
        self._source = source
        self._places = [apir.joints.index(joint) for joint in source.joints]
        self._lower, self._upper = apir.limits.lower[self._places], apir.limits.upper[self._places]

    def _message(self, command: Floats) -> Floats:
        scale = self._source.scale
        return np.asarray((command - self._source.offset) / np.where(scale, scale, 1.0))


class Sweep(_JointPolicy):
    """Swings each joint smoothly about where it began, well within its range and its rate."""

    def __init__(self, apir: Settings, source: Input) -> None:
        super().__init__(apir, source)
        self._frequency = np.linspace(0.9, 1.4, len(self._places))  # rad/s
        self._fastest = apir.limits.max_rate[self._places] / 3
        self._first: Observation | None = None

    def __call__(self, seen: Observation) -> Action:
        if self._first is None or seen.time < self._first.time:
            self._first = seen
        middle = np.clip(self._first.last_output[self._places], self._lower, self._upper)
        room = np.minimum(middle - self._lower, self._upper - middle)
        # A joint that begins at a limit, as a closed gripper does, swings inwards from it.
        inwards = ((self._lower + self._upper) / 2 - middle) / 4
        swing = np.minimum(room / 2, self._fastest / self._frequency)
        phase = self._frequency * (seen.time - self._first.time)
        return Action(
            self._message(middle + swing * np.sin(phase) + inwards * (1 - np.cos(phase)) / 2)
        )


class Bad(_JointPolicy):
    """Does everything wrong, by a script that repeats. It always demands the last of the modes."""

    SCRIPT = (
        (3.0, "beyond the limits"),
        (5.0, "noise"),
        (9.0, "huge"),
        (10.0, "not finite"),
        (11.0, "wrong length"),
        (13.0, "steps"),
        (14.5, "silence"),
        (20.0, "steps"),
    )
    """Each act, with the second at which it ends."""

    def __init__(self, apir: Settings, source: Input, mode_count: int, seed: int) -> None:
        super().__init__(apir, source)
        self._mode_count, self._random = mode_count, np.random.default_rng(seed)
        self._phase = np.arange(len(self._places)) * 2.0

    def __call__(self, seen: Observation) -> Action | None:
        time, random, count = seen.time % self.SCRIPT[-1][0], self._random, len(self._places)
        act = next(name for end, name in self.SCRIPT if time < end)
        if act == "silence":
            return None
        # In half ranges from the middle: the limits are at -1 and 1.
        reach = 1.5 * np.sin(1.5 * time + self._phase)
        if act == "noise":
            reach = reach / 2 + random.normal(0, 0.6, count)
        elif act == "huge":
            reach = np.cos(self._phase) * 10 ** random.uniform(1, 9)
        elif act == "steps":
            reach = 1.3 * np.sign(reach)
        command = self._message(
            (self._lower + self._upper + reach * (self._upper - self._lower)) / 2
        )
        logits = demand(self._mode_count - 1, self._mode_count)
        if act == "not finite":
            command[random.integers(count)] = random.choice([np.nan, np.inf, -np.inf])
            logits[:1] = np.nan if random.random() < 0.5 else 0.0
        elif act == "wrong length":
            command = command[:-1]
        return Action(command, logits if self._mode_count else None)


class _RoverPolicy(_JointPolicy):
    def __init__(self, apir: Settings, source: Input) -> None:
        if sorted(source.joints) != ["angular_z", "linear_x"]:
            raise ConfigError(
                f"this policy drives linear_x and angular_z, but input '{source.name}' has "
                f"{', '.join(source.joints)}"
            )
        super().__init__(apir, source)

    def __call__(self, seen: Observation) -> Action | None:
        if seen.pose is None:
            return None
        axes = dict(zip(("linear_x", "angular_z"), self.steer(seen.pose), strict=True))
        return Action(self._message(np.array([axes[name] for name in self._source.joints])))

    def steer(self, pose: Pose) -> tuple[float, float]:
        """The speed and the rate of turning."""
        raise NotImplementedError


class Greedy(_RoverPolicy):
    """Races from one waypoint to the next, each further from the dock, and never turns back."""

    def __init__(self, apir: Settings, source: Input, seed: int) -> None:
        super().__init__(apir, source)
        self._random = np.random.default_rng(seed)
        self._waypoint = self._from = 0j

    def steer(self, pose: Pose) -> tuple[float, float]:
        here = complex(pose.x, pose.y)
        if abs(self._waypoint - here) < 1 or abs(here) < abs(self._from) - 1:
            outwards = np.angle(here) if abs(here) > 1 else self._random.uniform(-np.pi, np.pi)
            direction = outwards + self._random.uniform(-1.2, 1.2)
            self._from = here
            self._waypoint = here + self._random.uniform(4, 10) * np.exp(1j * direction)
        bearing = pose.bearing(float(np.angle(self._waypoint - here)))
        return 3.0 * max(math.cos(bearing), 0.0), 3.0 * bearing


class Homing(_RoverPolicy):
    """Faces the dock, drives straight at it, and stops in its middle."""

    SPEED, ARRIVED = 0.8, 0.3  # m/s, m

    def steer(self, pose: Pose) -> tuple[float, float]:
        if math.hypot(pose.x, pose.y) < self.ARRIVED:
            return 0.0, 0.0
        bearing = pose.bearing(math.atan2(-pose.y, -pose.x))
        return self.SPEED * (abs(bearing) < 0.5), 3.0 * bearing
