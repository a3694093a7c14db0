"""Small robots that between them have every kind of joint and every term of the drives."""

import functools

from dynamics_node import Payload
from dynamics_node.model.learned import Learned
from support.coupled import coupled, coupled_with_joint_friction
from support.identification import odd_robot
from support.robots import own_robot

FRICTION = {
    "viscous_friction": 0.3,
    "saturating_friction": 0.6,
    "saturation_velocity": 0.7,
    "coulomb_friction": 0.5,
    "friction_velocity": 0.2,
    "stribeck_friction": 0.4,
    "stribeck_velocity": 0.5,
    "effort_offset": 0.2,
    "encoder_offset": 0.1,
}
GEARS = {"efficiency": 0.85, "backdrive_efficiency": 0.7, "load_friction": 0.04}
EVERYTHING = FRICTION | GEARS | {"armature": 0.2}


def _measured():
    robot = odd_robot(**{"actuators.all": FRICTION, "measured_joints": ["lift"]})
    robot.set_measured_positions([0.15])
    return robot


def _learned():
    robot = own_robot("two_link").with_payload(Payload(0.5))
    robot.set_learned(Learned(robot.tool_frame, 1.5 * robot.stated_values.values))
    return robot


_CASES = {
    "arm": lambda: own_robot("demo_arm", **{"actuators.all": FRICTION, "payload.mass": 1.0}),
    "lossy arm": lambda: own_robot("demo_arm", **{"actuators.all": FRICTION | GEARS}),
    "one joint": lambda: own_robot("one_link", **{"actuators.all": FRICTION}),
    "one lossy joint": lambda: own_robot("one_link", **{"actuators.all": EVERYTHING}),
    "reordered": lambda: own_robot("two_link", joints=["elbow", "shoulder"]),
    "mimic, locked, tool": lambda: odd_robot(**{"actuators.all": EVERYTHING, "payload.mass": 0.4}),
    "measured": _measured,
    "learned": _learned,
    "coupled": lambda: coupled(all=EVERYTHING),
    "coupled, joint friction": lambda: coupled_with_joint_friction(friction_velocity=0.2, **GEARS),
}
CASES = tuple(_CASES)


@functools.cache
def case(name):
    """Return the robot; it is shared, so leave it unchanged."""
    return _CASES[name]()
