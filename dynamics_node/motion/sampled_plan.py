"""Recovering a planner's motion from its samples, without the overshoot of a quintic.

A time-optimal plan has steps in acceleration between its points, and a quintic through them rings.
So each joint gets a quadratic spline, whose acceleration steps too: the one that misses the points
least and changes its acceleration least, within the limits. That is a linear programme. A moving
average then turns the steps into ramps. It keeps every bound on position, velocity and
acceleration, as any mean does, and it keeps a straight path straight. If the plan keeps a limit on
jerk, so does the fit, and then the shortest average will do.
"""

import math
from functools import cached_property
from importlib import import_module

import numpy as np

from dynamics_node.arrays import Array, Indices
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.joining import CREEP
from dynamics_node.motion.limits.kinematic import most_deceleration
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.parameters.joint_units import scaled

KNOT_STEP = 0.025  # [s]; also the shortest ramp

_FURTHEST = 0.02  # [rad] that a smoothed curve may pass from a point
_LEAST_KEPT = 0.5  # of the points' changes in velocity; a fit with less has wiped out a vibration
_BRIEF = 0.5  # [s]; the ramps take much of the speed out of a shorter move
_BATCH = 2000  # points, to bound the memory
_WIDEST_STEP = 0.25  # [s] between points; wider ones are waypoints, and their curve is meant
_LONGEST = 3600.0  # [s]
_INTEGRATION_STEP = 2e-3  # [s]; MoveIt's velocities are up to one step of 1 ms ahead of their time
_VELOCITY_WEIGHT = 0.03  # [s]: a miss of 1 rad/s costs as much as one of 0.03 rad
_VARIATION_WEIGHT = 0.3  # of the spline's third differences
_INSIDE = 1 - 1e-5  # of a limit, for the solver's tolerance
_HAIR = 1.05  # of a limit on jerk, for the rounding of the points
_FIXED = 3  # coefficients at each end, which hold it at rest
# The solver's time grows faster than the plan, so it takes overlapping stretches.
_STRETCH, _OVERLAP = 320, 60  # coefficients


def preload() -> None:
    """Import what a fit needs. That takes longer than MoveIt waits, so a node does it at start."""
    for name in ("scipy.interpolate", "scipy.optimize"):
        import_module(name)


