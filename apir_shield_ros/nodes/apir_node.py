"""`apir_node`: moves messages between ROS and the `ControlLoop`, which makes every decision."""

import time
from dataclasses import replace

from rclpy.duration import Duration

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.health import Ticks
from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.arrays import Floats
from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.config.apir import apir_schema, apir_settings, keep_neutrals, require_effect
from apir_shield_ros.config.notes import apir_notes, widened
from apir_shield_ros.config.schema import Schema, Values
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.messages.receiver import Receiver
from apir_shield_ros.messages.types import STRING, TRAJECTORY
from apir_shield_ros.nodes.apir_report import Reporter
from apir_shield_ros.nodes.base import SafetyNode
from apir_shield_ros.nodes.diagnostics import Report
from apir_shield_ros.nodes.heartbeat_publisher import HeartbeatPublisher
from apir_shield_ros.nodes.latched_stop import LatchedStop
from apir_shield_ros.nodes.pacing import LONGEST_SLEEP
from apir_shield_ros.nodes.peers import MeasurementSources
from apir_shield_ros.nodes.process import run
from apir_shield_ros.nodes.trajectory_controller import TrajectoryController
from apir_shield_ros.nodes.transport import (
    LATEST_ONLY,
    Inbox,
    JointStateInbox,
    message_class,
    output_encoder,
)

LISTENS_FOR = SECOND // 4
"""How long each joint is measured before a start, so that a second publisher of it can show."""
LOOK_PERIOD = SECOND // 10
_NO_WATCHDOG_YET = Status(State.WAITING, Cause.NO_WATCHDOG, "no watchdog has answered yet")


