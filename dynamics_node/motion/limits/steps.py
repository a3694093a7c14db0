"""Limits on the rate of a quantity that steps when the acceleration does."""

from functools import reduce

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.limits.base import CumulativeLimit, Series
from dynamics_node.motion.limits.samples import Chunk, Samples

_ROUNDING = 1e-9  # [s]; steps a whole window apart do not overlap


class StepLimit(CumulativeLimit):
    """The rate that steps ask for, each spread over ``check.step_window``. Overlaps add up."""

    fixed_cause = ("step", True)

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot)
        self.bound = getattr(robot.limits, self.kind)
        self._times = np.empty(0)  # of the steps that are still being spread
        self._sizes = np.empty((0, len(robot.joints)))

    def level(self, samples: Samples) -> Array:
        """Return the quantity that steps, shape (samples, n)."""
        raise NotImplementedError

    def add(self, chunk: Chunk) -> Series:
        """Yield the rates of the chunk's steps, each of which is two samples at the same time."""
        samples, window = chunk.samples, self.robot.parameters.check.step_window
        before = np.flatnonzero(np.diff(samples.time) == 0)
        each = (level[before + 1] - level[before] for level in map(self.level, samples.pasts))
        sizes = reduce(lambda x, y: np.where(np.abs(y) > np.abs(x), y, x), each)
        real = (np.abs(sizes) > 1e-9 * self.scale * window).any(axis=1)
        if not real.any():
            return
        new = samples.time[before[real]]
        times, sizes = np.concatenate([self._times, new]), np.vstack([self._sizes, sizes[real]])
        sums = np.vstack([np.zeros_like(sizes[0]), np.cumsum(sizes, axis=0)])
        oldest = times.searchsorted(new - window + _ROUNDING)
        rate = np.abs(sums[-len(new) :] - sums[oldest]) / window
        self._times, self._sizes = times[oldest[-1] :], sizes[oldest[-1] :]
        # Each rate lasts until the next step, or else drops to nothing at the end of its window.
        until = np.minimum(new + window, np.append(new[1:], np.inf))
        moments = np.column_stack([new, new, until, until]).ravel()
        yield moments, (rate.T[:, :, None] * [0.0, 1.0, 1.0, 0.0]).reshape(-1, len(moments)).T
