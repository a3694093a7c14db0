"""The node that answers questions about the model."""

import pkgutil
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

from dynamics_node_interfaces.srv import SetPayload

from dynamics_node.errors import InputError, NotReadyError
from dynamics_node.model.loads import Payload
from dynamics_node.nodes.common.base import HelperNode, RobotNode, run_node
from dynamics_node.nodes.common.messages import fill
from dynamics_node.nodes.common.shared_payload import SharedPayload
from dynamics_node.nodes.dynamics_server import services
from dynamics_node.nodes.dynamics_server.services.context import Context
from dynamics_node.nodes.transport.fast import open_transport
from dynamics_node.parameters import Parameters

_STATE_PERIOD = 0.05  # [s]; states are fetched in batches, as waking for each costs far more
_STATE_QUEUE = 1000
_CONTROLLER_TIMEOUT = 2.0  # [s]


class DynamicsServer(RobotNode):
    """Offers every service of :mod:`dynamics_node.nodes.dynamics_server.services`."""

    def __init__(self) -> None:
        super().__init__("dynamics_server")
        self._service_context: Context | None = None
        for module in pkgutil.iter_modules(services.__path__, f"{services.__name__}."):
            for name, (kind, answer) in getattr(import_module(module.name), "SERVICES", {}).items():
                self.offer(kind, f"~/{name}", partial(self._answer, answer))
        # A callback cannot wait on its own executor, so calls go out through a hidden second node.
        self._caller = HelperNode(
            f"_{self.get_name()}_caller", namespace=self.get_namespace(), use_global_arguments=False
        )
        named = self.parameters.controller_node
        self._controllers = [
            self._caller.create_client(SetPayload, f"{name}/set_payload")
            for name in ([named] if named else ["torque_controller", "feedforward_relay"])
        ]

    def run(self) -> None:
        """Serve until a signal comes."""
        self._robot = robot = self.wait_for_robot()
        self._payload = SharedPayload(self, robot.set_payload)
        transport = open_transport(self, fast=self.parameters.realtime.fast_path)
        self._service_context = Context(robot, self._set_payload, transport.drain)
        transport.subscribe_to_states(self._service_context.add_state, _STATE_QUEUE)
        self.get_logger().info(f"Ready, with the joints {', '.join(robot.joints)}.")
        while not self.ending:
            due = time.monotonic() + _STATE_PERIOD
            while (left := due - time.monotonic()) > 0:
                transport.serve(left)
            self.attempt(transport.drain)

    def apply_parameters(self, parameters: Parameters) -> None:
        """Pass changed parameters on to the model."""
        super().apply_parameters(parameters)
        if self._service_context:
            self._robot.retune(parameters)

    def _answer(self, answer: Callable[..., None], request: Any, response: Any) -> None:
        if self._service_context is None:
            raise NotReadyError(f"The server is still waiting for {self.waiting_for}.")
        answer(self._service_context, request, response)

    def _set_payload(self, payload: Payload) -> tuple[int, bool]:
        self._robot.with_payload(payload)  # refuse it here before any controller takes it
        request = fill(SetPayload.Request(), payload=payload)
        revision = 0
        for client in self._controllers:
            if client.service_is_ready():
                response = self._caller.call(client, request, _CONTROLLER_TIMEOUT)
                if response and response.error_code not in (0, NotReadyError.code):
                    raise InputError(f"The controller refused the payload: {response.message}")
                revision = response.revision if response else revision
        self._payload.set(payload, revision)
        return self._payload.revision, revision > 0


def main() -> None:
    """Run the node."""
    run_node(DynamicsServer)
