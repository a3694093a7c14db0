"""The course of a checked motion, thinned out for plotting without losing its peaks."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.analysis.energy import POWERS, powers
from dynamics_node.analysis.feasibility.verdict import Verdict
from dynamics_node.analysis.sampling import sweep
from dynamics_node.arrays import Array, Indices
from dynamics_node.model.dynamics import Terms
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.friction_memory import CurveMemory
from dynamics_node.motion.limits import LimitSet
from dynamics_node.motion.limits.kinematic import Velocity
from dynamics_node.motion.limits.position import Position
from dynamics_node.motion.limits.samples import Samples
from dynamics_node.motion.limits.thermal import Temperature

_COLUMNS = 400  # spans of time in which the extremes are kept; about one for each pixel


@dataclass(frozen=True, eq=False)
class History:
    """A motion over time.

    Attributes:
        time: Shape (samples,), [s].
        velocity: Shape (samples, n).
        terms: Of the effort, each of that shape; with presliding, after the hardest past.
        temperature: That shape too, [deg C]; NaN where the verdict has none.
        power: Shape (samples,), [W], by the names of the energies in a verdict.
        energy: Their integrals from the start [J].
    """

    time: Array
    velocity: Array
    terms: Terms
    temperature: Array
    power: dict[str, Array]
    energy: dict[str, Array]


def history(robot: Robot, curve: Curve, verdict: Verdict) -> History:
    """Return the course of the motion that ``verdict`` is about."""
    windings, kept, spent = Temperature(robot), [], np.zeros((1, len(POWERS)))
    for chunk in sweep(LimitSet(robot, [Position(robot), Velocity(robot), windings]), curve):
        x = chunk.samples
        rise, power = windings.advance(chunk), powers(x)
        gained = (power[1:] + power[:-1]) / 2 * np.diff(x.time)[:, None]
        spent = np.cumsum(np.vstack([spent[-1], gained]), axis=0)
        columns = (x.time - curve.start) * (_COLUMNS / curve.duration)
        shown = [
            x.hardest.effort,
            x.v,
            *[x.hardest.drive_effort, x.drive_velocity] * robot.drives.couples,
        ]
        at = _extremes(columns.astype(np.intp), np.vstack([part.T for part in shown]))
        kept.append([values[at] for values in (x.time, x.q, x.v, x.a, rise, power, spent)])
    time, q, v, a, rise, power, spent = map(np.concatenate, zip(*kept, strict=True))
    start = np.array([item.start_temperature for item in verdict.joints])
    return History(
        time,
        v,
        Samples(robot, [q, v, a], time, CurveMemory(robot, curve).at(time, q)).hardest.named_terms,
        np.where(np.isnan(start), np.nan, windings.from_start(start, time - curve.start, rise)),
        dict(zip(POWERS, power.T, strict=True)),
        dict(zip(POWERS, spent.T, strict=True)),
    )


def _extremes(columns: Indices, values: Array) -> Indices:
    """Return the first and last sample of each column of time, and each row's extremes in it."""
    firsts = np.flatnonzero(np.diff(columns, prepend=-1))
    stops = np.append(firsts[1:], len(columns))
    chosen = [firsts, stops - 1]
    for first, stop in zip(firsts, stops, strict=True):
        if stop - first > 2:
            part = values[:, first:stop]
            chosen += [first + part.argmin(axis=1), first + part.argmax(axis=1)]
    return np.unique(np.concatenate(chosen))
