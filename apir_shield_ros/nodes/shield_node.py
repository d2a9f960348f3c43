"""`shield_node`: moves messages between ROS and the `ShieldRunner`, which makes every decision."""

import sys

from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.file import folder_stating, parameter_files
from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.config.shield import SCHEMA, shield_settings
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.nodes.base import LONGEST_SLEEP, Report, SafetyNode, log
from apir_shield_ros.nodes.process import run
from apir_shield_ros.nodes.transport import LATEST_ONLY, Inbox, message_class, new_message
from apir_shield_ros.shield import Analysis, Decision
from apir_shield_ros.shield.runner import ShieldRunner
from apir_shield_ros.shield.settings import OUTPUTS

_POLL = SECOND // 100  # a message's time of receipt is late by up to this
_REPEAT = 10 * SECOND  # the same news is logged at most this often, however fast it flickers


class ShieldNode(SafetyNode):
    """Publishes an allowed mode on every tick of the model."""

    def __init__(self) -> None:
        super().__init__("shield")
        self._last_mode: str | None = None

    def describe(self, values: Values) -> Schema:
        return SCHEMA

    def configure(self, values: Values) -> None:
        folder = folder_stating(parameter_files(sys.argv), "model", values["model"])
        settings = shield_settings(values, folder)
        for reading, (source, field) in settings.sources.items():
            try:
                field.check(message_class(source.type)())
            except ConfigError as error:
                raise ConfigError(f"the source of {reading}: {error}") from None
        for warning in Analysis(settings.model).warnings():
            self.get_logger().warning(warning)
        self._runner = ShieldRunner(settings)
        self._outputs = {
            topic: self.create_publisher(message_class(kind), topic, LATEST_ONLY)
            for topic, kind in OUTPUTS.items()
        }
        self._inboxes = [(Inbox(self, s.type, s.topic), s) for s in self._runner.subscriptions]
        published = {publisher.topic_name for publisher in self._outputs.values()}
        for inbox, subscription in self._inboxes:
            if (topic := inbox.subscription.topic_name) in published:
                raise ConfigError(f"{subscription.name} is on {topic}, which the shield publishes")
        self._news: set[tuple[str, ...]] = set()
        self._logged: dict[tuple[str, ...], int] = {}
        self._refusals_reported = 0

    def retune(self, values: Values) -> Values:
        settings = shield_settings(values, self._runner.settings.model)
        with self.lock:
            self._runner.retune(settings)
        return values

    def activate(self) -> None:
        for inbox, _ in self._inboxes:
            while inbox.take():
                pass
        self._runner.restart(self._last_mode)

    def deactivate(self) -> None:
        """Falling silent is the stop: the APIR node times out on a stale mode."""

    def cycle(self, now: int) -> int:
        if not self.active:
            return now + LONGEST_SLEEP
        runner = self._runner
        for inbox, subscription in self._inboxes:
            for message in inbox.take():
                subscription.receive(message, now)
        if decision := runner.tick(now):
            for topic, kind, data in runner.outputs(decision):
                self._outputs[topic].publish(new_message(kind, data=data))
            self._last_mode = decision.mode
            self._log_changes(decision, now)
        return min(runner.next_tick or now + _POLL, now + _POLL)

    def report(self) -> Report:
        with self.lock:
            runner = self._runner
            decision, waiting, total = (
                runner.decision,
                runner.waiting_for(),
                runner.refusals.total(),
            )
            values = {"missed ticks": runner.missed_ticks, **runner.refusals.figures()}
        fresh, self._refusals_reported = total > self._refusals_reported, total
        if not self.active or decision is None:
            why = f"waiting for {', '.join(waiting) or 'the clock'}" if self.active else "inactive"
            return Report("warn", why, values)
        values |= {
            "mode": decision.mode,
            "requested": decision.requested or "nothing",
            "allowed": ", ".join(decision.allowed),
            "intervention": f"{decision.intervention:.3g}",
            "correction": f"{decision.correction:.3g}",
            **{f"estimate {name}": f"{value:.6g}" for name, value in decision.estimates.items()},
            **{f"refused {name}": reason for name, reason in decision.reasons.items()},
        }
        troubles = self._troubles(decision) + ([runner.refusals.last] if fresh else [])
        refusal = decision.reasons.get(decision.requested or "")
        level = "error" if decision.recovering else "warn" if troubles else "ok"
        return Report(level, "; ".join(filter(None, (decision.mode, refusal, *troubles))), values)

    def _troubles(self, decision: Decision) -> list[str]:
        troubles = [*decision.problems, self._runner.disagreement]
        if decision.recovering:
            troubles.insert(0, "the goal can no longer be forced; taking the smallest shortfall")
        if decision.requested is None and not decision.at_goal:
            troubles.append("the policy is silent; heading for the goal")
        return list(filter(None, troubles))

    def _log_changes(self, decision: Decision, now: int) -> None:
        """Log each trouble, mode and reason when it begins, and not when only its figures move."""
        news: dict[tuple[str, ...], str] = {("warn", t): t for t in self._troubles(decision)}
        news["mode", decision.mode] = f"mode {decision.mode}"
        for mode, cause in decision.causes.items():
            # What follows from the mode alone is no news, unless the policy asks for it.
            if mode == decision.requested or cause not in ("to", "dwell", "else"):
                news["refused", mode, cause] = ""
        for key, text in news.items():
            recent = 0 <= now - self._logged.get(key, now + 1) < _REPEAT and key[0] != "mode"
            if key not in self._news and not recent:
                self._logged[key] = now
                log(self.get_logger(), key[0], text or f"refused: {decision.reasons[key[1]]}")
        self._news = set(news)


def main() -> None:
    """The `shield_node` executable."""
    run(ShieldNode)


if __name__ == "__main__":
    main()
