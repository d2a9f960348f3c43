"""The time of a node's loop, and its sleep from one cycle to the next."""

import threading
import time
from collections.abc import Callable

from rclpy.clock import JumpThreshold
from rclpy.duration import Duration
from rclpy.node import Node

from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.nodes.transport import Inbox, InboxWaitSet

LONGEST_SLEEP = SECOND // 50
_TOO_NEAR_A_TICK = 60_000  # ns; reading a message then would make the tick late


class WallPacer:
    """Sleeps until the next cycle, or until an urgent message comes."""

    def __init__(self, node: Node) -> None:
        self.now: Callable[[], int] = time.monotonic_ns
        """The loop's time in nanoseconds, which no step of the wall clock can disturb."""
        self._node = node
        self._wait_set, self._woken_before = InboxWaitSet(node, ()), NEVER

    def stamp_offset(self) -> int:
        """How far ROS time, in which stamps are, is ahead of `now`."""
        return time.time_ns() - time.monotonic_ns()

    def wake_for(self, inboxes: tuple[Inbox, ...]) -> None:
        """The inboxes stay alive until others take their place."""
        if inboxes is not self._wait_set.inboxes:
            self._wait_set.close()
            self._wait_set = InboxWaitSet(self._node, inboxes)

    def sleep(self, now: int, due: int) -> None:
        # Even a loop that is late sleeps, so that the other thread can take the lock.
        remaining = min(max(due - self.now(), 1000), LONGEST_SLEEP)
        # At most one early cycle a period, however dense a flood.
        if self._wait_set.inboxes and self._woken_before != due:
            self._woken_before = due
            self._wait_set.wait(remaining)
            if 0 < (remaining := due - self.now()) < _TOO_NEAR_A_TICK:
                time.sleep(remaining / SECOND)
        else:
            time.sleep(remaining / SECOND)

    def close(self) -> None:
        self._wait_set.close()


class SimulatedPacer:
    """Sleeps until `/clock` moves."""

    def __init__(self, node: Node) -> None:
        clock, self._clock_moved = node.get_clock(), threading.Event()
        self.now: Callable[[], int] = lambda: int(clock.now().nanoseconds)
        any_change = JumpThreshold(
            min_forward=Duration(nanoseconds=1), min_backward=Duration(nanoseconds=-1)
        )
        self._jump_callback = clock.create_jump_callback(
            any_change, post_callback=lambda _: self._clock_moved.set()
        )

    def stamp_offset(self) -> int:
        return 0

    def wake_for(self, inboxes: tuple[Inbox, ...]) -> None:
        """Messages wait for the clock."""

    def sleep(self, now: int, due: int) -> None:
        self._clock_moved.wait(min(due - now, LONGEST_SLEEP) / SECOND)
        self._clock_moved.clear()

    def close(self) -> None:
        """There is nothing to let go of."""
