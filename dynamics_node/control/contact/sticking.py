"""The bound that sticking sets on what a robot can feel, and on where its tool comes to rest.

A joint that stands has some friction f, and all that is certain is |f| <= b, its breakaway effort.
Whoever counts on a friction c is therefore wrong by up to b + |c|. A linear map A of such errors
is at most |A| (b + |c|), and some pattern of signs reaches that on each axis.
"""

from dataclasses import dataclass

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.drives import Drives


@dataclass(frozen=True, eq=False)
class StickingBound:
    """How far dry friction can put each number off, either way, if the model's friction is right.

    Attributes:
        effort: Shape (n,): of the estimated external efforts [N m or N].
        wrench: Shape (6,): of the wrench at the tool that explains them [N, N m].
        deflection: Shape (6,): of where the tool rests, from where it would without friction
            [m, rad]. Infinite where no spring acts; None in a mode that takes no pose targets.
    """

    effort: Array
    wrench: Array
    deflection: Array | None


def may_stick(drives: Drives, v: Array) -> Array:
    """Return 1 for each drive that stands, down to 0 for one that surely slides."""
    share: Array = np.exp(-((drives.drive_velocity(v) / drives.sticking_velocity) ** 2))
    return share


def static_friction(drives: Drives, v: Array, load: Array) -> Array:
    """Return the most that friction holds at each joint under ``load``, of what may stick."""
    held = drives.breakaway_effort(v)
    if drives.depends_on_load:
        ratio = np.maximum(drives.driving_loss, drives.backdriven_loss) * may_stick(drives, v)
        held = held + drives.at_joints(ratio * np.abs(drives.drive_effort(load)))
    return held


def at_standstill(drives: Drives, v: Array, effort: Array) -> Array:
    """Return the part of the joint efforts that belongs to drives which may stick."""
    return drives.joint_effort(may_stick(drives, v) * drives.drive_effort(effort))
