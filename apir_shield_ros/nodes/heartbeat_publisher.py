"""Publishes the APIR node's heartbeat."""

import time
from dataclasses import replace

from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String

from apir_shield_ros.apir.settings import Settings
from apir_shield_ros.apir.watchdog import Heartbeat
from apir_shield_ros.messages.beat import Beat
from apir_shield_ros.nodes.transport import LATEST_ONLY


class HeartbeatPublisher:
    """Beats from the control loop itself, so that a loop that hangs falls silent too."""

    def __init__(self, node: Node, heartbeat: Heartbeat, resolved_topic: str) -> None:
        self._publisher = node.create_publisher(String, "~/heartbeat", LATEST_ONLY)
        self._heartbeat, self._topic = heartbeat, resolved_topic

    def use(self, settings: Settings) -> None:
        """These hold the stop that the watchdog is to send."""
        output, stop = replace(settings.output, topic=self._topic), settings.stop_value.tolist()
        beats = (Beat(driving, output, tuple(stop)) for driving in (False, True))
        self._bytes = [serialize_message(String(data=beat.to_text())) for beat in beats]

    def beat(self, driving: bool) -> None:
        """Send a beat if one is due."""
        if self._heartbeat.is_due(driving, time.monotonic_ns()):
            self._publisher.publish(self._bytes[driving])
            has_listener = self._publisher.get_subscription_count() > 0
            self._heartbeat.on_sent(driving, has_listener, time.monotonic_ns())
