"""By how much a measured effort may differ from the model's while nothing touches the robot."""

from typing import NamedTuple

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.control.adaptation.scales import Scales
from dynamics_node.model.drives import Drives
from dynamics_node.model.robot import Robot
from dynamics_node.parameters.joint_units import scaled

# Rotor inertia, viscous and dry friction of a geared drive, for each unit of its effort limit.
_UNKNOWN_DRIVE = (0.015, 0.06, 0.06)
_OF_STATED = 0.3  # of a drive's stated terms: temperature and wear change friction that much
_OF_UNKNOWN = 0.1  # of an unknown drive's terms, which no fit or sensor is rid of
_NOISE = 0.005  # of the effort limit: ripple, and a sensor's offset
_LINKS, _FITTED_LINKS = 0.15, 0.05  # of the modelled effort


class EffortBounds(NamedTuple):
    """Bounds on what the model lacks, each of shape (n,). The first four are of the drives.

    Attributes:
        inertia: [N m s^2/rad].
        viscous: [N m s/rad].
        dry: [N m].
        sticking: [N m] of stated friction, which may act either way on a joint at rest.
        noise: [N m].
        resting: [N m]: all of those at the joints of a robot that stands.
        share: Of the modelled effort, for the links and for friction that grows with load.
    """

    inertia: Array
    viscous: Array
    dry: Array
    sticking: Array
    noise: Array
    resting: Array
    share: float

    @classmethod
    def of(cls, robot: Robot) -> "EffortBounds":
        """Return narrow bounds if the model states rotors and friction, else wide ones.

        A URDF has no rotors, and its friction is mostly a token for simulators. So only the two
        together show that somebody has described the drives, as ``dynamics identify`` does.
        """
        drives, effort = robot.drives.folded(), Scales.of(robot).effort
        bounds = np.outer(_UNKNOWN_DRIVE, effort / drives.at_joints(np.ones(len(effort))))
        bounds[:2] /= scaled(1.0, robot.prismatic)  # these two are per radian
        stated = _terms(drives)
        described = stated[0].any() and stated[2].any()
        after_gears = robot.parameters.effort_source == "joint_sensor"
        if after_gears:
            stated = _terms(sensed) if (sensed := robot.drives.sensed) else 0 * stated
        if described or after_gears:
            bounds *= _OF_UNKNOWN
        inertia, viscous, dry = np.maximum(bounds, _OF_STATED * stated)
        share = _FITTED_LINKS if described else _LINKS
        noise = _NOISE * effort
        if robot.drives.joint_side and not after_gears:  # a joint may stick while its motors slide
            noise += robot.drives.joint_side.breakaway_friction
        resting = drives.at_joints(dry + stated[2]) + noise
        return cls(inertia, viscous, dry, stated[2], noise, resting, share)

    def at_rest(self, modelled: Array) -> Array:
        """Return the bound for a robot that stands, and is modelled to hold with this effort."""
        return self.resting + self.share * np.abs(modelled)


def _terms(drives: Drives) -> Array:
    steepest = drives.viscous_slope(0 * drives.armature)
    return np.array([drives.armature, steepest, drives.breakaway_friction])
