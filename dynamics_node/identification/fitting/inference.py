"""A linear model with Gaussian priors whose widths come from the data, kept physically possible."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from dynamics_node.arrays import Array, Indices
from dynamics_node.errors import NoSolutionError
from dynamics_node.identification.fitting.bodies import BASIS
from dynamics_node.identification.fitting.posterior import Posterior

EXPECTED_CHANGE = 0.3  # of a body, or of a drive term against the joint's effort, before any data
USUAL_TRUST = 4.0

_TRUSTS = (USUAL_TRUST, 1.0)
_CLEARLY = 1.15  # the factor on the left-out error that the lesser trust must make up for
_MARGIN = 1e-3  # the least eigenvalue of a pseudo-inertia, relative to the body's size
_PRIOR_WEIGHT = 2.0  # how many observations the expected width of a group is worth


@dataclass(frozen=True, eq=False)
class Group:
    """Unknowns whose prior has one width. Groups of one ``family`` expect theirs to be alike.

    Without a family, the width stays as it is given.
    """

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

    member = np.empty(len(score), dtype=np.intp)
    for index, group in enumerate(groups):
        member[group.columns] = index
    names, family = np.unique([group.family for group in groups], return_inverse=True)
    expected = variances = np.square([group.width for group in groups])
    identity = np.eye(len(score))
    for _ in range(10):
        widths: Array = np.sqrt(variances)[member]
        inverse = cho_solve(cho_factor(information * np.outer(widths, widths) + identity), identity)
        squares = np.bincount(member, (widths * (inverse @ (widths * score))) ** 2)
        counts = np.bincount(member, 1 - inverse.diagonal())
        shared = np.bincount(family, squares)[family] + _PRIOR_WEIGHT * expected
        shared /= np.bincount(family, counts)[family] + _PRIOR_WEIGHT
        learned = (squares + _PRIOR_WEIGHT * shared) / (counts + _PRIOR_WEIGHT)
        variances = np.where(names[family] == "", expected, learned)
    return widths


def best_trust(parts: Array, groups: Sequence[Group]) -> float:
    """Return by what factor to weight the data against the priors, by cross-validation.

    Errors of the model's form are smooth and come back, so by their correlation the data count as
    very few observations. Real arms are predicted better by a closer fit than that, though not all.

    Args:
        parts: Shape (parts, k + 1, k + 1): the Gram matrix of [A b] for each part of the data.
        groups: As for :func:`prior_widths`.
    """
    whole = parts.sum(axis=0)

    def error(trust: float) -> float:
        total, widths = 0.0, prior_widths(trust * whole[:-1, :-1], trust * whole[:-1, -1], groups)
        for part in parts:
            rest = trust * (whole - part)
            root = covariance_root(rest[:-1, :-1], widths)
            x = np.append(root @ (root.T @ rest[:-1, -1]), -1.0)
            total += float(x @ part @ x)
        return total * (1.0 if trust == USUAL_TRUST else _CLEARLY)

    return min(_TRUSTS, key=error)


def covariance_root(information: Array, widths: Array) -> Array:
    """Return a root of the unknowns' covariance, given the data and priors of these ``widths``."""
    from scipy.linalg import cholesky, solve_triangular

    identity = np.eye(len(widths))
    factor = cholesky(information * np.outer(widths, widths) + identity)
    root: Array = widths[:, None] * solve_triangular(factor, identity)
    return root


def solve(
    information: Array,
    score: Array,
    widths: Array,
    bounds: tuple[Array, Array],
    bodies: Sequence[Array],
    cuts: list[tuple[int, Array]] | None = None,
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
        cuts: Bodies and directions u to start with. It ends with those that the solution touches.
    """
    identity = np.eye(len(score))
    root = covariance_root(information, widths)  # x = free + root z costs |z|^2
    free = root @ (root.T @ score)
    lower, upper = bounds
    low, high = np.isfinite(lower), np.isfinite(upper)
    walls = np.vstack([np.c_[identity, lower][low], -np.c_[identity, upper][high]])  # [G h]
    cuts = [] if cuts is None else cuts
    for _ in range(300):
        rows = np.zeros((len(cuts), len(score) + 1))
        for row, (index, u) in zip(rows, cuts, strict=True):
            row[10 * index : 10 * index + 10] = BASIS @ u @ u
            row[-1] = _MARGIN - u @ bodies[index] @ u
        G, least = np.hsplit(np.vstack([walls, rows]), [-1])
        x = free + root @ _shortest(G @ root, least[:, 0] - G @ free)
        # Cuts far from the solution have no say in it, and cost most of the time.
        cuts[:] = compress(cuts, rows @ np.append(x, -1.0) < _MARGIN)
        count = len(cuts)
        for index, relative in enumerate(bodies):
            body = relative + np.tensordot(x[10 * index : 10 * index + 10], BASIS, 1)
            values, vectors = np.linalg.eigh(body)
            cuts += [(index, u) for u in vectors.T[values < _MARGIN / 2]]
        if len(cuts) == count:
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


def nonnegative_fit(gram: Array, columns: list[int]) -> Array:
    """Return the non-negative weights of these columns that best give a Gram matrix's last one."""
    from scipy.linalg.lapack import dpotrf, dtrtrs
    from scipy.optimize import nnls

    own = gram[columns][:, columns]
    norms = np.sqrt(own.diagonal()) + 1e-30
    factor = dpotrf(own / norms / norms[:, None] + 1e-9 * np.eye(len(own)))[0]
    target = dtrtrs(factor, gram[columns, -1] / norms, trans=1)[0]
    weights: Array = nnls(factor, target, maxiter=1000)[0] / norms
    return weights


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
    return float(max(2 * lobe.sum() - 1, correlation @ correlation - 0.5))
