"""`shield_node`: moves messages between ROS and the `ShieldRunner`, which makes every decision."""

import sys

from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.file import folder_stating, parameter_files
from apir_shield_ros.config.notes import shield_notes
from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.config.shield import SCHEMA, shield_settings
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.nodes.base import SafetyNode
from apir_shield_ros.nodes.diagnostics import Report
from apir_shield_ros.nodes.pacing import LONGEST_SLEEP
from apir_shield_ros.nodes.process import run
from apir_shield_ros.nodes.shield_report import ShieldReporter
from apir_shield_ros.nodes.transport import LATEST_ONLY, Inbox, message_class, new_message
from apir_shield_ros.shield import Analysis
from apir_shield_ros.shield.runner import ShieldRunner
from apir_shield_ros.shield.settings import OUTPUTS

_POLL = SECOND // 100  # a message's time of receipt is late by up to this


class ShieldNode(SafetyNode):
    """Publishes an allowed mode on every tick of the model."""

    def __init__(self) -> None:
        super().__init__("shield")
        self._last_mode: str | None = None

    def describe(self, values: Values) -> Schema:
        return SCHEMA

    def notes(self, values: Values) -> list[str]:
        return shield_notes(values)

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
        self._reporter = ShieldReporter(self.get_logger(), self._runner)

    def retune(self, values: Values) -> tuple[Values, list[str]]:
        settings = shield_settings(values, self._runner.settings.model)
        with self.lock:
            self._runner.retune(settings)
        return values, []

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
        runner.stamp_offset = self.stamp_offset()
        for inbox, subscription in self._inboxes:
            for message in inbox.take():
                subscription.receive(message, now)
        if decision := runner.tick(now):
            for topic, kind, data in runner.outputs(decision):
                self._outputs[topic].publish(new_message(kind, data=data))
            self._last_mode = decision.mode
            self._reporter.log_changes(decision, now)
        return min(runner.next_tick or now + _POLL, now + _POLL)

    def report(self) -> Report:
        with self.lock:
            return self._reporter.report(self.active)


def main() -> None:
    """The `shield_node` executable."""
    run(ShieldNode)


if __name__ == "__main__":
    main()
