"""Simple motions of config/one_link.urdf, whose efforts have closed forms."""

import numpy as np

from dynamics_node import Trajectory
from support.robots import own_robot

INERTIA, WEIGHT, DAMPING = 0.24, 5.886, 0.08  # [kg m^2], [N m] when horizontal, [N m s/rad]
MOTOR = {"torque_constant": 0.1, "gear_ratio": 10, "resistance": 0.5}  # 1 N m/A, so 0.5 W/(N m)^2
WINDING = MOTOR | {"thermal_resistance": 4, "thermal_time_constant": 60, "max_temperature": 100}


def link(*, level=False, other=None, **drive):
    """Return the link with these actuator fields; ``level`` takes gravity and damping away."""
    changes = {"gravity": [0, 0, 0], "actuators.shoulder.viscous_friction": 0} if level else {}
    changes |= {f"actuators.shoulder.{name}": value for name, value in drive.items()}
    return own_robot("one_link", **changes, **(other or {}))


def points(times, *fields):
    """Return a trajectory of the link from positions and perhaps velocities and accelerations."""
    return Trajectory(("shoulder",), np.array(times), *(np.reshape(x, (-1, 1)) for x in fields))


def hold(angle, duration=1.0):
    return points([0, duration], [angle, angle])


def move(start, end, duration):
    """Return the quintic from rest to rest."""
    return points([0, duration], [start, end], [0, 0], [0, 0])


def margin(verdict, limit):
    return next(item for item in verdict.margins if item.limit == limit)


def violation(verdict, limit):
    return next(item for item in verdict.violations if item.limit == limit)
