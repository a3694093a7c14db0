"""What friction with presliding remembers along a motion whose past is unknown.

The memory z is linear in its value at the start, whose weight fades with the way travelled. So
three starts tell all: the one that efforts to command assume, the least and the most. *Memories*
are arrays of shape (3, ..., n) with z for each of those.
"""

from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array, Indices
from dynamics_node.model.drives import Drives
from dynamics_node.model.drives.presliding import (
    memory_after,
    memory_of_travel,
    remembered_distance,
    steady_memory,
    travel_of_motion,
)
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Curve
from dynamics_node.motion.pieces import Pieces, where

_BLOCK = 4096  # pieces at a time
# Presliding distances after a reversal, between which z is close to a parabola in time.
_LEVELS = np.array([0.01, 0.1, 0.35, 0.8, 1.5, 2.5, 4.0, 6.0, 9.0, 13.0])


def memories_at_start(robot: Robot, v: Array, acceleration: Array | float = 0.0) -> Array:
    """Return the memories of a robot that arrives at the velocities ``v``; shape (3, n).

    At rest z may be anything. A drive in motion has come at least the way that it takes to gain its
    speed: within the stated limits, or at its own ``acceleration`` if that is more.
    """
    drives, speed = robot.drives, robot.drives.drive_velocity(v)
    stated = np.abs(drives.matrix) @ np.nan_to_num(robot.limits.acceleration, posinf=0.0)
    way = speed * np.abs(speed) / (2 * np.maximum(stated, acceleration).clip(1e-6))
    ends = memory_after(np.array([[-1.0], [1.0]]), way, remembered_distance(drives))
    return np.vstack([steady_memory(drives, v), ends])


def memories_along(
    robot: Robot, spans: Array, q: Array, v: Array, start: Array | None = None
) -> Array | None:
    """Return the memories at samples of a motion or a path, or None if no drive remembers.

    Args:
        robot: The model.
        spans: Shape (samples - 1,): the time or length from each sample to the next.
        q: Shape (samples, n).
        v: Its derivative by that time or length.
        start: The memories at the first sample; by default those of rest.
    """
    if not (drives := robot.drives).remembers:
        return None
    start = memories_at_start(robot, 0 * v[0]) if start is None else start
    return _after(drives, travel_of_motion(drives, spans, np.diff(q, axis=0), v), start)[:, ::2]


def _after(drives: Drives, travel: Array, start: Array) -> Array:
    """Return the memories at ``start`` and after each row of ``travel``."""
    way = np.vstack([0 * start[0], np.abs(travel).cumsum(axis=0)])
    weight = np.exp(-way / remembered_distance(drives))
    memories: Array = memory_of_travel(drives, travel, 0 * start[0]) + weight * start[:, None]
    return memories


class Bends(NamedTuple):
    """Places on a curve, at each of which one drive passes a position; all of shape (places,)."""

    drive: Indices
    piece: Indices
    position: Array


class CurveMemory:
    """The exact memories along a curve. It costs nothing if no drive remembers.

    It keeps them at *knots*: the curve's breaks and each drive's reversals. From one knot to the
    next, all drives go one way.
    """

    def __init__(self, robot: Robot, curve: Curve, past: Curve | None = None) -> None:
        """``past`` is a motion that ends where ``curve`` starts, if one is known."""
        self._drives = drives = robot.drives
        if not drives.remembers:
            return
        turning = Curve(curve.breaks, drives.drive_velocity(curve.coefficients))
        firsts = range(0, len(curve.coefficients), _BLOCK)
        places, times, angles, hardest = zip(
            *(_knots(drives, turning, x) for x in firsts), strict=True
        )
        self._places, self._times, self._angles = map(np.concatenate, (places, times, angles))
        self._distance = remembered_distance(drives)
        start = memories_at_start(robot, curve.coefficients[0, 1], np.max(hardest, axis=0))
        if past is not None:
            start = CurveMemory(robot, past)._memories[:, -1]
        self._memories: Array = _after(drives, np.diff(self._angles, axis=0), start)

    def at(self, times: Array, q: Array) -> Array | None:
        """Return the memories where the curve has these times and positions, or None if none."""
        if not self._drives.remembers:
            return None
        knot = self._times[1:].searchsorted(times, side="right")
        travel = self._drives.drive_velocity(q) - self._angles[knot]
        return memory_after(self._memories[:, knot], travel, self._distance)

    def bends(self) -> Bends:
        """Return where samples must lie to follow z."""
        found = [(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))]
        for drive in np.flatnonzero(self._drives.remembered_share):
            steps = np.diff(self._angles[:, drive])
            way = np.append(0.0, np.abs(steps).cumsum())
            moves = np.flatnonzero(steps)
            turns = way[moves[np.diff(np.sign(steps[moves]), prepend=0) != 0]]
            marks = turns[:, None] + _LEVELS * self._distance[drive]
            marks = marks[marks < np.append(turns, way[-1])[1:, None]]
            knot = way[1:].searchsorted(marks)
            angles = self._angles[knot, drive] + np.sign(steps[knot]) * (marks - way[knot])
            found.append((np.full(len(knot), drive), self._places[knot].astype(np.intp), angles))
        return Bends(*map(np.concatenate, zip(*found, strict=True)))


def _knots(drives: Drives, turning: Curve, first: int) -> tuple[Array, Array, Array, Array]:
    """Return place, time and positions of one block's knots, and its bound on accelerations."""
    pieces = Pieces(turning, first, min(first + _BLOCK, len(turning.coefficients)))
    may_turn = (pieces.low[1] < 0) & (pieces.high[1] > 0) & (drives.remembered_share > 0)[:, None]
    turns = pieces.reaching(*where(may_turn), np.zeros((turning.width, 1)))
    places: Array = np.union1d(np.arange(len(pieces), dtype=np.float64), turns)
    piece = places.astype(np.intp)
    share = places - piece
    if pieces.breaks[-1] == turning.end:
        places = np.append(places, len(pieces))
        piece, share = np.append(piece, len(pieces) - 1), np.append(share, 1.0)
    hardest = (pieces.size[1] / pieces.powers[2]).max(axis=1)
    return (
        first + places,
        pieces.times(piece, share),
        pieces.derivatives(piece, share, 1)[0].T,
        hardest,
    )
