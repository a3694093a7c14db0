"""The demo's two plans for any arm: one path, timed to fit the drives and timed not to."""

from dataclasses import dataclass, replace

import numpy as np

from dynamics_node.analysis.feasibility import check
from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.scales import Scales
from dynamics_node.errors import NoSolutionError
from dynamics_node.model.learned import MASS
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.trajectory import Trajectory

_SWING = 0.7  # [rad] to either side of the start
_STROKE = 0.1  # [m], likewise
_SWING_TIME = 0.27  # [s]; a slow joint swings less, so that it need not slow all the others
_DURATIONS = 2.5 * 1.25 ** np.arange(7)  # [s]; the longest still fits into the demo's minute
_RESERVE = 1.15  # the plan is this much slower than one that fits, to leave effort for feedback
_STREAM_TIME = 1.2  # [s] that a stream takes each way
_STREAM_SHARE = 0.4  # of the plan's swing
_RUSHED = (3, 6, 20, 100)  # how much faster the other plan is: the first that breaks a limit


@dataclass(frozen=True)
class Plans:
    """Two timings of a path that ends where it starts.

    Attributes:
        feasible: Inside every known limit.
        rushed: Past a limit; None if the robot has no limit that speed can break.
    """

    feasible: Trajectory
    rushed: Trajectory | None


def demo_plans(robot: Robot, start: Array) -> Plans:
    """Return plans that swing every joint to both sides of ``start``, shape (n,).

    Raises:
        NoSolutionError: If not even a small, slow swing is feasible.
    """
    for size in (1.0, 0.5, 0.2):
        path = _path(robot, start, size)
        for duration in _DURATIONS:
            verdict = check(robot, _timed(path, duration))
            if verdict.feasible:
                plan = _timed(path, duration * _RESERVE)
                if (verdict := check(robot, plan)).feasible:  # slower can be hotter
                    rushed = (_timed(path, duration / factor) for factor in _RUSHED)
                    refused = (x for x in rushed if not check(robot, x).feasible)
                    return Plans(plan, next(refused, None))
    raise NoSolutionError(
        f"The demo found no feasible motion near its start pose. {verdict.summary} Set "
        "simulation.initial_positions to an easier pose, or correct the limits."
    )


def demo_stream(plan: Trajectory) -> Curve:
    """Return a motion to stream: some of the way to the plan's second point, and back."""
    first, second = plan.positions[:2]
    start, turn = Point.at_rest(first), Point.at_rest(first + _STREAM_SHARE * (second - first))
    return Curve.between(start, turn, _STREAM_TIME).then(Curve.between(turn, start, _STREAM_TIME))


def demo_part(robot: Robot, plan: Trajectory) -> float:
    """Return a mass [kg] that the robot could carry through ``plan`` twice over; 0 if none."""
    payload, usual = robot.payload, Scales.of(robot).deviation[MASS]
    for share in (0.4, 0.2, 0.1, 0.05):
        mass = float(f"{share * usual:.1g}")
        if check(robot.with_payload(replace(payload, mass=payload.mass + 2 * mass)), plan).feasible:
            return mass
    return 0.0


def _path(robot: Robot, start: Array, size: float) -> Trajectory:
    """Return the path, timed to take one second."""
    room = np.minimum(start - robot.limits.lower, robot.limits.upper - start).clip(min=0)
    reach = np.minimum(np.where(robot.prismatic, _STROKE, _SWING), 0.6 * room)
    reach = np.minimum(reach, _SWING_TIME * robot.allowed.velocity.box)
    # Neighbours turn against each other and out of step, so that they load one another.
    order = np.arange(len(start))
    sides: Array = np.array([0 * order, 1 - 0.3 * (order % 3), -0.6 - 0.4 * (order % 2), 0 * order])
    positions = start + size * reach * (-1.0) ** order * sides
    curve = Trajectory(robot.joints, np.array([0, 0.3, 0.7, 1]), positions).curve()
    return Trajectory.from_curve(robot.joints, curve)


def _timed(path: Trajectory, duration: float) -> Trajectory:
    return Trajectory.from_curve(path.joint_names, path.curve().slowed(round(duration, 2)))
