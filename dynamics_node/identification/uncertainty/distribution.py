"""What a fit leaves open, as a distribution to draw models from."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.identification.fitting.bodies import Body
from dynamics_node.identification.fitting.drive_model import SIZES, TERMS
from dynamics_node.identification.fitting.estimator import Estimate, Estimator
from dynamics_node.identification.fitting.posterior import Posterior
from dynamics_node.identification.uncertainty.draws import Draws
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.model import SENSED_TERMS
from dynamics_node.sizes import check_size

_MOST_VALUES = 50_000_000  # of draws times unknowns; each takes about 60 bytes on the way
_UNSEEN_AT_REST = ("viscous_friction", "coulomb_friction", "armature")


class Term(NamedTuple):
    """One unknown x of a drive, whose parameter ``name`` is ``prior + scale x``.

    Without a ``name``, it was fitted only lest its errors pass for something else.
    """

    joint: str
    name: str
    prior: float
    scale: float


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The models that the recordings leave possible.

    Attributes:
        robot: The fitted model.
    """

    robot: Robot
    bodies: tuple[Body, ...]
    terms: tuple[Term, ...]
    posterior: Posterior
    carried: bool  # whether the one body is the payload

    def draw(self, count: int, seed: int | np.random.Generator = 0) -> Draws:
        """Return independent, physically consistent models; the same for one count and seed.

        What the recordings fix varies little, and the rest as much as the fit expected beforehand.
        """
        if not isinstance(count, Integral) or count < 0:
            raise InputError(f"The count is {count!r}. Give a whole number, zero or more.")
        most = _MOST_VALUES // max(len(self.posterior.mean), 1)
        check_size("This request", count, most, "draws", "Draw in parts, with other seeds.")
        x, robot = self.posterior.draw(count, np.random.default_rng(seed)), self.robot
        bodies = {
            body.link: body.changed(x[:, 10 * index : 10 * index + 10])
            for index, body in enumerate(self.bodies)
        }
        x, best = x[:, 10 * len(bodies) :], self.posterior.best[10 * len(bodies) :]
        gain, actuators = np.ones((count, len(robot.joints))), {}
        # Efforts were fitted in units of the first torque constants, which a gain corrects.
        for index in sorted(range(len(best)), key=lambda i: self.terms[i].name != "gain"):
            joint, name, prior, scale = self.terms[index]
            own, values = robot.joints.index(joint), prior + scale * x[:, index]
            if name == "gain":
                name, gain[:, own] = "torque_constant", values
                values = robot.drives.torque_constant[own] * (prior + scale * best[index])
            if name in ("torque_constant", *SIZES) and name != "load_friction":
                values = values / gain[:, own]
            for key in _alike(robot, name, own) if name else ():
                fitted = getattr(robot.drives, key)
                actuators.setdefault(key, np.tile(fitted, (count, 1)))[:, own] = values
        return Draws(robot, count, bodies, actuators, carried=self.carried)


def _alike(robot: Robot, name: str, drive: int) -> set[str]:
    """Return ``name``, and the drive's own term if a joint sensor sees all of it."""
    names = {name, name.removeprefix("sensed_")}
    return names if len({getattr(robot.drives, x)[drive] for x in names}) == 1 else {name}


def uncertainty_of(
    estimator: Estimator, estimate: Estimate, fitted: Robot, fit: str
) -> Uncertainty:
    """Return the uncertainty of the ``fit`` that made ``fitted``."""
    free, prior, scale, width = estimate.drive_unknowns
    kept, sensor = fit != "payload", fitted.parameters.effort_source == "joint_sensor"
    names = [f"sensed_{x}" if sensor and x in SENSED_TERMS else x for x in TERMS]
    # The fit leaves out a drive that stood still. It is as uncertain as the others were before.
    fitted_terms = np.isin(TERMS, _UNSEEN_AT_REST) & free.any(axis=0) & kept
    unseen = fitted_terms & ~free
    terms = tuple(
        Term(fitted.joints[j], names[k] if kept else "", float(prior[j, k]), float(scale[j, k]))
        for j, k in (*np.argwhere(free), *np.argwhere(unseen))
    )
    posterior = _extended(estimate.posterior, width[unseen.nonzero()[1]], -(prior / scale)[unseen])
    return Uncertainty(fitted, tuple(estimator.bodies), terms, posterior, fit == "payload")


def _extended(posterior: Posterior, widths: Array, lower: Array) -> Posterior:
    """Return ``posterior`` with further, independent unknowns around zero."""
    from scipy.linalg import block_diag

    return replace(
        posterior,
        mean=np.append(posterior.mean, 0 * widths),
        root=block_diag(posterior.root, np.diag(widths)),
        lower=np.append(posterior.lower, lower),
        upper=np.append(posterior.upper, np.inf + widths),
        best=np.append(posterior.best, 0 * widths),
    )
