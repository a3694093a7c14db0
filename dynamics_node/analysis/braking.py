"""How far joints travel in a stop.

Each joint slows down evenly under a constant effort B, from its brake or its motor:

    distance = v p / (2 (B + helping load))

p is the momentum that the joint must take up: M_jj |v_j|, plus whatever the other joints push
along. The load is gravity halfway through the stop, and Coriolis effort where that hinders.
Friction would help and is not counted on. For one link this is I v^2 / (2 (B +- g)).
"""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot

_ENDLESS = 2 * np.pi  # [rad or m]; stands in for the range of a joint that has none


def stopping_distance(
    robot: Robot, q: Array, v: Array, effort: Array, deceleration: Array | float = np.inf
) -> Array:
    """Return how far each joint travels until it stands [rad or m], signed like ``v``.

    A joint that ``effort`` cannot stop is given the width of its position range.

    Args:
        robot: The model.
        q: Shape (samples, n).
        v: Shape (samples, n).
        effort: Shape (n,): what each joint brakes with; infinite where that is no limit.
        deceleration: Shape (n,): the most that each may slow down by.
    """
    body, rest, direction = robot.body, np.zeros_like(q), np.sign(v)
    gravity = body.gravity(q)
    inertia = np.array([body.mass_matrix(pose).diagonal() for pose in q])
    momentum = np.maximum(inertia * np.abs(v), direction * (body.effort(q, rest, v) - gravity))
    coriolis = np.minimum(direction * (body.effort(q, v, rest) - gravity), 0.0)
    width = robot.limits.upper - robot.limits.lower
    furthest = np.where(np.isfinite(width), width, _ENDLESS)

    def distance(gravity: Array) -> Array:
        spare = np.maximum(effort + direction * gravity + coriolis, 1e-9)
        duration = np.maximum(momentum / spare, np.abs(v) / deceleration)
        result: Array = direction * np.minimum(np.abs(v) * duration / 2, furthest)
        return result

    first = distance(gravity)
    # A joint that does not stop has no halfway pose, and the pose should not jump as it gives out.
    halfway = q + np.clip(first / 2, -0.5, 0.5)
    return distance(body.gravity(halfway))
