"""Dry friction that remembers the way, after Dahl.

Each drive has a memory z from -1 to 1, which follows its travel x and not its speed:

    dz/dx = (1 - z sign(dx)) / presliding_distance

``presliding_share`` of its Coulomb and load-dependent friction goes with z instead of
tanh(v / friction_velocity). In steady sliding the two agree, so all that knows no past leaves z
out. At rest z keeps its value, and after a reversal friction turns round gradually.
"""

import copy

import numpy as np

from dynamics_node.arrays import Array, frozen
from dynamics_node.model.drives.base import Drives


def memory_after(memory: Array, travel: Array, distance: float | Array) -> Array:
    """Return z after each drive has gone one way by ``travel``."""
    result: Array = memory - (np.sign(travel) - memory) * np.expm1(-np.abs(travel) / distance)
    return result


def memory_rate(drives: Drives, memory: Array, speed: Array) -> Array:
    """Return dz/dt for each drive's own speed."""
    rate: Array = (speed - memory * np.abs(speed)) / remembered_distance(drives)
    return rate


def memory_along(travel: Array, distance: float, start: float) -> Array:
    """Return one drive's z at ``start`` and after each of its steps, shape (steps + 1,)."""
    from scipy.linalg.lapack import dtbtrs

    # z[k + 1] - kept[k] z[k] = (1 - kept[k]) sign(travel[k]) is a bidiagonal system.
    kept = np.exp(-np.abs(travel) / distance)
    bands = np.array([np.ones(len(travel) + 1), np.append(-kept, 0.0)])
    memory: Array = dtbtrs(bands, np.append(start, (1 - kept) * np.sign(travel)), uplo="L")[0]
    return memory


def remembered_distance(drives: Drives) -> Array:
    """Return ``presliding_distance``, infinite for a drive that remembers nothing."""
    return np.where(drives.remembered_share > 0, drives.presliding_distance, np.inf)


def without_presliding(drives: Drives) -> Drives:
    """Return drives whose losses lack the share that follows z."""
    other, kept = copy.copy(drives), 1 - drives.remembered_share
    for name in ("coulomb_friction", "driving_loss", "backdriven_loss"):
        setattr(other, name, frozen(kept * getattr(drives, name)))
    return other


def steady_memory(drives: Drives, v: Array) -> Array:
    """Return the z to assume at joint velocities ``v`` when the past is unknown."""
    memory: Array = np.tanh(drives.drive_velocity(v) / drives.friction_velocity)
    return memory


def travel_of_motion(drives: Drives, durations: Array, steps: Array, v: Array) -> Array:
    """Return how far each drive goes, in two steps from each sample to the next.

    One that turns round in between first goes on until its speed is zero.

    Args:
        drives: The result has a column for each, and 2 (samples - 1) rows.
        durations: Shape (samples - 1,): from each sample to the next [s].
        steps: Shape (samples - 1, n): how far the joints go in that time.
        v: Shape (samples, n).
    """
    speed, steps, half = drives.drive_velocity(v), drives.drive_velocity(steps), durations / 2
    before, after = speed[:-1], speed[1:]
    turn = np.divide(before, before - after, out=np.zeros(steps.shape), where=before * after < 0)
    # The cubic through both samples, at the share of the time where a straight speed is zero.
    surplus = steps - half[:, None] * (before + after)
    onward = turn * (half[:, None] * before + turn * (3 - 2 * turn) * surplus)
    return np.stack([onward, steps - onward], axis=1).reshape(-1, speed.shape[1])


def memory_of_travel(drives: Drives, travel: Array, start: Array) -> Array:
    """Return each drive's z at ``start`` and after each row of ``travel``; zero if it has none."""
    memory = np.zeros((len(travel) + 1, len(start)))
    for drive in np.flatnonzero(drives.remembered_share):
        distance = drives.presliding_distance[drive]
        memory[:, drive] = memory_along(travel[:, drive], distance, start[drive])
    return memory


def memory_of_motion(drives: Drives, durations: Array, steps: Array, v: Array) -> Array:
    """Return z at each sample, shape (samples, n), for the arguments of :func:`travel_of_motion`.

    It starts as :func:`steady_memory`, which is all that drives without presliding get.
    """
    if not len(steady := steady_memory(drives, v)):
        return steady
    travel = travel_of_motion(drives, durations, steps, v)
    memory = memory_of_travel(drives, travel, steady[0])[::2]
    return np.where(drives.remembered_share > 0, memory, steady)


def presliding_effort(drives: Drives, memory: Array, v: Array, load: Array) -> Array:
    """Return what the memory z adds to :meth:`Drives.losses`, as joint efforts (..., n)."""
    speed, carried = drives.drive_velocity(v), drives.drive_effort(load)
    return drives.joint_effort(presliding_losses(drives, memory, speed, carried))


def presliding_losses(drives: Drives, memory: Array, speed: Array, load: Array) -> Array:
    """Return what z adds to :meth:`Drives.drive_losses`, for each drive's own speed and load."""
    steady = np.tanh(speed / drives.friction_velocity)
    own, usual = (remembered_friction(drives, side, load) * side for side in (memory, steady))
    return own - usual


def loss_ratio_with(drives: Drives, memory: Array, speed: Array, load: Array) -> Array:
    """Return :meth:`Drives.drive_loss_ratio` of drives that have this z."""
    steady = drives.drive_loss_ratio(speed, load)
    own = np.where(load * memory > 0, drives.driving_loss, -drives.backdriven_loss) * np.abs(memory)
    ratio: Array = steady + drives.remembered_share * (own - steady)
    return ratio


def remembered_friction(drives: Drives, memory: Array, load: Array | None) -> Array:
    """Return the size of the friction that z multiplies, under each drive's own ``load``."""
    size = drives.coulomb_friction
    if load is not None:
        ratio = np.where(load * memory > 0, drives.driving_loss, drives.backdriven_loss)
        size = size + ratio * np.abs(load)
    return drives.remembered_share * size
