"""How far a model's efforts are from measured ones."""

import math
from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array, rms
from dynamics_node.identification.samples import Samples
from dynamics_node.model.drives.base import dry_shape
from dynamics_node.model.robot import Robot


def effort_error(robot: Robot, samples: Samples) -> Array:
    """Return predicted minus measured effort [N m or N], shape (samples, n).

    The filter has smoothed each step of dry friction in the measured effort. The predicted steps
    get the same treatment, or a perfect model would show a spike at every reversal.
    """
    predicted = samples.evaluate(robot, Robot.measurable_effort)
    if robot.parameters.effort_source != "joint_sensor":
        predicted += _filter_effect(robot, samples)
    return predicted - robot.effort_from_measurement(samples.reported)


def link_effort(robot: Robot, q: Array, v: Array, a: Array) -> Array:
    """Return what the gears pass to the links."""
    return robot.drives.load(robot.body.effort(q, v, a), a)


def _filter_effect(robot: Robot, samples: Samples) -> Array:
    """Return the dry friction after the filter, minus the same before it."""
    drives = robot.drives
    v = drives.drive_velocity(samples.v)
    load = drives.drive_effort(samples.evaluate(robot, link_effort))
    sliding = np.copysign(100 * drives.friction_velocity, v)
    dry = drives.coulomb_friction + np.abs(drives.drive_loss_ratio(sliding, load) * load)
    change = np.zeros_like(v)
    for joint, width in enumerate(drives.friction_velocity):
        for height, fade in (
            (dry[:, joint], math.inf),
            (drives.stribeck_friction[joint], drives.stribeck_velocity[joint]),
        ):
            if height.any():
                sharp = dry_shape(v[:, joint], width, fade)
                change[:, joint] += height * (samples.dry_shape(joint, width, fade) - sharp)
    return drives.joint_effort(change)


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
