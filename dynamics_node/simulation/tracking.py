"""How well a run followed its trajectory."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array, rms


@dataclass(frozen=True, eq=False)
class Tracking:
    """One run over time. Tables have shape (samples, n), and figures have shape (n,).

    Attributes:
        times: [s] since the trajectory started.
        errors: Reference minus true position [rad or m].
        efforts: What the drives gave [N m or N].
        duration: [s] until the motion ended or a fault cut it short; the figures cover this.
    """

    times: Array
    errors: Array
    efforts: Array
    duration: float

    @property
    def rms_error(self) -> Array:
        """The root mean square of each joint's error."""
        return rms(self._in_motion(self.errors))

    @property
    def overall_error(self) -> float:
        """The root mean square over all joints."""
        return float(rms(self.rms_error))

    @property
    def max_error(self) -> Array:
        """The largest magnitude of each joint's error."""
        return _peak(self._in_motion(self.errors))

    @property
    def peak_effort(self) -> Array:
        """The largest magnitude of each joint's effort."""
        return _peak(self._in_motion(self.efforts))

    @property
    def effort_ripple(self) -> Array:
        """The RMS change of effort from one state to the next, which shows noise and ringing."""
        efforts = self._in_motion(self.efforts)
        return rms(np.diff(efforts, axis=0, prepend=efforts[:1]))

    def _in_motion(self, table: Array) -> Array:
        return table[: max(int(self.times.searchsorted(self.duration, side="right")), 1)]


def _peak(table: Array) -> Array:
    peak: Array = np.abs(table).max(axis=0)
    return peak
