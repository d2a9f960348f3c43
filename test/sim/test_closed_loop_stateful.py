"""The state machine on a MuJoCo arm that sags, lags, is blocked, and has noisy or dead encoders."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import rule
from sim_support import new, write_sagging_arm
from stateful_support import BASES, ControlLoopMachine

from apir_shield_ros.messages.encode import build_message
from apir_shield_ros.sim.simulation import Simulation

pytest.importorskip("mujoco")

some_joints = st.sampled_from([(), ("a",), ("b",), ("a", "b")])


class FlawedRobotMachine(ControlLoopMachine):
    bases = (*BASES, *(base | {"max_tracking_error": 0.02} for base in BASES[:2]), BASES[2])

    def set_up_robot(self):
        own = self.rig.settings
        with tempfile.TemporaryDirectory() as folder:
            model = write_sagging_arm(Path(folder, "arm.xml"), own.interface.name)
            flaws = {"sag": True, "delay": 0.03, "noise": 0.002}
            self.sim = Simulation({"model": str(model), **flaws}, own, Path())

    def measure(self):
        return self.sim.flaws.reading(self.sim.time).tolist()

    def actuate(self, output):
        if output is not None:
            self.sim.receive(build_message(new, self.sim.input, output, 0))
        self.sim.tick()

    def set_flaws(self, flaws):
        self.sim.values.update(flaws)
        self.sim.flaws.use(self.sim.values)

    @rule(joints=some_joints)
    def block(self, joints):
        self.set_flaws({"blocked.joints": joints})

    @rule(joints=some_joints, reads=st.sampled_from(["zero", "frozen", "nan"]))
    def fail_encoders(self, joints, reads):
        self.set_flaws({"encoder.joints": joints, "encoder.reads": reads})

    @rule(noise=st.sampled_from([0, 0.002, 0.05]), delay=st.sampled_from([0, 0.03, 0.2]))
    def degrade(self, noise, delay):
        self.set_flaws({"noise": noise, "delay": delay})


TestClosedLoop = FlawedRobotMachine.TestCase
TestClosedLoop.settings = settings(max_examples=60, stateful_step_count=30)
