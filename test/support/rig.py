"""The offline closed loop with a log of its commands, and a steady clock that runs."""

import numpy as np

from dynamics_node import ClosedLoop, Plant, Trajectory

EPOCH = 1000.0  # [s]; the ROS time at the start


class Rig(ClosedLoop):
    """``time`` is the stamp of the last state, and may be set."""

    time = EPOCH

    def __init__(self, robot, start, *, plant=None, enabled=True):
        self.robot = robot = robot.with_parameters({"simulation.initial_positions": start})
        super().__init__(robot, Plant(robot.with_parameters(plant) if plant else robot))
        self.controller.enabled = enabled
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
        self.time += self.plant.period
        if command := super().step():
            self.commands.append(command)

    def move_to(self, target, duration, stamp=0.0):
        return self.controller.follow(Trajectory(self.robot.joints, [duration], [target]), stamp)

    def retune(self, **changes):
        self.controller.set_parameters(self.controller.robot.parameters.updated(changes))

    def largest_step(self, since=0):
        return np.abs(np.diff(self.efforts[since:], axis=0)).max()
