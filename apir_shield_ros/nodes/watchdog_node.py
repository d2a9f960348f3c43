"""`watchdog_node`: sends the stop when an APIR node dies or freezes while it is driving."""

import re
import signal
import time
from functools import lru_cache

from rclpy.node import Node
from rclpy.publisher import Publisher
from std_msgs.msg import String

from apir_shield_ros.clock import FOREVER, NEVER, SECOND
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.beat import ANSWER_SUFFIX, Beat
from apir_shield_ros.messages.types import STRING
from apir_shield_ros.nodes.guards import MAX_GUARDS, Guards
from apir_shield_ros.nodes.middleware import udp_only
from apir_shield_ros.nodes.process import Ending, ros_context, spinning
from apir_shield_ros.nodes.transport import Inbox, listening_qos

_POLL_PERIOD = SECOND // 200
_SEARCH_PERIOD = SECOND // 4
_LONGEST_LINGER = 9.0  # seconds; longer than the APIR node may take to stop


class WatchdogNode(Node):
    """Guards each APIR node in its namespace. The heartbeats tell it all that it needs."""

    def __init__(self) -> None:
        with udp_only():
            super().__init__("watchdog")
        self._guarded = Guards(self)
        usual = Inbox(self, STRING, "apir/heartbeat")
        self._inboxes = {usual.subscription.topic_name: usual}
        self._answers: dict[str, Publisher] = {}
        self._refusals: dict[str, str] = {}
        self._read_beat = lru_cache(2 * MAX_GUARDS)(Beat.from_text)
        self._searched_at = NEVER

    def loop(self, ending: Ending) -> None:
        """Watch until asked to end, and a while longer if an APIR node has yet to stop."""
        while not ending.requested:
            self._watch()
        leave_at = time.monotonic() + _LONGEST_LINGER
        while self._guarded.deadline != FOREVER and time.monotonic() < leave_at:
            self._watch()

    def _watch(self) -> None:
        for topic, inbox in self._inboxes.items():
            for message in inbox.take():
                self._hear(topic, message.data)
        self._guarded.send_stops(now := time.monotonic_ns())
        if now - self._searched_at > _SEARCH_PERIOD:
            self._searched_at = now
            self._search_for_heartbeats()
        remaining = self._guarded.deadline - time.monotonic_ns()
        time.sleep(min(max(remaining, 0), _POLL_PERIOD) / SECOND)

    def _hear(self, topic: str, text: str) -> None:
        now = time.monotonic_ns()
        try:
            guard = self._guarded.on_beat(self._read_beat(text), now)
        except MessageError as error:
            if self._refusals.get(topic) != str(error):
                self._refusals[topic] = str(error)
                self.get_logger().warning(f"{topic}: {error}", throttle_duration_sec=0.1)
            return
        if topic not in self._answers:
            answers = topic + ANSWER_SUFFIX
            self._answers[topic] = self.create_publisher(String, answers, listening_qos())
        if guard.watchdog.must_answer(now):
            self._answers[topic].publish(String(data=guard.answer.to(guard.beat.sender)))

    def _search_for_heartbeats(self) -> None:
        pattern = rf"{self.get_namespace().rstrip('/')}/[A-Za-z_]\w{{0,99}}/heartbeat"
        for topic, types in self.get_topic_names_and_types():
            is_new = topic not in self._inboxes and len(self._inboxes) < MAX_GUARDS
            if is_new and types == [STRING] and re.fullmatch(pattern, topic, re.ASCII):
                self._inboxes[topic] = Inbox(self, STRING, topic)


def main() -> None:
    """The `watchdog_node` executable."""
    # Ctrl-Z freezes a whole launch, and that is just when the stop is needed.
    for number in (signal.SIGTSTP, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)
    with ros_context() as ending:
        node = WatchdogNode()
        with spinning(node, ending):
            node.loop(ending)
        node.destroy_node()


if __name__ == "__main__":
    main()
