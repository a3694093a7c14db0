"""Talking to ros2_control's controller_manager: is our controller active, and handing over."""

import time
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node

from dynamics_node.control.ros2_control.downstream import OLD_COMMAND
from dynamics_node.errors import MissingDependencyError, ParameterError
from dynamics_node.nodes.common.base import LATCHED
from dynamics_node.nodes.common.switch_off import SwitchOff
from dynamics_node.parameters.control import DownstreamParameters

_PATIENCE = 0.2  # [s] that a hand-over waits for the fallback controller to be made ready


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
        self.switching = self.hand_over_due = self._urgent = False
        self._running: set[str] = set()
        self._predecessors: list[str] = []  # what ours took the robot over from
        self._successors: list[str] = []
        self._asked: float | None = None  # when a hand-over was wanted that still waits
        self._preparation: SwitchOff | None = None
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
        if self._fallback:
            # A controller's node is in its manager's namespace.
            namespace = "".join(manager.rpartition("/")[:2])
            self._preparation = SwitchOff(node, namespace + self._fallback, OLD_COMMAND)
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
        return self._preparation.problem if self._preparation else ""

    def hand_over_when(self, due: bool, *, urgent: bool = False) -> None:
        """Hand over once each time that ``due`` or ``urgent`` turns true. Call it regularly.

        If ``urgent``, and no fallback is named, the robot goes back to whoever had it before.
        """
        urgent = urgent and self.active  # again, should ours be activated again
        if self._preparation:
            self._preparation.poll()
        if self._asked is not None:
            self._hand_over_once_prepared(self._asked)
        elif (urgent and not self._urgent) or (due and not self.hand_over_due):
            self.hand_over(back=urgent)
        self.hand_over_due, self._urgent = due, urgent

    def hand_over(self, *, back: bool = False) -> None:
        """Ask for the fallback controller in place of ours; if ``back``, else for the last one."""
        self._successors = [self._fallback] if self._fallback else self._predecessors * back
        if not (self._successors and self.active) or self.switching:
            return
        if not (self.loaded and self._client.service_is_ready()):
            self._logger.error(self.warning or f"{self._client.srv_name} is not there.")
            return
        self.switching = True
        self._hand_over_once_prepared(time.monotonic())

    def _hand_over_once_prepared(self, asked: float) -> None:
        preparing = self._preparation is not None and self._preparation.poll()
        self._asked = asked if preparing and time.monotonic() < asked + _PATIENCE else None
        if self._asked is None:
            request = self._switch.Request(
                activate_controllers=self._successors,
                deactivate_controllers=[self._controller],
                strictness=self._switch.Request.STRICT,
                activate_asap=True,
            )
            done = partial(self._on_switched, "', '".join(self._successors))
            self._client.call_async(request).add_done_callback(done)

    def _on_switched(self, successor: str, future: Any) -> None:
        self.switching = False
        if future.result().ok:
            self.active = False
            self._logger.warning(f"Handed over to '{successor}'.")
        else:
            self._logger.error(
                f"The manager refused to hand over to '{successor}', which must be loaded and "
                f"configured. {getattr(future.result(), 'message', '')}"
            )

    def _on_activity(self, message: Any) -> None:
        states = {item.name: item.state.label for item in message.controllers}
        running = {name for name, state in states.items() if state == "active"}
        if self._controller in running - self._running:
            self._predecessors = sorted(self._running - running)
        self._running, self.loaded = running, self._controller in states
        self.active = self._controller in running
        if self._preparation and self._fallback not in running:
            self._preparation.renew()  # it may have been loaded anew
