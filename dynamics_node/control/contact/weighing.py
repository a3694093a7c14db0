"""Weighing what a robot at rest carries, by the efforts with which it holds."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.scales import PART_SIZE
from dynamics_node.model.robot import Robot

_LEAST_MASS = 0.05  # [kg]


class Finding(Enum):
    """What a difference between measured and modelled effort is."""

    NOTHING = "nothing"  # within the model's errors
    WEIGHT = "weight"  # a mass at the payload's frame explains it
    OTHER = "other"


@dataclass(frozen=True)
class Weighing:
    """The mass that best explains such a difference.

    Attributes:
        finding: Whether it does.
        extra: [kg] more than the model carries; negative for less.
        resolution: [kg] that the model's errors may pass for; inf where no joint feels a weight.
        joint: The one that differs most, for its tolerance.
    """

    finding: Finding
    extra: float
    resolution: float
    joint: int


def weigh(robot: Robot, position: Array, excess: Array, tolerance: Array) -> Weighing:
    """Explain the ``excess`` of measured over modelled effort, which may be off by ``tolerance``.

    All have shape (n,). The mass is the least-squares one, with its centre near the payload's.
    """
    payload, tool = robot.payload, robot.parameters.tool
    weights = robot.body.weight_regressor(position, payload.frame or robot.tool_frame)
    per_mass = weights @ np.array([1.0, *payload.center_of_mass]) / tolerance
    scaled, worst = excess / tolerance, int(np.abs(excess / tolerance).argmax())
    fits = bool(np.abs(scaled[worst]) <= 1)
    if (information := per_mass.dot(per_mass)) < 1e-8:
        return Weighing(Finding.NOTHING if fits else Finding.OTHER, 0.0, np.inf, worst)
    extra = float(per_mass.dot(scaled) / information)
    resolution = max(float(np.abs(per_mass).sum() / information), _LEAST_MASS)
    offset = PART_SIZE * np.linalg.norm(weights[:, 1:], axis=1) / tolerance
    slack = 1 + abs(extra) * offset
    explained = (np.abs(scaled - extra * per_mass) <= slack).all()
    possible = extra > -(payload.mass + tool.mass + resolution)  # it cannot lose what it lacks
    finding = Finding.WEIGHT if explained and possible else Finding.OTHER
    return Weighing(Finding.NOTHING if fits else finding, extra, resolution, worst)
