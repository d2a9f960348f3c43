"""What both safety nodes share: the lifecycle, diagnostics, and a loop of their own.

The main thread runs `cycle`. An executor in a second thread serves parameters, transitions,
`/clock` and diagnostics, so that none of them delays a tick. `lock` keeps the two apart.
"""

import os
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType, JumpThreshold
from rclpy.duration import Duration
from rclpy.lifecycle import TransitionCallbackReturn

from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.config.schema import Values
from apir_shield_ros.errors import InputError
from apir_shield_ros.nodes.parameters import DescribedNode
from apir_shield_ros.nodes.transport import Doorbell, Inbox

LONGEST_SLEEP = SECOND // 50
_TOO_NEAR_A_TICK = 60_000  # ns; reading a message then would make the tick late
REPORT_PERIOD = 1.0
_LEVELS = {
    "ok": DiagnosticStatus.OK,
    "warn": DiagnosticStatus.WARN,
    "error": DiagnosticStatus.ERROR,
}


class Report(NamedTuple):
    """One entry on `/diagnostics`. `level` is ok, warn or error."""

    level: str
    message: str
    values: Mapping[str, object]

    @classmethod
    def of(cls, findings: list[tuple[str, str]], values: Mapping[str, object]) -> "Report":
        """All the findings' texts, at the worst of their levels."""
        level = max((level for level, _ in findings), key=list(_LEVELS).index)
        return cls(level, "; ".join(text for _, text in findings), values)


def log(logger: Any, level: str, text: str) -> None:
    """Log at a report's level. rclpy ties a severity to each line of source that logs."""
    if level == "error":
        logger.error(text)
    elif level == "warn":
        logger.warning(text)
    else:
        logger.info(text)


