"""Where drives rest and turn round, and how the filter shows their dry friction there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dynamics_node.arrays import Array, Mask
from dynamics_node.identification.signals.stretches import low_pass
from dynamics_node.model.drives.base import dry_shape
from dynamics_node.model.drives.presliding import memory_along
from dynamics_node.parameters.model import FRICTION_VELOCITY

_STANDING_SPEED = 0.002  # [rad/s or m/s]


@dataclass(frozen=True, eq=False)
class Speeds:
    """One stretch's joint velocities, dense enough to follow friction through a reversal."""

    values: NDArray[np.float32]  # (n, points), without ringing, which friction would follow
    rate: float
    picks: slice  # the points that are samples


class Reversals:
    """The shapes of dry friction at the samples, filtered as the efforts were."""

    def __init__(self, speeds: Sequence[Speeds], cutoff: float, matrix: Array) -> None:
        """Take drives that turn at ``matrix`` times the joints' velocities."""
        self._speeds, self._cutoff, self.matrix = speeds, cutoff, matrix
        self._known: dict[tuple[float, ...], Array] = {}

    def for_matrix(self, matrix: Array) -> "Reversals":
        """Return those of other drives on the same joints."""
        return Reversals(self._speeds, self._cutoff, matrix)

    def shape(self, drive: int, width: float, fade: float) -> Array:
        """Return :func:`dry_shape`, shape (samples,)."""
        return self._filtered(
            (drive, width, fade), lambda x: dry_shape(self._speed(x, drive), width, fade)
        )

    def memory(self, drive: int, distance: float) -> Array:
        """Return the memory of the way, which starts anew in each stretch; shape (samples,)."""
        from scipy.special import exprel

        def along(part: Speeds) -> Array:
            v, rate = self._speed(part, drive), part.rate
            # Its mean over the step around each point: its value at the end would lag.
            before = memory_along(v[:-1] / rate, distance, math.tanh(v[0] / FRICTION_VELOCITY))
            mean: Array = np.sign(v) + (before - np.sign(v)) * exprel(-np.abs(v) / rate / distance)
            return mean

        return self._filtered((drive, distance), along)

    def standing(self) -> Mask:
        """Find rest, as opposed to a reversal: next to no net travel in the filter's own time."""
        from scipy.ndimage import maximum_filter1d, uniform_filter1d

        def at_rest(part: Speeds, drive: int) -> Mask:
            window = max(3, round(part.rate / self._cutoff))
            net = np.abs(uniform_filter1d(self._speed(part, drive), window))
            slow = uniform_filter1d(net, window) < _STANDING_SPEED
            return np.asarray(maximum_filter1d(slow, 2 * window)[part.picks])

        drives = range(len(self.matrix))
        return np.vstack([np.transpose([at_rest(x, i) for i in drives]) for x in self._speeds])

    def _speed(self, part: Speeds, drive: int) -> Array:
        joints = np.flatnonzero(self.matrix[drive])
        speed: Array = self.matrix[drive, joints] @ part.values[joints]
        return speed

    def _filtered(self, key: tuple[float, ...], shape: Callable[[Speeds], Array]) -> Array:
        """Return a ``shape`` at the samples, and keep it under ``key`` while it is in use."""
        if (found := self._known.pop(key, None)) is None:
            parts = [low_pass(shape(x), self._cutoff, x.rate)[x.picks] for x in self._speeds]
            found = np.concatenate(parts)
        self._known[key] = found
        if len(self._known) > 100 * len(self.matrix):
            del self._known[next(iter(self._known))]
        return found
