"""Cartesian waypoints into a checked joint trajectory with efforts."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from dynamics_node.analysis.feasibility import Verdict, check
from dynamics_node.analysis.feedforward import with_efforts
from dynamics_node.analysis.retiming import retime
from dynamics_node.errors import InputError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.cartesian import PathError, cartesian_curve
from dynamics_node.motion.trajectory import Trajectory

__all__ = ["PathError", "cartesian_trajectory"]


def cartesian_trajectory(
    robot: Robot,
    start: ArrayLike,
    waypoints: Sequence[ArrayLike],
    times: ArrayLike | None = None,
    *,
    frame: str = "",
    axes: Sequence[str] = (),
    smooth: bool = False,
    scale: float = 1.0,
) -> tuple[Trajectory, Verdict]:
    """Return a motion from rest to rest through poses of one link, and the check's verdict on it.

    Args:
        robot: The model and its limits.
        start: The joint positions to start from, shape (n,). They choose the branch.
        waypoints: (4, 4) poses in the root link, after the one that the link starts in.
        times: [s] from the start, one for each waypoint. None asks for the fastest timing.
        frame: The link; empty means the tool frame.
        axes: Those of x, y, z, rx, ry, rz that count; empty means all.
        smooth: Pass through the waypoints on a spline, instead of on straight lines with a stop
            at each corner.
        scale: The share of each limit that the fastest timing may use.

    Raises:
        PathError: If the path leaves the workspace, or meets a joint limit or a singularity.
        NoSolutionError: If no timing helps.
    """
    if times is not None and scale != 1:
        raise InputError("'scale' is for the fastest timing. Give either it or times.")
    curve = cartesian_curve(robot, start, waypoints, times, frame=frame, axes=axes, smooth=smooth)
    notes: tuple[str, ...] = ()
    if times is None:
        fastest = retime(robot, Trajectory.from_curve(robot.joints, curve), scale=scale)
        curve, notes = fastest.curve(), fastest.notes
    trajectory = with_efforts(robot, curve)
    verdict = check(robot, trajectory.curve())  # the efforts belong to this curve and no other
    return replace(trajectory, notes=(*notes, *trajectory.notes)), verdict