class SampledPlan:
    """Closely spaced samples of a motion from rest to rest; :meth:`of` recognises them.

    Attributes:
        points: The samples, with rising times, velocities and accelerations.
        slopes: Shape (points - 1, n): the mean velocity from each point to the next.
        bends: Shape (points, n): the mean acceleration around each point; zero at the ends.
        headings: Shape (points, n): 1 or -1 where a joint keeps its direction around a point.
        haste: How much slower it must run for these and its velocities to keep the limits, >= 1.
    """

    def __init__(self, robot: Robot, points: Trajectory) -> None:
        assert points.velocities is not None
        assert points.accelerations is not None
        self.points, self._v, self._a = points, points.velocities, points.accelerations
        columns, limits = points.columns_in(robot), robot.limits
        self._lower, self._upper = limits.lower[columns], limits.upper[columns]
        self._slides = robot.prismatic[columns]
        self._steps = steps = np.diff(points.times)[:, None]
        self.slopes = np.diff(points.positions, axis=0) / steps
        bends = 2 * np.diff(self.slopes, axis=0) / (steps[:-1] + steps[1:])
        self.bends = np.pad(bends, ((1, 1), (0, 0)))
        sides = np.sign(np.pad(self.slopes, ((1, 1), (0, 0)), mode="edge"))
        self.headings = np.where(sides[:-1] == sides[1:], sides[1:], 0.0)
        velocity, jerk = limits.velocity[columns], limits.jerk[columns]
        self._stated = both = np.array([limits.acceleration, most_deceleration(limits)])[:, columns]
        speed = float((np.abs(np.vstack([self.slopes, self._v])) / velocity).max())
        if robot.drives.couples:
            in_order = np.zeros((2 * len(self._v) - 1, len(robot.joints)))
            in_order[:, columns] = np.vstack([self.slopes, self._v])
            speed = float(robot.allowed.velocity.usage(in_order).max())
        most = self.most_acceleration(self.bends)
        self.haste = max(1.0, speed, math.sqrt((np.abs(self.bends) / most).max()))
        self._velocity, self._accelerations = velocity * self.haste, both * self.haste**2
        # The third differences of a motion are means of its jerk.
        thirds = (points.times[3:] - points.times[:-3])[:, None] / 3
        keeps = (np.abs(np.diff(bends, axis=0)) <= _HAIR * jerk * thirds).all()
        self._jerk = jerk * self.haste**3 if keeps and np.isfinite(jerk).any() else None

    @classmethod
    def of(cls, robot: Robot, trajectory: Trajectory) -> "SampledPlan | None":
        """Return the plan that a trajectory of commanded joints samples; None if it is no such."""
        if trajectory.accelerations is None:
            return None
        points = trajectory.timed()
        steps = np.diff(points.times)
        if not steps.size or steps.max() > _WIDEST_STEP or steps.sum() > _LONGEST:
            return None
        plan = cls(robot, points)
        return plan if plan._rests_at_ends() and plan._is_coherent() else None

    def most_acceleration(self, a: Array) -> Array:
        """Return the limit on accelerations at the points; the larger where a joint turns round."""
        return _by_heading(self.headings * a, self._stated, self._stated.max(axis=0))

    def smoothed(self, ramp: float, slowing: float = 1.0) -> Trajectory | None:
        """Return the fitted motion, or None if none gets to the goal within the limits.

        It starts at the plan's first time and keeps its ends exactly. From ``haste`` on,
        ``slowing`` keeps it within the limits on velocity and acceleration.

        Args:
            ramp: How long each step in acceleration is spread over [s], in the plan's time. The
                motion takes that much longer, and cuts a bend by up to a ramp^2 / 24.
            slowing: Stretches all times.
        """
        if (spline := self._spline) is None:
            return None
        step = float(self._knots[1] - self._knots[0])
        width = max(round(ramp / step), 1)
        padded = np.pad(spline, ((width - 1, width - 1), (0, 0)), mode="edge")
        # Averaged over whole intervals, it is the cubic spline of the averaged coefficients.
        c = np.lib.stride_tricks.sliding_window_view(padded, width, axis=0).mean(axis=-1)
        step *= slowing
        v, a = (c[2:] - c[:-2]) / (2 * step), np.diff(c, 2, axis=0) / step**2
        q = self.points.positions[0] + c[1:-1] + a * (step**2 / 6)
        q[[0, -1]], v[[0, -1]], a[[0, -1]] = self.points.positions[[0, -1]], 0.0, 0.0
        times = self.points.times[0] + step * np.arange(len(q))
        return Trajectory(self.points.joint_names, times, q, v, a, notes=self.points.notes)

    def is_kept_by(self, smoothed: Trajectory) -> bool:
        """Tell whether a :meth:`smoothed` motion is still this one: near it, with its swings."""
        speeds, unit = (self.slopes, np.asarray(smoothed.velocities)), scaled(1.0, self._slides)
        asked, kept = (np.abs(np.diff(v / unit, axis=0)).sum() for v in speeds)
        swings = self._steps.sum() < _BRIEF or kept >= _LEAST_KEPT * asked
        return bool(swings) and self.distance(smoothed) <= _FURTHEST

    def distance(self, smoothed: Trajectory) -> float:
        """Return how far the plan's furthest point is from the path of a :meth:`smoothed` motion.

        That is a length in joint space [rad], in which a prismatic joint counts by its lever.
        """
        times, q, curve = self.points.times, self.points.positions, smoothed.curve()
        # Of the points that the fit skips, each knot step's most outlying one speaks for the rest.
        line = np.transpose([np.interp(times, times[self._data], x[self._data]) for x in q.T])
        outlying = np.linalg.norm((q - line) / scaled(1.0, self._slides), axis=1)
        at = np.union1d(self._data, np.lexsort((-outlying, times // KNOT_STEP))[self._data])
        batches = np.array_split(at, math.ceil(len(at) / _BATCH))
        return max(self._distance(curve, batch) for batch in batches)

    def _distance(self, curve: Curve, at: Indices) -> float:
        # The fit is longer by its ramp and run-ups, so a point's place is only roughly known.
        own = self.points.times
        around = np.interp(own[at], own[[0, -1]], [curve.start, curve.end])
        times = around[:, None] + np.linspace(-0.25, 0.25, 41)
        unit = scaled(1.0, self._slides)
        path = (curve.derivatives(times, 1)[0] - self.points.positions[at, None]) / unit
        starts, chords = path[:, :-1], np.diff(path, axis=1)
        shares = -(starts * chords).sum(axis=2) / np.maximum((chords**2).sum(axis=2), 1e-300)
        misses = np.linalg.norm(starts + shares.clip(0, 1)[..., None] * chords, axis=2)
        return float(misses.min(axis=1).max())

    def _rests_at_ends(self) -> bool:
        v, a = np.abs(self._v[[0, -1]]), np.abs(self._a[[0, -1]])
        return bool((v <= np.maximum(scaled(CREEP, self._slides), _INTEGRATION_STEP * a)).all())

    def _is_coherent(self) -> bool:
        """Tell whether the velocities and the limits account for the way between the points."""
        most = self._accelerations.max(axis=0)
        most = np.where(np.isfinite(most), most, np.abs(self._a).max())
        middle, half = (self._v[1:] + self._v[:-1]) / 2, np.abs(np.diff(self._v, axis=0)) / 2
        # Speeding up for half a step and slowing down again adds this much mean velocity.
        reach = most * (self._steps / 4 + _INTEGRATION_STEP)
        return bool((np.abs(self.slopes - middle) <= half + reach).all())

    @cached_property
    def _data(self) -> Indices:
        """The indices of the points to fit: the first in each knot step."""
        return np.unique(self.points.times // KNOT_STEP, return_index=True)[1]

    @cached_property
    def _knots(self) -> Array:
        times, q = self.points.times, self.points.positions
        start = times[0] - self._run_up(times - times[0], q - q[0], self._accelerations[0])
        end = times[-1] + self._run_up(times[-1] - times, q - q[-1], self._accelerations[1])
        count = max(math.ceil((end - start) / KNOT_STEP), 4)
        step = float(end - start) / count
        return float(start) + step * np.arange(-_FIXED, count + _FIXED + 1)

    def _run_up(self, times: Array, travel: Array, acceleration: Array) -> float:
        """Return the time [s] to add at an end, for the travel within ``times`` of that end.

        Pilz tests its Cartesian plans by differences, which pass a start that is a little abrupt.
        """
        way, most = np.abs(travel), np.minimum(acceleration, 1e12)
        top = np.maximum(np.minimum(np.sqrt(2 * way * most), self._velocity), 1e-12)
        lacking = (way / top + top / (2 * most) - times[:, None]).max()
        return max(float(lacking), 0.0) + KNOT_STEP / 2

    @cached_property
    def _spline(self) -> Array | None:
        """The quadratic spline's coefficients, from the first point; shape (coefficients, n)."""
        ramped = None if self._jerk is None else self._fitted(self._jerk)
        return self._fitted(None) if ramped is None else ramped

    def _fitted(self, jerk: Array | None) -> Array | None:
        origin, count = self.points.positions[0], len(self._knots) - 3
        lower, upper = (np.tile(x - origin, (count, 1)) for x in (self._lower, self._upper))
        lower[:_FIXED] = upper[:_FIXED] = 0.0
        lower[-_FIXED:] = upper[-_FIXED:] = self.points.positions[-1] - origin
        for first in range(0, max(count - _OVERLAP, 1), _STRETCH):
            last = min(first + _STRETCH + _OVERLAP, count)
            if (found := self._fit(first, lower[first:last], upper[first:last], jerk)) is None:
                return None
            settled = last if last == count else first + _STRETCH + _FIXED
            lower[first:settled] = upper[first:settled] = found[: settled - first]
        return lower

    def _fit(self, first: int, lower: Array, upper: Array, jerk: Array | None) -> Array | None:
        """Return the coefficients from ``first`` on, within bounds of shape (coefficients, n)."""
        from scipy import sparse
        from scipy.interpolate import BSpline
        from scipy.optimize import Bounds, LinearConstraint, milp

        count, points = len(lower), self.points
        knots = self._knots[first : first + count + 3]
        step, times = knots[1] - knots[0], points.times[self._data]
        at = self._data[(knots[2] <= times) & (times <= knots[-3])]
        slope, bend, twist = (sparse.csr_matrix(np.diff(np.eye(count), k, 0)) for k in (1, 2, 3))
        # The ends are met anyway, within their run-ups. Pilz gives Cartesian plans backward
        # differences for velocities, which are half a step late.
        inner = (at > 0) & (at < len(points.times) - 1)
        late = np.isclose(self._v[at], self.slopes[at - 1], rtol=1e-6, atol=1e-12).all(axis=1)
        by_q, by_v = sparse.diags(1.0 * inner), sparse.diags(_VELOCITY_WEIGHT * (inner & ~late))
        misses = sparse.vstack(
            [
                by_q @ BSpline.design_matrix(points.times[at], knots, 2),
                by_v @ BSpline.design_matrix(points.times[at], knots[1:-1], 1) @ slope / step,
                _VARIATION_WEIGHT * twist,
            ]
        )
        offsets, steady = points.positions[at] - points.positions[0], np.zeros_like(lower[3:])
        wanted = np.vstack([by_q @ offsets, by_v @ self._v[at], steady])
        rates, most = [slope / step, bend / step**2], self._rate_bounds(knots)
        if jerk is not None:
            rates.append(twist / step**3)
            most = np.concatenate([most, np.tile(jerk, (2, count - 3, 1))], axis=1)
        most *= _INSIDE
        # Each miss is the difference of two variables above zero, whose sum is the cost.
        each, spare = sparse.identity(len(wanted)), np.zeros(2 * len(wanted))
        matrix = sparse.bmat([[misses, each, -each], *([x, None, None] for x in rates)], "csc")
        found = np.empty_like(lower)
        for j in range(found.shape[1]):
            rows = (np.append(wanted[:, j], side) for side in (-most[0, :, j], most[1, :, j]))
            result = milp(
                np.append(np.zeros(count), spare + 1),
                constraints=LinearConstraint(matrix, *rows),
                bounds=Bounds(
                    np.append(lower[:, j], spare), np.append(upper[:, j], spare + np.inf)
                ),
                options={"presolve": False},
            )
            if not result.success:
                return None
            found[:, j] = result.x[:count]
        return found.clip(lower, upper)

    def _rate_bounds(self, knots: Array) -> Array:
        """Return the most slope and bend of the spline, down and up; shape (2, rows, n)."""
        times, both = self.points.times, self._accelerations
        between, middles = (times[1:] + times[:-1]) / 2, (knots[2:-3] + knots[3:-2]) / 2
        # The fit may turn round a little sooner or later than the plan.
        around = middles + np.array([[-1.0], [1.0]]) * (knots[1] - knots[0])
        sides = np.sign([np.interp(around, between, x) for x in self.slopes.T]).T
        heading = np.trunc(sides.mean(axis=1))
        bends = [_by_heading(sign * heading, both, both.min(axis=0)) for sign in (-1, 1)]
        return np.concatenate([np.tile(self._velocity, (2, len(middles) + 1, 1)), bends], axis=1)


def _by_heading(along: Array, both: Array, otherwise: Array) -> Array:
    """Return the bound on speeding up where ``along`` is positive, on slowing where negative."""
    return np.where(along == 0, otherwise, np.where(along > 0, *both))
