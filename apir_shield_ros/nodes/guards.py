"""The watchdog's guard of each APIR node, with the publishers that those need."""

from dataclasses import dataclass, field

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher

from apir_shield_ros.apir.watchdog import Watchdog
from apir_shield_ros.clock import FOREVER
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.beat import Answer, Beat
from apir_shield_ros.messages.encode import Encoder
from apir_shield_ros.nodes.transport import LATEST_ONLY, message_class, output_encoder

MAX_GUARDS = 64


@dataclass
class Guard:
    beat: Beat
    encoder: Encoder
    publisher: Publisher
    watchdog: Watchdog = field(default_factory=Watchdog)

    @property
    def answer(self) -> Answer:
        if self.watchdog.has_overruled:
            return Answer.OVERRULED
        return Answer.GUARDING if self.publisher.get_subscription_count() else Answer.NO_DRIVER


class Guards:
    """One for each process that beats, so that no node's beats can stand in for another's."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._guards: dict[str, Guard] = {}
        self._publishers: dict[str, Publisher] = {}

    def on_beat(self, beat: Beat, now: int) -> Guard:
        """Its sender's guard. A beat whose stop could not be sent raises MessageError."""
        guard = self._guards.get(beat.sender)
        if guard is None or guard.beat.output != beat.output:
            if guard is not None and guard.watchdog.deadline is None:
                del self._guards[beat.sender]  # which frees its topic for another type
            guard = self._guards[beat.sender] = self._new_guard(beat)
            self._node.get_logger().info(f"guarding {beat.output.topic} for {beat.sender}")
        guard.beat = beat
        guard.watchdog.on_beat(beat.driving, now)
        return guard

    def send_stops(self, now: int) -> None:
        """Those that are due. Call it every few milliseconds."""
        for sender, guard in list(self._guards.items()):
            if guard.watchdog.must_stop(now):
                stamp = self._stamp_for(guard.beat)
                guard.publisher.publish(guard.encoder.encode(np.array(guard.beat.stop), stamp))
                if guard.watchdog.stops_sent == 1:
                    topic = guard.beat.output.topic
                    self._node.get_logger().error(
                        f"{sender} fell silent while driving; sent the stop on {topic}"
                    )
            elif guard.watchdog.is_abandoned(now):
                del self._guards[sender]

    @property
    def deadline(self) -> int:
        """When the first stop may be due; FOREVER if no robot needs one."""
        return min((g.watchdog.deadline or FOREVER for g in self._guards.values()), default=FOREVER)

    def _stamp_for(self, beat: Beat) -> int:
        """A driver would drop a stamp from another clock, and takes zero for the present."""
        clock = self._node.get_clock()
        return int(clock.now().nanoseconds) if clock.ros_time_is_active == beat.use_sim_time else 0

    def _new_guard(self, beat: Beat) -> Guard:
        if len(self._guards) >= MAX_GUARDS and beat.sender not in self._guards:
            raise MessageError("too many nodes", f"one watchdog guards at most {MAX_GUARDS} nodes")
        try:
            return Guard(beat, output_encoder(beat.output), self._publisher_for(beat))
        except Exception as error:  # rclpy's errors for a bad name or field share no other base
            raise MessageError(
                "bad heartbeat", f"its stop cannot be sent: {error!s:.200}"
            ) from None

    def _publisher_for(self, beat: Beat) -> Publisher:
        """It is made long before any stop, and outlives its node, since discovery takes time."""
        topic, kind = beat.output.topic, message_class(beat.output.type)
        in_use = [guard.publisher for guard in self._guards.values()]
        for name, publisher in list(self._publishers.items()):
            is_wanted = name == topic and publisher.msg_type is kind
            if not is_wanted and publisher not in in_use:
                self._node.destroy_publisher(self._publishers.pop(name))
        if topic not in self._publishers:
            self._publishers[topic] = self._node.create_publisher(kind, topic, LATEST_ONLY)
        if self._publishers[topic].msg_type is not kind:
            raise ValueError(f"another node sends another type on {topic}")
        return self._publishers[topic]