class APIRNode(SafetyNode):
    """Publishes the limiter's output at its fixed rate."""

    def __init__(self) -> None:
        super().__init__("apir")
        self._latched_stop = LatchedStop(self, self._on_stop_or_reset)
        self._look, self._next_look = self.create_guard_condition(self._look_around), NEVER

    def describe(self, values: Values) -> Schema:
        return apir_schema(values)

    def notes(self, values: Values) -> list[str]:
        return apir_notes(values)

    def configure(self, values: Values) -> None:
        settings = apir_settings(values)
        output = settings.output
        self._control = control = ControlLoop(settings, listens_for=LISTENS_FOR)
        self._receiver = Receiver(control)
        self._output, self._encoder = output, output_encoder(output)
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
        self._heartbeat: HeartbeatPublisher | None = None
        if not settings.interface.holds:
            self._heartbeat = HeartbeatPublisher(
                self, control.supervisor.heartbeat, self._publisher
            )
            self._heartbeat.use(settings)
        self._sources = MeasurementSources(self, settings.measurement_topic)
        self._believes_measurements = True
        self._controller = TrajectoryController(self, topic) if output.type == TRAJECTORY else None
        self._latched_stop.attach(control.supervisor)
        self._ticks = Ticks(self.now())
        self._reporter = Reporter(self, control, self._publisher)

    def retune(self, values: Values) -> tuple[Values, list[str]]:
        require_effect(self.values, values)
        before = self._control.settings
        values = keep_neutrals(values, before)
        settings = apir_settings(values)
        with self.lock:
            self._control.supervisor.retune(settings)
            if self._heartbeat is not None:
                self._heartbeat.use(settings)
            self._listen_to_measurements_if_needed()
        self._reporter.note_widening(wider := widened(before, settings))
        return values, wider

    def activate(self) -> None:
        self._control.supervisor.reset()
        self._listen_to_measurements_if_needed()
        self._control.supervisor.outside_obstacle = self._obstacle()
        self.urgent = tuple(filter(None, (self._modes, *(inbox for _, inbox in self._inputs))))
        for inbox in filter(None, (self._measurements, *self.urgent)):
            inbox.take()
        self._ticks = Ticks(self.now())

    def deactivate(self) -> None:
        # Paced by the wall clock, since simulated time may stand still.
        control, due = self._control, time.monotonic()
        control.supervisor.deactivate(time.monotonic_ns())
        while True:
            due = max(due + 1 / control.settings.rate, time.monotonic())
            while (remaining := due - time.monotonic()) > 0:
                time.sleep(min(remaining, LONGEST_SLEEP / SECOND))
                self._send(None, self.now())
            output = control.tick_deactivation(time.monotonic_ns())
            self._send(output, self.now())
            if output is None:
                break
        self._publisher.wait_for_all_acked(Duration(seconds=0.05))

    def cycle(self, now: int) -> int:
        if (steady := time.monotonic_ns()) > self._next_look:
            self._next_look = steady + LOOK_PERIOD
            # While it drives, the executor's thread is woken only for news: it adds to the jitter.
            if not self._control.supervisor.started or self._reporter.has_urgent_news(self.active):
                self._look.trigger()
        if not self.active:
            self._send(None, now)
            return now + LONGEST_SLEEP
        control = self._control
        due = control.schedule.due
        output = control.tick(now)
        self._send(output, now)
        if now >= due:
            self._ticks.add(now - due, output, control.limits)
        # After the output, which decoding would delay. And a step of /clock may span many periods,
        # to which the newest messages do not yet apply.
        self._deliver(now)
        control.supervisor.prepare()
        return control.schedule.due

    def report(self) -> Report:
        self._watch_peers()
        with self.lock:
            now = self.now()
            ticks, self._ticks = self._ticks, Ticks(now)
            snapshot = self._reporter.snapshot(now, self.active)
        return self._reporter.report(snapshot, ticks, now)

    def _deliver(self, now: int) -> None:
        receiver = self._receiver
        receiver.stamp_offset = self.stamp_offset()
        if self._modes is not None:
            for message in self._modes.take():
                receiver.on_mode(message, now)
        if self._measurements is not None:
            for message in self._measurements.take():
                if self._believes_measurements:
                    receiver.on_measurement(message, now)
        for name, inbox in self._inputs:
            for message in inbox.take():
                receiver.on_command(name, message, now)

    def _send(self, output: Floats | None, now: int) -> None:
        """Publish the output, if any, with the watchdog armed before it and disarmed after."""
        heartbeat, control = self._heartbeat, self._control
        if heartbeat is not None:
            output = control.guard(output, now, time.monotonic_ns())
            if driving := control.supervisor.driving:
                heartbeat.beat(True)
        if output is not None:
            self._publisher.publish(self._encoder.encode(output, now + self.stamp_offset()))
        if heartbeat is not None and not driving:
            heartbeat.beat(False)

    def _on_stop_or_reset(self) -> None:
        if self.schema is not None:
            self.publish_report()

    def _look_around(self) -> None:
        if self.schema is not None:
            self._watch_peers()
            if self._reporter.has_urgent_news(self.active):
                self.publish_report()

    def _watch_peers(self) -> None:
        """In the executor's thread, since a look at the graph may take longer than a period."""
        if self._controller is not None:
            self._fit_points_to(self._controller)
        with self.lock:
            self._listen_to_measurements_if_needed()
        obstacle = self._obstacle()
        self._believes_measurements = obstacle is None or obstacle.state is not State.CANNOT_START
        self._control.supervisor.outside_obstacle = obstacle

    def _obstacle(self) -> Status | None:
        """To a start, among what the supervisor cannot see."""
        supervisor, now = self._control.supervisor, time.monotonic_ns()
        if self._measurements is not None and (obstacle := self._sources.obstacle(now)):
            return obstacle
        if supervisor.settings.wait_for_watchdog and not supervisor.heartbeat.is_guarded(now):
            return _NO_WATCHDOG_YET
        return self._latched_stop.obstacle(now)

    def _fit_points_to(self, controller: TrajectoryController) -> None:
        output = self._control.settings.output
        if not controller.interpolates(time.monotonic_ns()):
            output = replace(output, time_from_start=0.0)
        if output != self._output:
            self._output, self._encoder = output, output_encoder(output)
            self.get_logger().info(f"points are now due after {output.time_from_start:g} s")

    def _listen_to_measurements_if_needed(self) -> None:
        """Merely receiving `joint_states` at 1 kHz costs a good part of a tick."""
        settings = self._control.settings
        # Simulated time may rewind at any moment, and the restart should not wait for discovery.
        needed = self._control.supervisor.needs_measurements or (
            self.simulated and settings.interface.holds
        )
        if needed and self._measurements is None:
            self._measurements = JointStateInbox(self, settings.measurement_topic)
        elif not needed and self._measurements is not None:
            self.destroy_subscription(self._measurements.subscription)
            self._measurements = None


def main() -> None:
    """The `apir_node` executable."""
    run(APIRNode)


if __name__ == "__main__":
    main()
