"""The curve that check, controller and simulator all follow: quintic polynomials in pieces."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array

_POWERS = np.arange(6)
# Row d turns the coefficient of x^k into that of x^(k - d) in the d-th derivative.
_FALLING = np.array([[math.perm(k, d) for k in range(6)] for d in range(6)], dtype=np.float64)

_Ends = Array | tuple[Array, Array]


class Point(NamedTuple):
    """A state of motion; each array has shape (n,) or (samples, n)."""

    position: Array
    velocity: Array
    acceleration: Array

    @classmethod
    def at_rest(cls, position: Array) -> "Point":
        """Return the state of standing still at ``position``."""
        return cls(position, np.zeros_like(position), np.zeros_like(position))

    @property
    def moving(self) -> bool:
        """Whether any velocity or acceleration is not zero."""
        return bool(self.velocity.any() or self.acceleration.any())


class Curve:
    """Joint positions over time. Outside its span it stands still at the nearer end.

    Attributes:
        breaks: Shape (pieces + 1,): the rising times [s] at which pieces meet.
        coefficients: Shape (pieces, 6, n): piece i is the sum of c[i, k] (t - breaks[i])^k.
    """

    def __init__(self, breaks: Array, coefficients: Array) -> None:
        self.breaks = breaks
        self.coefficients = coefficients
        self.start = float(breaks[0])
        self.end = float(breaks[-1])

    @classmethod
    def through(
        cls, times: Array, positions: Array, velocities: Array, accelerations: Array | None = None
    ) -> "Curve":
        """Return the Hermite curve through two or more points: quintic, or else cubic."""
        slope = np.diff(positions, axis=0) / np.diff(times)[:, None]
        a = None if accelerations is None else (accelerations[:-1], accelerations[1:])
        return cls.of_pieces(times, positions[:-1], slope, (velocities[:-1], velocities[1:]), a)

    @classmethod
    def of_pieces(
        cls, breaks: Array, starts: Array, slope: Array, v: _Ends, a: _Ends | None = None
    ) -> "Curve":
        """Return Hermite pieces, between which velocity and acceleration may step.

        Args:
            breaks: Shape (pieces + 1,) [s].
            starts: Shape (pieces, n): each piece's first position.
            slope: Its mean velocity.
            v: Its velocity at the start, and at the end.
            a: Likewise its acceleration; None makes it cubic.
        """
        step, (v0, v1) = np.diff(breaks)[:, None], v
        c = np.zeros((len(step), 6, starts.shape[1]))
        c[:, 0], c[:, 1] = starts, v0
        if a is None:
            c[:, 2] = (3 * slope - 2 * v0 - v1) / step
            c[:, 3] = (v0 + v1 - 2 * slope) / step**2
        else:
            a0, a1 = a[0] * step, a[1] * step
            c[:, 2] = a[0] / 2
            c[:, 3] = (20 * slope - 12 * v0 - 8 * v1 - 3 * a0 + a1) / (2 * step**2)
            c[:, 4] = (-30 * slope + 16 * v0 + 14 * v1 + 3 * a0 - 2 * a1) / (2 * step**3)
            c[:, 5] = (12 * slope - 6 * v0 - 6 * v1 - a0 + a1) / (2 * step**4)
        return cls(np.array(breaks, dtype=np.float64), c)

    @classmethod
    def between(cls, first: Point, last: Point, duration: float, start: float = 0.0) -> "Curve":
        """Return the quintic from one state to another."""
        q, v, a = (np.array(ends) for ends in zip(first, last, strict=True))
        return cls.through(np.array([start, start + duration]), q, v, a)

    @property
    def duration(self) -> float:
        """From start to end [s]."""
        return self.end - self.start

    @property
    def width(self) -> int:
        """The number of joints."""
        return int(self.coefficients.shape[2])

    def sample(self, times: ArrayLike) -> Point:
        """Return the states at ``times`` [s]: shape (samples, n), or (n,) for one time."""
        return Point(*self.derivatives(times, 3))

    def derivatives(self, times: ArrayLike, count: int, *, before: bool = False) -> Array:
        """Return position and its derivatives, ``count`` in all; shape (count, samples, n).

        At a break, the piece that starts there counts; with ``before``, the one that ends there.
        """
        asked = np.asarray(times, dtype=np.float64)
        inside = np.clip(asked.ravel(), self.start, self.end)
        piece = np.searchsorted(self.breaks[1:-1], inside, side="left" if before else "right")
        powers = np.vander(inside - self.breaks[piece], 6, increasing=True)
        basis = np.zeros((len(inside), count, 6))
        for order in range(count):
            basis[:, order, order:] = powers[:, : 6 - order] * _FALLING[order, order:]
        values = np.ascontiguousarray((basis @ self.coefficients[piece]).swapaxes(0, 1))
        values[1:, inside != asked.ravel()] = 0.0
        return values.reshape(count, *asked.shape, self.width)

    def piece_at(self, time: float) -> tuple[float, float, Array]:
        """Return the piece in force as (start, end, table), for sampling in a loop.

        ``(time - start) ** arange(6) @ table`` gives position, velocity and acceleration in a row.
        """
        index = int(self.breaks[1:-1].searchsorted(time, side="right"))
        c, n = self.coefficients[index], self.width
        table = np.zeros((6, 3 * n))
        table[:, :n] = c
        table[:5, n : 2 * n] = c[1:] * _FALLING[1, 1:, None]
        table[:4, 2 * n :] = c[2:] * _FALLING[2, 2:, None]
        return float(self.breaks[index]), float(self.breaks[index + 1]), table

    def shifted(self, delay: float) -> "Curve":
        """Return the same motion, ``delay`` seconds later."""
        return Curve(self.breaks + delay, self.coefficients)

    def slowed(self, factor: float) -> "Curve":
        """Return the same path from the same start, taking ``factor`` times as long."""
        breaks = self.start + (self.breaks - self.start) * factor
        return Curve(breaks, self.coefficients / (float(factor) ** _POWERS)[:, None])

    def split_at(self, breaks: Array) -> "Curve":
        """Return this motion over ``breaks``, which include every own break within their span."""
        values = self.derivatives(breaks[:-1], 6)
        values[1:, breaks[:-1] >= self.end] = 0.0
        return Curve(
            breaks, np.ascontiguousarray(values.swapaxes(0, 1)) / _FALLING.diagonal()[:, None]
        )

    def after(self, time: float) -> "Curve":
        """Return what is left from ``time`` on, which lies before the end."""
        return self.split_at(np.concatenate([[time], self.breaks[self.breaks > time]]))

    def until(self, time: float) -> "Curve":
        """Return the motion up to ``time``, which lies after the start; past the end it stands."""
        return self.split_at(np.concatenate([self.breaks[self.breaks < time], [time]]))

    def then(self, following: "Curve") -> "Curve":
        """Return this motion, and ``following`` from the moment that it ends."""
        breaks = np.concatenate([self.breaks, following.breaks[1:] - following.start + self.end])
        return Curve(breaks, np.concatenate([self.coefficients, following.coefficients]))

    def __add__(self, other: "Curve") -> "Curve":
        breaks = np.union1d(self.breaks, other.breaks)
        return Curve(
            breaks, self.split_at(breaks).coefficients + other.split_at(breaks).coefficients
        )
