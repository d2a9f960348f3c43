"""Asks a joint_trajectory_controller whether it interpolates.

One that does not stands still until a point is due, which a point that the next replaces never is.
"""

from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.nodes.peers import name_of

_ASK_EVERY = SECOND  # it may have been configured anew, or the question lost


class TrajectoryController:
    """The node that reads a topic; if several do, the one whose private topic that is."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, topic
        self._client: Any = None
        self._question: Any = None
        self._asked_at, self._interpolates = NEVER, True

    def interpolates(self, now: int) -> bool:
        """As far as it has said. Call this again and again; it never waits."""
        if self._question is not None and self._question.done():
            values, self._question = self._question.result().values, None
            self._interpolates = [value.string_value for value in values] != ["none"]
        if now - self._asked_at > _ASK_EVERY and self._is_reachable():
            if self._question is not None:
                self._client.remove_pending_request(self._question)
            request = GetParameters.Request(names=["interpolation_method"])
            self._question, self._asked_at = self._client.call_async(request), now
        return self._interpolates

    def _is_reachable(self) -> bool:
        if self._client is None or not self._client.service_is_ready():
            peers = self._node.get_subscriptions_info_by_topic(self._topic)
            names = [name for name in map(name_of, peers) if name.startswith("/")]
            owners = [name for name in names if self._topic.startswith(f"{name}/")] or names
            if len(owners) == 1:
                self._connect(f"{owners[0]}/get_parameters")
        return self._client is not None and self._client.service_is_ready()

    def _connect(self, service: str) -> None:
        if self._client is None or self._client.srv_name != service:
            if self._client is not None:
                self._node.destroy_client(self._client)
            self._client, self._question = self._node.create_client(GetParameters, service), None
