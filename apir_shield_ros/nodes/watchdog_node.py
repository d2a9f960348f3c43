"""`watchdog_node`: sends the stop when the APIR node dies or freezes while it is driving."""

import signal
import time
from functools import lru_cache

import numpy as np
from rclpy.node import Node
from rclpy.publisher import Publisher

from apir_shield_ros.apir.settings import Output
from apir_shield_ros.apir.watchdog import Watchdog
from apir_shield_ros.clock import FOREVER, SECOND
from apir_shield_ros.errors import MessageError
from apir_shield_ros.messages.beat import Beat
from apir_shield_ros.messages.types import STRING
from apir_shield_ros.nodes.process import Ending, ros_context, spinning
from apir_shield_ros.nodes.transport import LATEST_ONLY, Inbox, message_class, output_encoder

_POLL_PERIOD = SECOND // 200
_LONGEST_LINGER = 9.0  # seconds; longer than the APIR node may take to stop


class WatchdogNode(Node):
    """Learns the topic, its type and the stop from the heartbeat, so it needs no parameters."""

    def __init__(self) -> None:
        super().__init__("watchdog")
        self._watchdog = Watchdog()
        self._beats = Inbox(self, STRING, "apir/heartbeat")
        self._beat: Beat | None = None
        self._read_beat = lru_cache(maxsize=2)(Beat.from_text)
        self._output: Output | None = None
        self._publisher: Publisher | None = None

    def loop(self, ending: Ending) -> None:
        """Watch until asked to end, and a while longer if the APIR node has yet to stop."""
        while not ending.requested:
            self._watch()
        leave_at = time.monotonic() + _LONGEST_LINGER
        while self._watchdog.deadline is not None and time.monotonic() < leave_at:
            self._watch()

    def _watch(self) -> None:
        watchdog = self._watchdog
        self._listen()
        if self._beat is not None and watchdog.must_stop(time.monotonic_ns()):
            self._send_stop(self._beat)
        remaining = (watchdog.deadline or FOREVER) - time.monotonic_ns()
        time.sleep(min(max(remaining, 0), _POLL_PERIOD) / SECOND)

    def _listen(self) -> None:
        for message in self._beats.take():
            try:
                self._beat = self._read_beat(message.data)
                self._watchdog.on_beat(self._beat.driving, time.monotonic_ns())
            except MessageError as error:
                self.get_logger().warning(str(error), throttle_duration_sec=5.0)
        beat = self._beat
        if beat is not None and beat.output != self._output:
            self._prepare(beat.output)

    def _prepare(self, output: Output) -> None:
        """Publish long before any stop is needed, since discovery can take seconds."""
        if self._publisher is not None:
            self.destroy_publisher(self._publisher)
        self._output, self._encoder = output, output_encoder(output)
        self._publisher = self.create_publisher(
            message_class(output.type), output.topic, LATEST_ONLY
        )
        self.get_logger().info(f"guarding {output.topic}")

    def _send_stop(self, beat: Beat) -> None:
        assert self._publisher is not None
        stamp = self.get_clock().now().nanoseconds
        self._publisher.publish(self._encoder.encode(np.array(beat.stop), stamp))
        if self._watchdog.stops_sent == 1:
            self.get_logger().error(
                f"the APIR node fell silent while driving; sent the stop on {beat.output.topic}"
            )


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
