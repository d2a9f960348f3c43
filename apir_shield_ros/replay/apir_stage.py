"""The APIR node's limiter in a replay, with each of its periods observed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.kernel.limits import Limits
from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.arrays import Floats
from apir_shield_ros.messages.encode import Encoder
from apir_shield_ros.messages.receiver import Receiver
from apir_shield_ros.messages.types import BOOL, JOINT_STATE, STRING
from apir_shield_ros.replay.events import Kind, Severity
from apir_shield_ros.replay.figures import Block, JointFigures
from apir_shield_ros.replay.stage import Log, Subscription
from apir_shield_ros.replay.types import new_message, serialize
from apir_shield_ros.replay.violations import Violations

_BLOCK_VALUES = 2**15
_SEVERITY: dict[State, Severity] = {
    State.DRIVING: "good",
    State.WAITING: "idle",
    State.TIMED_OUT: "warn",
    State.STOPPING: "warn",
    State.CANNOT_START: "bad",
    State.LATCHED: "bad",
}


class _ObservedLoop(ControlLoop):
    """One tick on a coarse /clock covers many periods, and the figures need them all."""

    def __init__(self, settings: Settings, observe: Callable[[int, Floats | None], None]) -> None:
        super().__init__(settings)
        self._observe = observe

    def run_period(self, time: int) -> Floats | None:
        output = super().run_period(time)
        self._observe(time, output)
        return output


class ApirStage:
    name = "apir"

    def __init__(self, settings: Settings, log: Log, show_modes: bool) -> None:
        self.settings = settings
        self._control = _ObservedLoop(settings, self._observe)
        self._supervisor, self._receiver = self._control.supervisor, Receiver(self._control)
        self._violations = Violations(self._supervisor)
        self.figures = JointFigures(settings, self._violations.by_joint)
        self.outputs = self._latches = 0
        self._log = log
        self._show_modes = show_modes
        self._encoder = Encoder(settings.output, new_message, serialize)
        self._status: Status | None = None
        self._joints_of = {i.name: np.isin(settings.joints, i.joints) for i in settings.inputs}
        shape = max(_BLOCK_VALUES // len(settings.joints), 256), len(settings.joints)
        self._outputs, self._sent = np.empty(shape), np.ones(shape[0], bool)
        self._rows = shape[0]
        self._times: list[int] = []
        self._changes: list[tuple[int, Floats, Limits]] = []  # from this row on: commands, limits
        self._seen: object = None
        self._unticked: set[str] = set()
        self._replaced: list[tuple[int, Floats]] = []

    @property
    def subscriptions(self) -> list[Subscription]:
        settings, supervisor = self.settings, self._supervisor
        wanted = [
            Subscription(source.topic, source.type, partial(self._on_command, source.name))
            for source in settings.inputs
        ]
        if supervisor.needs_measurements:
            topic = settings.measurement_topic
            wanted.append(
                Subscription(
                    topic, JOINT_STATE, self._on_measurement, lambda: supervisor.needs_measurements
                )
            )
        if settings.modes:
            wanted.append(Subscription(settings.mode_topic, STRING, self._on_mode))
        return [*wanted, Subscription(settings.stop_topic, BOOL, self._on_stop, is_optional=True)]

    @property
    def publications(self) -> dict[str, str]:
        return {self.settings.output.topic: self.settings.output.type}

    @property
    def next_tick(self) -> int:
        return self._control.next_tick or 0

    def tick(self, now: int) -> list[tuple[str, bytes]]:
        output = self._control.tick(now)
        if output is None:
            return []
        self.outputs += 1
        return [(self.settings.output.topic, self._encoder.encode(output, now))]

    def summary(self) -> tuple[dict[str, float], dict[str, Any]]:
        self._flush()
        counts = {"timeouts": self._supervisor.timeouts, "latches": self._latches}
        return self.figures.totals() | counts, {
            "interface": self.settings.interface.name,
            "command_mode": self.settings.apir.command_mode,
            "rate": self.settings.rate,
            "outputs": self.outputs,
            "joints": self.figures.by_joint(),
        }

    def _flush(self) -> None:
        """Hand the ticks so far to the figures."""
        if self._replaced:
            times, commands = zip(*self._replaced, strict=True)
            self.figures.add_commands(np.array(times), np.array(commands))
            self._replaced.clear()
        if count := len(self._times):
            rows, commands, limits = zip(*self._changes, strict=True)
            spans = np.diff([*rows, count])
            self.figures.add(
                Block(
                    np.array(self._times),
                    self._sent[:count],
                    np.repeat(commands, spans, axis=0),
                    self._outputs[:count],
                    np.repeat([each.lower for each in limits], spans, axis=0),
                    np.repeat([each.upper for each in limits], spans, axis=0),
                )
            )
            self._violations.check(self._outputs[:count], self._sent[:count])
            self._times, self._changes, self._seen = [], [], None
            self._sent[:] = True

    def _on_command(self, name: str, message: Any, now: int) -> None:
        commands = self._supervisor.commands
        if name in self._unticked:
            replaced = np.where(self._joints_of[name], commands.values, np.nan)
            self._replaced.append((now - self._log.origin, replaced))
            if len(self._replaced) >= self._rows:
                self._flush()
        if error := self._receiver.on_command(name, message, now):
            self._log.refuse(self.name, name, error, now)
        elif commands.obeys(name, self._supervisor.mode.name):
            self._unticked.add(name)

    def _on_measurement(self, message: Any, now: int) -> None:
        if error := self._receiver.on_measurement(message, now):
            self._log.refuse(self.name, self.settings.measurement_topic, error, now)

    def _on_mode(self, message: Any, now: int) -> None:
        if error := self._receiver.on_mode(message, now):
            self._log.refuse(self.name, self.settings.mode_topic, error, now)
        elif self._show_modes:
            kind = Kind(self.name, f"mode {message.data}", "mode")
            self._log.events.switch("mode", kind, now - self._log.origin)

    def _on_stop(self, message: Any, now: int) -> None:
        self._supervisor.see(now)
        self._supervisor.on_stop_signal(bool(message.data))

    def _observe(self, now: int, output: Floats | None) -> None:
        supervisor, row, time = self._supervisor, len(self._times), now - self._log.origin
        self._times.append(time)
        if output is None:
            self._sent[row], self._outputs[row] = False, np.nan
        else:
            self._outputs[row] = output
        self._violations.observe(row)
        commands = supervisor.commands
        seen = commands.driven.tobytes(), supervisor.mode.name
        if seen != self._seen or self._unticked:
            self._seen = seen
            self._unticked.clear()
            in_force = np.where(commands.driven, commands.values, np.nan)
            self._changes.append((row, in_force, self._control.limits))
        if supervisor.status != self._status:
            self._status = state, cause, reason = supervisor.status
            self._latches += state is State.LATCHED and cause is not Cause.STOP_SIGNAL
            # A new cause of waiting is an episode of its own: the last one explains a silent run.
            if state is State.WAITING:
                self._log.events.switch("state", None, time)
            kind = Kind(self.name, state.value, _SEVERITY[state])
            self._log.events.switch("state", kind, time, reason)
        # A bag has no record of a reset, so one is made as soon as it would be accepted.
        if supervisor.status.state is State.LATCHED:
            supervisor.reset()
        if row + 1 == self._rows:
            self._flush()
