"""Telling people how a node is doing, on ``/diagnostics`` and in the log."""

import time
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from dynamics_node.steps import Steps, at_once

_PERIOD = 1.0  # [s] between messages while nothing changes


class Diagnostics:
    """Publishes one status at once when it changes, and regularly besides.

    Attributes:
        lasting: Warnings that follow those of every update.
    """

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._sentences: list[str] = []
        self._due = 0.0
        self.lasting: list[str] = []

    def update(
        self, summary: str, error: str, warnings: list[str], values: Mapping[str, object]
    ) -> None:
        """Report an ``error`` and ``warnings``, or else the ``summary``; empty ones are none."""
        at_once(self.update_in_steps(summary, error, warnings, values))

    def update_in_steps(
        self, summary: str, error: str, warnings: list[str], values: Mapping[str, object]
    ) -> Steps[None]:
        """Do :meth:`update` with pauses. A later update that overtakes it wins."""
        warnings = warnings + self.lasting
        sentences = list(filter(None, [error, *warnings]))
        if sentences == self._sentences and time.monotonic() < self._due:
            return
        if error and error not in self._sentences:
            self._node.get_logger().error(error)
        for warning in filter(None, warnings):
            if warning not in self._sentences:
                self._node.get_logger().warning(warning)
        self._sentences, self._due = sentences, time.monotonic() + _PERIOD
        yield
        level = DiagnosticStatus.WARN if sentences else DiagnosticStatus.OK
        status = DiagnosticStatus(
            level=DiagnosticStatus.ERROR if error else level,
            name=self._node.get_fully_qualified_name(),
            message=" ".join(sentences) or summary,
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        message = DiagnosticArray(status=[status])
        message.header.stamp = self._node.get_clock().now().to_msg()
        yield
        if self._sentences is sentences:
            self._publisher.publish(message)
