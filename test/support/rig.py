"""A controller and a plant joined by messages, offline, with time as a plain number."""

import numpy as np

from dynamics_node import Trajectory
from dynamics_node.control.controller import Controller
from dynamics_node.control.state.assembly import JointStateData
from dynamics_node.control.state.input import JointStateInput
from dynamics_node.simulation.plant import Plant

EPOCH = 1000.0  # [s]; the ROS time at the start


class Rig:
    """Steps both once a period. ``deliver`` turns the true state into the messages that arrive."""

    def __init__(self, robot, start, *, plant=None, enabled=True):
        changes = {"start_enabled": enabled, "simulation.initial_positions": start}
        self.robot = robot = robot.with_parameters(changes)
        self.plant = Plant(robot.with_parameters(plant) if plant else robot)
        self.controller = Controller(robot)
        self.feed = JointStateInput(self.controller)
        self.deliver = lambda message: [message]
        self.time = EPOCH
        self.commands = []
        self.run(0.01)

    @property
    def phase(self):
        return self.controller.supervisor.phase.value

    @property
    def fault(self):
        return self.controller.supervisor.fault

    @property
    def efforts(self):
        return np.array([command.effort for command in self.commands])

    @property
    def references(self):
        """Shape (3, commands, n): position, velocity and acceleration."""
        return np.array([command.reference for command in self.commands]).swapaxes(0, 1)

    def step(self):
        controller, period = self.controller, self.plant.period
        self.time += period
        command = None
        for message in self.deliver(
            JointStateData(self.time, self.robot.joints, *self.plant.measure())
        ):
            self.feed.add(message, self.time)
            if answer := self.feed.answer(self.time, self.time):
                self.commands.append(command := answer)
        if blind := controller.watch(self.time, period):
            self.commands.append(command := blind)
        sent = command and controller.enabled and controller.downstream_active
        self.plant.step(command.effort / self.robot.effort_per_command() if sent else None)

    def run(self, duration):
        for _ in range(round(duration / self.plant.period)):
            self.step()

    def move_to(self, target, duration, stamp=0.0):
        return self.controller.follow(Trajectory(self.robot.joints, [duration], [target]), stamp)

    def retune(self, **changes):
        self.controller.set_parameters(self.controller.robot.parameters.updated(changes))

    def largest_step(self, since=0):
        return np.abs(np.diff(self.efforts[since:], axis=0)).max()
