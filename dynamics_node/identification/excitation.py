"""Designing a motion that shows as much of the model as the limits allow.

Each joint follows a Fourier series (Swevers et al., 1997) that starts and ends at rest. Its
coefficients maximise log det(I + F), where F is the information that one period holds about the
fit's unknowns, each relative to its expected change.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.analysis.feasibility import Verdict, check
from dynamics_node.arrays import Array, checked, rms
from dynamics_node.errors import InputError, NoSolutionError
from dynamics_node.identification.fitting.bodies import Regressor, link_bodies
from dynamics_node.model.robot import Robot
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.sizes import MAX_POINTS, check_size

COLLISION_WARNING = (
    "This motion knows nothing of collisions, with the robot itself or its surroundings. Choose "
    "ranges in which every combination of joint positions is free, and try it slowly first."
)

_POINT_RATE = 50.0  # [Hz] of the waypoints, at least
_EFFORT_SHARE = 0.7  # of the effort limits; the model that predicts it is not yet identified
_USUAL = {True: (math.pi / 2, 2.0), False: (0.25, 0.5)}  # swing and speed: turning, sliding
_NOISE = 0.01  # of each joint's effort
_SHRINK = 0.85
_PENALTY = 2e3
_INDEPENDENCE = 4.0


def most_rates(robot: Robot) -> tuple[Array, Array]:
    """Return each joint's limits on speed and acceleration, with usual values for unknown ones."""
    fastest, hardest = robot.allowed.velocity.box, robot.limits.acceleration
    usual = np.array([_USUAL[turns][1] for turns in (~robot.prismatic).tolist()])
    velocity = np.where(np.isinf(fastest), usual, fastest)
    return velocity, np.where(np.isinf(hardest), 4 * velocity, hardest)


@dataclass(frozen=True, eq=False)
class Excitation:
    """A motion to identify the robot with.

    Attributes:
        trajectory: Whole periods from rest to rest, with velocities and accelerations.
        lower: Shape (n,): the range that it keeps to.
        upper: Likewise.
        verdict: What ``check`` says of it.
        condition_number: Of the links' base regressor, with each joint scaled
            by its effort and each column to unit length.
        initial_condition_number: The same for the random motion that the search began with.
        scale: Below 1 if the motion had to shrink to pass ``check``.
    """

    trajectory: Trajectory
    lower: Array
    upper: Array
    verdict: Verdict
    condition_number: float
    initial_condition_number: float
    scale: float


