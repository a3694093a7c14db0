"""The timings of one path. The optimiser proposes, and the feasibility check has the last word."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dynamics_node.analysis.feasibility import Verdict, Violation, check
from dynamics_node.analysis.retiming import diagnosis, polyline, uniform
from dynamics_node.analysis.retiming.initial_guess import dynamics_along, rough_timing
from dynamics_node.analysis.retiming.optimiser import MARGIN, Goal, Optimiser
from dynamics_node.analysis.retiming.path import Path, Section
from dynamics_node.arrays import Array
from dynamics_node.errors import NoSolutionError
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.friction_memory import CurveMemory
from dynamics_node.motion.limits import LimitSet
from dynamics_node.motion.limits.samples import pause_effort
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.sizes import check_size

MAX_STOPS = 2000

_ROUNDS = 8  # of optimising, checking and tightening
_SLIGHT = 1.003  # a usage that costs less to cure by slowing everything than by another round
_TIE_BREAK = 1e-3  # of the energy, for the squared effort of drives without motor data


class Timings:
    """A path that some timing may carry; creating it raises if plainly none does."""

    def __init__(self, limits: LimitSet, sections: Sequence[Path]) -> None:
        self._robot, self._limits, self._sections = limits.robot, limits, sections
        self._dynamics = [dynamics_along(limits, section) for section in sections]
        diagnosis.require_reachable(limits, self._dynamics)
        diagnosis.require_enough_effort(limits, self._dynamics)

    @classmethod
    def of_shape(cls, robot: Robot, shape: Curve, tolerance: float) -> "Timings":
        """Return those of a curve's shape, within all of the robot's limits."""
        points = polyline.trace(shape, tolerance)
        diagnosis.require_in_range(robot, polyline.arc_length(points), points, tolerance / 10)
        points = points.clip(robot.limits.lower, robot.limits.upper)
        lines = polyline.split_at_corners(points, tolerance)
        cure = "If it is noisy, smooth it or raise the tolerance; else split it."
        check_size("The path", len(lines) - 1, MAX_STOPS, "corners to stop at", cure)
        return cls(LimitSet.of(robot), [Section(line, robot.limits, tolerance) for line in lines])

    def fastest(self) -> Trajectory:
        """Return the fastest timing."""
        result, verdict = self._optimised(None, [])
        if verdict.feasible:
            return result
        if self._limits[verdict.violations[0].limit].thermal:
            joint = self._robot.joints.index(verdict.violations[0].joint)
            raise diagnosis.overheating(self._limits, joint, self._dynamics)
        raise diagnosis.infeasible(verdict)

    def least_energy(self, duration: float, notes: list[str]) -> Trajectory:
        """Return the timing of least energy within ``duration``, or else the fastest one."""
        result, verdict = self._optimised(duration, notes)
        if verdict.feasible and verdict.duration <= duration:
            return result
        notes.append("No timing was found that saves energy in this time; this is the fastest.")
        return self.fastest()

    def slowed(self, curve: Curve) -> Trajectory:
        """Return a motion along the path, slowed by the least factor that fits."""
        result, verdict = uniform.slowed_to_fit(self._robot, curve)
        if verdict.feasible:
            return result
        self.fastest()  # raises if no other timing helps either
        raise NoSolutionError(
            f"No uniform slow-down fits. At best: {verdict.violations[0].message} "
            "The method 'fastest' finds a timing that does."
        )

    def _optimised(self, duration: float | None, notes: list[str]) -> tuple[Trajectory, Verdict]:
        robot, limits = self._robot, self._limits
        kinds = {limit.kind for limit in limits.members}
        grid, coefficients = rough_timing(self._sections, self._dynamics, duration)
        curve = grid.curve(coefficients)
        copper = _copper_weights(robot, curve, notes) if duration else np.zeros(curve.width)
        pause = robot.parameters.check.pause
        resting = pause_effort(robot, curve, CurveMemory(robot, curve))
        goal = Goal(limits.envelope.rms_effort, pause, resting, duration, copper)
        optimiser = Optimiser(limits, grid)
        allowed = duration or math.inf
        for attempt in range(_ROUNDS):
            coefficients, reached = optimiser.improve(coefficients, goal)
            curve = grid.curve(coefficients)
            result = uniform.written(robot, curve)
            verdict = check(robot, result.curve(), limits=kinds)
            if verdict.feasible or not reached:
                break
            hot = [item for item in verdict.violations if limits[item.limit].thermal]
            local = _local(limits, verdict)
            if not hot and _worst(local) < _SLIGHT and curve.duration * _SLIGHT < allowed:
                slowed = uniform.slowed_to_fit(robot, curve, 1.001, kinds)
                if slowed[1].feasible and slowed[1].duration < min(curve.duration * 1.01, allowed):
                    return slowed
            # A peak that outlasts the first cures hardly falls with speed, as with dry friction.
            optimiser.leave_room(_overshoot(limits, curve, local) * 3.0 ** max(attempt - 1, 0))
            goal = replace(goal, rms=_cooler(limits, goal.rms, verdict, hot))
        if verdict.feasible or (duration and not reached):
            return result, verdict
        worst = verdict.violations[0]
        if not reached and limits[worst.limit].thermal and not worst.slowing_helps:
            return result, verdict
        return uniform.slowed_to_fit(robot, curve, kinds=kinds)


def _local(limits: LimitSet, verdict: Verdict) -> list[Violation]:
    """Return the violations that a slower passage through their own place would cure."""
    kinds = {item.limit for item in verdict.violations if not limits[item.limit].thermal}
    # A limit that others imply is found fault with only while they are exceeded.
    kinds -= {limit.kind for limit in limits.members if limit.implied_by & kinds}
    return [item for item in verdict.violations if item.limit in kinds]


def _worst(violations: list[Violation]) -> float:
    return max(item.usage for item in violations)


def _overshoot(limits: LimitSet, curve: Curve, violations: list[Violation]) -> Array:
    """Return how much of its limits each interval must give up, for peaks between its places."""
    shares = np.zeros(len(curve.coefficients))
    for item in violations:
        first, last = curve.breaks[1:-1].searchsorted([item.start_time, item.end_time])
        touched = shares[max(first - 1, 0) : last + 2]
        excess = (1 - 1 / item.usage) * limits[item.limit].exponent
        touched[:] = np.maximum(touched, 1.3 * excess + MARGIN)
    return shares


def _cooler(limits: LimitSet, rms: Array, verdict: Verdict, hot: list[Violation]) -> Array:
    """Lower the RMS limits: they bound the mean temperature, and the cycle peaks above that."""
    lower = rms.copy()
    for item in hot:
        joint = limits.robot.joints.index(item.joint)
        over = item.usage ** limits[item.limit].exponent
        lower[joint] = min(lower[joint], verdict.joints[joint].rms_effort / over)
    return lower


def _copper_weights(robot: Robot, motion: Curve, notes: list[str]) -> Array:
    """Return each drive's loss for a unit of squared effort [W], with a stand-in if unknown."""
    copper = robot.drives.copper_weight.copy()
    unknown = np.isnan(copper)
    if unknown.any():
        names = ", ".join(np.array(robot.joints)[unknown])
        notes.append(
            f"The copper loss of {names} is unknown, so it is not counted; less squared effort "
            "only breaks ties. Set resistance and torque_constant."
        )
        q, v, a = motion.sample(np.linspace(motion.start, motion.end, 500))
        terms = robot.terms(q, v, a)
        squares = (robot.drives.drive_effort(terms.total) ** 2).mean(axis=0)
        friction = (terms.friction - robot.drives.offset_effort()) * v
        power = np.nansum(copper * squares) + friction.sum(axis=1).mean()
        copper[unknown] = (_TIE_BREAK * power or 1.0) / max(squares[unknown].sum(), 1e-12)
    return copper
