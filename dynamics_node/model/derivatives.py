"""How a robot's dynamics change with its state and with its parameters."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dynamics_node.arrays import Array
from dynamics_node.model.dynamics import Dynamics
from dynamics_node.model.regressor import INERTIAL_PARAMETERS, Regressor


class EffortDerivatives(NamedTuple):
    """Each of shape (n, n) or (samples, n, n), with a row for each effort."""

    by_q: Array
    by_v: Array
    by_a: Array


class AccelerationDerivatives(NamedTuple):
    """Each of shape (n, n) or (samples, n, n), with a row for each acceleration."""

    by_q: Array
    by_v: Array
    by_tau: Array


class Derivatives(Dynamics):
    """The part of :class:`~dynamics_node.model.robot.Robot` for optimisation and learning."""

    def inverse_dynamics_derivatives(
        self, q: ArrayLike, v: ArrayLike, a: ArrayLike
    ) -> EffortDerivatives:
        """Return the analytic derivatives of :meth:`inverse_dynamics`, drives included.

        Load-dependent losses have kinks, at rest and at zero load. There, the result lies between
        the slopes of the two sides.
        """
        return self._effort_derivatives(*self._checked(q=q, v=v, a=a))

    def forward_dynamics_derivatives(
        self, q: ArrayLike, v: ArrayLike, tau: ArrayLike
    ) -> AccelerationDerivatives:
        """Return the analytic derivatives of :meth:`forward_dynamics`, drives included.

        Raises:
            ModelError: If a joint moves no mass.
        """
        q, v, tau = self._checked(q=q, v=v, tau=tau)
        # Differentiate inverse_dynamics(q, v, forward_dynamics(q, v, tau)) = tau.
        by_q, by_v, by_a = self._effort_derivatives(q, v, self.forward_dynamics(q, v, tau))
        by_tau = np.linalg.inv(by_a).astype(np.float64, copy=False)
        return AccelerationDerivatives(-(by_tau @ by_q), -(by_tau @ by_v), by_tau)

    def regressor(self, q: ArrayLike, v: ArrayLike, a: ArrayLike) -> Regressor:
        """Return the Y for which ``Y @ Y.parameters`` is :meth:`inverse_dynamics`.

        Each moving link has ten columns, in its own frame; they include all that is fixed to it,
        tool and payload too. Each drive has seven, or eight if any has saturating friction. Two,
        ``driving_loss`` and ``backdriven_loss``, are shares of the load that this robot's links
        give: efforts are linear in links and in lossy gears, but not in both at once.
        """
        q, v, a = self._checked(q=q, v=v, a=a)
        model, joints = self.body.model, self.description.joints
        links = [joints[name].child for name in list(model.names)[1:]]
        names = [f"{link}.{name}" for link in links for name in INERTIAL_PARAMETERS]
        values = [inertia.toDynamicParameters() for inertia in list(model.inertias)[1:]]
        rigid = self.body.regressor(q, v, a)
        columns, terms = self.drives.whole_regressor(v, a, rigid @ np.concatenate(values))
        names += [f"{joint}.{term}" for term in terms for joint in self.joints]
        parameters = np.concatenate([*values, *terms.values()])
        return Regressor.of(np.concatenate([rigid, columns], axis=-1), names, parameters)

    def _effort_derivatives(self, q: Array, v: Array, a: Array) -> EffortDerivatives:
        by_q, by_v, by_a = self.body.effort_derivatives(q, v, a)
        drives, load = self.drives, None
        if drives.depends_on_load:
            load = drives.load(self.body.effort(q, v, a), a)
            by_load = drives.load_loss_matrix(drives.load_loss_ratio(v, load))
            by_q += by_load @ by_q
            by_v += by_load @ by_v
            by_a += by_load @ (by_a - drives.reflected_inertia())
        by_v += drives.loss_derivative(v, load)
        return EffortDerivatives(by_q, by_v, by_a)
