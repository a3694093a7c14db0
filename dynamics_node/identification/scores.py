"""How far a model's efforts are from measured ones."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from dynamics_node.arrays import Array, rms
from dynamics_node.identification.fitting.drive_model import DriveModel
from dynamics_node.identification.samples import Samples
from dynamics_node.model.robot import Robot


def effort_error(robot: Robot, samples: Samples) -> Array:
    """Return predicted minus measured effort [N m or N], shape (samples, n).

    The filter has smoothed each step of dry friction in the measured effort. The predicted steps
    get the same treatment, or a perfect model would show a spike at every reversal.
    """
    drives, samples = robot.drives, samples.for_drives(robot.drives)
    loads = drives.drive_effort(samples.evaluate(robot, link_effort)).T
    own = [DriveModel(robot, samples, i).effort(load) for i, load in enumerate(loads)]
    predicted = drives.joint_effort(np.column_stack(own))
    return (predicted - drives_effort(robot, samples)) * samples.measured_joints


def drives_effort(robot: Robot, samples: Samples) -> Array:
    """Return the measured joint efforts, less the friction and inertia of coupled joints' own."""
    measured = robot.effort_from_measurement(samples.reported)
    if (seen := robot.measurable_drives) and (side := seen.joint_side):
        return measured - side.losses(samples.v) - side.armature * samples.a
    return measured


def link_effort(robot: Robot, q: Array, v: Array, a: Array) -> Array:
    """Return what the gears pass to the links."""
    return robot.drives.load(robot.body.effort(q, v, a), a)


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
    """The RMS error over all samples and measured joints, and the figures of each of those."""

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
        rows = compress(zip(robot.joints, figures.T.tolist(), strict=True), samples.measured_joints)
        overall = float(rms(error[:, samples.measured_joints].ravel()))
        return cls(overall, tuple(JointScore(name, *row) for name, row in rows))
