"""What the ROS graph shows about the other ends of a node's topics."""

from collections.abc import Iterable, Iterator
from copy import copy
from typing import Any

from rclpy.duration import Infinite
from rclpy.node import Node
from rclpy.publisher import Publisher
from rclpy.qos import QoSCompatibility, qos_check_compatible
from rclpy.subscription import Subscription

from apir_shield_ros.apir.status import Cause, State, Status
from apir_shield_ros.clock import FOREVER, SECOND

LONGEST_WAIT_FOR_A_NAME = 3 * SECOND
"""Discovery tells a publisher's node late, and never for one that is not a ROS node."""
_UNNAMED = "_NODE_NAME_UNKNOWN_"
_INVENTS_POSES = "joint_state_publisher"


def name_of(endpoint: Any) -> str:
    """The full name of its node."""
    if endpoint.node_name == _UNNAMED:
        return "an unnamed node"
    return f"{endpoint.node_namespace.rstrip('/')}/{endpoint.node_name}"


def deaf_subscribers(node: Node, publisher: Publisher) -> Iterator[str]:
    """In words, each subscriber that can never get what we publish."""
    topic, ours = publisher.topic_name, _type_name(publisher)
    # The graph gives "no deadline" as infinity, which the check would take for one.
    offered = copy(publisher.qos_profile)
    offered.deadline = offered.liveliness_lease_duration = Infinite
    for peer in node.get_subscriptions_info_by_topic(topic):
        verdict, reason = qos_check_compatible(offered, peer.qos_profile)
        if peer.topic_type != ours:
            yield f"{name_of(peer)} reads {topic} as {peer.topic_type}, but we send {ours}"
        elif verdict == QoSCompatibility.ERROR:
            clash = reason.removeprefix("ERROR: ").partition(";")[0]
            yield f"{name_of(peer)} cannot hear {topic}, since the QoS differs: {clash}"


def unheard_publishers(node: Node, subscriptions: Iterable[Subscription]) -> Iterator[str]:
    """In words, each publisher of another type. Our QoS matches them all."""
    for topic, ours in {each.topic_name: _type_name(each) for each in subscriptions}.items():
        for peer in node.get_publishers_info_by_topic(topic):
            if peer.topic_type != ours:
                yield f"{name_of(peer)} publishes {peer.topic_type} on {topic}, but we read {ours}"


def _type_name(end: Publisher | Subscription) -> str:
    return f"{end.msg_type.__module__.partition('.')[0]}/msg/{end.msg_type.__name__}"


class MeasurementSources:
    """A message does not name its sender, so one publisher of made-up poses spoils its topic."""

    def __init__(self, node: Node, topic: str) -> None:
        self._node, self._topic = node, node.resolve_topic_name(topic)
        self._unnamed_since = FOREVER

    def obstacle(self, now: int) -> Status | None:
        """Why the topic is not to be believed, or not yet."""
        peers = self._node.get_publishers_info_by_topic(self._topic)
        for peer in peers:
            if peer.node_name.startswith(_INVENTS_POSES):
                reason = (
                    f"{name_of(peer)} publishes on {self._topic}, and makes up the positions that "
                    "it lacks; set measurement_topic to the driver's own topic"
                )
                return Status(State.CANNOT_START, Cause.BAD_MEASUREMENT, reason)
        any_unnamed = any(peer.node_name == _UNNAMED for peer in peers)
        self._unnamed_since = min(self._unnamed_since, now) if any_unnamed else FOREVER
        if any_unnamed and now - self._unnamed_since < LONGEST_WAIT_FOR_A_NAME:
            return Status(State.WAITING, Cause.NO_MEASUREMENT, "listening to the measured pose")
        return None
