"""The topic and the two services of the latched stop. The executor's thread serves them."""

from collections.abc import Callable
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from apir_shield_ros.apir.supervisor import Supervisor
from apir_shield_ros.nodes.base import SafetyNode
from apir_shield_ros.nodes.transport import subscribe_quietly

# No one subscription hears every publisher, loses nothing, and gets a value that was latched.
_EVERY_KIND = (
    QoSProfile(depth=32, reliability=ReliabilityPolicy.BEST_EFFORT),
    QoSProfile(depth=32),
    QoSProfile(depth=32, durability=DurabilityPolicy.TRANSIENT_LOCAL),
)


class LatchedStop:
    """It lives as long as the node, so that no transition can lose a stop signal."""

    def __init__(self, node: SafetyNode, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self._supervisor: Supervisor | None = None
        self._topic, self._is_on = "", False
        self.subscriptions: list[Any] = []
        node.create_service(Trigger, "~/stop", self._stop)
        node.create_service(Trigger, "~/reset", self._reset)

    def attach(self, supervisor: Supervisor) -> None:
        """For each configuration."""
        node, topic = self._node, supervisor.settings.stop_topic
        if topic != self._topic:
            for subscription in self.subscriptions:
                node.destroy_subscription(subscription)
            self.subscriptions = [
                subscribe_quietly(node, Bool, topic, self._on_signal, qos) for qos in _EVERY_KIND
            ]
            node.permanent.update(self.subscriptions)
            self._topic, self._is_on = topic, False
        self._supervisor = supervisor
        supervisor.on_stop_signal(self._is_on)

    def _on_signal(self, message: Bool) -> None:
        if message.data != self._is_on and self._supervisor is not None:
            self._is_on = message.data
            with self._node.lock:
                self._supervisor.on_stop_signal(message.data)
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
