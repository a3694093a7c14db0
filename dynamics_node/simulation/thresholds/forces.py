"""Which steady forces at the tool a robot at rest is sure to take for a collision.

A force f loads the joints by J^T f. The estimate may fall short of that by the model's error e,
and by what sticking hides, h. So joint i is sure to trip if |J_i^T f| > threshold_i + e_i + h_i.
The tool's force is read as A times the estimates. Along f it is no less than it would be with each
joint's error set against it.
"""

import math
from itertools import combinations, product

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.control.contact.collision import SHORTEST_LEVER, CollisionDetector
from dynamics_node.control.contact.wrench import wrench_map
from dynamics_node.model.robot import Robot
from dynamics_node.simulation.thresholds.replay import hidden_at_rest

_NO_LEVER = 1e-6  # [m]
_MOST_JOINTS = 9  # whose combinations give directions to try


def _half_sphere(count: int) -> Array:
    """Return evenly spread unit vectors, shape (count, 3), by the golden angle."""
    height, angle = (np.arange(count) + 0.5) / count, np.arange(count) * math.pi * (3 - 5**0.5)
    radius = np.sqrt(1 - height**2)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])


_DIRECTIONS = _half_sphere(1000)


class Sensitivity:
    """The forces [N] that are detected in one pose; infinite where none is.

    Attributes:
        hidden: Shape (n,): the external effort that sticking may hide.
        joints: Shape (n,): the least force that trips each joint, in the direction best for it.
    """

    def __init__(self, robot: Robot, q: Array, error: Array, watched: Mask) -> None:
        """Take the thresholds of ``robot``, the model's ``error``, and the joints that feel."""
        self.hidden = hidden_at_rest(robot, q)
        self._error, self._force = error, robot.parameters.observer.collision_force
        self._levers = robot.body.frame_jacobian(q, robot.tool_frame)[:3] * watched
        self._to_force = wrench_map(robot, q, SHORTEST_LEVER)[:3]
        self._needed = CollisionDetector(robot).thresholds + error + self.hidden
        self.joints = _ratio(self._needed, np.linalg.norm(self._levers, axis=0))

    def along(self, directions: Array) -> Array:
        """Return the force that is detected along each unit vector in root axes, (..., 3)."""
        efforts, weights = directions @ self._levers, directions @ self._to_force
        at_joints = _ratio(self._needed, np.abs(efforts)).min(axis=-1)
        # Sticking only takes from a joint's estimate, which helps where that counts against f.
        lost = np.abs(weights) * (self._error + self.hidden * (weights * efforts > 0))
        at_tool = _ratio(self._force + lost.sum(axis=-1), (weights * efforts).sum(axis=-1))
        least: Array = np.minimum(at_joints, at_tool)
        return least

    def hardest(self) -> tuple[float, Array]:
        """Return the force that is detected in any direction, and the direction that needs it."""
        faces = (self._levers / self._needed).T
        faces = faces[np.argsort(-np.linalg.norm(faces, axis=1))[:_MOST_JOINTS]]
        # The forces that no joint feels form a polytope, whose corners a grid would miss.
        triples = np.array(list(combinations(range(len(faces)), 3)), dtype=np.intp).reshape(-1, 3)
        one, two, three = faces[triples.T]
        corners = [np.cross(one - s * two, one - t * three) for s, t in product((1, -1), repeat=2)]
        directions = np.vstack([_DIRECTIONS, np.linalg.svd(faces)[2], *corners])
        lengths = np.linalg.norm(directions, axis=1, keepdims=True)
        directions = (directions / np.maximum(lengths, 1e-300))[lengths[:, 0] > 1e-30]
        forces = self.along(directions)
        return float(forces.max()), directions[forces.argmax()]


def _ratio(effort: Array, lever: Array) -> Array:
    return np.where(lever > _NO_LEVER, effort / np.maximum(lever, _NO_LEVER), np.inf)
