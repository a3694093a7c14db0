"""Joining a new trajectory onto the present reference, without a step in it."""

import numpy as np

from dynamics_node.arrays import Array, Indices, Mask, wrapped
from dynamics_node.errors import TrajectoryError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.limits.jerk import ramping_time
from dynamics_node.motion.stopping import SHORTEST_STOP, stop_from, straight_stop
from dynamics_node.motion.trajectory import Trajectory, smooth_spline
from dynamics_node.parameters.joint_units import in_joint_units, scaled

BLEND_TIME = 0.3  # [s] over which a small mismatch at the start fades
TRACKING_ERROR = 0.02  # [rad]
CREEP = 0.05  # [rad/s]; planners leave less than this at the last point

_OTHER_CLOCK = 3600.0  # [s]; a stamp further off than this is not merely early or late


class StampError(TrajectoryError):
    """A trajectory's stamp puts it wholly in the past, or absurdly far ahead."""


def check_stamp(trajectory: Trajectory, age: float) -> None:
    """Refuse a trajectory whose stamp lies ``age`` seconds back, if it is over or never due."""
    over = age - float(trajectory.times[-1])
    if age > 0 and over >= 0:
        problem = f"ended {over:.6g} s ago"
    elif age < -_OTHER_CLOCK:
        problem = f"starts only in {-age:.6g} s"
    else:
        return
    cure = "Stamp it with zero to start now."
    if abs(age) > _OTHER_CLOCK:
        cure = f"The sender seems to be on another clock: check use_sim_time. {cure}"
    raise StampError(f"By its stamp, the trajectory {problem}. {cure}")


def join(
    robot: Robot,
    trajectory: Trajectory,
    present: Point,
    age: float = 0.0,
    slack: float = 0.0,
    *,
    exact: bool = True,
) -> Curve:
    """Return the curve of all joints that starts as ``present`` at time zero and ends at rest.

    A first point in the future is reached by a smooth move. One that is due must lie within
    ``safety.start_tolerance``, and the mismatch fades out. Joints that are not named stop and hold.

    Args:
        robot: Gives the joints and limits.
        trajectory: Any of the commanded joints, in any order.
        present: The reference at the moment of joining.
        age: How much of the trajectory's time has already passed by then [s].
        slack: How long after the sender's view of the robot that moment is [s]. What the robot
            travels meanwhile does not count against the tolerance.
        exact: False leaves out the fading of a mismatch that is no more than a tracking error.
            That is the curve to check: planners start at the measured pose and use their limits
            in full, and feedback would close such a gap more harshly.
    """
    columns = trajectory.columns_in(robot)
    trajectory = trajectory.timed()
    check_stamp(trajectory, age)
    own = Point(*(values[columns] for values in present))
    slides = robot.prismatic[columns]
    tolerance = in_joint_units(robot.parameters.safety.start_tolerance, slides)
    tolerance += np.abs(own.velocity) * slack
    unwound = _unwound(trajectory, own, robot, columns, age)
    curve = _joined(unwound, own, age, tolerance, slides, exact=exact)
    last = curve.sample(curve.end)
    speeds = np.abs(last.velocity)
    if (shares := speeds / scaled(CREEP, slides)).max() > 1:
        raise TrajectoryError(
            f"The trajectory ends with {trajectory.joint_names[shares.argmax()]} moving at "
            f"{speeds[shares.argmax()]:.3g} per second. End it at rest."
        )
    if speeds.max() > 1e-6:
        coasting = last._replace(acceleration=np.zeros_like(speeds))
        ramps = ramping_time(last.velocity, coasting.acceleration, robot.limits.jerk[columns])
        curve = curve.then(straight_stop(coasting, max(SHORTEST_STOP, float(ramps.max()))))
    coefficients = np.zeros((len(curve.coefficients), 6, len(robot.joints)))
    coefficients[:, :, columns] = curve.coefficients
    others = Point(*(values.copy() for values in present))
    others.velocity[columns] = others.acceleration[columns] = 0.0
    if not others.moving:
        others.position[columns] = 0.0
        coefficients[:, 0] += others.position
        return Curve(curve.breaks, coefficients)
    stop = stop_from(robot, others)
    stop.coefficients[:, :, columns] = 0.0
    return Curve(curve.breaks, coefficients) + stop


def _unwound(
    trajectory: Trajectory, present: Point, robot: Robot, columns: Indices, age: float
) -> Trajectory:
    """Move continuous joints by whole turns, to start on the turn that the robot is on."""
    continuous = robot.continuous[columns]
    if not continuous.any():
        return trajectory
    due = max(int(np.searchsorted(trajectory.times, age)) - 1, 0)
    gap = trajectory.positions[due] - present.position
    turns: Array = np.where(continuous, np.round((wrapped(gap) - gap) / (2 * np.pi)), 0.0)
    return Trajectory(
        trajectory.joint_names,
        trajectory.times,
        trajectory.positions + 2 * np.pi * turns,
        trajectory.velocities,
        trajectory.accelerations,
    )


def _joined(
    trajectory: Trajectory,
    present: Point,
    age: float,
    tolerance: Array,
    slides: Mask,
    *,
    exact: bool,
) -> Curve:
    times, lead = trajectory.times - age, float(trajectory.times[0]) - age
    curve = trajectory.curve().shifted(-age) if len(times) > 1 else None
    if curve is None:
        first = Point.at_rest(trajectory.positions[0])
        if trajectory.velocities is not None:
            first = first._replace(velocity=trajectory.velocities[0])
    else:
        first = curve.sample(max(curve.start, 0.0))
    # Where the trajectory would be now, had it come along at its first velocity.
    due = first._replace(position=first.position - first.velocity * max(lead, 0.0))
    distance = np.abs(due.position - present.position)
    near = bool((distance <= tolerance).all())

    if lead >= BLEND_TIME or (lead > 0 and (curve is None or not near)):
        if trajectory.velocities is None:
            positions = np.vstack([present.position, trajectory.positions])
            return smooth_spline(np.concatenate([[0.0], times]), positions, present)
        lead_in = Curve.between(present, first, lead)
        return lead_in.then(curve) if curve else lead_in
    if not near:
        worst = int((distance - tolerance).argmax())
        raise TrajectoryError(
            f"The trajectory starts {distance[worst]:.3g} rad or m from where "
            f"{trajectory.joint_names[worst]} is; safety.start_tolerance allows "
            f"{tolerance[worst]:.3g}. Start it at the robot, or give its first point time to get "
            "there."
        )
    if curve is None:
        return Curve.between(present, first, BLEND_TIME)
    if lead > 0:
        due = due._replace(acceleration=np.zeros_like(distance))
        curve = Curve.between(due, first, lead).then(curve)
    elif lead < 0:
        curve = curve.after(0.0)
    # From rest, an acceleration that starts with a step is the trajectory's own: keep its curve.
    mismatch = Point(
        present.position - due.position,
        present.velocity - due.velocity,
        (present.acceleration - due.acceleration) * (present.moving or lead < 0),
    )
    most = scaled(TRACKING_ERROR, slides), (creep := scaled(CREEP, slides))
    slight = (np.abs(mismatch[:2]) <= most).all()
    if not (mismatch.moving or mismatch.position.any()) or (slight and not exact):
        return curve
    if (np.abs(curve.sample(curve.end).velocity) > creep).any():
        return curve  # refused by the caller; a longer blend would hide its ending
    return curve + Curve.between(mismatch, Point.at_rest(np.zeros_like(distance)), BLEND_TIME)
