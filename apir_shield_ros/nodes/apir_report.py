"""The APIR node's entry on `/diagnostics`, and its log."""

import time
from typing import NamedTuple

from rclpy.node import Node
from rclpy.publisher import Publisher

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.health import Health, Ticks
from apir_shield_ros.apir.kernel.runner import why_not_compiled
from apir_shield_ros.apir.status import State, Status
from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.nodes.diagnostics import Report, log
from apir_shield_ros.nodes.peers import deaf_subscribers, name_of, unheard_publishers

_LEVELS = {State.CANNOT_START: "error", State.LATCHED: "error", State.TIMED_OUT: "warn"}
_MISSED_SHARE_TO_WARN = 0.05


class Snapshot(NamedTuple):
    """What is copied from the limiter while the loop is held."""

    status: Status | None
    """None while the node is inactive."""
    values: dict[str, object]
    refused: int
    timeouts: int
    missed: int
    unguarded: bool
    findings: list[tuple[str, str]]
    """Beside the state: each one's level and text."""


class Reporter:
    """Words the limiter's counters once a second, away from the control loop."""

    def __init__(self, node: Node, control: ControlLoop, output: Publisher) -> None:
        self._node, self._control, self._output = node, control, output
        self._topic = output.topic_name
        self._health = Health(control.settings)
        self._previous = Snapshot(None, {}, 0, 0, 0, False, [])
        self._suspects: list[str] = []
        self._logged: list[str] = []
        self._last_widening = "none"

    def note_widening(self, changes: list[str]) -> None:
        """The limits that a retune has widened, in words."""
        self._last_widening = "; ".join(changes) or self._last_widening

    def has_urgent_news(self, active: bool) -> bool:
        """Whether the stop has latched, or the watchdog was lost, since the last report."""
        supervisor, previous = self._control.supervisor, self._previous
        latched = supervisor.status.state is State.LATCHED and supervisor.status != previous.status
        unguarded = supervisor.heartbeat.lacks_a_guard(time.monotonic_ns())
        return active and (latched or (unguarded and not previous.unguarded))

    def snapshot(self, now: int, active: bool) -> Snapshot:
        """Copy the limiter's state; the caller keeps it from changing meanwhile."""
        control = self._control
        supervisor, missed = control.supervisor, control.schedule.missed_ticks
        status = supervisor.status if active else None
        kernel, obstacle = control.setpoint.runner.name, why_not_compiled()
        values: dict[str, object] = {
            "state": status.state.value if status else "inactive",
            "cause": status.cause.value if status and status.cause else "none",
            "blocked": ", ".join(supervisor.blockage.blocked) or "none",
            "last widening": self._last_widening,
            "mode": supervisor.mode.name or "none",
            "kernel": f"{kernel} ({obstacle})" if obstacle else kernel,
            "missed ticks": missed,
            "timeouts": supervisor.timeouts,
            **control.refusals.figures(),
        }
        for name, sent in supervisor.commands.latest.items():
            age = "never" if sent == NEVER else f"{(now - sent) / SECOND:.3f}"
            values[f"command age {name} (s)"] = age
        refused, timeouts = control.refusals.total(), supervisor.timeouts
        unguarded = active and supervisor.heartbeat.lacks_a_guard(time.monotonic_ns())
        findings = self._advice() if active else []
        return Snapshot(status, values, refused, timeouts, missed, unguarded, findings)

    def report(self, snapshot: Snapshot, ticks: Ticks, now: int) -> Report:
        """The diagnostics since the last report. What has changed is logged too."""
        status, previous, self._previous = snapshot.status, self._previous, snapshot
        level = _LEVELS.get(status.state, "ok") if status else "ok"
        findings = [(level, str(status or "inactive")), *snapshot.findings]
        if snapshot.timeouts > previous.timeouts and level == "ok":
            findings.append(("warn", "timed out within the last second"))
        if snapshot.refused > previous.refused:
            findings.append(("warn", f"refused {snapshot.values['last refusal']}"))
        if snapshot.missed - previous.missed > _MISSED_SHARE_TO_WARN * len(ticks.lateness):
            findings.append(("warn", f"over {_MISSED_SHARE_TO_WARN:.0%} of the ticks are missed"))
        if snapshot.unguarded:
            findings.append(("warn", "no watchdog would stop the robot if this node died"))
        rivals = ", ".join(self._other_publishers())
        if rivals:
            findings.append(("error", f"{self._topic} is also published by {rivals}"))
        findings += [("error", text) for text in self._mismatches()]
        for level, text in findings:
            if text not in self._logged:
                log(self._node.get_logger(), level, text)
        self._logged = [text for _, text in findings]
        figures = self._health.digest(ticks, now) | {"other publishers": rivals or "none"}
        return Report.of(findings, snapshot.values | figures)

    def _advice(self) -> list[tuple[str, str]]:
        supervisor, findings = self._control.supervisor, []
        status, obstacle = supervisor.status, supervisor.outside_obstacle
        if status.state is State.LATCHED:
            service = f"{self._node.get_fully_qualified_name()}/reset"
            signal = f"wait for '{supervisor.settings.stop_topic}' to be false, and "
            first = signal if supervisor.stop_is_signalled else ""
            call = f"call: ros2 service call {service} std_srvs/srv/Trigger"
            findings.append(("error", f"once it is safe, {first}{call}"))
        if obstacle and obstacle.state is State.CANNOT_START and obstacle != status:
            findings.append(("error", obstacle.reason))
        findings += [("warn", f"'{joint}' is blocked") for joint in supervisor.blockage.blocked]
        return findings

    def _mismatches(self) -> list[str]:
        node = self._node
        found = *deaf_subscribers(node, self._output), *unheard_publishers(node, node.subscriptions)
        return sorted(set(found))

    def _other_publishers(self) -> list[str]:
        """Those seen twice in a row, since discovery tells a publisher's node name late."""
        node = self._node
        names = [
            name_of(info)
            for info in node.get_publishers_info_by_topic(self._topic)
            if not (
                info.node_name.startswith("watchdog")
                and info.node_namespace == node.get_namespace()
            )
        ]
        if node.get_fully_qualified_name() in names:
            names.remove(node.get_fully_qualified_name())
        suspects, self._suspects = self._suspects, names
        return sorted(set(names) & set(suspects))
