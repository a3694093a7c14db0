"""The effort rate that steps in acceleration ask for."""

import numpy as np

from dynamics_node.analysis.feasibility.peaks import Gauge, Watch
from dynamics_node.analysis.sampling import Samples
from dynamics_node.model.robot import Robot

_ROUNDING = 1e-9  # [s]; steps a whole window apart do not overlap


class Steps:
    """Spreads each step in effort over ``check.step_window``; steps that overlap then add up.

    Attributes:
        watch: Has the rates.
    """

    def __init__(self, robot: Robot) -> None:
        self._window = robot.parameters.check.step_window
        self._gauge = Gauge.of_magnitude("step", "effort_rate", robot.limits.effort_rate)
        self.watch = Watch([self._gauge])
        self._times = np.empty(0)  # of the steps that are still being spread
        self._sizes = np.empty((len(robot.joints), 0))

    def add(self, samples: Samples) -> None:
        """Take the next samples, in which a step is two at the same time."""
        before = np.flatnonzero(np.diff(samples.time) == 0)
        sizes = samples.effort[:, before + 1] - samples.effort[:, before]
        real = (np.abs(sizes) > 1e-9 * self._gauge.scale[:, None] * self._window).any(axis=0)
        if not real.any():
            return
        new = samples.time[before[real]]
        times = np.concatenate([self._times, new])
        sizes = np.hstack([self._sizes, sizes[:, real]])
        sums = np.hstack([np.zeros((len(sizes), 1)), np.cumsum(sizes, axis=1)])
        oldest = times.searchsorted(new - self._window + _ROUNDING)
        rate = np.abs(sums[:, -len(new) :] - sums[:, oldest]) / self._window
        # Each rate lasts until the next step, or else drops to nothing at the end of its window.
        until = np.minimum(new + self._window, np.append(new[1:], np.inf))
        moments = np.column_stack([new, new, until, until]).ravel()
        values = (rate[:, :, None] * [0.0, 1.0, 1.0, 0.0]).reshape(len(rate), -1)
        self.watch.add(moments, self.watch.usage([values]))
        self._times, self._sizes = times[oldest[-1] :], sizes[:, oldest[-1] :]
