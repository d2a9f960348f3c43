"""A node's entry on `/diagnostics`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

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


class ReportPublisher:
    """Sends reports under the node's name."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

    def publish(self, report: Report) -> None:
        status = DiagnosticStatus(
            level=_LEVELS[report.level],
            name=self._node.get_fully_qualified_name(),
            message=report.message,
            hardware_id=self._node.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in report.values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
