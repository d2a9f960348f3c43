"""Parameters and messages for the tests of the limiter and its node."""

from types import SimpleNamespace

import numpy as np

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.kernel.equation import aim_at, exact_step, follow
from apir_shield_ros.apir.kernel.memory import memory_of
from apir_shield_ros.apir.tables import joint_row
from apir_shield_ros.clock import SECOND, nanoseconds
from apir_shield_ros.config.apir import apir_settings, keep_neutrals, require_effect
from apir_shield_ros.messages.receiver import Receiver

POSITION = {
    "joints": ["a", "b"],
    "interface": "position",
    "command_mode": "target",
    "rate": 100,
    "lower": -0.5,
    "upper": 1.0,
    "max_rate": 2.0,
    "max_tracking_error": np.inf,
}
VELOCITY = {k: v for k, v in POSITION.items() if k != "max_tracking_error"} | {
    "interface": "velocity"
}
EFFORT = VELOCITY | {"interface": "effort", "stop_value": 0.25}
TWIST = VELOCITY | {
    "joints": ["linear_x", "angular_z"],
    "inputs.policy.type": "geometry_msgs/msg/Twist",
}


def equation_alone(apir, u, command, dt):
    """One step without any clamp, in the dtype of the arguments."""
    memory = memory_of(apir.options, joint_row(apir, apir.neutral, command))
    aim_at(memory, 0, command, dt, settles=False)
    return follow(memory, 0, u, dt, exact_step)


def data(*values):
    return SimpleNamespace(data=values)


def mode(name):
    return SimpleNamespace(data=name)


def header(stamp):
    return SimpleNamespace(stamp=SimpleNamespace(sec=stamp // SECOND, nanosec=stamp % SECOND))


def joint_state(names, position=(), velocity=(), effort=(), stamp=0):
    return SimpleNamespace(
        header=header(stamp), name=names, position=position, velocity=velocity, effort=effort
    )


def twist(forward, turn):
    return SimpleNamespace(
        linear=SimpleNamespace(x=forward, y=0.0, z=0.0),
        angular=SimpleNamespace(x=0.0, y=0.0, z=turn),
    )


class Rig:
    """A limiter and a clock. What `run` is given is delivered before each of its ticks."""

    def __init__(self, values, pose=None, now=100 * SECOND, compiled=None, listens_for=0):
        self.values = dict(values)
        self.loop = ControlLoop(apir_settings(values), compiled, listens_for)
        self.supervisor, self.receiver = self.loop.supervisor, Receiver(self.loop)
        self.now = now
        self.period = nanoseconds(1 / self.loop.settings.rate)
        if pose is not None:
            self.measure(pose)

    def measure(self, pose):
        return self.receiver.on_measurement(joint_state(self.values["joints"], pose), self.now)

    def send(self, message, source="policy"):
        message = data(*message) if isinstance(message, list) else message
        return self.receiver.on_command(source, message, self.now)

    @property
    def settings(self):
        return self.loop.settings

    def tick(self):
        return self.loop.tick(self.now)

    def select(self, name):
        return self.receiver.on_mode(mode(name), self.now)

    def deactivate(self):
        """The outputs of the stop, one a period."""
        self.supervisor.deactivate(0)
        outputs = []
        while (output := self.loop.tick_deactivation(len(outputs) * self.period)) is not None:
            outputs.append(output)
        return outputs

    def watchdog_stop(self):
        """A second without a heartbeat, while a watchdog listened."""
        self.supervisor.heartbeat.on_sent(True, True, 0)
        return self.loop.guard(None, self.now, SECOND)

    def retune(self, changes):
        require_effect(self.values, self.values | changes)
        values = keep_neutrals(self.values | changes, self.loop.settings)
        self.supervisor.retune(apir_settings(values))
        self.values = values

    def run(self, seconds, command=None, pose=None, mode_name=None, source="policy"):
        """The outputs sent in that time, shaped (ticks, joints)."""
        outputs = []
        for _ in range(round(seconds * SECOND / self.period)):
            self.now += self.period
            if mode_name is not None:
                self.receiver.on_mode(mode(mode_name), self.now)
            if pose is not None:
                self.measure(pose)
            if command is not None:
                self.send(command, source)
            if (output := self.loop.tick(self.now)) is not None:
                outputs.append(output)
        return np.array(outputs).reshape(-1, len(self.values["joints"]))

    @property
    def status(self):
        return str(self.supervisor.status)
