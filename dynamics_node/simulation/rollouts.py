"""Many motions of a model at once, under given efforts."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array, Mask, checked, solved, times
from dynamics_node.errors import InputError
from dynamics_node.model.drives.presliding import steady_memory
from dynamics_node.model.robot import Robot
from dynamics_node.simulation.friction import MAX_ITERATIONS, make_friction
from dynamics_node.simulation.mechanism import RUNAWAY_SPEED


@dataclass(frozen=True, eq=False)
class Rollout:
    """The states at the start and after each period.

    Attributes:
        times: Shape (steps + 1,) [s].
        positions: Shape (steps + 1, n), or (rollouts, steps + 1, n).
        velocities: Likewise.
        ran_away: Shape () or (rollouts,): whether a motion passed 10,000 rad/s. Its states are NaN
            from then on, and the others are unaffected.
    """

    times: Array
    positions: Array
    velocities: Array
    ran_away: Mask


def rollout(
    robot: Robot,
    q: ArrayLike,
    v: ArrayLike,
    tau: ArrayLike,
    period: float = 1e-3,
    *,
    max_step: float = 1e-3,
) -> Rollout:
    """Integrate :meth:`Robot.forward_dynamics` from many states, under many effort sequences.

    The method is the plant's: of second order, and implicit in friction, so that stiff dry
    friction neither chatters nor needs short steps. Unlike the plant, it applies no effort limit
    and none of the ``simulation.`` parameters. Friction with a ``presliding_distance`` starts as in
    :meth:`Robot.inverse_dynamics_along`: that of steady sliding, so none at rest.

    Args:
        robot: The model.
        q: Initial positions, shape (n,) for all rollouts or (rollouts, n).
        v: Initial velocities, likewise.
        tau: Total efforts, shape (steps, n) for all rollouts or (rollouts, steps, n).
        period: For how long each effort holds [s].
        max_step: A longer period is integrated in equal parts [s].

    Raises:
        ModelError: If a joint moves no mass in an initial pose.
    """
    for name, value in (("period", period), ("max_step", max_step)):
        if not 0 < value < math.inf:
            raise InputError(f"The {name} is {value:g}. Give a time above zero, in seconds.")
    q, v, tau, single = _batches(len(robot.joints), q, v, tau)
    parts = max(math.ceil(period / max_step - 1e-9), 1)
    states = np.full((2, len(q), tau.shape[1] + 1, q.shape[1]), np.nan)
    states[:, :, 0] = q, v
    batch = _Batch(robot, q, v, period / parts)
    for index in range(tau.shape[1]):
        for _ in range(parts):
            batch.advance(tau[batch.rows, index])
        states[:, batch.rows, index + 1] = batch.q, batch.v
    positions, velocities = states[:, 0] if single else states
    ran_away = np.isnan(velocities[..., -1, 0])
    return Rollout(period * np.arange(states.shape[2]), positions, velocities, ran_away)


def _batches(
    n: int, q: ArrayLike, v: ArrayLike, tau: ArrayLike
) -> tuple[Array, Array, Array, bool]:
    """Return the checked arguments with a row for each rollout, and whether none had rows."""
    q, v = checked("q", q, n, batch=True), checked("v", v, n, batch=True)
    tau = checked("tau", tau, n, batch=True, sequences=True)
    counts = {*q.shape[:-1], *v.shape[:-1], *tau.shape[:-2]}
    if len(counts) > 1:
        raise InputError(
            f"The arrays differ in their number of rollouts: q {q.shape}, v {v.shape}, "
            f"tau {tau.shape}."
        )
    count = max(counts, default=1)
    q, v = (np.broadcast_to(x, (count, n)).copy() for x in (q, v))
    return q, v, np.broadcast_to(tau, (count, *tau.shape[-2:])), not counts


class _Batch:
    """The rollouts that have not run away: their ``rows``, and their states, shape (rows, n)."""

    def __init__(self, robot: Robot, q: Array, v: Array, step: float) -> None:
        self._body, self._drives, self._step = robot.body, robot.drives, step
        self._friction = make_friction(robot.drives, step)
        self._rotors = robot.drives.reflected_inertia()
        mass = robot.body.mass_matrices(q)
        robot.require_inertia(mass)
        mobility = np.linalg.inv(mass).astype(np.float64, copy=False)
        self._ahead = self._friction.look_ahead(mobility, robot.body.gravity(q))
        self.rows, self.q, self.v, self._a = np.arange(len(q)), q, v, np.zeros(q.shape)
        self._memory = steady_memory(robot.drives, v)

    def advance(self, effort: Array) -> None:
        """Take one step of :class:`~dynamics_node.simulation.mechanism.Mechanism` in each row."""
        step, v, friction = self._step, self.v, self._friction
        middle = self.q + step / 2 * v
        bias = self._body.effort(middle, v + step / 2 * self._a, np.zeros(v.shape))
        with np.errstate(over="ignore", invalid="ignore"):  # in a row that runs away
            self._accelerate(self._body.mass_matrices(middle), bias, effort)
            if self._drives.remembers:
                speeds = friction.speeds(v) + self._ahead * friction.speeds(self._a)
                self._memory = friction.memory_after(speeds, self._memory)
            self.v = v + step * self._a
            self.q = middle + step / 2 * self.v
            kept = np.linalg.norm(self.v, axis=1) < RUNAWAY_SPEED
        if not kept.all():
            tables = self.q, self.v, self._a, self._ahead, self._memory
            self.q, self.v, self._a, self._ahead, self._memory = (x[kept] for x in tables)
            self.rows = self.rows[kept]

    def _accelerate(self, masses: Array, biases: Array, efforts: Array) -> None:
        """Solve ``mass a + bias + losses = effort``, each row for as long as it needs."""
        drives, friction, load = self._drives, self._friction, None
        starts, left = friction.speeds(self.v), np.arange(len(masses))
        for iteration in range(MAX_ITERATIONS):
            matrix, bias, ahead, a = masses[left], biases[left], self._ahead[left], self._a[left]
            residual = times(matrix, a) + bias - efforts[left]
            speeds, memory = starts[left] + ahead * friction.speeds(a), self._memory[left]
            if drives.depends_on_load:
                links = matrix - self._rotors
                load = drives.drive_effort(times(links, a) + bias)
                matrix += friction.load_slope(speeds, ahead, load, memory, links)
            losses, slope = friction.linearised(speeds, ahead, load, memory)
            change = solved(matrix + slope, residual + losses)
            unsettled = np.linalg.norm(change * friction.precision, axis=1) >= 1
            stride = friction.stride(speeds, ahead * friction.speeds(change), iteration)
            self._a[left] = a - change * np.where(unsettled, stride, 1.0)[:, None]
            if not (left := left[unsettled]).size:
                return
