"""The three ways to retime, and the checks of their arguments."""

import copy
import math
from dataclasses import replace

import numpy as np

from dynamics_node.analysis.feasibility import check
from dynamics_node.analysis.retiming import obstacles, polyline, uniform
from dynamics_node.analysis.retiming.demands import rms_limit
from dynamics_node.analysis.retiming.guess import rough_timing, survey
from dynamics_node.analysis.retiming.optimiser import Goal, Optimiser
from dynamics_node.analysis.retiming.path import Section, subdivided
from dynamics_node.analysis.verdict import Verdict
from dynamics_node.arrays import Array
from dynamics_node.errors import InputError, NoSolutionError, suggestion
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.sizes import MAX_DURATION, check_size

METHODS = ("fastest", "uniform", "least_energy")
TOLERANCE = 1e-4  # [rad or m]
MAX_STOPS = 2000

_RELATIVE_TOLERANCE = 1e-3  # of the path's extent, where that is less
_LEAST_EXTENT = 1e-7  # [rad or m]; below it a path has no shape to speak of
_STANDSTILL = 0.01  # [s] that such a path takes
_HEAT = ("continuous_effort", "temperature")
_TIE_BREAK = 1e-3  # of the energy, for the squared effort of drives without motor data


def retime(
    robot: Robot,
    trajectory: Trajectory,
    method: str = "fastest",
    duration: float | None = None,
    *,
    scale: float = 1.0,
    tolerance: float = TOLERANCE,
) -> Trajectory:
    """Return a motion along the trajectory's path that passes the feasibility check.

    It runs from rest to rest with continuous acceleration, and has positions, velocities and
    accelerations of the commanded joints that ``trajectory`` names, in that order. Its ``notes``
    say what was assumed.

    Args:
        robot: The model and its limits.
        trajectory: Timed or not. Joints that it does not name stand still at zero.
        method: "fastest"; "uniform", the given timing slowed by the least factor that fits; or
            "least_energy", the least friction and copper loss within ``duration``.
        duration: The longest that the result may take [s].
        scale: The share of each limit but position to use; the rest is left for feedback.
        tolerance: How far the result may stray from the path, as a distance in joint space
            [rad or m]. At most a thousandth of the path's extent is used.

    Raises:
        NoSolutionError: If no timing helps, or none within ``duration``.
        ParameterError: If no limit bounds the acceleration, so that there is no fastest timing.
        InputError: If an argument or the trajectory is malformed.
    """
    _check_arguments(method, duration, scale, tolerance)
    whole = trajectory.for_robot(robot)
    robot = derated(robot, scale)
    shape = polyline.shape_of(whole, robot.limits, _tolerance_for(whole.positions, tolerance))
    samples = shape.sample(subdivided(shape.breaks, 3)).position
    tolerance = _tolerance_for(samples, tolerance)
    notes = list(whole.notes)
    if np.ptp(samples, axis=0).max() < _LEAST_EXTENT:
        ends = map(Point.at_rest, whole.positions[[0, -1]])
        result = _standstill(robot, Curve.between(next(ends), next(ends), _STANDSTILL))
    else:
        path = _Path(robot, shape, tolerance)
        if method == "least_energy":
            result = path.optimised(duration, notes)
        elif method == "fastest":
            result = path.optimised(None, notes)
        elif whole.untimed or uniform.moves_at_an_end(shape):
            notes.append(
                "The input has no timing from rest to rest to slow down, so its fastest timing "
                "was taken, slowed to the input's duration if that is longer."
            )
            curve = path.optimised(None, notes).curve()
            factor = max(1.0, float(np.ptp(whole.times)) / curve.duration)
            result = path.slowed(curve.slowed(factor))
        else:
            result = path.slowed(uniform.without_steps(shape, tolerance))
    if duration is not None and result.times[-1] > duration:
        raise NoSolutionError(
            f"Inside the limits the path takes {result.times[-1]:.5g} s, not {duration:.5g} s. "
            "Allow a longer duration."
        )
    named = trajectory.commanded(robot)
    columns = named.columns_in(robot)
    q, v, a = (
        np.asarray(table)[:, columns]
        for table in (result.positions, result.velocities, result.accelerations)
    )
    return Trajectory(named.joint_names, result.times, q, v, a, notes=tuple(notes))


def derated(robot: Robot, scale: float) -> Robot:
    """Return the robot with ``scale`` times its limits on motion and effort."""
    if scale == 1:
        return robot
    other, drives = copy.copy(robot), copy.copy(robot.drives)
    kinds = ("velocity", "acceleration", "peak_effort", "continuous_effort", "effort_rate")
    other.limits = replace(robot.limits, **{k: scale * getattr(robot.limits, k) for k in kinds})
    drives.supply_voltage = scale * drives.supply_voltage
    drives.curves = {index: (v, scale * effort) for index, (v, effort) in drives.curves.items()}
    ambient = drives.ambient_temperature  # the rise goes with the square of the effort
    drives.max_temperature = ambient + scale**2 * (drives.max_temperature - ambient)
    other.drives = drives
    return other


