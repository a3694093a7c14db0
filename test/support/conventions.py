"""Bare vendor arms whose drivers take commands otherwise than the parameters say."""

import numpy as np

from dynamics_node.control.ros2_control.guard import Guard
from support import vendor_arms
from support.rig import Rig
from support.trajectory_controller import PERIOD, TrajectoryController

ADDS_GRAVITY = {"hardware_compensation.gravity": True}


class Miswired(Rig):
    """An arm on its brakes, not yet enabled, whose driver multiplies each command by ``gain``.

    Attributes:
        motion: The true position and velocity after each step.
        caught: How many steps there had been at the fault.
    """

    def __init__(
        self, name, mistake="", *, efforts=True, guarded=False, changes=None, plant=None, start=None
    ):
        self.home = np.array(vendor_arms.ARMS[name].home if start is None else start)
        self.gain, self.motion, self.caught = np.ones(len(self.home)), [], None
        ours = {"simulation.rate": 1 / PERIOD, "safety.check_holding_effort": False}
        true = vendor_arms.truth(name) | (plant or {})
        if mistake == "doubled gravity":
            true |= ADDS_GRAVITY
        elif mistake == "missing gravity":
            ours |= ADDS_GRAVITY
            true["hardware_compensation.gravity"] = False
        elif mistake.startswith("joint"):
            self.gain[int(mistake[-1]) - 1] = -1
        elif mistake == "too weak":  # amperes, to a driver that takes N m
            ours |= {"command_type": "current", "actuators.all.torque_constant": 10.0}
            true["command_type"] = "effort"
        elif mistake:
            self.gain *= {"reversed": -1, "too strong": 10}[mistake]
        robot = vendor_arms.bare(name, **ours | (changes or {}))
        self.theirs = TrajectoryController(robot, self.home) if guarded else None
        super().__init__(robot, self.home, plant=true, enabled=False)
        if self.theirs:
            self.guard = Guard(self.controller, self.theirs.stiffness, self.theirs.damping)
        if not efforts:
            self.deliver = lambda message: [message._replace(effort=np.zeros(0))]
        self.run(0.1)
        self.motion.clear()

    def apply(self, command):
        plant, effort = self.plant, command and command.effort
        if self.theirs and command:
            times, points = self.guard.points(command)
            self.theirs.take(plant.time + times, points)
            effort = self.theirs.effort(plant.time, *self.measurement[:2])
        plant.step(None if effort is None else effort * self._per_effort * self.gain)
        self.motion.append((plant.position - self.home, plant.velocity))
        if self.caught is None and self.controller.first_torque.failed:
            self.caught = len(self.motion)

    def extent(self, steps=None, joints=slice(None)):
        """Return the farthest [rad] and fastest [rad/s] that any joint went in the first steps."""
        return np.abs(self.motion[:steps])[..., joints].max(axis=(0, 2))
