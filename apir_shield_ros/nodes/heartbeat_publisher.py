"""Publishes the APIR node's heartbeat, and hears the watchdog's answers."""

import time
import uuid
from dataclasses import replace

from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.serialization import serialize_message
from std_msgs.msg import String

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.watchdog import Heartbeat
from apir_shield_ros.messages.beat import ANSWER_SUFFIX, Answer, Beat
from apir_shield_ros.messages.types import STRING
from apir_shield_ros.nodes.transport import LATEST_ONLY, Inbox

_PROCESS = uuid.uuid4().hex  # two nodes may have been given one name


class HeartbeatPublisher:
    """Beats from the control loop itself, so that a loop that hangs falls silent too."""

    def __init__(self, node: Node, heartbeat: Heartbeat, output: Publisher) -> None:
        self._publisher = node.create_publisher(String, "~/heartbeat", LATEST_ONLY)
        self._heartbeat, self._output = heartbeat, output
        self._sender = f"{node.get_fully_qualified_name()} ({_PROCESS[:8]})"
        self._answers = Inbox(node, STRING, self._publisher.topic_name + ANSWER_SUFFIX)

    def use(self, settings: Settings) -> None:
        """These hold the stop that the watchdog is to send."""
        output = replace(settings.output, topic=self._output.topic_name)
        stop = tuple(settings.stop_value.tolist())
        beats = (
            Beat(self._sender, driving, output, stop, settings.use_sim_time)
            for driving in (False, True)
        )
        self._bytes = [serialize_message(String(data=beat.to_text())) for beat in beats]

    def beat(self, driving: bool) -> None:
        """If a beat is due, send it, and read the answers to earlier ones."""
        if self._heartbeat.is_due(driving, time.monotonic_ns()):
            self._publisher.publish(self._bytes[driving])
            has_listener = self._publisher.get_subscription_count() > 0
            self._heartbeat.on_sent(driving, has_listener, time.monotonic_ns())
            for message in self._answers.take():
                self._on_answer(message)

    def _on_answer(self, message: String) -> None:
        if message.data == Answer.OVERRULED.to(self._sender):
            self._heartbeat.on_overruled()
        # A watchdog that has not yet found the driver is no guard, unless there is no driver.
        elif message.data == Answer.GUARDING.to(self._sender) or (
            message.data == Answer.NO_DRIVER.to(self._sender)
            and not self._output.get_subscription_count()
        ):
            self._heartbeat.on_answer(time.monotonic_ns())
