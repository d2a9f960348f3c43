"""The lifecycle that both safety nodes share.

The main thread runs `cycle`. An executor in a second thread serves parameters, transitions,
`/clock` and diagnostics, so that none of them delays a tick. `lock` keeps the two apart.
"""

import gc
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import TransitionCallbackReturn

from apir_shield_ros.config.schema import Values
from apir_shield_ros.errors import InputError
from apir_shield_ros.nodes.cpu import claim_the_cpu
from apir_shield_ros.nodes.diagnostics import Report, ReportPublisher
from apir_shield_ros.nodes.pacing import LONGEST_SLEEP, SimulatedPacer, WallPacer
from apir_shield_ros.nodes.parameters import DescribedNode
from apir_shield_ros.nodes.transport import Inbox

REPORT_PERIOD = 1.0


class SafetyNode(DescribedNode):
    """Subclasses fill in `describe`, `notes`, `retune`, and `configure` to `report`.

    Those from `configure` to `cycle` are called with `lock` held. `retune` and `report` take it
    themselves, briefly, around what they share with `cycle`.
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
        self._pacer = SimulatedPacer(self) if self.simulated else WallPacer(self)
        self.now, self.stamp_offset = self._pacer.now, self._pacer.stamp_offset
        self._reports = ReportPublisher(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(REPORT_PERIOD, self.publish_report, clock=steady)
        self._survive_invalid_transitions()
        self.permanent = {*self.publishers, *self.subscriptions}
        """The ends of topics that outlive a cleanup."""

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
        lock, pacer = self.lock, self._pacer
        while running():
            with lock:
                now = pacer.now()
                due = now + LONGEST_SLEEP if self.schema is None else self.cycle(now)
                pacer.wake_for(self.urgent)
            pacer.sleep(now, due)
        pacer.close()

    def on_configure(self, state: object) -> TransitionCallbackReturn:
        def configure() -> None:
            schema = self.describe(self.values)
            self.values = schema.with_numbers_read(self.values)
            checked = schema.validate(self.values)
            try:
                self.configure(self.values)
            except Exception:
                self._destroy_topics()
                raise
            self.schema = schema
            self.store(self.values)
            for note in self.notes(self.values):
                self.get_logger().warning(note)
            claim_the_cpu(self._main_thread, checked, self.get_logger())

        return self._transition(configure)

    def on_activate(self, state: object) -> TransitionCallbackReturn:
        def activate() -> None:
            # A full collection of everything imported would take many periods.
            gc.collect()
            gc.freeze()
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
        self._reports.publish(report)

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
        for publisher in set(self.publishers) - self.permanent:
            self.destroy_publisher(publisher)
        for subscription in set(self.subscriptions) - self.permanent:
            self.destroy_subscription(subscription)
        for client in list(self.clients):
            self.destroy_client(client)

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
