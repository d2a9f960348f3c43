"""Random commands, silences, retunes, modes and clock jumps never break a limit or a rate."""

import numpy as np
from apir_support import EFFORT, POSITION, VELOCITY, Rig, joint_state
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError

DT, ROUNDING = 0.01, 1e-11
MODES = {
    "modes": ["work", "careful"],
    "profiles.careful.a.upper": 0.4,
    "profiles.careful.max_rate": 0.5,
    "command_timeout": 0.3,
}
BASES = [
    POSITION,
    POSITION | {"max_acceleration": 10, "profiles.careful.b.max_acceleration": 1},
    POSITION | {"limits.a.max_acceleration": 3, "max_tracking_error": 0.3},
    VELOCITY | {"max_slowdown_rate": 5},
    VELOCITY | {"scale_together": True},
    EFFORT,
]
RETUNES = {
    "limits.a.lower": st.floats(-2, 0.3),
    "limits.a.upper": st.floats(0.4, 2),
    "limits.b.lower": st.floats(-2, 0.5),
    "limits.b.upper": st.floats(-0.3, 2),
    "max_rate": st.sampled_from([0.5, 2, 30, np.inf]),
    "max_acceleration": st.sampled_from([1, 4, 100, np.inf]),
    "p1": st.floats(1, 500),
    "p2": st.floats(1, 500),
    "gamma": st.sampled_from([2, 2, 2, 4]),
}
numbers = st.one_of(st.floats(-3, 3), st.floats(-3, 3), st.floats())
ticks = st.integers(1, 60)


class LimiterMachine(RuleBasedStateMachine):
    @initialize(base=st.sampled_from(BASES), command_mode=st.sampled_from(["direct", "target"]))
    def start(self, base, command_mode):
        command_mode = "target" if "scale_together" in base else command_mode
        self.rig = Rig(base | MODES | {"command_mode": command_mode})
        self.mode, self.pose = "work", [0.0, 0.0]
        self.forget()

    def forget(self):
        self.last = self.rig.limiter.settings.stop_value
        self.change = np.zeros(2)
        self.earlier = []

    def check(self, output):
        """A limit binds from the moment at which the output is inside it and able to stay so."""
        limits = self.rig.limiter.limits
        assert np.isfinite(output).all()
        if self.last is None:
            own = self.rig.limiter.settings.limits
            assert ((own.lower <= output) & (output <= own.upper)).all()
            self.last, self.earlier = output, [own]
            return
        last, change = self.last, output - self.last
        bend = limits.max_acceleration * DT**2
        slowest = np.maximum(abs(self.change) - bend, 0)
        brakes = [np.arange(v, 0, -b).sum() if v else 0 for v, b in zip(slowest, bend, strict=True)]
        reach = last + np.sign(self.change) * brakes
        floor, ceiling = np.minimum(limits.lower, last), np.maximum(limits.upper, last)
        able = (floor - ROUNDING <= reach) & (reach <= ceiling + ROUNDING)
        comfortably = (floor + ROUNDING < reach) & (reach < ceiling - ROUNDING)
        settled = comfortably & (floor == limits.lower) & (ceiling == limits.upper)
        if settled.all() or not self.change.any():
            self.earlier = []
        if not self.earlier or self.earlier[-1] is not limits:
            self.earlier.append(limits)
        assert ((floor <= output) & (output <= ceiling))[able].all()
        assert (output >= np.minimum(last, np.min([x.lower for x in self.earlier], 0))).all()
        assert (output <= np.maximum(last, np.max([x.upper for x in self.earlier], 0))).all()
        hardest = np.max([x.max_acceleration for x in self.earlier], 0) * DT**2
        assert (abs(change - self.change) <= np.where(comfortably, bend, hardest) + ROUNDING).all()
        rate = limits.max_rate
        if self.rig.values["interface"] == "velocity":
            slowdown = limits.max_slowdown_rate
            crossing = np.where(output * last < 0, np.maximum(rate, slowdown), rate)
            rate = np.where((abs(output) < abs(last)) & (output * last >= 0), slowdown, crossing)
        assert (abs(change) <= np.maximum(rate * DT, slowest) + ROUNDING).all()
        self.last, self.change = output, change

    def run(self, count, command=None, fresh=True):
        for _ in range(count):
            others = {"pose": self.pose, "mode_name": self.mode} if fresh else {}
            blind = "no fresh positions" in self.rig.status
            outputs = self.rig.run(DT, command, **others)
            if blind and (not len(outputs) or outputs[0].tolist() == self.clipped_pose()):
                self.forget()  # it has started afresh from a measurement
            for output in outputs:
                self.check(output)
                self.pose = output.tolist()

    def clipped_pose(self):
        own = self.rig.limiter.settings.limits
        return np.clip(self.pose, own.lower, own.upper).tolist()

    @rule(count=ticks, command=st.lists(numbers, min_size=2, max_size=2))
    def command(self, count, command):
        self.run(count, command)

    @rule(count=ticks, command=st.sampled_from([[9, 9], [-9, -9], [9, -9], [0.1]]))
    def push(self, count, command):
        self.run(count, command)

    @rule(count=ticks, fresh=st.booleans())
    def silence(self, count, fresh):
        self.run(count, fresh=fresh)

    @rule(name=st.sampled_from(["work", "careful", "careful", "unknown"]))
    def change_mode(self, name):
        self.mode = name

    @rule(pose=st.lists(st.floats(-1, 1.5), min_size=2, max_size=2))
    def move_by_hand(self, pose):
        self.pose = pose

    @rule(key=st.sampled_from(list(RETUNES)), data=st.data())
    def retune(self, key, data):
        before = self.rig.limiter.settings
        try:
            self.rig.retune({key: data.draw(RETUNES[key])})
        except ConfigError:
            assert self.rig.limiter.settings is before

    @rule(seconds=st.sampled_from([-50, 0.03, 0.5, 60]))
    def jump(self, seconds):
        self.run(1)
        self.rig.now += round(seconds * SECOND)
        self.rig.limiter.on_measurement(joint_state([]), self.rig.now)
        if self.rig.values["interface"] == "position":
            if seconds < 0:
                self.forget()
            elif seconds > 0.1:  # the joints have stood still
                self.change = np.zeros(2)

    @rule()
    def deactivate(self):
        for output in self.rig.limiter.stop():
            self.check(output)
        stop = self.rig.limiter.settings.stop_value
        assert not self.change.any()
        assert stop is None or (self.last == stop).all()
        self.forget()

    def teardown(self):
        """Left alone for long enough, the output is inside the limits in force."""
        if hasattr(self, "rig") and self.earlier:
            self.pose = self.last.tolist()
            for _ in range(60):
                limits = self.rig.limiter.limits
                if ((limits.lower <= self.last) & (self.last <= limits.upper)).all():
                    return
                self.run(20)
            raise AssertionError(f"{self.last} never came back inside {limits}")


TestLimiter = LimiterMachine.TestCase
TestLimiter.settings = settings(max_examples=100, stateful_step_count=30)
