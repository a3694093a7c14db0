"""Drawing from a Gaussian that is cut off to what is physically possible.

A fit often ends against several of its constraints, so nearly all draws of the plain Gaussian are
impossible, and repairing them spoils the efforts that the data fix. Instead, expectation
propagation finds the Gaussian with the moments of the possible part (Cunningham, Hennig and
Lacoste-Julien, 2011). Each body and each term is then drawn from that, given those before it, until
it is possible.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from dynamics_node.arrays import Array, Mask
from dynamics_node.errors import NoSolutionError
from dynamics_node.identification.fitting.bodies import BASIS

_TRIES = 20  # for one body or term, before the whole draw starts again
_ROUNDS = 200
_MATCHINGS = 10
_MARGIN = 1e-7  # the least eigenvalue of a body, relative to its size; it outlasts rounding

# A body is possible if u^T J u > 0 for every u. These u stand for them all where J is the identity.
_AXES = np.eye(4)
_PROBES = np.array([*_AXES, *(u + sign * w for u, w in combinations(_AXES, 2) for sign in (1, -1))])


@dataclass(frozen=True, eq=False)
class Posterior:
    """The k unknowns of a fit: ten for each body, and then the drives' terms.

    Attributes:
        mean: Shape (k,), of the Gaussian before it is cut off.
        root: Shape (k, k); its covariance is ``root root^T``.
        lower: The least of each unknown.
        upper: The most.
        bodies: Shape (bodies, 4, 4): a body is possible if this + x . BASIS is positive definite.
        best: The most probable unknowns that are possible.
    """

    mean: Array
    root: Array
    lower: Array
    upper: Array
    bodies: Array
    best: Array

    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Return independent draws that are all possible, shape (count, k)."""
        found = np.empty((0, len(self.mean)))
        for _ in range(_ROUNDS):
            missing = count - len(found)
            if missing <= 0:
                return found[:count]
            found = np.vstack([found, self._attempt(missing + missing // 2 + 16, random)])
        raise NoSolutionError(
            "Hardly any physically possible model fits the recordings. Check them with "
            "`dynamics validate`, and identify again."
        )

    def _attempt(self, count: int, random: np.random.Generator) -> Array:
        """Return those of ``count`` draws that came to an end."""
        (mean, root), size = self._matched, 10 * len(self.bodies)
        blocks = [slice(start, start + 10) for start in range(0, size, 10)]
        blocks += [slice(start, start + 1) for start in range(size, len(mean))]
        z, alive = np.zeros((count, len(mean))), np.ones(count, dtype=np.bool_)
        for own in blocks:
            given = mean[own] + z[:, : own.start] @ root[own, : own.start].T
            left = np.flatnonzero(alive)
            for _ in range(_TRIES):
                z[left, own] = random.standard_normal((len(left), own.stop - own.start))
                left = left[~self._possible(own, given[left] + z[left, own] @ root[own, own].T)]
                if not left.size:
                    break
            alive[left] = False
        drawn: Array = mean + z[alive] @ root.T
        return drawn

    def _possible(self, own: slice, x: Array) -> Mask:
        if x.shape[1] == 1:
            return np.asarray(((self.lower[own] <= x) & (x <= self.upper[own]))[:, 0])
        pseudo = self.bodies[own.start // 10] + np.tensordot(x, BASIS, 1)
        return np.asarray(np.linalg.eigvalsh(pseudo)[:, 0] > _MARGIN)

    @cached_property
    def _matched(self) -> tuple[Array, Array]:
        """The mean and the lower triangular root of the Gaussian that is like the possible part."""
        mean, (normals, least) = self.best, self._walls(self.best)
        for index in range(_MATCHINGS):
            center, root = _inside(normals @ self.root, least - normals @ self.mean)
            mean = self.mean + self.root @ center
            near, bounds = self._walls(mean)  # the walls that matter are those around the mean
            crossed = near @ mean < bounds
            if crossed.any():
                normals, least = (
                    np.vstack([normals, near[crossed]]),
                    np.append(least, bounds[crossed]),
                )
            elif index >= 2:
                break
            else:
                normals, least = near, bounds
        return mean, np.linalg.qr((self.root @ root).T).R.T.astype(np.float64)

    def _walls(self, x: Array) -> tuple[Array, Array]:
        """Return G and h such that ``G x >= h`` comes close to what is possible near ``x``."""
        identity = np.eye(len(x))
        low, high = np.isfinite(self.lower), np.isfinite(self.upper)
        normals, least = [identity[low], -identity[high]], [self.lower[low], -self.upper[high]]
        for index, body in enumerate(self.bodies):
            own = slice(10 * index, 10 * index + 10)
            values, axes = np.linalg.eigh(body + np.tensordot(x[own], BASIS, 1))
            probes = _PROBES / np.sqrt(np.abs(values) + _MARGIN) @ axes.T
            normals.append(np.einsum("pi,kij,pj->pk", probes, BASIS, probes) @ identity[own])
            least.append(-np.einsum("pi,ij,pj->p", probes, body, probes))
        return np.vstack(normals), np.concatenate(least)


def _inside(normals: Array, least: Array) -> tuple[Array, Array]:
    """Return the mean and a root of the covariance of a unit Gaussian within ``G z >= h``."""
    from scipy.linalg import cholesky, solve_triangular
    from scipy.special import erfcx

    lengths, identity = np.linalg.norm(normals, axis=1), np.eye(normals.shape[1])
    normals, least = normals / lengths[:, None], least / lengths
    precision, pull = np.zeros((2, len(least)))  # of the Gaussian that stands in for each wall
    for _ in range(40):
        factor = cholesky(identity + (normals.T * precision) @ normals)
        root = solve_triangular(factor, identity)
        spread = normals @ root
        mean = root @ (pull @ spread)
        variance = np.square(spread).sum(axis=1)
        # Along each wall's normal: the Gaussian without that wall, and then cut off by it.
        width = np.sqrt(variance / np.maximum(1 - precision * variance, 1e-12))
        center = width**2 * (normals @ mean / variance - pull)
        depth = np.clip((least - center) / width, -20.0, 1e3)
        shift = np.sqrt(2 / np.pi) / erfcx(depth / np.sqrt(2))
        kept = np.clip(1 - shift * (shift - depth), 1e-6, 1.0)
        precision += 0.3 * ((1 / kept - 1) / width**2 - precision)
        pull += 0.3 * (((center + width * shift) / kept - center) / width**2 - pull)
    return mean, root
