"""Trials of control against friction that sticks, or remembers the way."""

from typing import NamedTuple

import numpy as np

from dynamics_node.model.poses import pose_error
from support import vendor_arms
from support.contact import beside

IMPEDANCE = {"mode": "cartesian_impedance", "observer.enabled": True}
PUSH = np.array([6.0, 0.0, -8.0])  # [N]
STIFFNESS = 500.0  # [N/m], the default


def presliding(distance):
    return {"actuators.all.presliding_distance": distance}


def pose_miss(rig, duration=3.0):
    """Send the tool of a MuJoCo rig 290 mm and 0.67 rad away; return its error at rest [m]."""
    goal = beside(rig.home, -0.1, 0.25, -0.1, 0.3, 0, 0.6)
    rig.interaction.aim(goal)
    rig.run(duration)
    return pose_error(goal, rig.pose)[:3]


def pushed(rig, force=PUSH, duration=1.4):
    """Return the deflection [m] of a MuJoCo rig's tool, and the mean of 0.1 s of readings [N]."""
    rig.run(0.05)
    rig.force[:] = force
    rig.run(duration)
    readings = []
    rig.run(0.1, until=lambda: readings.append(rig.interaction.external_wrench()[:3]))
    return rig.pose[:3, 3] - rig.home[:3, 3], np.mean(readings, axis=0)


def hunting(positions):
    """Return how much further than straight to their ends the joints went, at most [rad]."""
    way = np.abs(np.diff(positions[::20], axis=0)).sum(axis=0)
    return (way - np.abs(positions[::20][-1] - positions[0])).max()


class Moves(NamedTuple):
    """RMS over time and joints."""

    tracking: float  # [rad]
    observer: float  # [N m], where nothing touches the arm
    resting: float  # [rad], after each move
    command_step: float  # [N m]: the largest


def to_and_fro(rig, name, count=2, duration=1.0, reach=0.2):
    """Move a vendor's arm between poses on either side of home, so that all joints turn round."""
    home, rows, resting = np.array(vendor_arms.ARMS[name].home), [], []
    rig.retune(**{"observer.enabled": True})
    rig.run(0.05)
    for target in vendor_arms.targets(name, count):
        rig.move_to(home + reach * (target - home), duration)
        for _ in range(round(1.25 * duration / rig.plant.period)):
            position = rig.plant.position
            rig.step()
            error = rig.commands[-1].reference.position - position
            rows.append((error, rig.controller.interaction.observer.estimate))
        resting.append(error)
    tracking, observer = np.sqrt(np.mean(np.square(rows), axis=(0, 2)))
    return Moves(tracking, observer, np.sqrt(np.mean(np.square(resting))), rig.largest_step(60))
