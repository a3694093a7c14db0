"""A run of a curve's pieces as polynomials: their values, bounds and roots.

Arrays here have the samples or pieces on their last axis, where NumPy is several times faster than
across a few joints. Each piece runs over a share s from 0 to 1, and a *place* is its index plus s.
"""

import math

import numpy as np

from dynamics_node.arrays import Array, Indices, Mask
from dynamics_node.motion.curve import Curve

_INSTANT = 1e-4  # [s]; a shorter piece between much longer ones stands for a step
_ROUNDING = 1e-11  # relative; an overshoot below this is not worth a search
_INSIDE = 1e-9  # a root nearer than this to a piece's end is that end


def _derivative(order: int) -> Array:
    """Return the matrix from a quintic's coefficients to those of a derivative."""
    return np.diag([float(math.perm(k, order)) for k in range(6)])[order:]


def _bernstein(degree: int) -> Array:
    """Return the matrix from coefficients to control points, whose range holds the polynomial's."""
    powers = range(degree + 1)
    return np.array([[math.comb(i, k) / math.comb(degree, k) for k in powers] for i in powers])


_DERIVATIVES = [_derivative(order) for order in range(6)]
_CONTROL_POINTS = [_bernstein(5 - order) @ _DERIVATIVES[order] for order in range(6)]


