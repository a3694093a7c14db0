"""Fitting bodies and drives to samples.

Efforts are nearly linear in the unknowns, so a few Gauss-Newton passes settle them. The same passes
find each drive's noise, the form of its friction, and the widths of the priors.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dynamics_node.arrays import Array, Indices, Mask, rms
from dynamics_node.identification.fitting.bodies import Body, Regressor
from dynamics_node.identification.fitting.drive_model import (
    COULOMB,
    LOAD,
    SHARE,
    TERMS,
    WIDTH,
    DriveModel,
)
from dynamics_node.identification.fitting.friction_form import FORMS, choose_form
from dynamics_node.identification.fitting.inference import (
    EXPECTED_CHANGE,
    USUAL_TRUST,
    Group,
    best_trust,
    correlation_length,
    covariance_root,
    prior_widths,
    solve,
)
from dynamics_node.identification.fitting.posterior import Posterior
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import drives_effort, link_effort
from dynamics_node.model.robot import Robot

DETERMINED = 0.25  # what is left of the variance of an unknown that counts as determined
FOLDS = 5

# The factor by which each pass may change a shape of friction: efforts are far from linear in it.
_STEPS = (1.3, 1.3, 1.3, 1.3, 1.3, 1.2, 1.1, 1.02)
_CHOOSING = (2, 4)  # the passes that choose the form of friction
_BLUR = 0.1  # of friction_velocity: speeds that slow are themselves known no better
_MOST_TAKEN = 0.75
_OUTLIER = 4.0  # standard deviations, past which a sample counts for less


class DriveUnknowns(NamedTuple):
    """Tables of shape (n, terms). A term that is ``free`` is ``prior + scale x``, row by row."""

    free: Mask
    prior: Array
    scale: Array
    width: Array  # (terms,): the usual standard deviation of x before any data


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a fit found.

    Attributes:
        bodies: Shape (bodies, 10): the unknowns of each.
        body_covariance: Shape (bodies, 10, 10).
        relative_covariance: Shape (10 bodies, 10 bodies): as a share of that before any data.
            Unlike ``body_covariance`` it does not count on priors that the data narrowed.
        terms: By name, shape (n,): each of :data:`TERMS`.
        deviations: The standard deviation of each of :data:`TERMS`; NaN where it was not fitted.
        determined: For each of them, whether the data at least halve its uncertainty.
        residual: Shape (samples, n): measured minus fitted effort.
        noise: Shape (n,): its RMS while the joint moves.
        posterior: Of all unknowns together.
        drives: What those after the bodies' stand for.
        drive_unknowns: The same as tables.
    """

    bodies: Array
    body_covariance: Array
    relative_covariance: Array
    terms: dict[str, Array]
    deviations: dict[str, Array]
    determined: dict[str, Mask]
    residual: Array
    noise: Array
    posterior: Posterior
    drives: Sequence[DriveModel]
    drive_unknowns: DriveUnknowns


class Estimator:
    """One choice of unknowns, to be fitted to all samples or to some."""

    def __init__(
        self,
        robot: Robot,
        samples: Samples,
        bodies: Sequence[Body],
        terms: Sequence[str],
        optional: Collection[str] = FORMS,
    ) -> None:
        """Fit ``bodies``, ``terms``, and the ``optional`` forms of friction that they show."""
        self.robot = robot
        self.samples = samples
        self.bodies = bodies
        self.terms = terms
        self.optional = optional
        at_drives = robot.drives.drive_effort
        self.measured = at_drives(drives_effort(robot, samples))
        self.load = at_drives(samples.evaluate(robot, link_effort))
        self._of_bodies = Regressor(robot, list(bodies))
        self.regressor = self._regressor(samples.q, samples.v, samples.a)

    def fit(self, rows: Mask | slice = slice(None)) -> Estimate:
        """Fit the samples in ``rows``. No other sample has a say in forms, weights or priors."""
        return _Fit(self, rows).run()

    def effort_deviation(self, estimate: Estimate, q: Array, v: Array, a: Array) -> Array:
        """Return how sure a fit is of each drive's effort in steady sliding; shape (samples, n)."""
        drives, regressor = self.robot.drives, self._regressor(q, v, a)
        loads = drives.drive_effort(link_effort(self.robot, q, v, a)).T
        loads = loads + regressor @ estimate.bodies.ravel()
        v, a, deviations = drives.drive_velocity(v), drives.drive_velocity(a), []
        places = _places(estimate.bodies.size, estimate.drives)
        for j, (drive, own) in enumerate(zip(estimate.drives, places, strict=True)):
            system = drive.moving(v[:, j], a[:, j]).equations(regressor[j], loads[j])[0]
            deviations.append(np.linalg.norm(system @ estimate.posterior.root[own], axis=1))
        return np.column_stack(deviations)

    def _regressor(self, q: Array, v: Array, a: Array) -> Array:
        """Return the drives' loads for a unit of each body's unknowns: (n, samples, unknowns)."""
        return np.ascontiguousarray(self.robot.drives.drive_effort(self._of_bodies(q, v, a).T).T)


