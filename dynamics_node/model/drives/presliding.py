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


def memory_of_motion(drives: Drives, durations: Array, steps: Array, v: Array) -> Array:
    """Return z at each sample of a motion, shape (samples, n).

    Args:
        drives: Those without presliding get :func:`steady_memory`.
        durations: Shape (samples - 1,): from each sample to the next [s].
        steps: Shape (samples - 1, n): how far the joints go in that time.
        v: Shape (samples, n).
    """
    memory, speed = steady_memory(drives, v), drives.drive_velocity(v)
    # A drive that turns round between two samples first goes on until its speed is zero.
    before, after = speed[:-1], speed[1:]
    turns = before * after < 0
    onward = np.divide(before**2, before - after, out=np.zeros(steps.shape), where=turns)
    onward *= durations[:, None] / 2
    travel = np.stack([onward, drives.drive_velocity(steps) - onward], axis=1)
    for drive in np.flatnonzero(drives.remembered_share):
        way, distance = travel[..., drive].ravel(), drives.presliding_distance[drive]
        memory[:, drive] = memory_along(way, distance, memory[0, drive])[::2]
    return memory


def presliding_effort(drives: Drives, memory: Array, v: Array, load: Array) -> Array:
    """Return what the memory z adds to :meth:`Drives.losses`, as joint efforts (..., n)."""
    carried, steady = drives.drive_effort(load), steady_memory(drives, v)
    change = remembered_friction(drives, memory, carried) * memory
    change -= remembered_friction(drives, steady, carried) * steady
    return drives.joint_effort(change)


def remembered_friction(drives: Drives, memory: Array, load: Array | None) -> Array:
    """Return the size of the friction that z multiplies, under each drive's own ``load``."""
    size = drives.coulomb_friction
    if load is not None:
        ratio = np.where(load * memory > 0, drives.driving_loss, drives.backdriven_loss)
        size = size + ratio * np.abs(load)
    return drives.remembered_share * size
