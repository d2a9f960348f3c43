"""The topic and the two services of the latched stop. The executor's thread serves them."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.apir.supervisor import Supervisor
from apir_shield_ros.clock import FOREVER, SECOND
from apir_shield_ros.config.apir_parameters import STOP_TOPIC
from apir_shield_ros.nodes.base import SafetyNode
from apir_shield_ros.nodes.transport import subscribe_quietly

DISCOVERY_TIME = SECOND // 2
"""After its start, a node may not yet know of a publisher."""
LONGEST_WAIT = 2 * SECOND
"""For a publisher on the default topic, which may speak only when a button is pressed."""
# No one subscription hears every publisher, loses nothing, and gets a value that was latched.
_EVERY_KIND = (
    QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT),
    QoSProfile(depth=32),
    QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL),
)


class LatchedStop:
    """It lives as long as the node, so that no transition can lose a stop signal."""

    def __init__(self, node: SafetyNode, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self._supervisor: Supervisor | None = None
        self._topic = ""
        self._is_on: bool | None = None
        self._born_at, self._publisher_seen_at = time.monotonic_ns(), FOREVER
        self._subscriptions: list[Any] = []
        node.create_service(Trigger, "~/stop", self._stop)
        node.create_service(Trigger, "~/reset", self._reset)

    def attach(self, supervisor: Supervisor) -> None:
        """For each configuration."""
        node, topic = self._node, supervisor.settings.stop_topic
        if topic != self._topic:
            for subscription in self._subscriptions:
                node.destroy_subscription(subscription)
            self._subscriptions = [
                subscribe_quietly(node, Bool, topic, self._on_signal, qos) for qos in _EVERY_KIND
            ]
            node.permanent.update(self._subscriptions)
            self._topic, self._is_on, self._publisher_seen_at = topic, None, FOREVER
        self._supervisor = supervisor
        supervisor.on_stop_signal(bool(self._is_on))

    def obstacle(self, now: int) -> Status | None:
        """Commands may be discovered before a stop that is pressed, so a start waits to hear it."""
        if self._is_on is not None:
            return None
        if self._node.count_publishers(self._subscriptions[0].topic_name):
            self._publisher_seen_at = min(self._publisher_seen_at, now)
        may_yet_speak = 0 <= now - self._publisher_seen_at < LONGEST_WAIT
        is_wired = self._topic != STOP_TOPIC.default
        if is_wired or may_yet_speak or now - self._born_at < DISCOVERY_TIME:
            reason = f"nothing heard on '{self._topic}' yet"
            return Status(State.WAITING, Cause.NO_STOP_SIGNAL, reason)
        return None

    def _on_signal(self, message: Bool) -> None:
        if message.data != self._is_on and self._supervisor is not None:
            with self._node.lock:
                self._supervisor.on_stop_signal(message.data)
            self._is_on = message.data
            self._on_change()

    def _stop(self, request: Any, response: Any) -> Any:
        response.success, response.message = True, "the node is not active, and sends nothing"
        if self._node.active and self._supervisor is not None:
            with self._node.lock:
                self._supervisor.stop()
                response.message = str(self._supervisor.status)
            self._on_change()
        return response

    def _reset(self, request: Any, response: Any) -> Any:
        response.success, response.message = False, "the node is not active; activate it"
        if self._node.active and self._supervisor is not None:
            with self._node.lock:
                response.success = self._supervisor.reset()
                response.message = str(self._supervisor.status)
            if not response.success:
                response.message = f"'{self._topic}' is still true; release that stop first"
            self._on_change()
        return response
