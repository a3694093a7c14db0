"""Dahl's friction as a differential equation in time, written apart from the package's."""

import numpy as np
from scipy.integrate import solve_ivp

from dynamics_node import Robot
from support.robots import CONFIG

LOSSY = {
    "stribeck_friction": 0.3,
    "efficiency": 0.8,
    "backdrive_efficiency": 0.9,
    "load_friction": 0.05,
}
SENSED = {
    "sensed_viscous_friction": 0.05,
    "sensed_coulomb_friction": 0.4,
    "sensed_stribeck_friction": 0.1,
    "sensed_load_friction": 0.02,
    "sensed_effort_offset": 0.3,
    "sensed_armature": 0.03,
}


def two_link(params=None, **drive):
    return Robot.from_urdf(CONFIG / "two_link.urdf", {"actuators.all": drive, **(params or {})})


def memory_rate(drives, z, v):
    speed = drives.matrix @ v
    return np.nan_to_num((speed - z * np.abs(speed)) / drives.presliding_distance)


def extra_friction(drives, z, v, load):
    """Return the joint efforts by which the memory changes the friction of steady sliding."""
    carried = np.linalg.solve(drives.matrix.T, load)

    def dry(side):
        gear = np.where(
            carried * side > 0, 1 / drives.efficiency - 1, 1 - drives.backdrive_efficiency
        )
        return (drives.coulomb_friction + (drives.load_friction + gear) * np.abs(carried)) * side

    steady = np.tanh(drives.matrix @ v / drives.friction_velocity)
    return drives.matrix.T @ (drives.remembered_share * (dry(z) - dry(steady)))


def exact_motion(robot, q, v, effort, duration):
    """Return positions and velocities under a constant effort, each of shape (n, times)."""
    drives, a = robot.drives, np.zeros(len(q))

    def rates(_, state):
        q, v, z = state.reshape(3, -1)
        mass, bias = robot.body.mass_matrix(q), robot.body.effort(q, v, 0 * v)
        change = np.ones(1)
        while np.abs(change).max() > 1e-9:  # the gears' losses depend on the acceleration
            load = drives.load(mass @ a + bias, a)
            losses = drives.losses(v, load) + extra_friction(drives, z, v, load)
            change = np.linalg.solve(mass, effort - bias - losses) - a
            a[:] += change
        return [*v, *a, *memory_rate(drives, z, v)]

    states = solve_ivp(rates, (0, duration), [*q, *v, *0 * v], "LSODA", rtol=1e-6, atol=1e-7).y
    return states.reshape(3, len(q), -1)[:2]
