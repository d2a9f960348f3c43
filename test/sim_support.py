"""The simulated robots in a closed loop without ROS: real physics, runners, limiter and shield."""

import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.settings import Output
from apir_shield_ros.clock import SECOND, nanoseconds
from apir_shield_ros.config.apir import apir_settings
from apir_shield_ros.config.file import read_parameters
from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.messages.receiver import Receiver
from apir_shield_ros.share import config_dir
from apir_shield_ros.shield import ModeModel, ModeShield
from apir_shield_ros.sim.policy_runner import PolicyRunner
from apir_shield_ros.sim.simulation import Simulation

FOLDER = config_dir() / "sim"


def section(robot, node):
    return read_parameters(FOLDER / f"{robot}.yaml", f"/{node}")


def new(_type, /, **fields):
    return Fields(**fields)


def joint_state(names, position, velocity=()):
    header = Fields(stamp=Fields(sec=0, nanosec=0))
    return Fields(header=header, name=names, position=position, velocity=velocity)


def odometry(rover):
    (x, y, yaw), (speed, turning) = rover.pose, rover.twist
    orientation = Fields(w=math.cos(yaw / 2), x=0, y=0, z=math.sin(yaw / 2))
    twist = Fields(linear=Fields(x=speed, y=0, z=0), angular=Fields(x=0, y=0, z=turning))
    pose = Fields(position=Fields(x=x, y=y), orientation=orientation)
    return Fields(pose=Fields(pose=pose), twist=Fields(twist=twist))


class Loop:
    """A shipped robot. `command` replaces the policy, and `choose` the shield."""

    def __init__(self, robot, seed=0, policy=None, command=None, choose=None, **sim):
        self.apir = apir = apir_settings(section(robot, "apir"))
        self.model = ModeModel.load(FOLDER / f"{robot}_modes.yaml")
        self.sim = Simulation(section(robot, "sim") | {"seed": seed} | sim, apir, FOLDER)
        self.robot = self.sim.equipment
        self.limiter, self.shield = ControlLoop(apir), ModeShield(self.model)
        self.receiver = Receiver(self.limiter)
        self.runners = [
            PolicyRunner(section(robot, source.name) | overrides, apir, self.model.modes, FOLDER)
            for source in apir.inputs
            for overrides in [{"seed": seed} | (policy or {}) if source.name == "policy" else {}]
        ]
        self.mode, self.request, self.decision = self.model.spec.start, None, None
        self._command, self._choose = command, choose

    @property
    def seconds(self):
        return self.sim.time / SECOND

    def tick(self, request=None):
        """One tick of the shield; `request` replaces the policy's. Returns the mode it ran in."""
        readings = self.robot.readings()
        if self._choose:
            self.mode = self._choose(self, readings)
        else:
            self.decision = self.shield.step(request or self.request, readings)
            self.mode = self.decision.mode
        self.receiver.on_mode(Fields(data=self.mode), self.sim.time)
        end = self.sim.time + nanoseconds(self.model.tick)
        while self.sim.time < end:
            self._period()
        return self.mode

    def _period(self):
        now, world = self.sim.time, self.sim.world
        state = joint_state(world.joints, world.positions, world.velocities)
        self.receiver.on_measurement(state, now)
        for runner in self.runners:
            if runner.is_mobile:
                runner.on_odometry(odometry(self.robot))
            if action := runner.on_joint_state(state, now):
                self._send(runner.source, action, now)
        if (output := self.limiter.tick(now)) is not None:
            message = build_message(new, self.apir.output, output, now)
            self.sim.receive(message)
            for runner in self.runners:
                runner.on_output(message)
        self.sim.tick()

    def _send(self, source, action, now):
        command = action.command
        if source.name == "policy":
            command = self._command(self) if self._command else command
            if action.logits is not None and not math.isnan(action.logits.sum()):
                self.request = action.logits
        form = Output(source.topic, source.type, source.joints, self.apir.output.channel)
        self.receiver.on_command(source.name, build_message(new, form, command, now), now)


def observed_rates(loop, seconds, truth, request=lambda: None):
    """For each mode and resource, the lowest and highest true rate in any tick of the shield.

    Like the shield, it gives no credit beyond a resource's `best`.
    """
    rates = {}
    while loop.seconds < seconds:
        before = truth()
        mode = loop.tick(request())
        for resource in loop.model.spec.resources:
            old, now = before[resource.name], truth()[resource.name]
            if (now - resource.best) * (resource.limit - resource.best) > 0:
                rate = (now - old) / loop.model.tick
                low, high = rates.get((mode, resource.name), (rate, rate))
                rates[mode, resource.name] = min(low, rate), max(high, rate)
    return rates


def assert_declared(model, rates):
    declared = {mode.name: mode.rates for mode in model.spec.modes}
    for (mode, resource), (low, high) in rates.items():
        least, most = declared[mode][resource]
        assert least <= low <= high <= most, f"{resource} in {mode}"


def bang_bang(seed, chance):
    """A command far beyond the limits, whose signs change in each period with this chance."""
    random, held = np.random.default_rng(seed), []

    def command(loop):
        if not held or random.random() < chance:
            held[:] = random.choice([-9.0, 9.0], len(loop.apir.joints))
        return np.array(held)

    return command


def fickle(seed, modes, chance):
    """A request that changes in each tick with this chance."""
    random, held = np.random.default_rng(seed), [modes[0]]

    def request():
        if random.random() < chance:
            held[0] = str(random.choice(modes))
        return held[0]

    return request


def write_onnx(path, *weights):
    """A linear policy with one output for each matrix."""
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    helper = onnx.helper

    def row(name, size):
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", size])

    numbered = list(enumerate(np.asarray(matrix, np.float32) for matrix in weights))
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", f"w{i}"], [f"y{i}"]) for i, _ in numbered],
        "policy",
        [row("x", len(weights[0]))],
        [row(f"y{i}", matrix.shape[1]) for i, matrix in numbered],
        [onnx.numpy_helper.from_array(matrix, f"w{i}") for i, matrix in numbered],
    )
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)
    return path


def write_slider(path, actuator='<position joint="x" kp="400" kv="40"/>', extra="", timestep=0.002):
    """A 1 kg mass on a rail."""
    path.write_text(
        f"""<mujoco><option timestep="{timestep}"/><worldbody><body>
        <joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="1"/>
        </body></worldbody><actuator>{actuator}</actuator>{extra}</mujoco>"""
    )
    return path


def write_sagging_arm(path, interface):
    """Two level links, a and b, that position servos leave 0.03 rad low without compensation."""
    kind = {"position": 'position kp="65" kv="5"', "velocity": 'velocity kv="5"'}
    links = "".join(
        f"""<body pos="0 {y} 0" gravcomp="1">
        <joint name="{name}" axis="0 1 0" damping="1" armature="0.05"/>
        <geom pos="0.2 0 0" size="0.05" mass="1"/></body>"""
        for y, name in enumerate("ab")
    )
    motors = "".join(f'<{kind.get(interface, "motor")} joint="{name}"/>' for name in "ab")
    path.write_text(
        f"""<mujoco><option integrator="implicitfast" timestep="0.005"/>
        <worldbody>{links}</worldbody><actuator>{motors}</actuator></mujoco>"""
    )
    return path
