"""The APIR node's end of the heartbeat."""

import time
from dataclasses import replace

from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import String

from apir_shield_ros.apir.heartbeat import BEAT_PERIOD, PRESUMED_STOPPED, Beat
from apir_shield_ros.arrays import Floats
from apir_shield_ros.messages.encode import Output
from apir_shield_ros.nodes.transport import LATEST_ONLY


class Pulse:
    """Beats from the control loop itself, so that a loop that hangs falls silent too."""

    def __init__(self, node: Node, output: Output, resolved_topic: str, stop: Floats) -> None:
        self.publisher = node.create_publisher(String, "~/heartbeat", LATEST_ONLY)
        self._output = replace(output, topic=resolved_topic)
        self._driving = self._watched = self._lapsed = False
        self.set_stop(stop)
        self._sent = time.monotonic_ns()

    def set_stop(self, stop: Floats) -> None:
        """The values that the watchdog is to send."""
        beats = (Beat(driving, self._output, tuple(stop.tolist())) for driving in (False, True))
        self._bytes = [serialize_message(String(data=beat.to_text())) for beat in beats]

    def presumed_stopped(self) -> bool:
        """Whether, since the last call, beats lapsed for so long that a watchdog may have acted."""
        lapsed, self._lapsed = self._lapsed or self._overdue(time.monotonic_ns()), False
        if lapsed:
            self._watched = False
        return lapsed

    @property
    def unguarded(self) -> bool:
        """Whether the node is driving with nobody listening."""
        return self._driving and not self._watched

    def beat(self, driving: bool) -> None:
        """Send a beat if one is due, or at once if `driving` has changed."""
        now = time.monotonic_ns()
        if driving != self._driving or now - self._sent >= BEAT_PERIOD:
            self.publisher.publish(self._bytes[driving])
            self._lapsed |= self._overdue(time.monotonic_ns())
            self._watched = driving and self.publisher.get_subscription_count() > 0
            self._driving, self._sent = driving, now

    def _overdue(self, now: int) -> bool:
        return self._watched and now - self._sent > PRESUMED_STOPPED