class Pieces:
    """The pieces ``first`` to ``last`` (exclusive) of a curve.

    Attributes:
        breaks: Shape (pieces + 1,), [s].
        spans: Shape (pieces,), [s].
        powers: Shape (6, pieces): the spans to the powers 0 to 5.
        size: Shape (5, n, pieces): a bound on the magnitude of each derivative of position by s.
        low: Lower bounds on position and two derivatives by s, each of shape (n, pieces).
        high: The upper bounds.
        starts: Those three at s = 0.
        ends: And at s = 1.
        instant: Shape (pieces,): which pieces are so short that they stand for a step.
    """

    def __init__(self, curve: Curve, first: int, last: int) -> None:
        self.breaks = curve.breaks[first : last + 1]
        self.spans: Array = np.diff(self.breaks)
        self.powers = np.ones((6, len(self.spans)))
        self._table = np.empty((6, curve.width, len(self.spans)))  # coefficients of powers of s
        for power in range(1, 6):
            self.powers[power] = self.powers[power - 1] * self.spans
        coefficients = curve.coefficients[first:last].transpose(1, 2, 0)
        np.multiply(coefficients, self.powers[:, None], out=self._table)
        shape, flat = self._table.shape, self._table.reshape(6, -1)
        self.size = np.empty((5, *shape[1:]))
        self.low, self.high, self.starts, self.ends = [], [], [], []
        for order, matrix in enumerate(_CONTROL_POINTS):
            points = (matrix @ flat).reshape(-1, *shape[1:])
            if order < 3:
                self.low.append(points.min(axis=0))
                self.high.append(points.max(axis=0))
                self.starts.append(points[0])
                self.ends.append(points[-1])
            else:
                np.abs(points, out=points).max(axis=0, out=self.size[order - 1])
        for order in (1, 2):
            np.maximum(self.high[order], -self.low[order], out=self.size[order - 1])
        before = curve.breaks[first] - curve.breaks[first - 1] if first else np.inf
        after = (
            curve.breaks[last + 1] - curve.breaks[last] if curve.end > self.breaks[-1] else np.inf
        )
        around = np.concatenate([[before], self.spans, [after]])
        self.instant = self.spans < np.minimum(np.minimum(around[:-2], around[2:]) / 10, _INSTANT)

    def __len__(self) -> int:
        return len(self.spans)

    def times(self, piece: Indices, share: Array) -> Array:
        """Return the times [s] of samples, exactly the breaks at both ends of a piece."""
        start, end = self.breaks[piece], self.breaks[piece + 1]
        return np.where(share == 1, end, np.minimum(start + share * (end - start), end))

    def derivatives(self, piece: Indices, share: Array, count: int) -> Array:
        """Return position and its derivatives by time; shape (count, n, samples)."""
        table = self._table.take(piece, axis=2)
        for order in range(count):  # Horner's scheme, repeated, gives the Taylor coefficients
            for power in range(4, order - 1, -1):
                table[power] += table[power + 1] * share
        for order in range(1, count):
            table[order] *= math.factorial(order) / self.powers[order, piece]
        return table[:count]

    def extremes(self, order: int, low: Array, high: Array) -> Array:
        """Return the places inside pieces at which a derivative may set a record or break a bound.

        Args:
            order: 0 for position, 1 for velocity, 2 for acceleration.
            low: Shape (n,): the lower bound on that derivative by time.
            high: The upper bound.
        """
        per_time = 1 / self.powers[order]
        starts = self.starts[order] * per_time
        floor, ceiling = starts.min(axis=1), starts.max(axis=1)
        below = self.low[order] * per_time < np.maximum(floor, low)[:, None]
        above = self.high[order] * per_time > np.minimum(ceiling, high)[:, None]
        at = joint, piece = where(below | above)
        ends = self.starts[order][at], self.ends[order][at]
        slack = _ROUNDING * np.maximum(-floor, ceiling)[joint] * self.powers[order, piece]
        inside = below[at] & (self.low[order][at] < np.minimum(*ends) - slack)
        inside |= above[at] & (self.high[order][at] > np.maximum(*ends) + slack)
        joint, piece = joint[inside], piece[inside]
        return _roots(_DERIVATIVES[order + 1] @ self._table[:, joint, piece], piece)

    def reaching(self, joint: Indices, piece: Indices, velocities: Array) -> Array:
        """Return the places at which joints pass through velocities.

        Args:
            joint: Shape (pairs,): the joints to look at.
            piece: Shape (pairs,): the piece to look in, for each.
            velocities: Shape (n, levels); NaN where a joint has fewer.
        """
        levels = velocities[joint] * self.spans[piece, None]
        low, high = self.low[1][joint, piece, None], self.high[1][joint, piece, None]
        pair, level = where((low < levels) & (levels < high))
        polynomials = _DERIVATIVES[1] @ self._table[:, joint[pair], piece[pair]]
        polynomials[0] -= levels[pair, level]
        return _roots(polynomials, piece[pair])

    def passing(self, joint: Indices, piece: Indices, positions: Array) -> Array:
        """Return the places at which joints pass positions in pieces; all of shape (count,)."""
        polynomials = self._table[:, joint, piece]
        polynomials[0] -= positions
        return _roots(polynomials, piece)


def where(mask: Mask) -> tuple[Indices, Indices]:
    """Return rows and columns as ``np.nonzero`` does, which is far slower on a sparse mask."""
    rows, columns = np.divmod(np.flatnonzero(mask), mask.shape[1])
    return rows, columns


def _roots(polynomials: Array, piece: Indices) -> Array:
    """Return the places of the roots inside pieces, for coefficients of shape (terms, count)."""
    degree = len(polynomials) - 1
    if not len(piece):
        return np.empty(0)
    # A leading coefficient that vanishes is nudged: that adds only roots far outside the piece.
    least = np.maximum(1e-9 * np.abs(polynomials).max(axis=0), 1e-300)
    leading = np.where(np.abs(polynomials[-1]) < least, least, polynomials[-1])
    companion = np.tile(np.eye(degree, k=-1), (len(piece), 1, 1))
    companion[:, 0] = (polynomials[-2::-1] / -leading).T
    roots = np.linalg.eigvals(companion)
    inside = (np.abs(roots.imag) < 1e-6) & (np.abs(roots.real - 0.5) < 0.5 - _INSIDE)
    places: Array = (piece[:, None] + roots.real)[inside]
    return places
