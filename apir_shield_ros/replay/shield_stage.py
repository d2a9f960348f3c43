"""The shield node's runner in a replay, with each of its decisions observed."""

from functools import partial
from typing import Any

from apir_shield_ros.clock import FOREVER, nanoseconds
from apir_shield_ros.messages.types import FLOAT64_ARRAY
from apir_shield_ros.replay.events import Kind, Severity
from apir_shield_ros.replay.stage import Log, Subscription
from apir_shield_ros.replay.types import new_message, serialize
from apir_shield_ros.shield import runner
from apir_shield_ros.shield.mode_shield import Decision
from apir_shield_ros.shield.settings import OUTPUTS, ShieldSettings


class ShieldStage:
    name = "shield"

    def __init__(self, settings: ShieldSettings, log: Log) -> None:
        self._runner = runner.ShieldRunner(settings)
        self._log = log
        self._period = nanoseconds(settings.model.tick)
        self.subscriptions = [
            Subscription(each.topic, each.type, partial(self._receive, each))
            for each in self._runner.subscriptions
        ]
        self.publications = OUTPUTS
        self.in_step_with: int | None = None
        """A time at which the recorded shield ticked. Out of step, modes could be a tick apart."""
        self._next_try: int | None = None
        self._outputs = self._requests = self._refusals = self._recoveries = 0
        self._mass = 0.0

    @property
    def next_tick(self) -> int:
        return self._runner.next_tick or self._next_try or FOREVER

    def tick(self, now: int) -> list[tuple[str, bytes]]:
        time = now - self._log.origin
        is_held = self._runner.next_tick is None and 0 < (self._next_try or 0) - now < self._period
        decision = None if is_held else self._runner.tick(now)
        if not is_held:
            self._next_try = None
        if decision is None:
            if missing := self._runner.waiting_for():
                self._show("mode", "shield waiting", "idle", time, f"for {', '.join(missing)}")
            return []
        self._observe(decision, time)
        return [
            (topic, _encode(kind, data)) for topic, kind, data in self._runner.outputs(decision)
        ]

    def summary(self) -> tuple[dict[str, float], dict[str, Any]]:
        """Shares are of the ticks with a request."""
        totals = {
            "refused_mode_share": self._refusals / (self._requests or 1),
            "mean_intervention_mass": self._mass / (self._requests or 1),
            "recovery_ticks": self._recoveries,
        }
        return totals, {"tick_s": self._runner.settings.model.tick, "outputs": self._outputs}

    def _receive(self, subscription: runner.Subscription, message: Any, now: int) -> None:
        if error := subscription.receive(message, now):
            self._log.refuse(self.name, subscription.name, error, now)
        if self._runner.next_tick is None:  # this may be what the first decision was waiting for
            self._next_try = now + ((self.in_step_with or now) - now) % self._period

    def _observe(self, decision: Decision, time: int) -> None:
        requested = decision.requested
        self._outputs += 1
        self._recoveries += decision.recovering
        self._show("mode", f"mode {decision.mode}", "mode", time)
        if requested is None:
            self._show("request", "no request", "idle", time, "the shield heads for the goal")
        else:
            self._requests += 1
            self._mass += float(decision.intervention)
            if requested in decision.allowed:
                self._show("request", None, "good", time)
            else:
                self._refusals += 1
                label = f"refused {requested}: {decision.causes[requested]}"
                self._show("request", label, "warn", time, decision.reasons[requested])
        problems = "; ".join(decision.problems)
        self._show("readings", "doubtful readings" if problems else None, "warn", time, problems)
        disagreement = self._runner.disagreement
        self._show("robot", "not followed" if disagreement else None, "warn", time, disagreement)
        why = f"the goal is no longer certain; {decision.mode} is the best try"
        self._show("guarantee", "recovering" if decision.recovering else None, "bad", time, why)

    def _show(
        self, track: str, label: str | None, severity: Severity, time: int, why: str = ""
    ) -> None:
        kind = None if label is None else Kind(self.name, label, severity)
        self._log.events.switch(f"{self.name} {track}", kind, time, why)


def _encode(type_name: str, data: Any) -> bytes:
    if type_name != FLOAT64_ARRAY:
        return serialize(new_message(type_name, data=data))
    layout = new_message("std_msgs/msg/MultiArrayLayout", dim=[], data_offset=0)
    return serialize(new_message(type_name, layout=layout, data=data))
