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


def least_squares_error(robot, train, unseen, cutoff, dropped):
    """Fit Pinocchio's regressor with viscous, Coulomb, offset and armature columns; score it."""

    def system(run):
        _, *tables = filtered(robot, run, cutoff, dropped)
        q, v, a, effort = (x[:: len(x) // 5000 + 1] for x in tables)
        drives = [x[:, :, None] * np.eye(q.shape[1]) for x in (v, np.sign(v), 1 + 0 * v, a)]
        columns = np.concatenate([robot.body.regressor(q, v, a), *drives], axis=2)
        return columns.reshape(effort.size, -1), effort.ravel()

    values = np.linalg.lstsq(*system(train), rcond=1e-8)[0]
    columns, effort = system(unseen)
    return float(np.sqrt(np.mean((columns @ values - effort) ** 2)))
