"""The demo's streamed target and its speed override, as sentences and as plots."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.report.plots import label_axes
from dynamics_node.report.rehearsal import units

_LAGS = np.arange(0.0, 0.5, 0.001)  # [s] that are tried
_PATH_SAMPLES = 100_000


@dataclass(frozen=True, eq=False)
class Followed:
    """What the arm did with a curve. Times count from its start.

    Attributes:
        curve: What it was given.
        times: Shape (samples,), [s].
        positions: Shape (samples, n), measured.
    """

    curve: Curve
    times: Array
    positions: Array


@dataclass(frozen=True, eq=False)
class Streamed(Followed):
    """The curve was sent point by point, at the times ``sent`` [s]."""

    sent: Array

    @cached_property
    def lag(self) -> float:
        """The delay that fits the motion best [s]."""
        return float(min(_LAGS, key=self._error))

    @property
    def error(self) -> float:
        """RMS over all joints, without that lag."""
        return self._error(self.lag)

    def summary(self, robot: Robot) -> str:
        """Return the result in a sentence."""
        return (
            f"Targets that were streamed at {1 / np.diff(self.sent).min():.0f} Hz were followed "
            f"{1e3 * self.lag:.0f} ms late, within {1e3 * self.error:.2f} {units(robot)[0]} RMS."
        )

    def _error(self, lag: float) -> float:
        errors = self.positions - self.curve.sample(self.times - lag).position
        return float(np.sqrt(np.mean(errors**2)))


@dataclass(frozen=True, eq=False)
class Overridden(Followed):
    """The curve ran as a trajectory, under ``rates``: shape (changes, 2), time [s] and speed."""

    rates: Array

    @cached_property
    def deviation(self) -> float:
        """The largest distance from the path, in joint space."""
        from scipy.spatial import cKDTree

        path = self.curve.sample(np.linspace(0.0, self.curve.end, _PATH_SAMPLES)).position
        return float(cKDTree(path).query(self.positions)[0].max())

    def summary(self, robot: Robot) -> str:
        """Return the result in a sentence."""
        return (
            "Slowed, paused and resumed, the arm stayed within "
            f"{1e3 * self.deviation:.2f} {units(robot)[0]} of its path."
        )


def draw_following(figure: Any, robot: Robot, streamed: Streamed, overridden: Overridden) -> None:
    """Draw the joint that moves most under the stream, and under the override."""
    stream, override = figure.subplots(1, 2)
    index = int(np.ptp(overridden.positions, axis=0).argmax())
    y_label = f"{robot.joints[index]} [{'m' if robot.prismatic[index] else 'rad'}]"
    targets = streamed.curve.sample(streamed.sent).position
    stream.plot(streamed.sent, targets[:, index], "o", color="black", markersize=3, label="sent")
    stream.plot(streamed.times, streamed.positions[:, index], label="measured")
    label_axes(stream, "Follow: streamed targets, some of them lost", "time [s]", y_label)

    times = np.linspace(0.0, overridden.curve.end, 200)
    planned = overridden.curve.sample(times).position[:, index]
    override.plot(times, planned, color="black", linestyle="--", linewidth=1, label="planned")
    override.plot(overridden.times, overridden.positions[:, index], label="measured")
    for (start, rate), (end, _) in zip(overridden.rates, overridden.rates[1:], strict=False):
        label = f"speed_scale {rate:g}" if rate else "paused"
        override.axvspan(start, end, color="C1" if rate else "C3", alpha=0.2, lw=0, label=label)
    label_axes(override, "Override: the same path, at the operator's speed", "time [s]", y_label)
    for axes in (stream, override):
        axes.legend(fontsize=8)
