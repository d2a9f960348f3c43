"""The APIR node's entry on `/diagnostics`, and its log."""

from typing import NamedTuple

from rclpy.node import Node

from apir_shield_ros.apir.control_loop import ControlLoop
from apir_shield_ros.apir.health import Health, Ticks
from apir_shield_ros.apir.kernel.runner import why_not_compiled
from apir_shield_ros.apir.status import State, Status
from apir_shield_ros.clock import NEVER, SECOND
from apir_shield_ros.nodes.diagnostics import Report, log

_LEVELS = {State.CANNOT_START: "error", State.TIMED_OUT: "warn"}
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


class Reporter:
    """Words the limiter's counters once a second, away from the control loop."""

    def __init__(self, node: Node, control: ControlLoop, topic: str) -> None:
        self._node = node
        self._control = control
        self._topic = topic
        self._health = Health(control.settings)
        self._previous = Snapshot(None, {}, 0, 0, 0, False)
        self._suspects: list[str] = []
        self._logged: list[str] = []

    def snapshot(self, now: int, active: bool) -> Snapshot:
        """Copy the limiter's state; the caller keeps it from changing meanwhile."""
        control = self._control
        supervisor, missed = control.supervisor, control.schedule.missed_ticks
        status = supervisor.status if active else None
        kernel, obstacle = control.setpoint.runner.name, why_not_compiled()
        values: dict[str, object] = {
            "state": status.state.value if status else "inactive",
            "mode": supervisor.mode.name or "none",
            "kernel": f"{kernel} ({obstacle})" if obstacle else kernel,
            "missed ticks": missed,
            "timeouts": supervisor.timeouts,
            **control.refusals.figures(),
        }
        for name, sent in supervisor.commands.latest.items():
            age = "never" if sent == NEVER else f"{(now - sent) / SECOND:.3f}"
            values[f"command age {name} (s)"] = age
        refused, unguarded = control.refusals.total(), supervisor.heartbeat.unguarded
        return Snapshot(status, values, refused, supervisor.timeouts, missed, unguarded)

    def report(self, snapshot: Snapshot, ticks: Ticks, now: int) -> Report:
        """The diagnostics since the last report. What has changed is logged too."""
        status, previous, self._previous = snapshot.status, self._previous, snapshot
        level = _LEVELS.get(status.state, "ok") if status else "ok"
        findings = [(level, str(status or "inactive"))]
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
        for level, text in findings:
            if text not in self._logged:
                log(self._node.get_logger(), level, text)
        self._logged = [text for _, text in findings]
        figures = self._health.digest(ticks, now) | {"other publishers": rivals or "none"}
        return Report.of(findings, snapshot.values | figures)

    def _other_publishers(self) -> list[str]:
        """Those seen twice in a row, since discovery tells a publisher's node name late."""
        node = self._node
        names = [
            f"{info.node_namespace.rstrip('/')}/{info.node_name}"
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
