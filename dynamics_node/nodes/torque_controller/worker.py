"""The worker process of torque_controller, which decodes and checks trajectories.

It has a node of its own for the trajectory topic and the action, so that not even the decoding of
a long goal happens beside the torque loop. The loop's side is :mod:`.worker_link`.
"""

import os
import signal
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import rclpy
from rclpy.signals import SignalHandlerOptions

from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.rendezvous import Progress, Rendezvous
from dynamics_node.errors import DynamicsError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.nodes.common.base import SpinningNode
from dynamics_node.nodes.common.trajectory_inputs import TrajectoryInputs


@dataclass(frozen=True)
class Setup:
    """What the worker needs to know; names are fully resolved."""

    robot: Robot
    node: str
    namespace: str
    topic: str
    action: str
    payload_topic: str


class _LoopGone(BaseException):
    """The torque loop has ended. Not an Exception, so that it passes every callback's guard."""


class RemoteLoop:
    """The torque loop as a :class:`Follower`.

    The worker always asks and the loop only answers, so the loop never waits on a full pipe.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def ask(self, method: str, *arguments: Any) -> Any:
        """Return the loop's answer, or raise its refusal."""
        try:
            self._connection.send((method, arguments))
            answer = self._connection.recv()
        except (EOFError, OSError) as error:
            raise _LoopGone from error
        if isinstance(answer, DynamicsError):
            raise answer
        return answer

    def rendezvous(self, stamp: float, lead: float) -> Rendezvous:
        """Ask for a start."""
        rendezvous: Rendezvous = self.ask("rendezvous", stamp, lead)
        return rendezvous

    def accept(self, curve: Curve, rendezvous: Rendezvous) -> int | None:
        """Hand over a curve as a file, which the loop maps in the same time whatever its size."""
        with tempfile.NamedTemporaryFile(prefix="dynamics_node_") as file:
            for array in (curve.breaks, curve.coefficients):
                file.write(np.ascontiguousarray(array).data)
            file.flush()
            motion: int | None = self.ask("accept", file.name, curve.coefficients.shape, rendezvous)
        return motion

    def progress(self) -> Progress:
        """Ask how the latest motion is getting on."""
        progress: Progress = self.ask("progress")
        return progress

    def cancel(self, motion: int, reason: str) -> None:
        """Have the loop brake."""
        self.ask("cancel", motion, reason)


def main() -> None:
    """Serve the loop at the other end of the inherited socket, for as long as it lives."""
    for number in (signal.SIGINT, signal.SIGTERM):  # the loop brakes first, and then hangs up
        signal.signal(number, signal.SIG_IGN)
    os.nice(5)
    connection = Connection(int(sys.argv[1]))
    loop, inputs = RemoteLoop(connection), None
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        setup: Setup = loop.ask("setup")
        node = SpinningNode(
            setup.node,
            namespace=setup.namespace,
            start_parameter_services=False,
            enable_rosout=False,
        )
        dispatcher = Dispatcher(setup.robot, loop)
        inputs = TrajectoryInputs(
            node,
            dispatcher,
            lambda text: loop.ask("report", text),
            setup.topic,
            setup.action,
            setup.payload_topic,
        )
        loop.ask("report", "")
        while not connection.poll():  # readable between questions means closed
            node.spin_once()
        raise _LoopGone
    except _LoopGone:
        if inputs:
            with suppress(_LoopGone):
                inputs.abort_all("torque_controller has ended.")
    finally:
        rclpy.try_shutdown()