class _Path:
    """A path that some timing may carry; creating it raises if plainly none does."""

    def __init__(self, robot: Robot, shape: Curve, tolerance: float) -> None:
        self._robot = robot
        points = polyline.trace(shape, tolerance)
        obstacles.require_in_range(robot, polyline.arc_length(points), points, tolerance / 10)
        points = points.clip(robot.limits.lower, robot.limits.upper)
        lines = polyline.split_at_corners(points, tolerance)
        cure = "If it is noisy, smooth it or raise the tolerance; else split it."
        check_size("The path", len(lines) - 1, MAX_STOPS, "corners to stop at", cure)
        self._sections = [Section(line, robot.limits, tolerance) for line in lines]
        self._surveys = [survey(robot, section) for section in self._sections]
        obstacles.require_bearable(robot, self._surveys)
        self._last = points[-1]

    def slowed(self, curve: Curve) -> Trajectory:
        """Return the motion slowed by the least factor that fits."""
        result, verdict = uniform.slowed_to_fit(self._robot, curve)
        if verdict.feasible:
            return result
        if _only_heat(verdict):
            self.optimised(None, [])  # raises if no other timing helps either
            raise NoSolutionError(
                f"No uniform slow-down fits. At best: {verdict.violations[0].message} "
                "The method 'fastest' finds a timing that does."
            )
        raise _hopeless(verdict)

    def optimised(self, duration: float | None, notes: list[str]) -> Trajectory:
        """Return the fastest timing, or with ``duration`` that of least energy.

        If no timing is that short, it is the fastest one too.
        """
        robot, rest = self._robot, self._robot.parameters.check
        grid, coefficients = rough_timing(self._sections, self._surveys, duration)
        holding = robot.inverse_dynamics(*Point.at_rest(self._last)) * (not rest.pause_on_brakes)
        copper = np.zeros(len(robot.joints))
        if duration is not None:
            copper = _copper_weights(robot, grid.curve(coefficients), notes)
        goal = Goal(rms_limit(robot), rest.pause, holding, duration, copper)
        optimiser = Optimiser(robot, grid)
        last_usage = math.inf
        for _ in range(6):
            coefficients = optimiser.improve(coefficients, goal)
            curve = grid.curve(coefficients)
            result = uniform.written(robot, curve)
            verdict = check(robot, result)
            hot = [item for item in verdict.violations if item.limit in _HEAT]
            if not hot or hot[0].usage > last_usage - 1e-4:
                break
            # The optimiser limits the mean temperature; its peak in the cycle lies above that.
            last_usage, rms = hot[0].usage, goal.rms.copy()
            for item in hot:
                joint = robot.joints.index(item.joint)
                over = item.usage ** (0.5 if item.limit == "temperature" else 1.0)
                reached = min(goal.rms[joint], verdict.joints[joint].rms_effort)
                rms[joint] = min(rms[joint], reached / over)
            goal = replace(goal, rms=rms)
        if not verdict.feasible and not hot:
            result, verdict = uniform.slowed_to_fit(robot, curve)
        if duration is not None and (hot or result.times[-1] > duration):
            return self.optimised(None, [])
        if hot:
            joint = robot.joints.index(hot[0].joint)
            raise obstacles.overheating(robot, joint, self._surveys, rms_limit(robot)[joint])
        if not verdict.feasible:
            raise _hopeless(verdict)
        return result


def _copper_weights(robot: Robot, motion: Curve, notes: list[str]) -> Array:
    """Return each drive's loss for a unit of squared effort [W], with a stand-in if unknown."""
    copper = robot.drives.copper_loss(np.ones(len(robot.joints)))
    unknown = np.isnan(copper)
    if unknown.any():
        names = ", ".join(np.array(robot.joints)[unknown])
        notes.append(
            f"The copper loss of {names} is unknown, so it is not counted; less squared effort "
            "only breaks ties. Set resistance and torque_constant."
        )
        q, v, a = motion.sample(np.linspace(motion.start, motion.end, 500))
        terms = robot.terms(q, v, a)
        squares = (terms.total**2).mean(axis=0)
        power = np.nansum(copper * squares) + np.abs(terms.friction * v).sum(axis=1).mean()
        copper[unknown] = (_TIE_BREAK * power or 1.0) / max(squares[unknown].sum(), 1e-12)
    return copper


def _standstill(robot: Robot, curve: Curve) -> Trajectory:
    result = uniform.written(robot, curve)
    if not (verdict := check(robot, result)).feasible:
        raise _hopeless(verdict)
    return result


def _only_heat(verdict: Verdict) -> bool:
    return all(item.limit in _HEAT for item in verdict.violations)


def _hopeless(verdict: Verdict) -> NoSolutionError:
    problem = verdict.violations[0].message.rstrip(".")
    return obstacles.no_timing_helps(problem, "Change the path or the load.")


def _tolerance_for(positions: Array, tolerance: float) -> float:
    extent = max(float(np.linalg.norm(np.ptp(positions, axis=0))), _LEAST_EXTENT)
    return min(tolerance, _RELATIVE_TOLERANCE * extent)


def _check_arguments(method: str, duration: float | None, scale: float, tolerance: float) -> None:
    if method not in METHODS:
        raise InputError(f"'{method}' is no method of retiming. {suggestion(method, METHODS)}")
    if duration is None and method == "least_energy":
        raise InputError("The method least_energy needs a duration. Give the seconds it may take.")
    if duration is not None and not 1e-6 <= duration <= MAX_DURATION:
        raise InputError(f"The duration is {duration:g} s. Give 1e-06 to {MAX_DURATION:g} s.")
    if not 1e-3 <= scale <= 1:
        raise InputError(f"The scale is {scale:g}. Give 0.001 to 1, such as 0.8 for 80 %.")
    if not 1e-7 <= tolerance <= 0.1:
        raise InputError(f"The tolerance is {tolerance:g}. Give 1e-07 to 0.1, in rad or m.")
