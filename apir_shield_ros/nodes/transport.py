"""Message types by name, the QoS that matches every peer, and subscriptions that a loop polls."""

import array
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import Any

import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message, serialize_message

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.errors import ConfigError
from apir_shield_ros.messages.encode import Encoder
from apir_shield_ros.messages.joint_state_bytes import JointStateDecoder
from apir_shield_ros.messages.types import JOINT_STATE

INBOX_DEPTH = 32
"""The most messages taken from one topic in one cycle. A faster flood loses its oldest ones."""

LATEST_ONLY = QoSProfile(depth=1)
"""For publishing commands: reliable, but with no backlog to resend to a subscriber that stalled."""


def listening_qos(depth: int = INBOX_DEPTH) -> QoSProfile:
    """Best effort and volatile: it matches every publisher, and never gets a latched message."""
    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def message_class(name: str) -> Any:
    """The installed message type called `package/msg/Name`."""
    module, _, kind = name.rpartition("/")
    try:
        if module.count("/") == 1 and module.endswith("/msg"):
            return getattr(import_module(module.replace("/", ".")), kind)
    except (ImportError, AttributeError, TypeError):
        pass
    raise ConfigError(f"'{name}' is not an installed message type of the form package/msg/Name")


def new_message(message_type: str, /, **fields: Any) -> Any:
    """rclpy's `MessageFactory`."""
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            fields[name] = array.array(value.dtype.char, value.tolist())
    return message_class(message_type)(**fields)


def output_encoder(output: Output) -> Encoder:
    """An encoder whose bytes a publisher of `output.type` can send."""
    return Encoder(output, new_message, serialize_message)


def subscribe_quietly(
    node: Node, kind: Any, topic: str, callback: Callable[[Any], None], qos: QoSProfile
) -> Any:
    """Without rclpy's warning about each publisher that this QoS does not match."""
    subscription = node.create_subscription(kind, topic, callback, qos)
    for handler in subscription.event_handlers:
        handler.callback = lambda _: None
    return subscription


class _NotForExecutors(ReentrantCallbackGroup):
    def can_execute(self, entity: object) -> bool:
        return False


class Inbox:
    """A subscription that is read on demand; an executor costs more than a whole tick."""

    def __init__(
        self, node: Node, message_type: str, topic: str, qos: QoSProfile | None = None
    ) -> None:
        self._type = message_class(message_type)
        self.subscription = node.create_subscription(
            self._type,
            topic,
            lambda _: None,
            qos or listening_qos(),
            callback_group=_NotForExecutors(),
        )
        self._take = self.subscription.handle.take_message
        self._as_bytes = False

    def take(self) -> list[Any]:
        """The messages that have arrived since the last call, oldest first."""
        messages: list[Any] = []
        while len(messages) < INBOX_DEPTH and (taken := self._take(self._type, self._as_bytes)):
            messages.append(taken[0])
        return messages


class JointStateInbox(Inbox):
    """Reads the numbers straight from the bytes; rclpy's conversion costs more than a tick."""

    def __init__(self, node: Node, topic: str) -> None:
        super().__init__(node, JOINT_STATE, topic)
        self._as_bytes = True
        self._decode = JointStateDecoder(lambda data: deserialize_message(data, self._type))

    def take(self) -> list[Any]:
        messages = []
        for data in super().take():
            with suppress(RuntimeError, ValueError):  # the middleware drops damaged bytes too
                messages.append(self._decode(data))
        return messages


class InboxWaitSet:
    """Sleeps until a message is in one of some inboxes. They stay alive until `close`."""

    def __init__(self, node: Node, inboxes: tuple[Inbox, ...]) -> None:
        self.inboxes = inboxes
        self._held = ExitStack()
        self._handles = [inbox.subscription.handle for inbox in inboxes]
        for handle in self._handles:
            self._held.enter_context(handle)
        self._wait_set = rclpy_implementation.WaitSet(
            len(inboxes), 0, 0, 0, 0, 0, node.context.handle
        )

    def wait(self, timeout: int) -> None:
        """For at most `timeout` nanoseconds."""
        self._wait_set.clear_entities()
        for handle in self._handles:
            self._wait_set.add_subscription(handle)
        self._wait_set.wait(timeout)

    def close(self) -> None:
        """Let go of the inboxes."""
        self._wait_set.destroy_when_not_in_use()
        self._held.close()
