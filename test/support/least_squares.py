"""The usual measure of an identified model, and the plain least squares to set it against.

Both are written out here, apart from the package's own filtering and fitting.
"""

import numpy as np
from scipy.signal import butter, sosfiltfilt


def filtered(robot, run, cutoff, dropped):
    """Return time, q, v, a and effort: resampled, filtered both ways, and without the ends [s]."""
    step = float(np.median(np.diff(run.times)))
    times = np.arange(run.times[0], run.times[-1], step)
    sections = butter(4, cutoff, fs=1 / step, output="sos")
    q, effort = (
        sosfiltfilt(sections, [np.interp(times, run.times, column) for column in values.T]).T
        for values in (run.positions, robot.effort_from_measurement(run.efforts))
    )
    v = np.gradient(q, step, axis=0)
    ends = round(dropped / step)
    return [x[ends:-ends] for x in (times, q, v, np.gradient(v, step, axis=0), effort)]


def unseen_error(predict, robot, run, cutoff, dropped):
    """Return the RMS of ``predict(time, q, v, a)`` minus the effort, over joints and samples."""
    *motion, effort = filtered(robot, run, cutoff, dropped)
    return float(np.sqrt(np.mean((predict(*motion) - effort) ** 2)))


class LeastSquares:
    """A fit of Pinocchio's regressor with viscous, Coulomb, offset and armature columns."""

    def __init__(self, robot, run, cutoff, dropped):
        self._body = robot.body
        _, *tables = filtered(robot, run, cutoff, dropped)
        *motion, effort = (x[:: len(x) // 5000 + 1] for x in tables)
        columns = self._columns(*motion).reshape(effort.size, -1)
        self._values = np.linalg.lstsq(columns, effort.ravel(), rcond=1e-8)[0]
        self.friction = self._values[-4 * effort.shape[1] : -2 * effort.shape[1]]

    def effort(self, _, q, v, a):
        """Return the efforts along a motion, whose times do not matter."""
        return self._columns(q, v, a) @ self._values

    def mass_matrix(self, q):
        """Return the efforts that a unit acceleration of each joint adds."""
        units = np.eye(len(q))
        q, rest = np.tile(q, (len(q), 1)), 0 * units
        return self.effort(None, q, rest, units) - self.effort(None, q, rest, rest)

    def _columns(self, q, v, a):
        drives = [x[:, :, None] * np.eye(q.shape[1]) for x in (v, np.sign(v), 1 + 0 * v, a)]
        return np.concatenate([self._body.regressor(q, v, a), *drives], axis=2)


def least_squares_error(robot, train, unseen, cutoff, dropped):
    """Return the error of :class:`LeastSquares` on a run that it was not fitted to."""
    fit = LeastSquares(robot, train, cutoff, dropped)
    return unseen_error(fit.effort, robot, unseen, cutoff, dropped)
