"""Gains for a stock joint_trajectory_controller, searched on the true plant, as a fair baseline.

The search minimises the RMS error of given moves. It keeps the usual 6 dB of gain margin: the
linearised loop must stay stable with all gains doubled, or halved, at each pose of those moves.
"""

import itertools

import numpy as np

from dynamics_node import Plant
from dynamics_node.motion.curve import Curve, Point
from dynamics_node.simulation.plant import initial_positions

DURATION, REST = 1.5, 0.3  # [s] of a move, and before it


def tune(robot, targets, rate, trials, bandwidth=np.inf):
    """Return p, i, d and ff_velocity_scale, shape (4, n), after so many random ``trials``.

    No joint gets stiffer than computed torque at ``bandwidth`` [rad/s] would make it at any pose.
    """
    robot = robot.with_parameters({"simulation.rate": rate})
    poses = [initial_positions(robot), *targets]
    masses = np.array([robot.mass_matrix(pose) for pose in poses])
    mobilities, most = np.linalg.inv(masses), masses.diagonal(axis1=1, axis2=2).max(axis=0)
    inertia = 1 / mobilities.diagonal(axis1=1, axis2=2).max(axis=0)
    lag = round(robot.parameters.simulation.delay * rate)

    def robust(gains):
        cases = itertools.product(mobilities, (0.5, 2.0))
        soft = (gains[0] <= most * bandwidth**2).all()
        return soft and all(
            _stable(mobility, factor * gains, 1 / rate, lag) for mobility, factor in cases
        )

    def cost(gains):
        return np.sqrt(np.mean(_errors(robot, poses, gains) ** 2)) if robust(gains) else np.inf

    # First the stiffest loop of a family with the same corner frequencies on every joint.
    family = (
        np.array([inertia * d * p, inertia * d * p * i, inertia * d, robot.drives.viscous_friction])
        for d, p, i in itertools.product(
            *(np.geomspace(top / 16, top, 10) for top in (400, 160, 80))
        )
    )
    stiffest = sorted(filter(robust, family), key=lambda gains: -gains[0, 0] * gains[1, 0])
    best = min(stiffest[: max(trials // 10, 1)], key=cost)
    least, rng = cost(best), np.random.default_rng(0)
    for _ in range(trials):
        gains = best * np.exp(rng.normal(0.05, 0.25, best.shape) * (rng.random(best.shape) < 0.2))
        if (error := cost(gains)) < least:
            best, least = gains, error
    return np.vectorize(lambda value: float(f"{value:.3g}"))(best)


def _stable(mobility, gains, period, lag):
    """Tell whether the sampled loop of position, velocity, integral and delayed efforts is."""
    (p, i, d), one = map(np.diag, gains[:3]), np.eye(len(mobility))
    loop = np.zeros((3 + lag, 3 + lag, *one.shape))
    effort = np.array([-p - i * period, -d, -i, *[0 * one] * lag])
    for row in range(3, 3 + lag):
        loop[row], effort = effort, np.eye(3 + lag)[row, :, None, None] * one
    loop[0], loop[1] = period**2 / 2 * mobility @ effort, period * mobility @ effort
    loop[:3, :3] += np.multiply.outer([[1, period, 0], [0, 1, 0], [period, 0, 1]], one)
    return np.abs(np.linalg.eigvals(np.block([list(row) for row in loop]))).max() < 1


def _errors(robot, poses, gains):
    """Return the true errors of the moves through ``poses``, shape (steps, n)."""
    plant, (p, i, d, ahead) = Plant(robot), gains
    integral, errors = robot.gravity_effort(poses[0]), []
    times = np.arange(-REST, DURATION, plant.period)
    for here, there in itertools.pairwise(poses):
        curve = Curve.between(Point.at_rest(here), Point.at_rest(there), DURATION)
        for time, q, v, _ in zip(times, *curve.sample(times.clip(0)), strict=True):
            position, velocity, _ = plant.measure()
            if time >= 0:
                errors.append(q - plant.position)
            integral = integral + i * (q - position) * plant.period
            plant.step(p * (q - position) + integral + d * (v - velocity) + ahead * v)
    return np.array(errors)
