"""Random commands, silences, retunes, modes and clock jumps never break a limit or a rate."""

import numpy as np
from apir_support import EFFORT, POSITION, VELOCITY, Rig
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule

from apir_shield_ros.apir.audit import Audit
from apir_shield_ros.clock import SECOND
from apir_shield_ros.errors import ConfigError

DT = 0.01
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


class ControlLoopMachine(RuleBasedStateMachine):
    @initialize(base=st.sampled_from(BASES), command_mode=st.sampled_from(["direct", "target"]))
    def start(self, base, command_mode):
        command_mode = "target" if "scale_together" in base else command_mode
        self.rig = Rig(base | MODES | {"command_mode": command_mode})
        self.mode, self.pose, self.last = "work", [0.0, 0.0], None
        self.audit = Audit(self.rig.settings)
        self.holds = self.rig.settings.interface.holds
        self.start_afresh()

    def start_afresh(self):
        """The next output is a measured pose, or follows the stop value."""
        self.audit.use(self.rig.settings, None)
        self.last = None if self.holds else self.rig.settings.stop_value
        self.audit.restart(self.last)

    def check(self, output, measured=np.nan):
        supervisor, own = self.rig.supervisor, self.rig.settings.limits
        if self.last is None:
            self.start_afresh()
            assert ((own.lower <= output) & (output <= own.upper)).all()
            self.audit.restart(output)
        self.audit.use(self.rig.settings, supervisor.mode.name, not supervisor.forced)
        broken = self.audit.check([output], measured=measured)
        assert not [rule for rule, flags in broken.items() if flags.any()]
        self.last = output

    def run(self, count, command=None, fresh=True):
        for _ in range(count):
            others = {"pose": self.pose, "mode_name": self.mode} if fresh else {}
            blind = "no fresh positions" in self.rig.status
            was_latched = self.rig.status.startswith("latched")
            outputs = self.rig.run(DT, command, **others)
            assert self.rig.status.startswith("latched") == was_latched
            restarted = blind and len(outputs) and outputs[0].tolist() == self.clipped_pose()
            if restarted or not self.rig.supervisor.started:
                self.start_afresh()
            for output in outputs:
                sees = self.rig.supervisor.blind_since is None and not self.rig.supervisor.forced
                self.check(output, self.rig.supervisor.measurements.positions if sees else np.nan)
                self.pose = output.tolist()

    def clipped_pose(self):
        own = self.rig.settings.limits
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
        before = self.rig.settings
        try:
            self.rig.retune({key: data.draw(RETUNES[key])})
        except ConfigError:
            assert self.rig.settings is before

    @rule(seconds=st.sampled_from([-50, 0.03, 0.5, 60]))
    def jump(self, seconds):
        self.run(1)
        self.rig.now += round(seconds * SECOND)
        self.rig.supervisor.see(self.rig.now)
        if self.holds and seconds < 0:
            self.start_afresh()
        elif self.holds and seconds > 0.3 and self.last is not None:  # the joints have stood still
            self.audit.halt()

    @rule(count=ticks, before_reset=ticks)
    def stop_and_reset(self, count, before_reset):
        self.rig.supervisor.latch()
        self.run(before_reset, [9, -9])
        self.rig.supervisor.reset()
        if not self.rig.supervisor.started:
            self.start_afresh()
        self.run(count, [9, -9])

    @rule()
    def deactivate(self):
        supervisor, outputs = self.rig.supervisor, []
        supervisor.deactivate(0)
        while (output := self.rig.loop.tick_deactivation(0)) is not None:
            self.check(output)
            outputs.append(output)
        if outputs:
            stop = outputs[-2] if self.holds else self.rig.settings.stop_value
            assert (outputs[-1] == stop).all()
        self.start_afresh()

    def teardown(self):
        """Left alone for long enough, the output is inside the limits in force."""
        if hasattr(self, "rig") and self.last is not None:
            self.pose = self.last.tolist()
            for _ in range(60):
                limits = self.rig.loop.limits
                if (
                    self.last is None
                    or (np.clip(self.last, limits.lower, limits.upper) == self.last).all()
                ):
                    return
                self.run(20)
            raise AssertionError(f"{self.last} never came back inside {limits}")


TestControlLoop = ControlLoopMachine.TestCase
TestControlLoop.settings = settings(max_examples=100, stateful_step_count=30)
