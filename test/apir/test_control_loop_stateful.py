"""The state machine on a robot that is wherever it was last told to be."""

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import rule
from stateful_support import ControlLoopMachine


class IdealRobotMachine(ControlLoopMachine):
    def set_up_robot(self):
        self.pose = [0.0, 0.0]

    def measure(self):
        return self.pose

    def actuate(self, output):
        if output is not None:
            self.pose = output.tolist()

    @rule(pose=st.lists(st.floats(-1, 1.5), min_size=2, max_size=2))
    def move_by_hand(self, pose):
        self.pose = pose


TestControlLoop = IdealRobotMachine.TestCase
TestControlLoop.settings = settings(max_examples=100, stateful_step_count=30)