def excite(
    robot: Robot,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    *,
    start: ArrayLike | None = None,
    period: float = 10.0,
    cycles: int = 2,
    harmonics: int = 6,
    speed: float = 0.5,
    seed: int = 0,
    progress: Callable[[str], None] = lambda _: None,
) -> Excitation:
    """Design a periodic motion that passes ``check``. It knows nothing of collisions.

    Args:
        robot: The model, with the payload that it will carry.
        ranges: The least and the most position by joint; equal ones hold the joint. By default a
            joint keeps 5 % clear of its limits and within a quarter turn of its start.
        start: Shape (n,): where it starts and ends. By default the middle of the ranges.
        period: [s].
        cycles: How many periods.
        harmonics: How many frequencies each joint has.
        speed: The share of the velocity and acceleration limits to use.
        seed: Another one gives another motion, such as one to validate with.
        progress: Takes a sentence at each stage.

    Raises:
        NoSolutionError: If no motion about ``start`` meets the limits.
    """
    for name, value, least, most in (
        ("period", period, 0.5, 600), ("number of cycles", cycles, 1, 10_000),
        ("number of harmonics", harmonics, 2, 20), ("speed", speed, 0.01, 1),
        ("seed", seed, 0, 2**32),
    ):  # fmt: skip
        if not least <= value <= most:
            raise InputError(f"The {name} is {value:g}. Give one from {least:g} to {most:g}.")
    steps = max(math.ceil(period * _POINT_RATE), 24 * harmonics)
    check_size("The motion", steps * cycles + 1, MAX_POINTS, "points", "Ask for fewer cycles.")
    design = _Design(robot, *_ranges(robot, ranges or {}, start), period, harmonics, speed)
    holding = check(robot, Trajectory(robot.joints, np.array([period]), design.start[None]))
    if not holding.feasible:
        raise NoSolutionError(
            f"The robot cannot hold the start pose. {holding.summary} Choose another start."
        )
    progress("Searching for the most informative motion...")
    first = design.inside(np.random.default_rng(seed).normal(size=design.shape))
    best = design.inside(design.optimised(first))
    times = np.linspace(0.0, cycles * period, steps * cycles + 1, dtype=np.float64)
    for attempt in range(20):
        progress("Checking it..." if attempt == 0 else "Checking a smaller one...")
        q, v, a = design.motion(best, design.basis(times))
        q[::steps], v[::steps], a[::steps] = design.start, 0.0, 0.0  # not merely to rounding
        trajectory = Trajectory(robot.joints, times, q, v, a)
        if (verdict := check(robot, trajectory.curve())).feasible:
            conditions = design.condition_number(best), design.condition_number(first)
            bounds = design.lower, design.upper
            return Excitation(trajectory, *bounds, verdict, *conditions, _SHRINK**attempt)
        best *= _SHRINK
    raise NoSolutionError(
        f"Even a small motion breaks a limit. {verdict.summary} Try another start."
    )


def _ranges(
    robot: Robot, ranges: Mapping[str, tuple[float, float]], start: ArrayLike | None
) -> tuple[Array, Array, Array]:
    """Return the least, the most and the first position."""
    limits, given = robot.limits, robot.indices(list(ranges), complete=False)
    swing = np.array([_USUAL[turns][0] for turns in (~robot.prismatic).tolist()])
    span = limits.upper - limits.lower
    clear = 0.05 * np.minimum(span, 4 * swing)
    lower, upper = limits.lower + clear, limits.upper - clear
    # As near to zero as leaves room for the whole swing.
    room = np.minimum(swing, (upper - lower) / 2)
    middle = np.minimum(np.maximum(0.0, lower + room), upper - room)
    if start is not None:
        middle = checked("The start pose", start, len(swing)).copy()
    lower, upper = np.maximum(lower, middle - swing), np.minimum(upper, middle + swing)
    for joint, (name, bounds) in zip(given, ranges.items(), strict=True):
        low, high = checked(f"The range of {name}", bounds, 2)
        lower[joint], upper[joint] = max(low, limits.lower[joint]), min(high, limits.upper[joint])
        if lower[joint] > upper[joint]:
            raise InputError(
                f"The range of {name}, {low:g} to {high:g}, is empty or outside its limits of "
                f"{limits.lower[joint]:g} to {limits.upper[joint]:g}. Give the lower end first, in "
                "radians or metres."
            )
        if start is None:
            middle[joint] = (lower[joint] + upper[joint]) / 2
    edge = 0.05 * (upper - lower)
    for joint in np.flatnonzero((middle < lower + edge) | (middle > upper - edge)):
        raise InputError(
            f"{robot.joints[joint]} starts at {middle[joint]:g}, which is not well inside its "
            f"range of {lower[joint]:.4g} to {upper[joint]:.4g}. Move the start or the range."
        )
    if (lower == upper).all():
        raise InputError("Every range holds its joint still. Leave one room to move.")
    return lower, upper, middle


