"""Choosing a trajectory's curve: the plain one if that fits, and else a smoothed one, if any does.

Only a planner's samples are smoothed, and only if they keep the limits themselves. The choice
depends on the robot alone, so check, controller and simulator come to the same curve.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynamics_node.analysis.feasibility.checker import check_curve
from dynamics_node.analysis.feasibility.verdict import Verdict, Violation, owner_name
from dynamics_node.model.robot import Robot
from dynamics_node.motion.friction_memory import memories_along, memories_at_start
from dynamics_node.motion.limits import REGISTRY
from dynamics_node.motion.limits.base import CumulativeLimit
from dynamics_node.motion.limits.kinematic import (
    Acceleration,
    Deceleration,
    Velocity,
)
from dynamics_node.motion.limits.motors import MotorVelocity
from dynamics_node.motion.limits.samples import Samples
from dynamics_node.motion.sampled_plan import KNOT_STEP, SampledPlan
from dynamics_node.motion.trajectory import Trajectory

# Heat is left out: it depends on what ran before, and not on the curve between two points.
DECIDING = frozenset(limit.kind for limit in REGISTRY if limit.single_pass and not limit.thermal)

_BY_JERK = frozenset(limit.kind for limit in REGISTRY if limit.uses_jerk)
_HAIR = 1.01  # of a limit on velocity or acceleration, for a planner's rounding
_OVERLOAD = 1.25  # of a limit; a fit that needs more shows an overload between the points
# What smoothing may add. MoveIt waits 10 % and 0.5 s; the rest is for checking and settling.
_MOST_SHARE, _MOST_TIME = 0.06, 0.25  # of the duration, and [s]
_LONGEST_RAMP = 0.2  # [s]
_ATTEMPTS = 8


class Excess(NamedTuple):
    """Where a plan is past a limit, whatever the curve; ``usage`` is 1 on the limit."""

    joint: str
    limit: str
    time: float
    usage: float
    motor: bool


@dataclass(frozen=True)
class Choice:
    """Which curve a trajectory gets.

    Attributes:
        smoothed: The points of the smoothed curve; None if it keeps the plain one.
        excess: What keeps a planner's trajectory from being smoothed.
        notes: A sentence on either.
    """

    smoothed: Trajectory | None = None
    excess: Excess | None = None
    notes: tuple[str, ...] = ()


def choose(
    robot: Robot,
    trajectory: Trajectory,
    plain: Verdict | None = None,
    plan: SampledPlan | None = None,
) -> Choice:
    """Choose the curve of a trajectory; a smoothed one has the robot's joints in their order.

    ``plain`` is the verdict on its plain curve, if there is one that covers :data:`DECIDING`.
    ``plan`` is its samples in the robot's order, to reuse their fit, which no payload changes.
    """
    # A controller that does not check runs the plain curve.
    if not robot.parameters.safety.check_trajectories or (plain and not _deciding(plain)):
        return Choice()
    if trajectory.joint_names != robot.joints:
        trajectory = trajectory.for_robot(robot)
    if not (plan := plan or SampledPlan.of(robot, trajectory)):
        return Choice()
    if not (broken := _deciding(plain or check_curve(robot, trajectory.curve(), DECIDING))):
        return Choice()
    if excess := _worst_point(robot, plan):
        cause = "The plan's own points use"
    elif isinstance(found := _search(robot, plan), Trajectory):
        return Choice(found, notes=(_smoothed_note(plan, found, broken[0]),))
    elif found:
        cause = "Even when smoothed, the plan uses"
        excess = Excess(found.joint, found.limit, found.time, found.usage, found.motor)
    else:
        return Choice()
    if excess.limit == broken[0].limit:  # the verdict says it already
        return Choice(excess=excess)
    owner = owner_name(excess.joint, motor=excess.motor)
    note = (
        f"{cause} {excess.usage:.1%} of the {excess.limit} limit of {owner}, at "
        f"{excess.time:.3f} s. Cure that first: the rest may be overshoot between the points."
    )
    return Choice(excess=excess, notes=(note,))


def _deciding(verdict: Verdict) -> list[Violation]:
    return [item for item in verdict.violations if item.limit in DECIDING]


def _worst_point(robot: Robot, plan: SampledPlan) -> Excess | None:
    """Return the worst excess that the points show, by their values or their differences."""
    points = plan.points
    v, a = np.asarray(points.velocities), np.asarray(points.accelerations)
    # At a corner of its path, MoveIt may state a spike that the positions do not bear out.
    most = plan.most_acceleration(a)
    a = np.where((np.abs(a) > _HAIR * most).any(axis=1, keepdims=True), plan.bends, a)
    start = memories_at_start(robot, v[0], np.abs(robot.drives.drive_velocity(a)).max(axis=0))
    memories = memories_along(robot, np.diff(points.times), points.positions, v, start)
    stated = Samples(robot, [points.positions, v, a], memories=memories)
    means = Samples(robot, [points.positions, np.vstack([v[0], plan.slopes]), plan.bends])
    headed = [Samples(robot, [points.positions, plan.headings, x]) for x in (a, plan.bends)]
    rounded = {Velocity | MotorVelocity: [stated, means], Acceleration | Deceleration: headed}
    found = []
    for kind in REGISTRY:
        pointwise = not (kind.uses_jerk or kind.implied_by or issubclass(kind, CumulativeLimit))
        if not (pointwise and kind.kind in DECIDING and (limit := kind(robot)).active):
            continue
        own = next((x for other, x in rounded.items() if isinstance(limit, other)), None)
        for samples in own or [stated]:
            usage = 1 + (np.hstack(limit.worst_values(samples)) - limit.bound) / limit.scale
            usage[usage <= (_HAIR if own else 1 + limit.tolerance)] = 0.0
            point, row = np.unravel_index(usage.argmax(), usage.shape)
            if usage[point, row]:
                joint, time = robot.joints[row % len(robot.joints)], float(points.times[point])
                motor = limit.at_motor and bool(robot.drives.coupled[row % len(robot.joints)])
                found.append(Excess(joint, kind.kind, time, float(usage[point, row]), motor))
    return max(found, key=lambda item: item.usage, default=None)


def _search(robot: Robot, plan: SampledPlan) -> Trajectory | Violation | None:
    """Return the first smoothed motion that fits, or what the last one breaks.

    Longer ramps meet the limits on rates, and a slower clock the others. Once one of the two is
    used up, the other stands in.
    """
    start, end = plan.points.times[[0, -1]]
    allowed = (end - start) * (1 + _MOST_SHARE) + _MOST_TIME
    ramp, slowing, longest_ramp, worst = KNOT_STEP, plan.haste, _LONGEST_RAMP, None
    tried: set[tuple[float, float]] = set()
    for _ in range(_ATTEMPTS):
        if (motion := plan.smoothed(ramp)) is None:
            break
        most_slowing = allowed / (motion.times[-1] - start)
        if most_slowing < plan.haste or not plan.is_kept_by(motion):
            if not tried:
                break
            ramp = longest_ramp = ramp - KNOT_STEP
            continue
        if (ramp, slowing := min(slowing, most_slowing)) in tried:
            break
        motion = plan.smoothed(ramp, slowing)
        assert motion is not None
        if not (violations := check_curve(robot, motion.curve(), DECIDING).violations):
            return motion
        worst, loads = violations[0], [x for x in violations if x.limit not in _BY_JERK]
        if loads and not tried and loads[0].usage > _OVERLOAD:
            return loads[0]
        tried.add((ramp, slowing))
        rate = max((x.usage for x in violations if x.limit in _BY_JERK), default=1.0)
        load = loads[0].usage if loads else 1.0
        if ramp > longest_ramp - KNOT_STEP / 2:
            slowing *= max(load, math.sqrt(rate)) * 1.005
            continue
        if slowing >= most_slowing:
            rate = max(rate, load**4)
        slowing *= load * 1.005 if loads else 1.0
        ramp = min(math.ceil(ramp * rate / KNOT_STEP - 1e-9) * KNOT_STEP, longest_ramp)
    return worst


def _smoothed_note(plan: SampledPlan, smoothed: Trajectory, broken: Violation) -> str:
    return (
        f"The plain curve through the points breaks the {broken.limit} limit of {broken.owner}, "
        f"so a smoothed one is used. It passes within {1e3 * plan.distance(smoothed):.1f} mrad of "
        f"them and takes {smoothed.times[-1]:.3f} s, not {plan.points.times[-1]:.3f} s. A "
        "joint_trajectory_controller that gets the plan directly runs the plain one."
    )
