"""The marginal likelihood of a linear model whose links are unknown but plausible.

Gaussian unknowns integrate out in closed form. The variances of the bodies' changes and of each
drive's error are those that suit the data best (MacKay, "Bayesian interpolation", 1992). Unlike
``inference.prior_widths`` this gives the likelihood itself, by which models are compared.
"""

import math
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array

_LEAST_WIDTH = 0.02  # the relative error of the bodies of a good model; any more is about as likely
_SHARED_WEIGHT = 0.5  # how many observations that is worth
_LOOSE = 0.3
_CONVERGED = 0.1  # in log odds


class Variances(NamedTuple):
    """Of each drive's error, of each body's relative change, and of that of bodies at large."""

    error: Array
    bodies: Array
    shared: float

    def loosened(self) -> "Variances":
        """Return a start from which a further error is put down to the bodies, if it can be."""
        return Variances(self.error, self.bodies + _LOOSE**2, self.shared + _LOOSE**2)


class System(NamedTuple):
    """A x = b at each drive, for x of bodies (ten each), other Gaussian, then non-negative ones.

    Attributes:
        grams: [A b]^T [A b] of each drive, scaled to ``counts``.
        counts: Each drive's number of independent samples.
        floor: The least variance of each drive's error.
        weights: For each body, how many observations it is worth that it is off like the others.
        widths: The prior standard deviations of the other Gaussian unknowns.
        anchor: One more row of A, whose b is zero and whose error has a variance of 1.
    """

    grams: Array
    counts: Array
    floor: Array
    weights: Array
    widths: Array
    anchor: Array


class Marginal(NamedTuple):
    """Minus the log likelihood, the Gaussian unknowns with their covariance, and the variances."""

    cost: float
    x: Array
    covariance: Array
    variances: Variances


def marginalise(system: System, start: Variances) -> Marginal:
    """Return the optimum that is nearest to ``start``; non-negative unknowns are just fitted."""
    from scipy.linalg import cholesky
    from scipy.linalg.lapack import dtrtri
    from scipy.optimize import nnls

    grams, counts, floor, weights, widths, anchor = system
    error, bodies, shared = start
    own, cost = 10 * len(bodies), math.inf
    end = own + len(widths)
    for _ in range(25):
        prior = np.concatenate([np.repeat(bodies, 10), widths**2])
        normal = np.tensordot(1 / error, grams, 1) + np.outer(anchor, anchor)
        ridge = 1e-10 * normal.diagonal() + 1e-12
        ridge[:end] += 1 / prior
        # Below its first rows, the factor is the problem that is left for the last unknowns.
        root = cholesky(normal + np.diag(ridge), check_finite=False)
        terms, left = nnls(root[end:, end:-1], root[end:, -1], maxiter=1000)
        inverse = dtrtri(root[:end, :end])[0]
        x = inverse @ (root[:end, -1] - root[:end, end:-1] @ terms)
        before = cost
        cost = left**2 + 2 * np.log(root.diagonal()[:end]).sum() + np.log(prior).sum()
        cost += counts @ (np.log(error) + floor / error) + weights @ _surprise(bodies / shared)
        cost = float(cost + _SHARED_WEIGHT * _surprise(shared / _LEAST_WIDTH**2)) / 2
        residual = np.concatenate([x, terms, [-1.0]])
        error = np.maximum(grams @ residual @ residual, 0) / counts + floor
        if abs(before - cost) < _CONVERGED:
            break
        determined = 1 - np.square(inverse[:own]).sum(axis=1) / prior[:own]
        squares, known = (y.reshape(-1, 10).sum(axis=1) for y in (x[:own] ** 2, determined))
        for _ in range(3):
            pull = weights / (squares + weights * shared)
            seen = shared * pull @ squares + _SHARED_WEIGHT * _LEAST_WIDTH**2
            shared = float(seen / (shared * pull @ known + _SHARED_WEIGHT))
        bodies = (squares + weights * shared) / (known + weights)
    return Marginal(cost, x, inverse @ inverse.T, Variances(error, bodies, shared))


def _surprise(ratio: Array | float) -> Array:
    """Return twice the cost of a variance that is ``ratio`` times the expected, for each weight."""
    return np.asarray(np.log(ratio) + 1 / ratio - 1)
