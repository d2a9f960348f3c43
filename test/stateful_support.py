"""A state machine of commands, silences, retunes, modes, stops and clock jumps, for any robot.

After each tick it asserts that no limit is broken, that without a command the output only brakes
and holds, as hard as the file says, and that nothing but a reset ends a latch.
"""

import numpy as np
from apir_support import EFFORT, POSITION, VELOCITY, Rig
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
    POSITION | {"limits.a.max_acceleration": 3, "max_tracking_error": 0.3, "blocked_timeout": 0.3},
    VELOCITY | {"max_slowdown_rate": 5},
    VELOCITY | {"scale_together": True},
    EFFORT,
    VELOCITY | {"profiles.careful.b.max_slowdown_rate": 0.2, "latch_after": 0.2},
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
    """A subclass has `set_up_robot`, `measure` and `actuate`, which gets None for a silent tick."""

    bases = BASES

    @initialize(data=st.data(), command_mode=st.sampled_from(["direct", "target"]))
    def start(self, data, command_mode):
        base = data.draw(st.sampled_from(self.bases))
        command_mode = "target" if "scale_together" in base else command_mode
        self.rig = Rig(base | MODES | {"command_mode": command_mode})
        self.mode, self.commanded_at = "work", -np.inf
        self.audit = Audit(self.rig.settings)
        self.holds = self.rig.settings.interface.holds
        self.set_up_robot()
        self.last, self.starts = None, 0

    def start_afresh(self, output):
        """This output is a measured pose, or follows the stop value."""
        own = self.rig.settings.limits
        assert ((own.lower <= output) & (output <= own.upper)).all()
        self.last, self.change = output if self.holds else self.rig.settings.stop_value, 0 * output
        self.audit.use(self.rig.settings, None)
        self.audit.restart(self.last)

    def check(self, output, measured=np.nan):
        supervisor = self.rig.supervisor
        self.audit.use(self.rig.settings, supervisor.mode.name, not supervisor.forced)
        broken = self.audit.check([output], measured=measured)
        assert not [rule for rule, flags in broken.items() if flags.any()]
        self.last, self.change = output, output - self.last

    def stated(self, *keys):
        """For each joint, the first of these that the file has; `*` is the profile in force."""
        prefixes = {"*": f"profiles.{self.rig.supervisor.mode.name}.", "": "limits."}
        names = [
            name
            for key in keys
            for prefix, bare in [(prefixes["*" * key.startswith("*")], key.lstrip("*"))]
            for name in (prefix + "{}." + bare, prefix.removeprefix("limits.") + bare)
        ]
        values = self.rig.values
        found = [[values[n.format(j)] for n in names if n.format(j) in values] for j in "ab"]
        return np.array([[*each, np.inf][0] for each in found])

    def check_the_brake(self, output):
        """By the file's own words, and not by what the settings have made of them."""
        if self.holds:
            limits = self.rig.loop.limits
            inside = (limits.lower <= self.last) & (self.last <= limits.upper)
            loss = self.stated("*max_acceleration", "max_acceleration") * DT * DT
            most = np.maximum(abs(self.change) - loss, 0) + 1e-12
            walks_back = ~inside & (self.rig.supervisor.forced is None)
            assert (walks_back | (abs(output - self.last) <= most)).all()
        else:
            stop = self.rig.settings.stop_value
            step = self.stated("*max_slowdown_rate", "max_slowdown_rate", "max_rate") * DT
            in_full = abs(output - stop) <= np.maximum(abs(self.last - stop) - step, 0) + 1e-12
            assert in_full.any() if self.rig.settings.scale_together else in_full.all()
            moving = self.last != stop
            assert (abs(output - stop) < abs(self.last - stop))[moving].all()

    def run(self, count, command=None, fresh=True):
        rig, supervisor = self.rig, self.rig.supervisor
        for _ in range(count):
            others = {"pose": self.measure(), "mode_name": self.mode} if fresh else {}
            was_latched = rig.status.startswith("latched")
            (output,) = [*rig.run(DT, command, **others)] or [None]
            assert rig.status.startswith("latched") or not was_latched
            if command is not None and len(command) == 2 and np.isfinite(command).all():
                self.commanded_at = rig.now
            unasked = was_latched or rig.now - self.commanded_at > 0.3 * SECOND
            self.actuate(output)
            if output is None:
                continue
            if supervisor.starts != self.starts:
                assert not unasked or (supervisor.forced and not self.holds)
                self.starts = supervisor.starts
                self.start_afresh(output)
            if unasked:
                self.check_the_brake(output)
            sees = supervisor.blind_since is None and not supervisor.forced
            self.check(output, supervisor.measurements.positions if sees else np.nan)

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
        if seconds < 0:
            self.commanded_at = -np.inf
        elif self.holds and seconds > 0.3 and self.last is not None:  # the joints have stood still
            self.audit.halt()
            self.change = 0 * self.last

    @rule(count=ticks, by_signal=st.booleans())
    def stop(self, count, by_signal):
        supervisor = self.rig.supervisor
        supervisor.on_stop_signal(True) if by_signal else supervisor.stop()
        assert self.rig.status.startswith("latched")
        self.run(count, [9, -9])
        supervisor.on_stop_signal(False)
        self.run(count, [9, -9])
        if count % 3:
            self.reset(count)

    @rule(count=ticks)
    def reset(self, count):
        assert self.rig.supervisor.reset()
        self.run(count, [9, -9])

    @rule()
    def deactivate(self):
        supervisor, outputs = self.rig.supervisor, []
        supervisor.deactivate(0)
        while (output := self.rig.loop.tick_deactivation(0)) is not None:
            self.check_the_brake(output)
            self.check(output)
            self.actuate(output)
            outputs.append(output)
        if outputs:
            stop = outputs[-2] if self.holds else self.rig.settings.stop_value
            assert (outputs[-1] == stop).all()

    def teardown(self):
        """Left alone with a robot that follows, the output gets inside the limits in force."""
        if hasattr(self, "rig") and self.last is not None:
            self.measure = lambda: self.last.tolist()
            for _ in range(60):
                limits, supervisor = self.rig.loop.limits, self.rig.supervisor
                is_inside = (np.clip(self.last, limits.lower, limits.upper) == self.last).all()
                if is_inside or supervisor.forced or not supervisor.started:
                    return
                self.run(20)
            raise AssertionError(f"{self.last} never came back inside {limits}")
