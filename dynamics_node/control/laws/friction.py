"""What friction's memory of the way adds to a law that feeds the drives' losses forward.

A law that holds its course gets the memory of its reference. No noise reaches that, and it closes
no loop, so a model with too much friction cannot make the robot hunt.

A compliant law is moved by what touches it, which only the measured memory knows. Making up for
that is positive feedback, and harmless only while it stays below the true friction. So the law
gets ``task.friction_compensation`` of it, and only where its reference stands. That share also
turns round more slowly than the model's friction: if it were ahead of the true one, each reversal
would give the robot energy.
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.laws.base import Law
from dynamics_node.control.state.filter import State
from dynamics_node.control.state.friction_memory import PlannedMemory, presliding_of
from dynamics_node.model.drives.presliding import (
    memory_after,
    remembered_distance,
    steady_memory,
)
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point

_STRETCH = 3.0  # of the presliding distance, which a fit gives only roughly
_LAG = 0.02  # [s] of the measured memory. It keeps the last direction for longer, and so it damps.


class FrictionFeedforward:
    """Advances once in a cycle, whichever law runs."""

    def __init__(self, robot: Robot) -> None:
        self._robot, self._planned = robot, PlannedMemory(robot)
        self._stretched = _STRETCH * remembered_distance(robot.drives)
        self._felt = np.zeros((2, len(robot.joints)))  # a compliant law's, before and after the lag
        self._time = -np.inf

    def effort(self, law: Law, state: State, reference: Point) -> Array | None:
        """Return what to add to the model part that ``law`` has just given; None if nothing."""
        robot, way, felt, plan = self._robot, state.way, self._felt, law.planned_motion(reference)
        assert way is not None
        dt = state.dt * (state.time > self._time)  # after a law's error, a state comes twice
        self._time = state.time
        self._planned.advance(way, None if state.restarted else plan, dt)
        if state.restarted or not law.compliant:
            felt[:] = 0.0
        if plan is None or not law.counts_friction:
            return None
        memory = self._planned.memory
        if law.compliant:
            felt[0] = memory_after(felt[0], way.travel, self._stretched)
            felt[1] += dt / (dt + _LAG) * (felt[0] - felt[1])
            standing = 1 - np.abs(steady_memory(robot.drives, plan.velocity))
            made_up = robot.parameters.task.friction_compensation * felt[1]
            memory = memory + standing * (made_up - memory)
        return presliding_of(robot, memory, plan)
