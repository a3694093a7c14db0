"""The way from pose to pose, as legs that each run from rest to rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.model.poses import displaced, pose_error
from dynamics_node.motion.curve import Point
from dynamics_node.motion.trajectory import smooth_spline

METRES_PER_RADIAN = 0.5  # how a turn counts towards the length of a path


@dataclass(frozen=True)
class Leg:
    """A stretch between two stops.

    Attributes:
        duration: [s].
        pose: Gives the (4, 4) pose at a share of the duration, from 0 to 1.
        progress: Gives the place there: 2.5 is halfway from the third pose to the fourth.
    """

    duration: float
    pose: Callable[[float], Array]
    progress: Callable[[float], float]


def distance(first: Array, second: Array) -> float:
    """Return how far apart two poses are [m], turns included."""
    error = pose_error(second, first)
    return float(np.hypot(np.linalg.norm(error[:3]), METRES_PER_RADIAN * np.linalg.norm(error[3:])))


def straight_legs(poses: Sequence[Array], times: Array | None) -> list[Leg]:
    """Return a line from each pose to the next, which turns about one axis on the way."""

    def leg(index: int) -> Leg:
        first, step = poses[index], pose_error(poses[index + 1], poses[index])
        return Leg(
            1.0 if times is None else float(times[index + 1] - times[index]),
            lambda share: displaced(first, _ease(share) * step),
            lambda share: index + _ease(share),
        )

    return [leg(index) for index in range(len(poses) - 1)]


def smooth_leg(poses: Sequence[Array], times: Array | None) -> Leg:
    """Return one spline through all poses: in time if they have times, else along their chords."""
    from scipy.interpolate import CubicSpline

    values = np.array([pin.SE3ToXYZQUAT(pin.SE3(pose)) for pose in poses])
    for before, row in pairwise(values):
        row[3:] *= np.copysign(1.0, before[3:] @ row[3:])  # the short way round
    counts = np.arange(len(poses))
    if times is not None:
        curve, end = smooth_spline(times, values, Point.at_rest(values[0])), float(times[-1])
        return Leg(
            end,
            lambda share: _pose(curve.sample(share * end).position),
            lambda share: float(np.interp(share * end, times, counts)),
        )
    chords = np.array([distance(*pair) for pair in pairwise(poses)])
    apart = np.concatenate([[True], chords > 1e-6])
    if apart.sum() < 2:
        return straight_legs([poses[0], poses[-1]], None)[0]
    along = np.concatenate([[0.0], np.cumsum(chords)])[apart]
    along /= along[-1]
    spline = CubicSpline(along, values[apart])
    return Leg(
        1.0,
        lambda share: _pose(spline(_ease(share))),
        lambda share: float(np.interp(_ease(share), along, counts[apart])),
    )


def _ease(share: float) -> float:
    """The quintic from rest at 0 to rest at 1."""
    return share**3 * (10 - 15 * share + 6 * share**2)


def _pose(values: Array) -> Array:
    unit = np.concatenate([values[:3], values[3:] / np.linalg.norm(values[3:])])
    return np.array(pin.XYZQUATToSE3(unit).homogeneous)
