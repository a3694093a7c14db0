"""Vendors' URDFs as users start with them, and plants with all that those files leave out."""

import functools
from typing import NamedTuple

import numpy as np

from dynamics_node import Payload, Robot, Trajectory
from support.rig import Rig
from support.robots import shared
from support.stand_ins import example_urdf

ROTORS = 0.01  # [kg m^2] for each N m of the effort limit, as is usual behind a harmonic drive
DRY_FRICTION = 0.02  # of the effort limit
VISCOUS_FRICTION = 0.01  # of the effort limit at 1 rad/s, on top of the URDF's
IMPERFECTIONS = {
    "simulation.delay": 0.002,
    "simulation.position_noise": 1e-5,
    "simulation.velocity_noise": 0.002,
}


class Arm(NamedTuple):
    file: str
    home: tuple  # [rad]; it also tells how many joints are the arm's
    part: float  # [kg] that the plant carries, undeclared


ARMS = {
    "ur10": Arm("ur10_robot.urdf", (0.0, -1.2, 1.3, -1.2, -1.3, 0.0), 3.0),
    "xarm7": Arm("xarm7.urdf", (0.0, -0.2, 0.0, 1.1, 0.0, 1.0, 0.0), 1.0),
    "z1": Arm("z1.urdf", (0.0, 1.2, -1.2, 0.2, 0.0, 0.0), 0.5),
    "gen3": Arm("", (0.0, 0.4, 0.0, 1.3, 0.0, 1.0, 0.0), 0.5),
}


def urdf(name):
    file = ARMS[name].file
    return example_urdf(file) if file else shared("robots/gen3_robotiq_2f85.urdf")


@functools.cache
def _bare(name):
    whole = Robot.from_urdf(urdf(name))
    return whole.with_parameters({"joints": whole.joints[: len(ARMS[name].home)]})


def bare(name, **changes):
    """Return the robot as its URDF has it, with a gripper's joints locked."""
    return _bare(name).with_parameters(changes)


def part(name):
    """Return the undeclared part: a block, off the tool's axis."""
    mass = ARMS[name].part
    return Payload(mass, (0.02, 0.01, 0.06), mass * np.array([0.0015, 0.002, 0.001]))


def truth(name, *, rotors=ROTORS, friction=DRY_FRICTION, loaded=True):
    """Return the parameters that make the plant out of the bare robot."""
    robot, values = _bare(name), dict(IMPERFECTIONS)
    stated = zip(robot.joints, robot.limits.peak_effort, robot.drives.viscous_friction, strict=True)
    for joint, peak, viscous in stated:
        values[f"actuators.{joint}.armature"] = rotors * peak
        values[f"actuators.{joint}.coulomb_friction"] = friction * peak
        values[f"actuators.{joint}.viscous_friction"] = viscous + VISCOUS_FRICTION * peak
    if loaded:
        values |= {f"payload.{key}": value for key, value in vars(part(name)).items()}
    return values


def identified(name, **options):
    """Return the parameters of a model that knows the plant, but for its delay and noise."""
    return {key: x for key, x in truth(name, **options).items() if key not in IMPERFECTIONS}


def rig(name, changes=None, plant=None, **options):
    """Return the bare model with ``changes`` in charge of the true arm with those of ``plant``."""
    true = truth(name, **options) | (plant or {})
    return Rig(bare(name, **(changes or {})), np.array(ARMS[name].home), plant=true)


def targets(name, count, seed=0):
    """Return poses around home, shape (count, n), each 0.3 to 1 rad a joint from the last."""
    rng, home = np.random.default_rng(seed), np.array(ARMS[name].home)
    sides = rng.choice([-1, 1], len(home)) * (-1) ** np.arange(count)[:, None]
    return home + sides * rng.uniform(0.15, 0.5, sides.shape)


def move(rig, target, duration=1.5, rest=0.3):
    """Make one move; return the true errors [rad] during it, shape (steps, n)."""
    rig.controller.follow(Trajectory(rig.robot.joints, [duration], [target]))
    errors = []
    for _ in range(round(duration / rig.plant.period)):
        position = rig.plant.position
        rig.step()
        errors.append(rig.commands[-1].reference.position - position)
    rig.run(rest)
    return np.array(errors)
