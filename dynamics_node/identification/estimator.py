"""Fitting bodies and drives to samples.

The model of one drive's measured effort is that of :mod:`dynamics_node.model.drives`:

    gain (load + k |load| dry) + armature a + viscous v + coulomb dry + stribeck fading + offset

where load is the links' effort, dry = tanh(v / v_f) and fading = dry exp(-(v / v_s)^2). The gain
is 1 unless torque constants are fitted. All but k, gain, v_f and v_s enter linearly, so a few
Gauss-Newton passes settle it, and the same passes find each joint's noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array, Indices, Mask, rms
from dynamics_node.identification.bodies import Body, Regressor
from dynamics_node.identification.inference import Group, correlation_length, prior_widths, solve
from dynamics_node.identification.posterior import Posterior
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import link_effort
from dynamics_node.model.robot import Robot

FRICTION = ("viscous_friction", "coulomb_friction", "stribeck_friction", "load_friction")
TERMS = (*FRICTION, "effort_offset", "armature", "gain")
_VISCOUS, _COULOMB, _STRIBECK, _LOAD, _OFFSET, _ARMATURE, _GAIN = range(len(TERMS))

EXPECTED_CHANGE = 0.3  # of a body, or of a drive term against the joint's effort, before any data
DETERMINED = 0.25  # what is left of the variance of an unknown that counts as determined
_PASSES = 6
_OUTLIER = 4.0  # standard deviations, past which a sample counts for less
_FRICTION_VELOCITIES = 0.01 * 2 ** np.arange(-2, 5.5, 0.5)  # candidates [rad/s]
_STRIBECK_VELOCITIES = 0.025 * 2.0 ** np.arange(6)
_SIGNIFICANT = 9.0  # the drop in chi-squared that earns a joint a Stribeck term


class DriveUnknowns(NamedTuple):
    """Tables of shape (terms, n). A term that is ``free`` is ``prior + scale x``, row by row."""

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
        terms: By name, shape (n,): :data:`TERMS`, and the two velocities that shape friction.
        deviations: The standard deviation of each of :data:`TERMS`; NaN where it was not fitted.
        determined: For each of them, whether the data at least halve its uncertainty.
        residual: Shape (samples, n): measured minus fitted effort.
        noise: Shape (n,): its RMS while the joint moves.
        posterior: Of all unknowns together.
        drive_unknowns: What those after the bodies' stand for.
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
    drive_unknowns: DriveUnknowns


class Estimator:
    """One choice of unknowns, to be fitted to all samples or to some."""

    def __init__(
        self,
        robot: Robot,
        samples: Samples,
        bodies: Sequence[Body],
        terms: Sequence[str],
        *,
        shape_friction: bool = False,
    ) -> None:
        """Fit ``bodies``, ``terms``, and with ``shape_friction`` the two friction velocities."""
        self.robot = robot
        self.samples = samples
        self.bodies = bodies
        self.terms = terms
        self.shape_friction = shape_friction
        at_drives = robot.drives.drive_effort
        self.measured = at_drives(robot.effort_from_measurement(samples.reported))
        if (side := robot.drives.joint_side) and robot.parameters.effort_source != "joint_sensor":
            self.measured -= at_drives(side.losses(samples.v) + side.armature * samples.a)
        self.load = at_drives(samples.evaluate(robot, link_effort))
        regressor = Regressor(robot, list(bodies))(samples.q, samples.v, samples.a)
        self.regressor = at_drives(regressor.T).T

    def fit(self, rows: Mask | slice = slice(None)) -> Estimate:
        """Fit the samples in ``rows``. No other sample has a say in weights or priors."""
        return _Fit(self, rows).run()


class _Fit:
    """The state of one fit. Drive tables have shape (terms, n)."""

    def __init__(self, problem: Estimator, rows: Mask | slice) -> None:
        self.problem = problem
        self.samples = samples = problem.samples[rows]
        self.measured, self.base = problem.measured[rows], problem.load[rows]
        self.regressor = problem.regressor[:, rows]
        drives, self.count = problem.robot.drives, len(problem.robot.joints)
        self.v, self.a = drives.drive_velocity(samples.v), drives.drive_velocity(samples.a)
        # A joint sensor misses the drive. What friction and bias it does show starts from zero.
        self.sees_drive = problem.robot.parameters.effort_source != "joint_sensor"
        self.prior = np.ones((len(TERMS), self.count))
        self.prior[:_GAIN] = [getattr(drives, name) * self.sees_drive for name in TERMS[:_GAIN]]
        self.values = self.prior.copy()
        self.width = drives.friction_velocity.copy()
        self.fading = drives.stribeck_velocity.copy()
        self.free = np.outer([name in problem.terms for name in TERMS], samples.moved)
        self.free[[_LOAD, _ARMATURE]] &= self.sees_drive
        self.free[_STRIBECK] &= self.prior[_STRIBECK] > 0
        size = rms(self.measured)
        self.size = np.maximum(size, 1e-3 * size.max() + 1e-9)
        self.scales = np.tile(self.size, (len(TERMS), 1))
        self.scales[_VISCOUS] /= np.maximum(rms(self.v), 0.5)
        self.scales[_ARMATURE] /= np.maximum(rms(self.a), 1.0)
        self.scales[_LOAD], self.scales[_GAIN] = 0.3, 3.0
        self.x = np.zeros(self.regressor.shape[2])
        self.load = self.base

    def run(self) -> Estimate:
        """Alternate between weights, friction shapes, priors and the unknowns."""
        size = len(self.x)
        for index in range(_PASSES * (1 + ("gain" in self.problem.terms))):
            residual = self._residual()
            # Noise is what no model explains, so the first passes take the data at their word.
            weights = np.column_stack(
                [self._weights(j, x, correlated=index >= 2) for j, x in enumerate(residual.T)]
            )
            if self.problem.shape_friction and self.sees_drive and 2 <= index < _PASSES - 1:
                for joint in np.flatnonzero(self.free[_COULOMB]).tolist():
                    self._shape(joint, residual[:, joint], weights[:, joint])
            information, score = self._normal_equations(weights)
            widths = prior_widths(information, score, self._groups())
            relative = [body.relative() for body in self.problem.bodies]
            posterior = solve(information, score, widths, self._bounds(), relative)
            found = posterior.best
            self.x = found[:size]
            self.load = self.base + (self.regressor @ self.x).T
            self.values = self.prior.copy()
            self.values[self.free] += found[size:] * self.scales[self.free]
        return self._estimate(information, posterior, widths)

    def _columns(self, joint: int) -> tuple[Array, Array, Array]:
        """Return d effort / d terms (samples, terms), d effort / d load, and the effort itself."""
        samples, values, load = self.samples, self.values[:, joint], self.load[:, joint]
        drives, v = self.problem.robot.drives, self.v[:, joint]
        dry = samples.dry_shape(joint, self.width[joint])
        fading = np.zeros_like(dry)
        if self.free[_STRIBECK, joint] or values[_STRIBECK]:
            fading = samples.dry_shape(joint, self.width[joint], self.fading[joint])
        stated = np.where(load * v > 0, drives.driving_loss[joint], drives.backdriven_loss[joint])
        ratio = values[_LOAD] - self.prior[_LOAD, joint] + stated * self.sees_drive
        through = 1 + ratio * np.sign(load) * dry
        gain = values[_GAIN]
        columns = np.column_stack([
            v, dry, fading, gain * np.abs(load) * dry, np.ones_like(v), self.a[:, joint],
            through * load,
        ])  # fmt: skip
        return columns, gain * through, columns @ values - columns[:, _LOAD] * values[_LOAD]

    def _residual(self) -> Array:
        return self.measured - np.column_stack([self._columns(j)[2] for j in range(self.count)])

    def _noise(self, joint: int, residual: Array) -> float:
        moving = ~self.samples.standing[:, joint]
        counted = residual[moving] if moving.sum() > 10 else residual
        usual = 5 * np.quantile(np.abs(counted), 0.9)  # so that a knock cannot pass for noise
        return math.hypot(float(rms(counted.clip(-usual, usual))), 1e-4 * self.size[joint])

    def _weights(self, joint: int, residual: Array, *, correlated: bool) -> Array:
        """Return one over the deviation that each sample would have if all were independent."""
        standing = self.samples.standing[:, joint]
        noise = self._noise(joint, residual)
        variance = np.maximum(1, (residual / (_OUTLIER * noise)) ** 4) * noise**2
        if correlated:
            variance *= correlation_length(np.clip(residual[~standing], -3 * noise, 3 * noise))
        # A whole standstill is one observation, blurred by whatever dry friction holds.
        load = np.abs(self.load[standing, joint])
        holding = self.values[_COULOMB, joint] + self.values[_LOAD, joint] * load
        variance[standing] = (noise**2 + holding**2 + residual[standing] ** 2) * standing.sum()
        return variance**-0.5

    def _shape(self, joint: int, residual: Array, weights: Array) -> None:
        """Choose the two friction velocities of a joint, with its links held as they are."""
        from scipy.optimize import nnls

        drives, samples = self.problem.robot.drives, self.samples
        columns = self._columns(joint)[0]
        target = (residual + columns[:, :_OFFSET] @ self.values[:_OFFSET, joint]) * weights
        steady = np.column_stack([columns[:, [_OFFSET, _ARMATURE]], self.load[:, joint]])
        steady = np.column_stack([steady, -steady, columns[:, _VISCOUS]])

        def cost(width: float, fading: float) -> float:
            dry = samples.dry_shape(joint, width)
            shapes = [dry, dry * np.abs(self.load[:, joint])]
            if fading:
                shapes.append(samples.dry_shape(joint, width, fading))
            system = np.column_stack([steady, *shapes]) * weights[:, None]
            misfit = nnls(system, target, maxiter=1000)[1] ** 2
            added = _SIGNIFICANT * (bool(fading) and not self.prior[_STRIBECK, joint])
            return float(misfit + added + math.log(width / drives.friction_velocity[joint]) ** 2)

        fading = self.fading[joint] if self.free[_STRIBECK, joint] else 0.0
        width = min(
            (drives.friction_velocity[joint], *_FRICTION_VELOCITIES), key=lambda s: cost(s, fading)
        )
        plain = drives.stribeck_velocity[joint] if self.prior[_STRIBECK, joint] else 0.0
        candidates = (plain, *_STRIBECK_VELOCITIES[2 * width < _STRIBECK_VELOCITIES])
        fading = min(candidates, key=lambda item: cost(width, item))
        self.width[joint] = width
        self.fading[joint] = fading or drives.stribeck_velocity[joint]
        self.free[_STRIBECK, joint] = bool(fading)
        self.values[_STRIBECK, joint] *= bool(fading)

    def _places(self) -> Indices:
        """Return the index among all unknowns of each free drive term."""
        return len(self.x) + np.cumsum(self.free).reshape(self.free.shape) - 1

    def _normal_equations(self, weights: Array) -> tuple[Array, Array]:
        total, places = len(self.x) + int(self.free.sum()), self._places()
        information, score = np.zeros((total, total)), np.zeros(total)
        for joint in range(self.count):
            columns, slope, effort = self._columns(joint)
            free, scales = self.free[:, joint], self.scales[:, joint]
            system = np.hstack(
                [self.regressor[joint] * slope[:, None], (columns * scales)[:, free]]
            )
            change = ((self.values - self.prior)[:, joint] / scales)[free]
            target = self.measured[:, joint] - effort + system @ np.append(self.x, change)
            system *= weights[:, joint, None]
            own = np.append(np.arange(len(self.x)), places[free, joint])
            information[np.ix_(own, own)] += system.T @ system
            score[own] += system.T @ (target * weights[:, joint])
        return information, score

    def _groups(self) -> list[Group]:
        bodies = np.arange(len(self.x)).reshape(-1, 10)
        places = self._places()
        return [Group(columns, "bodies", EXPECTED_CHANGE) for columns in bodies] + [
            Group(places[term, joint : joint + 1], TERMS[term], EXPECTED_CHANGE)
            for term, joint in np.argwhere(self.free)
        ]

    def _bounds(self) -> tuple[Array, Array]:
        lower, upper = np.zeros_like(self.prior), np.full_like(self.prior, np.inf)
        lower[_OFFSET], lower[_GAIN] = -np.inf, 0.02
        # Well short of a gear that locks itself.
        half = self.problem.robot.drives.backdrive_efficiency / 2
        upper[_LOAD] = np.maximum(half, self.prior[_LOAD])
        unbounded = np.full(len(self.x), np.inf)
        lower, upper = (((bound - self.prior) / self.scales)[self.free] for bound in (lower, upper))
        return np.append(-unbounded, lower), np.append(unbounded, upper)

    def _estimate(self, information: Array, posterior: Posterior, widths: Array) -> Estimate:
        size, covariance = len(self.x), posterior.root @ posterior.root.T
        deviations = np.full_like(self.prior, np.nan)
        deviations[self.free] = np.sqrt(covariance.diagonal()[size:]) * self.scales[self.free]
        remaining = np.linalg.inv(information * EXPECTED_CHANGE**2 + np.eye(len(information)))
        determined = np.zeros_like(self.free)
        determined[self.free] = remaining.diagonal()[size:] < DETERMINED
        blocks = [covariance[i : i + 10, i : i + 10] for i in range(0, size, 10)]
        self.values[:_OFFSET] = self.values[:_OFFSET].clip(0)  # rounding may pass the bound
        self.values[_ARMATURE] = self.values[_ARMATURE].clip(0)
        residual = self._residual()
        shapes = {"friction_velocity": self.width, "stribeck_velocity": self.fading}
        return Estimate(
            bodies=self.x.reshape(-1, 10),
            body_covariance=np.reshape(blocks, (-1, 10, 10)),
            relative_covariance=remaining[:size, :size].astype(np.float64),
            terms=dict(zip(TERMS, self.values, strict=True)) | shapes,
            deviations=dict(zip(TERMS, deviations, strict=True)),
            determined=dict(zip(TERMS, determined, strict=True)),
            residual=residual,
            noise=np.array([self._noise(j, residual[:, j]) for j in range(self.count)]),
            posterior=posterior,
            drive_unknowns=self._drive_unknowns(widths[size:]),
        )

    def _drive_unknowns(self, widths: Array) -> DriveUnknowns:
        typical = np.zeros(self.prior.shape)
        typical[self.free] = widths
        typical = np.sqrt(np.square(typical).sum(axis=1) / np.maximum(self.free.sum(axis=1), 1))
        return DriveUnknowns(self.free, self.prior, self.scales, typical)
