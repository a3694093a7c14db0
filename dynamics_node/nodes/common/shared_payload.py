"""Keeping the nodes of one robot agreed on its payload, whichever of them restarts."""

import time
from collections.abc import Callable
from typing import Any

from dynamics_node_interfaces.msg import PayloadState
from rclpy.node import Node
from rclpy.qos import QoSProfile

from dynamics_node.errors import DynamicsError
from dynamics_node.model.loads import Payload
from dynamics_node.nodes.common.base import LATCHED
from dynamics_node.nodes.common.messages import fill, payload_from

PAYLOAD_TOPIC = "payload"
PAYLOAD_QOS = QoSProfile(depth=10, durability=LATCHED.durability)  # one from each node


class SharedPayload:
    """Latches the payload in force on the ``payload`` topic, and adopts any newer one.

    Attributes:
        revision: Of the payload in force; 0 for the parameter file's.
    """

    def __init__(self, node: Node, apply: Callable[[Payload], None]) -> None:
        self.revision = 0
        self._apply = apply
        self._logged: Payload | None = None
        self._logger = node.get_logger()
        self._publisher = node.create_publisher(PayloadState, PAYLOAD_TOPIC, LATCHED)
        node.create_subscription(PayloadState, PAYLOAD_TOPIC, self._on_message, PAYLOAD_QOS)

    def set(self, payload: Payload, revision: int = 0) -> None:
        """Apply a payload and tell the other nodes; without ``revision`` it is the newest."""
        self._apply(payload)
        # Counting from the wall clock puts it above revisions that this node has yet to hear of.
        self.revision = revision or max(self.revision + 1, time.time_ns())
        self._publisher.publish(fill(PayloadState(), revision=self.revision, payload=payload))
        if payload != self._logged:
            self._logger.info(f"The payload is now {payload.mass:g} kg.")
        self._logged = payload

    def _on_message(self, message: Any) -> None:
        if message.revision > self.revision:
            try:
                self.set(payload_from(message.payload), message.revision)
            except DynamicsError as error:
                self._logger.error(f"Ignored a payload from another node: {error}")
