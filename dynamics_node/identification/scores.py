"""How far a model's efforts are from measured ones."""

from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.identification.samples import Samples
from dynamics_node.model.robot import Robot


def rms(values: Array) -> Array:
    """Return the root mean square along the first axis."""
    result: Array = np.sqrt(np.mean(values**2, axis=0))
    return result


def effort_error(robot: Robot, samples: Samples) -> Array:
    """Return predicted minus measured effort [N m or N], shape (samples, n)."""
    predicted = samples.evaluate(robot, Robot.measurable_effort)
    return predicted - robot.effort_from_measurement(samples.reported)


@dataclass(frozen=True)
class JointScore:
    """One joint's error, predicted minus measured [N m or N], beside its measured effort."""

    joint: str
    rms_error: float
    mean_error: float
    max_error: float
    rms_effort: float


@dataclass(frozen=True)
class Score:
    """The RMS error over all joints and samples, and each joint's figures."""

    rms_error: float
    joints: tuple[JointScore, ...]

    @classmethod
    def of(cls, robot: Robot, samples: Samples, error: Array | None = None) -> "Score":
        """Score a robot, or an ``error`` that was found otherwise."""
        error = effort_error(robot, samples) if error is None else error
        measured = robot.effort_from_measurement(samples.reported)
        figures = np.array(
            [rms(error), error.mean(axis=0), np.abs(error).max(axis=0), rms(measured)]
        )
        rows = zip(robot.joints, figures.T.tolist(), strict=True)
        return cls(float(rms(error.ravel())), tuple(JointScore(name, *row) for name, row in rows))