class _Design:
    """The search. Coefficients have shape (free shapes, n), each joint's relative to its room."""

    def __init__(
        self, robot: Robot, lower: Array, upper: Array, start: Array, period: float,
        harmonics: int, speed: float,
    ) -> None:  # fmt: skip
        from scipy.linalg import block_diag, null_space

        self.robot, self.lower, self.upper, self.start = robot, lower, upper, start
        self.rates = 2 * np.pi / period * np.arange(1, harmonics + 1)
        # The mixes of cosines and of sines that start without acceleration and velocity.
        fall = 1 / np.arange(1, harmonics + 1)[:, None]
        self.mixes = block_diag(*(fall * null_space(fall.T * self.rates**k) for k in (2, 1)))
        self.shape = self.mixes.shape[1], len(start)
        limits, (velocity, acceleration) = robot.limits, most_rates(robot)
        self.most = np.array([upper - start, speed * velocity, speed * acceleration])[:, None]
        self.least = np.array([lower - start, -speed * velocity, -speed * acceleration])[:, None]
        self.room = np.minimum((upper - lower) / 2, speed * velocity / self.rates[0])
        coupled = robot.drives.coupled  # these two bound _efforts
        self.peak_effort = np.append(limits.drive_effort(coupled), limits.peak_effort[coupled])
        self.rms_effort = np.append(limits.continuous_effort, np.full(coupled.sum(), np.inf))
        self.grid = self.basis(np.linspace(0, period, 14 * harmonics, endpoint=False))
        self.fine = self.basis(np.linspace(0, period, 400 * harmonics))
        self.regressor = Regressor(robot, link_bodies(robot, 1.0))
        trial = self.motion(
            self.inside(np.random.default_rng(0).normal(size=self.shape)), self.grid
        )
        effort = rms(robot.inverse_dynamics(*trial))
        self.effort = np.maximum(effort, 0.02 * effort.max()) if effort.any() else effort + 1
        self.speeds = np.maximum(np.abs(robot.drives.drive_velocity(trial[1:])).max(axis=1), 1e-9)

    def basis(self, times: Array) -> Array:
        """Return each shape's position, velocity and acceleration: (3, times, free shapes)."""
        angle, w = np.outer(times, self.rates), self.rates
        cos, sin = np.cos(angle), np.sin(angle)
        waves = np.block([[[cos - 1, sin]], [[-w * sin, w * cos]], [[-w * w * cos, -w * w * sin]]])
        result: Array = waves @ self.mixes
        return result

    def motion(self, coefficients: Array, basis: Array) -> Array:
        """Return positions, velocities and accelerations, shape (3, times, n)."""
        motion: Array = basis @ (coefficients * self.room)
        motion[0] += self.start
        return motion

    def _usage(self, coefficients: Array, basis: Array) -> tuple[Array, Array]:
        """Return the share of its bound that each value takes, and that bound."""
        values = basis @ (coefficients * self.room)
        bound = np.where(values > 0, self.most, self.least)
        bound = np.where(bound == 0, np.inf, bound)  # a joint that is held
        return values / bound, bound

    def inside(self, coefficients: Array) -> Array:
        """Scale each joint so that it just keeps its bounds."""
        usage = self._usage(coefficients, self.fine)[0].max(axis=(0, 1))
        result: Array = 0.995 * coefficients / np.maximum(usage, 1e-9) * (usage > 0)
        return result

    def _columns(self, motion: Array) -> Array:
        """Return shape (n, times, unknowns), over each joint's effort: links, then drives."""
        drives = self.robot.drives
        v, a = drives.drive_velocity(motion[1:])
        # The sign of v is rounded off, so that the search feels a reversal coming.
        drive = [
            v / self.speeds[0],
            np.tanh(10 * v / self.speeds[0]),
            a / self.speeds[1],
            v * 0 + 1,
        ]
        own = np.einsum("kti,ij->jtki", drive, drives.matrix / drives.at_joints(np.ones(len(v.T))))
        links = self.regressor(*motion) / self.effort[:, None, None]
        return np.concatenate([links, own.reshape(*links.shape[:2], -1)], axis=2)

    def _efforts(self, motion: Array) -> Array:
        """Return what each drive gives, and then what each coupled joint takes."""
        drives, effort = self.robot.drives, self.robot.inverse_dynamics(*motion)
        return np.hstack([drives.drive_effort(effort), effort[:, drives.coupled]])

    def _cost(self, flat: Array) -> tuple[float, Array]:
        coefficients = flat.reshape(self.shape)
        motion = self.motion(coefficients, self.grid)
        count = motion.shape[1]
        columns = self._columns(motion)
        rows = columns.reshape(-1, columns.shape[2])
        weight = 1 / (count * _NOISE**2)
        information = weight * rows.T @ rows + np.eye(rows.shape[1])
        pull = -2 * weight * columns @ np.linalg.inv(information)  # d cost / d columns
        usage, bound = self._usage(coefficients, self.grid)
        excess = np.maximum(usage - 0.97, 0)
        slope = 2 * _PENALTY / count * excess / bound  # d cost / d motion
        effort = self._efforts(motion)
        peak = np.maximum(np.abs(effort) / self.peak_effort - _EFFORT_SHARE, 0)
        heat = np.maximum(rms(effort) / self.rms_effort - _EFFORT_SHARE, 0)
        strain = peak * np.sign(effort) / self.peak_effort
        strain += heat * effort / np.maximum(rms(effort), 1e-12) / self.rms_effort
        # Samples do not affect each other, so one difference serves all of them.
        for order, joint in np.argwhere(np.tile(self.room > 0, (3, 1))):
            nudged = motion.copy()
            nudged[order, :, joint] += 1e-6
            change = np.einsum("jtk,jtk->t", pull, self._columns(nudged) - columns)
            if strain.any():
                more = self._efforts(nudged) - effort
                change += 2 * _PENALTY / count * (strain * more).sum(axis=1)
            slope[order, :, joint] += change / 1e-6
        # Joints that move in proportion hide each other's errors in what the model leaves out.
        lengths = np.linalg.norm(motion[1], axis=0) + 1e-12
        unit = motion[1] / lengths
        alike = unit.T @ unit + 0.02 * np.eye(len(lengths))
        apart = -2 * _INDEPENDENCE * unit @ np.linalg.inv(alike)
        slope[1] += (apart - unit * (apart * unit).sum(axis=0)) / lengths
        merit = np.linalg.slogdet(information)[1] + _INDEPENDENCE * np.linalg.slogdet(alike)[1]
        broken = ((excess**2).sum() + (peak**2).sum()) / count + heat @ heat
        gradient = np.einsum("dts,dtj->sj", self.grid, slope) * self.room
        return _PENALTY * broken - merit, gradient.ravel()

    def optimised(self, first: Array) -> Array:
        """Return better coefficients, which may pass the bounds a little."""
        from scipy.optimize import minimize

        evaluations = int(np.clip(6000 / len(self.start) ** 2, 20, 120))  # each costs about n^3
        options = {"maxfun": evaluations, "maxiter": evaluations, "maxcor": 30}
        found = minimize(
            self._cost, 0.7 * first.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return np.reshape(found.x, self.shape)

    def condition_number(self, coefficients: Array) -> float:
        """Return that of the links' regressor, over a set of independent columns."""
        from scipy.linalg import qr

        def columns(motion: Array) -> Array:
            table = self.regressor(*motion) / self.effort[:, None, None]
            return table.reshape(-1, table.shape[2])

        # Which columns are independent is a matter of the robot, so random states decide it.
        noise = np.random.default_rng(0).normal(size=(3, self.grid.shape[1], len(self.start)))
        noise *= self.room > 0
        noise[0] += self.start
        triangle, order = qr(columns(noise), mode="r", pivoting=True)
        pivots = np.abs(triangle.diagonal())
        base = columns(self.motion(coefficients, self.grid))[
            :, order[: (pivots > 1e-5 * pivots[0]).sum()]
        ]
        return float(np.linalg.cond(base / np.linalg.norm(base, axis=0)))
