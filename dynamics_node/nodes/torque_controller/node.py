"""The node that answers each joint state with a torque command."""

import gc
import itertools
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from dynamics_node.control.controller import Controller
from dynamics_node.control.ros2_control import downstream
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.control.safety.faults import Cause
from dynamics_node.control.safety.supervisor import Control
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.control.state.input import JointStateInput
from dynamics_node.errors import NotReadyError, ParameterError
from dynamics_node.nodes.common.base import run_node
from dynamics_node.nodes.common.follower_node import FollowerNode
from dynamics_node.nodes.torque_controller.outputs import CommandOutputs
from dynamics_node.nodes.torque_controller.realtime import apply_scheduling
from dynamics_node.nodes.torque_controller.status import ControllerStatus
from dynamics_node.nodes.torque_controller.task_topics import TaskTopics
from dynamics_node.nodes.torque_controller.worker_link import WorkerLink
from dynamics_node.nodes.transport.fast_wire import open_wire
from dynamics_node.parameters import Parameters

_CHORE_PERIOD = 0.0045  # [s] between chores, of which one at a time fits between two states
_STATE_QUEUE = 10  # for robots whose joints come in several messages
_BRAKING_TIME = 3.0  # [s] on shutdown; launch sends SIGTERM after five
_HAND_OVER_TIME = 1.5  # [s]
_YIELDING = (Control.YIELDING, Control.YIELDING_STANDBY)


class TorqueController(FollowerNode):
    """Runs a :class:`Controller` on one thread: each state first, and chores in between."""

    def __init__(self) -> None:
        super().__init__("torque_controller")
        settings = self.parameters.downstream
        if settings.guarded and not settings.controller:
            raise ParameterError("downstream.guarded needs downstream.controller: name it.")
        self.offer_trigger("~/enable", lambda: self._controller.enable())  # noqa: PLW0108
        self.offer_trigger("~/stop", lambda: self._controller.stop(), "Stopping.")  # noqa: PLW0108
        self.offer_trigger("~/reset", lambda: self._controller.reset(), "Reset.")  # noqa: PLW0108
        self._handed_over = False
        self._chored = self._looked = self._watched = time.monotonic()

    def run(self) -> None:
        """Control until a signal comes, and then leave the robot in a safe state."""
        self._worker = WorkerLink(self)
        try:
            self._start()
            while not self.ending:
                self._cycle()
            self._finish()
        finally:
            self._worker.close()

    def apply_parameters(self, parameters: Parameters) -> None:
        """Take other gains, another mode or other limits."""
        if self.robot is None:
            raise NotReadyError(f"Still waiting for {self.waiting_for}.")
        self._controller.set_parameters(parameters)
        super().apply_parameters(parameters)
        self.publish_configuration()

    def _start(self) -> None:
        self._controller = controller = Controller(self.wait_for_robot())
        controller.robot.effort_from_measurement(controller.shaper.integral)  # fail now, if at all
        guard = self._check_downstream()
        self._input = JointStateInput(controller)
        self._wire = open_wire(self, fast=self.parameters.realtime.fast_path)
        self._wire.subscribe_to_states(self._on_state, _STATE_QUEUE)
        self._outputs = CommandOutputs(self, self._wire, controller, guard)
        self._status = ControllerStatus(self, controller, self._input, self.diagnostics)
        self._task_topics = TaskTopics(self, controller)
        self.take_robot(controller.robot, controller.set_payload)
        self._scheduling_problems = apply_scheduling(self.parameters.realtime)
        chores: list[Callable[[], None]] = [partial(self._wire.serve, 0.0), self._publish_state]
        self._chores = itertools.cycle([*chores * 10, self._look_around])
        gc.freeze()  # a full collection of all that was imported would take tens of milliseconds

    def _check_downstream(self) -> Guard | None:
        settings, robot = self.parameters.downstream, self._controller.robot
        if not settings.controller:
            return None
        names = downstream.parameter_names(robot, trajectories=settings.guarded)
        values = self.downstream_parameters(names)
        if not settings.guarded:
            downstream.check_forward_controller(robot, values)
            return None
        gains = downstream.check_trajectory_controller(robot, values, guarded=True)
        return Guard(self._controller, *gains)

    def _on_state(self, message: JointStateData) -> None:
        self._input.add(message, time.monotonic())

    def _cycle(self) -> None:
        for part in (self._answer, self._do_chores):
            try:
                part()
            except Exception:  # noqa: BLE001 - dying would leave the last torque on the robot
                self.report_bug()
                with suppress(Exception):
                    self._controller.fault(
                        Cause.INTERNAL_ERROR.value, "There is a bug; see the log."
                    )

    def _answer(self) -> None:
        controller = self._controller
        self._wire.wait(_CHORE_PERIOD)
        now, clock = time.monotonic(), self.ros_time()
        controller.downstream_active = self.manager.active
        if command := self._input.answer(clock, now):
            stamp = self._input.states.stamp
            if controller.enabled:
                self._outputs.send(command, stamp, clock)
            self._status.note(command, time.monotonic() - now)
            self._outputs.show(command, stamp or clock)
            if controller.interaction.sensing:
                self._task_topics.show(command, stamp or clock)
        self._looked = now

    def _do_chores(self) -> None:
        if self._status.carry_on():
            return
        if (now := time.monotonic()) - self._chored >= _CHORE_PERIOD:
            self._chored = now
            next(self._chores)()
            if self._worker.serve(self._controller):
                self._look_around()  # at once, or the next refusal could hide this one
            self._watch(self._looked)

    def _watch(self, now: float) -> None:
        """Act on missing states, and hand over once a fault's braking is done."""
        controller = self._controller
        open_loop = controller.watch(now, min(now - self._watched, _CHORE_PERIOD))
        self._watched = now
        if open_loop and controller.enabled:
            self._outputs.send_open_loop(open_loop)
        due = controller.supervisor.fault is not None and controller.settled
        due &= controller.supervisor.control not in _YIELDING  # the fallback controller is stiff
        if due and not self._handed_over:
            self.manager.hand_over()
        self._handed_over = due

    def _publish_state(self) -> None:
        self._status.publish_state(self.payload.revision, self._worker.refusal)

    def _look_around(self) -> None:
        unheard = self._outputs.look_for_subscribers()
        self._status.publish_diagnostics(
            [
                unheard if self._controller.enabled else "",
                self._worker.refusal if self._worker.ready else "Trajectories are not taken yet.",
                self.manager.warning,
                *self._task_topics.look_around(),
                *self._scheduling_problems,
            ]
        )

    def _finish(self) -> None:
        controller = self._controller
        if not controller.enabled:
            return
        controller.close()
        self._cycle_while(lambda: not controller.settled, _BRAKING_TIME)
        self.manager.hand_over()
        self._cycle_while(lambda: self.manager.switching, _HAND_OVER_TIME)
        deadline = time.monotonic() + 0.5
        while time.monotonic() < deadline and (command := controller.hold_open_loop(_CHORE_PERIOD)):
            self._outputs.send_open_loop(command)
            time.sleep(_CHORE_PERIOD)
        self._outputs.flush()

    def _cycle_while(self, condition: Callable[[], bool], patience: float) -> None:
        deadline = time.monotonic() + patience
        while condition() and time.monotonic() < deadline:
            self._cycle()


def main() -> None:
    """Run the node."""
    run_node(TorqueController)
