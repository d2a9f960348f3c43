"""The demo's own subscriber, which is in none of the nodes' processes."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import rclpy
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message
from rclpy.signals import SignalHandlerOptions

from apir_shield_ros.demo.audit import CLOCK, seconds_of
from apir_shield_ros.nodes.middleware import udp_only
from apir_shield_ros.nodes.transport import message_class

PATIENCE = 90.0
"""Wall seconds that the nodes get to start, and the simulator to move on."""
NO_OUTPUT_AFTER = 10.0
"""Simulated seconds that the first output may take, once every node is up."""
_POLL_PERIOD = 0.05
_QUEUE = 5000

Record = tuple[int, str, bytes]
"""When it was sent, in wall nanoseconds; its topic; its bytes."""


def record(
    topics: Mapping[str, str], actuator: str, seconds: float, check: Callable[[], None]
) -> list[Record]:
    """The messages until `seconds` of simulated time after the first one on `actuator`.

    They are in the order of sending, which a late wake-up of this process cannot change.
    """
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    try:
        with udp_only():
            node = rclpy.create_node(
                "demo_recorder", context=context, start_parameter_services=False
            )
        try:
            records = _listen(node, topics, actuator, seconds, check)
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()
    return sorted(records, key=lambda entry: entry[0])


def _listen(
    node: Any, topics: Mapping[str, str], actuator: str, seconds: float, check: Callable[[], None]
) -> list[Record]:
    subscriptions = {
        topic: node.create_subscription(
            message_class(kind), topic, lambda _: None, QoSProfile(depth=_QUEUE)
        )
        for topic, kind in topics.items()
    }
    records: list[Record] = []
    latest: dict[str, bytes] = {}
    now, give_up = 0.0, time.monotonic() + PATIENCE
    all_up = first_output = None
    while time.monotonic() < give_up:
        time.sleep(_POLL_PERIOD)
        check()
        polled = time.time_ns()
        for topic, subscription in subscriptions.items():
            while taken := subscription.handle.take_message(subscription.msg_type, True):
                latest[topic] = taken[0]
                records.append((taken[1]["source_timestamp"], topic, taken[0]))
        if CLOCK not in latest:
            continue
        clock = deserialize_message(latest[CLOCK], subscriptions[CLOCK].msg_type).clock
        before, now = now, seconds_of(clock)
        if actuator in latest:
            first_output = now if first_output is None else first_output
            if now - first_output >= seconds:
                # What was sent during this last poll was taken from some topics only.
                return [entry for entry in records if entry[0] <= polled]
            if now > before:
                give_up = time.monotonic() + PATIENCE
        elif len(latest) == len(topics) - 1 and node.count_publishers(actuator):
            all_up = now if all_up is None else all_up
            if now - all_up >= NO_OUTPUT_AFTER:
                break
    return records
