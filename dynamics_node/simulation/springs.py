"""Springs with play: elastic gears, backlash and a wall."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array


@dataclass(frozen=True, eq=False)
class Springs:
    """``force = stiffness * excess(stretch + lead * stretch_rate)``, each of shape (k,).

    ``excess`` is how far its argument lies outside [``slack_from``, ``slack_to``]. With damping
    inside it, the force is continuous on impact and never pulls across the play.

    Attributes:
        directions: Shape (k, coordinates): the stretch rate for a velocity.
        stretch: At the start of the step.
        stiffness: Force over stretch.
        lead: Damping over stiffness [s].
        slack_from: Where the play starts.
        slack_to: Where it ends.
        weight: Where in the step the force is taken; see :func:`implicit_weight`.
    """

    directions: Array
    stretch: Array
    stiffness: Array
    lead: Array
    slack_from: Array
    slack_to: Array
    weight: Array

    def linearised(self, v: Array, a: Array, step: float) -> tuple[Array, Array]:
        """Return the forces, shape (k,), during a step, and their slope by stretch acceleration."""
        ahead = self.weight * step
        reach = ahead + self.lead
        value = self.stretch + reach * (self.directions.dot(v) + ahead * self.directions.dot(a))
        excess = value - np.minimum(np.maximum(value, self.slack_from), self.slack_to)
        taut = (value <= self.slack_from) | (value >= self.slack_to)
        return self.stiffness * excess, self.stiffness * reach * ahead * taut


def implicit_weight(steps_per_time_constant: Array) -> Array:
    """Return where in a step to evaluate a force that acts this fast, from 0.5 to 1.

    The middle is accurate to second order and loses no energy, but makes a stiff force ring from
    step to step. The end settles it at once.
    """
    square = steps_per_time_constant**2
    return 0.5 + 0.5 * square / (4 + square)
