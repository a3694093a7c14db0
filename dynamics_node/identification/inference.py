"""A linear model with Gaussian priors whose widths come from the data, kept physically possible."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array, Indices
from dynamics_node.errors import NoSolutionError
from dynamics_node.identification.bodies import BASIS
from dynamics_node.identification.posterior import Posterior

_MARGIN = 1e-3  # the least eigenvalue of a pseudo-inertia, relative to the body's size
_PRIOR_WEIGHT = 2.0  # how many observations the expected width of a group is worth


@dataclass(frozen=True, eq=False)
class Group:
    """Unknowns whose prior has one width. Groups of one ``family`` expect theirs to be alike."""

    columns: Indices
    family: str
    width: float  # the standard deviation to expect before any data


def prior_widths(information: Array, score: Array, groups: Sequence[Group]) -> Array:
    """Return each unknown's prior standard deviation, by maximising the marginal likelihood.

    This is MacKay's iteration: a group's variance is its squared change over the number of its
    unknowns that the data determine. A group that the data say little about keeps its family's.

    Args:
        information: A^T A of the weighted model A x = b, whose prior mean is zero.
        score: A^T b.
        groups: They cover every unknown once.
    """
    from scipy.linalg import cho_factor, cho_solve

    widths = np.empty(len(score))
    for group in groups:
        widths[group.columns] = group.width
    identity = np.eye(len(score))
    for _ in range(15):
        inverse = cho_solve(cho_factor(information * np.outer(widths, widths) + identity), identity)
        change = (widths * (inverse @ (widths * score))) ** 2
        determined = 1 - inverse.diagonal()
        for family in {group.family for group in groups}:
            members = [group for group in groups if group.family == family]
            squares = np.array([change[group.columns].sum() for group in members])
            counts = np.array([determined[group.columns].sum() for group in members])
            expected = _PRIOR_WEIGHT * members[0].width ** 2
            shared = (squares.sum() + expected) / (counts.sum() + _PRIOR_WEIGHT)
            variances = (squares + _PRIOR_WEIGHT * shared) / (counts + _PRIOR_WEIGHT)
            for group, variance in zip(members, variances, strict=True):
                widths[group.columns] = np.sqrt(variance)
    return widths


def solve(
    information: Array,
    score: Array,
    widths: Array,
    bounds: tuple[Array, Array],
    bodies: Sequence[Array],
) -> Posterior:
    """Return the most probable unknowns that are physically possible, and their spread.

    The bounds are linear. A body is possible if u^T (R + x . BASIS) u > 0 for every u, which is
    linear for each u, so the directions u in which a solution fails are added until it holds.

    Args:
        information: As for :func:`prior_widths`.
        score: Likewise.
        widths: The prior standard deviations.
        bounds: The least and the most of each unknown.
        bodies: R of each body, whose unknowns come first, ten each.
    """
    from scipy.linalg import cholesky, solve_triangular

    identity = np.eye(len(score))
    factor = cholesky(information * np.outer(widths, widths) + identity)
    root = widths[:, None] * solve_triangular(factor, identity)  # x = free + root z costs |z|^2
    free = root @ (root.T @ score)
    lower, upper = bounds
    rows = [*identity[np.isfinite(lower)], *-identity[np.isfinite(upper)]]
    least = [*lower[np.isfinite(lower)], *-upper[np.isfinite(upper)]]
    for _ in range(200):
        G = np.reshape(rows, (-1, len(score)))
        x = free + root @ _shortest(G @ root, np.array(least) - G @ free)
        count = len(rows)
        for index, relative in enumerate(bodies):
            own = slice(10 * index, 10 * index + 10)
            values, vectors = np.linalg.eigh(relative + np.tensordot(x[own], BASIS, 1))
            for u in vectors.T[values < _MARGIN / 2]:
                rows.append(np.zeros(len(score)))
                rows[-1][own] = BASIS @ u @ u
                least.append(_MARGIN - u @ relative @ u)
        if len(rows) == count:
            best = np.clip(x, lower, upper)
            return Posterior(free, root, lower, upper, np.reshape(bodies, (-1, 4, 4)), best)
    raise NoSolutionError(
        "No physically possible model was found. Check the recording with `dynamics validate`."
    )


def _shortest(G: Array, h: Array) -> Array:
    """Return the shortest z with G z >= h, by Lawson and Hanson's reduction to NNLS."""
    from scipy.optimize import nnls

    if not (h > 0).any():
        return np.zeros(G.shape[1])
    lengths = np.linalg.norm(G, axis=1)
    scale = (h / lengths).max()
    system = np.vstack([G.T, h / scale]) / lengths
    target = np.zeros(len(system))
    target[-1] = 1.0
    residual = system @ nnls(system, target, maxiter=50 * len(h))[0] - target
    z: Array = -scale * residual[:-1] / residual[-1]
    return z


def correlation_length(residual: Array) -> float:
    """Return how many successive samples of an error are worth one independent sample.

    Model error is smooth, and comes back with each repeat of a motion. The sum of the
    autocorrelation's first lobe sees the former, and the sum of its squares the latter.
    """
    if not residual.any():
        return 1.0
    spectrum = np.abs(np.fft.rfft(residual, 2 * len(residual))) ** 2
    covariance = np.fft.irfft(spectrum)[: len(residual)]
    correlation = covariance / covariance[0]
    lobe = correlation[: np.append(correlation <= 0, True).argmax()]
    return float(2 * max(lobe.sum(), correlation @ correlation) - 1)
