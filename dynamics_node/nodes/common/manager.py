"""Talking to ros2_control's controller_manager: is our controller active, and handing over."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node

from dynamics_node.errors import MissingDependencyError, ParameterError
from dynamics_node.nodes.common.base import LATCHED
from dynamics_node.parameters.control import DownstreamParameters


class ManagerClient:
    """The manager of the downstream controller.

    Attributes:
        active: Whether that controller is active. It counts so until the manager says not.
        loaded: Likewise, whether this manager has it at all.
        switching: Whether a hand-over has been asked for and its answer not yet seen.
        hand_over_due: What :meth:`hand_over_when` was last told.
    """

    def __init__(self, node: Node, downstream: DownstreamParameters) -> None:
        self.active = self.loaded = True
        self._logger = node.get_logger()
        self._controller = downstream.controller.rpartition("/")[2]
        self._fallback = downstream.fallback_controller
        self.switching = self.hand_over_due = False
        if self._fallback and not self._controller:
            raise ParameterError("downstream.fallback_controller needs downstream.controller too.")
        if not (self._controller and find_spec("controller_manager_msgs")):
            if self._fallback:
                raise MissingDependencyError(
                    "downstream.fallback_controller needs controller_manager_msgs. Install "
                    "ros2_control, or unset it."
                )
            return
        manager = downstream.controller_manager
        self._switch = import_module("controller_manager_msgs.srv").SwitchController
        self._client = node.create_client(self._switch, f"{manager}/switch_controller")
        types = import_module("controller_manager_msgs.msg")
        if activity := getattr(types, "ControllerManagerActivity", None):  # not in early Jazzy
            node.create_subscription(activity, f"{manager}/activity", self._on_activity, LATCHED)

    @property
    def warning(self) -> str:
        """A sentence if the manager lacks the controller or cannot be asked; else empty."""
        if not self.loaded:
            return (
                f"The manager has no controller '{self._controller}'. Load it, or set "
                "downstream.controller_manager."
            )
        if self._fallback and not self._client.service_is_ready():
            return f"{self._client.srv_name} is not there, so no hand-over is possible."
        return ""

    def hand_over_when(self, due: bool) -> None:
        """Hand over once each time that ``due`` turns true."""
        if due and not self.hand_over_due:
            self.hand_over()
        self.hand_over_due = due

    def hand_over(self) -> None:
        """Ask for the fallback controller in place of ours, if one is named."""
        if not (self._fallback and self.active) or self.switching:
            return
        if not (self.loaded and self._client.service_is_ready()):
            self._logger.error(self.warning)
            return
        request = self._switch.Request(
            activate_controllers=[self._fallback],
            deactivate_controllers=[self._controller],
            strictness=self._switch.Request.STRICT,
            activate_asap=True,
        )
        self.switching = True
        self._client.call_async(request).add_done_callback(self._on_switched)

    def _on_switched(self, future: Any) -> None:
        self.switching = False
        if future.result().ok:
            self.active = False
            self._logger.warning(f"Handed over to '{self._fallback}'.")
        else:
            self._logger.error(
                f"The manager refused to hand over to '{self._fallback}', which must be loaded and "
                f"configured. {getattr(future.result(), 'message', '')}"
            )

    def _on_activity(self, message: Any) -> None:
        states = {item.name: item.state.label for item in message.controllers}
        self.loaded = self._controller in states
        self.active = states.get(self._controller) == "active"
