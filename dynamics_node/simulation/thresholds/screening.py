"""A quick look at the whole of a run: its speeds, its worst moments, and what may be a contact.

It compares the model with means over blocks of states, all at once. No threshold comes from here.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array, Indices, Mask, wrapped
from dynamics_node.control.contact.collision import beyond_sticking
from dynamics_node.simulation.thresholds.replay import Stretch

_BLOCK = 0.02  # [s]
_WINDOW = 5  # blocks that are replayed together
_CONTACT = 5  # blocks; a briefer peak is rather friction at a reversal
_RARE = 0.8  # the quantile of the error, in motion, that a contact must stand out from
_STANDS_OUT = 4.0
_MOVING = 0.02  # [rad/s or m/s]
_MOST_FITTED = 20_000  # blocks
_CHUNK = 64  # windows


class Survey(NamedTuple):
    """One stretch, in tables of shape (blocks, n).

    Attributes:
        part: The stretch.
        size: States in a block.
        times: Shape (blocks,) [s].
        q: Positions.
        v: Velocities.
        a: Accelerations.
        modelled: The efforts that the model gives.
        error: Those less the applied ones, less what may be sticking.
    """

    part: Stretch
    size: int
    times: Array
    q: Array
    v: Array
    a: Array
    modelled: Array
    error: Array

    @property
    def moving(self) -> Mask:
        """Shape (blocks,): whether any joint moves."""
        return np.asarray((np.abs(self.v) > _MOVING).any(axis=1))


def survey(part: Stretch) -> Survey:
    """Return the model's error at the borders between blocks."""
    robot = part.robot
    size = max(1, min(round(_BLOCK / part.period), len(part.times) // 8))
    count = len(part.times) // size

    def means(table: Array) -> Array:
        blocks = table[: count * size].reshape(count, size, -1)
        mean: Array = np.einsum("bsn->bn", blocks) / size
        return mean

    times, q, applied = means(part.times), means(part.positions), means(part.applied)
    starts = part.positions[: count * size : size]
    ends = part.positions[size - 1 : count * size : size]
    q = np.where(np.abs(ends - starts) > np.pi, starts + wrapped(ends - starts) / 2, q)
    q = np.where(robot.prismatic, q, np.unwrap(q, axis=0))
    v = np.gradient(q, times[:, 0], axis=0)
    if part.velocities is not None:
        v = np.where(np.isfinite(measured := means(part.velocities)), measured, v)
    a = np.diff(v, axis=0) / np.diff(times, axis=0)
    times, q, v, applied = ((x[1:] + x[:-1]) / 2 for x in (times[:, 0], q, v, applied))
    if part.commanded:
        modelled, seen = robot.inverse_dynamics_along(times, q, v, a), robot.drives
        applied = applied + robot.compensated_effort(q, v)
        sticking = seen.breakaway_effort(v)
    else:
        modelled = robot.measurable_effort_along(times, q, v, a)
        applied = robot.effort_from_measurement(applied)
        sticking = x.breakaway_effort(v) if (x := robot.measurable_drives) else 0 * v
    error = beyond_sticking(modelled - applied, sticking)
    return Survey(part, size, times, q, v, a, modelled, error)


def worst_rows(surveys: Sequence[Survey], budget: int) -> list[tuple[Stretch, int, int]]:
    """Return ranges of rows to replay: all if ``budget`` states allow, else each joint's worst."""
    if sum(len(item.part.times) for item in surveys) <= budget:
        return [(item.part, 0, len(item.part.times)) for item in surveys]
    windows, peaks, glitches = [], [], []
    for item in surveys:
        starts = np.arange(0, len(item.times), _WINDOW)
        peaks.append(np.maximum.reduceat(np.abs(item.error), starts))
        glitches.append(_largest_steps(item.part, starts * item.size))
        windows += [(item, start) for start in starts.tolist()]
    errors = np.concatenate(peaks)
    # The force at the tool is largest where many joints err at once.
    together = np.linalg.norm(errors / np.maximum(errors.max(axis=0), 1e-12), axis=1)
    ranking = np.argsort(-np.column_stack([errors, together, np.concatenate(glitches)]), axis=0)
    chosen = []
    for index in dict.fromkeys(ranking[:budget].ravel().tolist()):
        (part, size, *_), start = windows[index]
        first, last = start * size, min((start + _WINDOW + 3) * size, len(part.times))
        chosen.append((part, first, last))
        if (budget := budget - (last - first + part.settling)) <= 0:
            break
    return chosen


def _largest_steps(part: Stretch, starts: Indices) -> Array:
    """Return the largest step in each velocity and effort from each start on, (starts, 2 n).

    Means would hide a glitch or a late stamp, which the observer feels.
    """
    largest = []
    for index in range(0, len(starts), _CHUNK):
        own, later = starts[index : index + _CHUNK], starts[index + _CHUNK :]
        rows = slice(own[0], later[0] + 2 if len(later) else None)
        if part.velocities is None:
            steps = wrapped(np.diff(part.positions[rows], axis=0))
            v = steps / np.diff(part.times[rows])[:, None]
        else:
            v = part.velocities[rows][1:]
        changes = np.abs(np.diff(np.hstack([v, part.applied[rows][1:]]), axis=0, append=np.nan))
        largest.append(np.fmax.reduceat(changes, own - own[0]))
    return np.concatenate(largest)


def likely_contact(surveys: Sequence[Survey], least: Array) -> tuple[str, float, int] | None:
    """Return the source, time and joint of an error that is lasting, rare, and no model's.

    A wrong inertia, friction, weight or offset goes with the joint's own motion and effort, and is
    fitted away first. An error below ``least``, shape (n,), is none.
    """
    from scipy.ndimage import maximum_filter1d, minimum_filter1d

    v, a, modelled, error, times, moving = (
        np.concatenate([getattr(item, name) for item in surveys])
        for name in ("v", "a", "modelled", "error", "times", "moving")
    )
    usual = moving if moving.mean() > 0.1 else np.ones_like(moving)
    rows = np.flatnonzero(usual)[:: 1 + len(usual) // _MOST_FITTED]
    best, found = 1.0, None
    for joint, own in enumerate(error.T):
        speed = v[:, joint]
        terms = np.column_stack(
            [a[:, joint], speed, np.tanh(speed / _MOVING), modelled[:, joint], np.ones(len(own))]
        )
        rest = own - terms @ np.linalg.lstsq(terms[rows], own[rows], rcond=None)[0]
        lasting = np.maximum(minimum_filter1d(rest, _CONTACT), -maximum_filter1d(rest, _CONTACT))
        peak = int(lasting.argmax())
        # Only what would set the threshold matters, and friction may take any value at rest.
        bar = max(
            _STANDS_OUT * np.quantile(np.abs(rest[rows]), _RARE),
            1.5 * np.quantile(np.abs(own[rows]), _RARE),
            least[joint],
        )
        if (score := min(lasting[peak], abs(own[peak])) / bar) > best:
            ends = np.cumsum([len(item.times) for item in surveys])
            source = surveys[int(ends.searchsorted(peak, side="right"))].part.source
            best, found = score, (source, float(times[peak]), joint)
    return found
