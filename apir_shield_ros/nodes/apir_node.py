"""`apir_node`: moves messages between ROS and the `Limiter`, which makes every decision."""

import time

from rclpy.duration import Duration

from apir_shield_ros.apir.health import Ticks
from apir_shield_ros.apir.limiter import Limiter
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import SECOND
from apir_shield_ros.config.apir import apir_schema, apir_settings, keep_neutrals, require_effect
from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.messages.types import JOINT_STATE, STRING
from apir_shield_ros.nodes.apir_report import Reporter
from apir_shield_ros.nodes.base import LONGEST_SLEEP, Report, SafetyNode
from apir_shield_ros.nodes.process import run
from apir_shield_ros.nodes.pulse import Pulse
from apir_shield_ros.nodes.transport import LATEST_ONLY, Inbox, message_class, output_encoder

_LONGEST_STOP = 8.0  # seconds; launch kills a process 10 s after it has asked it to end


class APIRNode(SafetyNode):
    """Publishes the limiter's output at its fixed rate."""

    def __init__(self) -> None:
        super().__init__("apir")

    def describe(self, values: Values) -> Schema:
        return apir_schema(values)

    def configure(self, values: Values) -> None:
        settings = apir_settings(values)
        output = settings.output
        self._limiter = Limiter(settings)
        self._encoder = output_encoder(output)
        self._publisher = self.create_publisher(
            message_class(output.type), output.topic, LATEST_ONLY
        )
        topic = self._publisher.topic_name
        self._inputs = [(i.name, Inbox(self, i.type, i.topic)) for i in settings.inputs]
        for name, inbox in self._inputs:
            if inbox.subscription.topic_name == topic:
                raise ConfigError(f"input '{name}' and the output are both on {topic}")
        self._modes = Inbox(self, STRING, settings.mode_topic) if settings.modes else None
        self._measurements: Inbox | None = None
        stop = settings.stop_value
        self._pulse = None if stop is None else Pulse(self, output, topic, stop)
        self._ticks = Ticks(self.now())
        self._reporter = Reporter(self, self._limiter, topic)

    def retune(self, values: Values) -> Values:
        require_effect(self.values, values)
        values = keep_neutrals(values, self._limiter.settings)
        settings = apir_settings(values)
        with self.lock:
            self._limiter.retune(settings)
            if self._pulse is not None and settings.stop_value is not None:
                self._pulse.set_stop(settings.stop_value)
            self._listen_to_measurements_if_needed()
        return values

    def activate(self) -> None:
        self._listen_to_measurements_if_needed()
        self.urgent = tuple(filter(None, (self._modes, *(inbox for _, inbox in self._inputs))))
        for inbox in filter(None, (self._measurements, *self.urgent)):
            inbox.take()
        self._ticks = Ticks(self.now())

    def deactivate(self) -> None:
        # Paced by the wall clock, since simulated time may stand still.
        limiter, due = self._limiter, time.monotonic()
        cut_short_at, outputs = due + _LONGEST_STOP, limiter.stop()
        while True:
            due = max(due + 1 / limiter.settings.rate, time.monotonic())
            while (remaining := due - time.monotonic()) > 0:
                time.sleep(min(remaining, LONGEST_SLEEP / SECOND))
                self._send(None, self.now())
            if due > cut_short_at:
                limiter.resume_from_stop(self.now())
            output = next(outputs, None)
            self._send(output, self.now())
            if output is None:
                break
        self._publisher.wait_for_all_acked(Duration(seconds=0.05))

    def cycle(self, now: int) -> int:
        if not self.active:
            self._send(None, now)
            return now + LONGEST_SLEEP
        limiter = self._limiter
        due = limiter.next_tick
        output = limiter.tick(now)
        self._send(output, now)
        if due is not None and now >= due:
            self._ticks.add(now - due, output, limiter.limits)
        # After the output, which decoding would delay. And a step of /clock may span many periods,
        # to which the newest messages do not yet apply.
        self._deliver(now)
        limiter.prepare()
        return limiter.next_tick or now

    def report(self) -> Report:
        with self.lock:
            now = self.now()
            ticks, self._ticks = self._ticks, Ticks(now)
            snapshot = self._reporter.snapshot(
                now, self.active, bool(self._pulse and self._pulse.unguarded)
            )
            self._listen_to_measurements_if_needed()
        return self._reporter.report(snapshot, ticks, now)

    def _deliver(self, now: int) -> None:
        limiter = self._limiter
        if self._modes is not None:
            for message in self._modes.take():
                limiter.on_mode(message, now)
        if self._measurements is not None:
            for message in self._measurements.take():
                limiter.on_measurement(message, now)
        for name, inbox in self._inputs:
            for message in inbox.take():
                limiter.on_command(name, message, now)

    def _send(self, output: Floats | None, now: int) -> None:
        """Publish the output, if any, with the watchdog armed before it and disarmed after."""
        pulse, limiter = self._pulse, self._limiter
        if pulse is not None:
            if pulse.presumed_stopped():
                limiter.resume_from_stop(now)
                output = limiter.settings.stop_value
            if driving := limiter.driving:
                pulse.beat(True)
        if output is not None:
            self._publisher.publish(self._encoder.encode(output, now))
        if pulse is not None and not driving:
            pulse.beat(False)

    def _listen_to_measurements_if_needed(self) -> None:
        """Merely receiving `joint_states` at 1 kHz costs a good part of a tick."""
        settings = self._limiter.settings
        # Simulated time may rewind at any moment, and the restart should not wait for discovery.
        needed = self._limiter.needs_measurements or (
            self.simulated and settings.stop_value is None
        )
        if needed and self._measurements is None:
            self._measurements = Inbox(self, JOINT_STATE, settings.measurement_topic)
        elif not needed and self._measurements is not None:
            self.destroy_subscription(self._measurements.subscription)
            self._measurements = None


def main() -> None:
    """The `apir_node` executable."""
    run(APIRNode)


if __name__ == "__main__":
    main()