class SafetyNode(DescribedNode):
    """Subclasses fill in `describe`, `retune` and the methods from `configure` to `report`.

    All of these but `describe`, `retune` and `report` are called with `lock` held. Those two take
    it themselves, briefly, around what they share with `cycle`.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.lock = threading.Lock()
        self.active = False
        self.urgent: tuple[Inbox, ...] = ()
        """Inboxes whose messages wake the loop, so that it need not read them on a tick's time."""
        self.failure: Exception | None = None
        """Why the last transition failed."""
        self.simulated = self.values.get("use_sim_time") is True
        self._main_thread = threading.get_native_id()
        self._clock_moved = threading.Event()
        self.now: Callable[[], int] = time.time_ns
        """ROS time in nanoseconds."""
        if self.simulated:
            self._follow_sim_time()
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(REPORT_PERIOD, self.publish_report, clock=steady)
        self._survive_invalid_transitions()
        self._permanent = {*self.publishers, *self.subscriptions}

    def configure(self, values: Values) -> None:
        """Build everything from the parameters, or raise InputError."""
        raise NotImplementedError

    def activate(self) -> None:
        """Start afresh; whatever arrived while the node was inactive must be dropped."""
        raise NotImplementedError

    def deactivate(self) -> None:
        """Leave the robot safe. It also runs before the process exits."""
        raise NotImplementedError

    def cycle(self, now: int) -> int:
        """One pass of the loop while configured, active or not. Returns when to run next.

        It also runs at least every `LONGEST_SLEEP` of wall time, and whenever `/clock` moves.
        """
        raise NotImplementedError

    def report(self) -> Report:
        """The state of a configured node."""
        raise NotImplementedError

    def loop(self, running: Callable[[], bool]) -> None:
        """Call `cycle` on time for as long as `running` says."""
        lock, clock = self.lock, self.now
        doorbell, rung_for = Doorbell(self, ()), NEVER
        while running():
            with lock:
                now = clock()
                due = now + LONGEST_SLEEP if self.schema is None else self.cycle(now)
                if doorbell.inboxes is not self.urgent:
                    doorbell.close()
                    doorbell = Doorbell(self, self.urgent)
            if self.simulated:
                self._clock_moved.wait(min(due - now, LONGEST_SLEEP) / SECOND)
                self._clock_moved.clear()
                continue
            # Even a loop that is late sleeps, so that the other thread can take the lock.
            remaining = min(max(due - clock(), 1000), LONGEST_SLEEP)
            if doorbell.inboxes and rung_for != due:  # once a period, however dense a flood
                rung_for = due
                doorbell.wait(remaining)
                if 0 < (remaining := due - clock()) < _TOO_NEAR_A_TICK:
                    time.sleep(remaining / SECOND)
            else:
                time.sleep(remaining / SECOND)
        doorbell.close()

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        def configure() -> None:
            schema = self.describe(self.values)
            checked = schema.validate(self.values)
            try:
                self.configure(self.values)
            except Exception:
                self._destroy_topics()
                raise
            self.schema = schema
            self.store(self.values)
            self._claim_the_cpu(checked)

        return self._transition(configure)

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        def activate() -> None:
            self.activate()
            self.active = True

        return self._transition(activate)

    def on_deactivate(self, state: object) -> TransitionCallbackReturn:
        return self._transition(self._leave_active)

    def on_cleanup(self, state: object) -> TransitionCallbackReturn:
        return self._transition(self._leave_configured)

    def on_shutdown(self, state: object) -> TransitionCallbackReturn:
        return self._transition(self._leave_configured)

    def publish_report(self) -> None:
        """Send `report` on `/diagnostics` now."""
        report = Report("warn", "not configured", {}) if self.schema is None else self.report()
        status = DiagnosticStatus(
            level=_LEVELS[report.level],
            name=self.get_fully_qualified_name(),
            message=report.message,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in report.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(message)

    def _leave_active(self) -> None:
        if self.active:
            self.deactivate()
            self.active, self.urgent = False, ()

    def _leave_configured(self) -> None:
        self._leave_active()
        if self.schema is not None:
            self.schema = None
            self._destroy_topics()

    def _destroy_topics(self) -> None:
        """Whatever `configure` made, even if it got only part of the way."""
        for publisher in set(self.publishers) - self._permanent:
            self.destroy_publisher(publisher)
        for subscription in set(self.subscriptions) - self._permanent:
            self.destroy_subscription(subscription)

    def _transition(self, action: Callable[[], None]) -> TransitionCallbackReturn:
        # rclpy would swallow an exception without a word.
        try:
            with self.lock:
                action()
        except Exception as error:
            self.failure = error
            self.get_logger().error(str(error) if isinstance(error, InputError) else repr(error))
            return TransitionCallbackReturn.FAILURE
        self.failure = None
        return TransitionCallbackReturn.SUCCESS

    def _follow_sim_time(self) -> None:
        clock = self.get_clock()
        self.now = lambda: int(clock.now().nanoseconds)
        any_change = JumpThreshold(
            min_forward=Duration(nanoseconds=1), min_backward=Duration(nanoseconds=-1)
        )
        self._jump_callback = clock.create_jump_callback(
            any_change, post_callback=lambda _: self._clock_moved.set()
        )

    def _survive_invalid_transitions(self) -> None:
        """On Jazzy, a request for a transition that the state does not offer ends the process."""
        service = next(s for s in self.services if s.srv_name.endswith("/change_state"))
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            with suppress(RuntimeError):
                return change_state(request, response)
            self.get_logger().warning(f"transition {request.transition.id} is not available")
            response.success = False
            return response

        service.callback = guarded

    def _claim_the_cpu(self, values: Values) -> None:
        """Both options improve timing only, so the node goes on without one that is refused."""
        if priority := values["realtime_priority"]:
            try:
                os.sched_setscheduler(self._main_thread, os.SCHED_FIFO, os.sched_param(priority))
            except OSError as error:
                self.get_logger().warning(
                    f"realtime_priority {priority} is not permitted ({error.strerror}), so the "
                    "ordinary scheduler stays. Raise this user's rtprio in "
                    "/etc/security/limits.conf, or give a container --cap-add=SYS_NICE."
                )
        if cpus := values.get("cpus"):
            try:
                os.sched_setaffinity(self._main_thread, cpus)
            except OSError as error:
                self.get_logger().warning(
                    f"cpus {list(cpus)} cannot be used ({error.strerror}), so the loop is not "
                    f"pinned. This process may use {sorted(os.sched_getaffinity(0))}."
                )