def _places(count: int, drives: Sequence[DriveModel]) -> list[Indices]:
    """Return the unknowns of each drive's effort: the ``count`` of the bodies, and its own."""
    ends = count + np.cumsum([0, *(drive.free.sum() for drive in drives)])
    return [np.r_[:count, first:last] for first, last in pairwise(ends)]


class _Fit:
    """The state of one fit. The unknowns are the bodies', and then each drive's free terms."""

    def __init__(self, problem: Estimator, rows: Mask | slice) -> None:
        self.problem = problem
        self.samples = samples = problem.samples[rows]
        self.measured, self.base = problem.measured[rows], problem.load[rows]
        self.regressor = problem.regressor[:, rows]
        size = rms(self.measured)
        self.size = np.maximum(size, 1e-3 * size.max() + 1e-9)
        self.drives = [
            DriveModel(problem.robot, samples, index, problem.terms, size)
            for index, size in enumerate(self.size.tolist())
        ]
        self.x = np.zeros(self.regressor.shape[2])
        self.load = self.base
        self.spent = np.zeros(len(self.drives))  # how many unknowns each drive's efforts have fixed
        parts = samples.parts(FOLDS)
        self.order = np.argsort(parts, kind="stable")
        self.cuts = np.bincount(parts, minlength=FOLDS).cumsum()[:-1]

    def run(self) -> Estimate:
        """Alternate between weights, forms of friction, priors and the unknowns."""
        relative, trust = [body.relative() for body in self.problem.bodies], USUAL_TRUST
        cuts: list[tuple[int, Array]] = []
        for index, step in enumerate(_STEPS + _STEPS[-1:] * 5 * ("gain" in self.problem.terms)):
            stick = sum(drive.sticks for drive in self.drives) > max(1, len(self.drives) / 2)
            grams = [self._equations(drive, index, others_stick=stick) for drive in self.drives]
            parts, groups = self._gathered(grams), self._groups()
            if index == _CHOOSING[-1]:
                trust = best_trust(parts, groups)
            whole = parts.sum(axis=0)
            information, score = whole[:-1, :-1], whole[:-1, -1]
            widths = prior_widths(trust * information, trust * score, groups)
            posterior = solve(
                trust * information, trust * score, widths, self._bounds(step), relative, cuts
            )
            lower, upper = self._bounds(math.inf)
            root = covariance_root(information, widths * self._doubt())
            posterior = replace(posterior, root=root, lower=lower, upper=upper)
            self._take(posterior, grams)
        return self._estimate(information, posterior, widths)

    def _equations(self, drive: DriveModel, index: int, *, others_stick: bool) -> Array:
        """Return the Gram matrices of one drive's weighted equations, with the right side last."""
        load, measured = self.load[:, drive.index], self.measured[:, drive.index]
        residual = measured - drive.effort(load)
        # Noise is what no model explains, so the first passes take the data at their word.
        weights = self._weights(drive, residual, correlated=index >= _CHOOSING[0])
        if index in _CHOOSING and drive.shows_form:
            optional = self.problem.optional
            choose_form(drive, load, measured, weights, optional, others_stick=others_stick)
        system, effort = drive.equations(self.regressor[drive.index], load)
        target = measured - effort + system @ np.append(self.x, drive.unknowns)
        weighted = np.column_stack([system, target]) * weights[:, None]
        return np.array([part.T @ part for part in np.split(weighted[self.order], self.cuts)])

    def _noise(self, drive: int, residual: Array) -> float:
        moving = ~self.samples.standing[:, drive]
        counted = residual[moving] if moving.sum() > 10 else residual
        usual = 5 * np.quantile(np.abs(counted), 0.9)  # so that a knock cannot pass for noise
        return math.hypot(float(rms(counted.clip(-usual, usual))), 1e-4 * self.size[drive])

    def _weights(self, drive: DriveModel, residual: Array, *, correlated: bool) -> Array:
        """Return one over the deviation that each sample would have if all were independent."""
        if not self.samples.measured_drives[drive.index]:
            return np.zeros(len(residual))
        standing = self.samples.standing[:, drive.index]
        noise = self._noise(drive.index, residual)
        variance = np.maximum(1, (residual / (_OUTLIER * noise)) ** 4) * noise**2
        if correlated:
            length = correlation_length(np.clip(residual[~standing], -3 * noise, 3 * noise))
            # The fit has taken up some of the noise, the more the fewer independent samples it has.
            taken = self.spent[drive.index] * length / max((~standing).sum(), 1)
            variance *= length / (1 - min(taken, _MOST_TAKEN))
        # Each standstill is one observation, blurred by whatever dry friction holds.
        load = np.abs(self.load[standing, drive.index])
        holding = drive.values[COULOMB] + drive.values[LOAD] * load
        rests = np.cumsum(np.diff(standing, prepend=False) & standing)[standing]
        lengths = np.bincount(rests)[rests]
        variance[standing] = (noise**2 + holding**2 + residual[standing] ** 2) * lengths
        return variance**-0.5

    def _gathered(self, grams: Sequence[Array]) -> Array:
        """Return the Gram matrices of all drives' equations, one for each part of the samples."""
        total = len(self.x) + self._table("free").sum()
        parts = np.zeros((FOLDS, total + 1, total + 1))
        for places, gram in zip(_places(len(self.x), self.drives), grams, strict=True):
            own = np.append(places, total)
            parts[:, own[:, None], own] += gram
        return parts

    def _take(self, posterior: Posterior, grams: Sequence[Array]) -> None:
        self.x = posterior.best[: len(self.x)]
        self.load = self.base + (self.regressor @ self.x).T
        for drive, own, gram in zip(
            self.drives, _places(len(self.x), self.drives), grams, strict=True
        ):
            drive.unknowns, root = posterior.best[own[len(self.x) :]], posterior.root[own]
            self.spent[drive.index] = np.vdot(root @ root.T, gram.sum(axis=0)[:-1, :-1])

    def _groups(self) -> list[Group]:
        bodies = np.arange(len(self.x)).reshape(-1, 10)
        terms = np.nonzero(self._table("free"))[1]
        return [Group(columns, "bodies", EXPECTED_CHANGE) for columns in bodies] + [
            Group(np.array([place]), TERMS[term] if term < WIDTH else "", EXPECTED_CHANGE)
            for place, term in enumerate(terms, len(self.x))
        ]

    def _doubt(self) -> Array:
        """Return by how much each prior is too narrow: a shape's lies around a chosen value."""
        is_shape = np.isin(np.nonzero(self._table("free"))[1], range(WIDTH, SHARE))
        return np.append(np.ones(len(self.x)), np.where(is_shape, 3.0, 1.0))

    def _bounds(self, step: float) -> tuple[Array, Array]:
        unbounded = np.outer([-np.inf, np.inf], np.ones(len(self.x)))
        lower, upper = np.hstack([unbounded, *(drive.bounds(step) for drive in self.drives)])
        return lower, upper

    def _table(self, name: str) -> NDArray[Any]:
        """Return one array of every drive, shape (n, terms)."""
        return np.array([getattr(drive, name) for drive in self.drives])

    def _estimate(self, information: Array, posterior: Posterior, widths: Array) -> Estimate:
        size, covariance = len(self.x), posterior.root @ posterior.root.T
        free, prior, scale = map(self._table, ("free", "prior", "scale"))
        deviations = np.full(free.shape, np.nan)
        deviations[free] = np.sqrt(covariance.diagonal()[size:]) * scale[free]
        blur = _BLUR * self._table("values")[:, WIDTH]
        deviations[:, WIDTH] = np.hypot(deviations[:, WIDTH], blur)
        remaining = np.linalg.inv(information * EXPECTED_CHANGE**2 + np.eye(len(information)))
        determined = np.zeros_like(free)
        determined[free] = remaining.diagonal()[size:] < DETERMINED
        blocks = [covariance[i : i + 10, i : i + 10] for i in range(0, size, 10)]
        fitted = [drive.effort(self.load[:, drive.index]) for drive in self.drives]
        residual = (self.measured - np.column_stack(fitted)) * self.samples.measured_drives
        typical = np.zeros(free.shape)
        typical[free] = widths[size:]
        typical = np.sqrt(np.square(typical).sum(axis=0) / np.maximum(free.sum(axis=0), 1))
        return Estimate(
            bodies=self.x.reshape(-1, 10),
            body_covariance=np.reshape(blocks, (-1, 10, 10)),
            relative_covariance=remaining[:size, :size].astype(np.float64),
            terms=dict(zip(TERMS, self._table("values").T, strict=True)),
            deviations=dict(zip(TERMS, deviations.T, strict=True)),
            determined=dict(zip(TERMS, determined.T, strict=True)),
            residual=residual,
            noise=np.array([self._noise(j, x) for j, x in enumerate(residual.T)]),
            posterior=posterior,
            drives=self.drives,
            drive_unknowns=DriveUnknowns(free, prior, scale, typical),
        )
