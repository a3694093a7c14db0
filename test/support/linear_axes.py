"""Robots with prismatic joints, and plants with friction, delay and noise on top."""

import numpy as np

from dynamics_node import Robot
from support.rig import Rig

# Name, type, axis, the link's mass [kg], its length along x [m], effort limit, and range.
CHAINS = {
    "gantry": (
        ("x", "prismatic", "1 0 0", 25.0, 0.0, 900.0, 0.8),
        ("y", "prismatic", "0 1 0", 10.0, 0.0, 400.0, 0.5),
        ("z", "prismatic", "0 0 1", 4.0, 0.0, 200.0, 0.3),
    ),
    "scara": (
        ("shoulder", "revolute", "0 0 1", 6.0, 0.35, 60.0, 2.5),
        ("elbow", "revolute", "0 0 1", 3.0, 0.3, 30.0, 2.5),
        ("quill", "prismatic", "0 0 1", 0.6, 0.0, 100.0, 0.15),
    ),
}


def urdf(name):
    parts, parent, offset = ['<link name="base"/>'], "base", 0.0
    for joint, kind, axis, mass, length, effort, reach in CHAINS[name]:
        inertia, speed = 0.01 * mass, 1.0 if kind == "prismatic" else 4.0
        parts.append(
            f'<link name="{joint}_link"><inertial><origin xyz="{length / 2} 0 0"/>'
            f'<mass value="{mass}"/><inertia ixx="{inertia}" iyy="{inertia}" izz="{inertia}" '
            'ixy="0" ixz="0" iyz="0"/></inertial></link>'
            f'<joint name="{joint}" type="{kind}"><parent link="{parent}"/>'
            f'<child link="{joint}_link"/><origin xyz="{offset} 0 0"/><axis xyz="{axis}"/>'
            f'<limit lower="{-reach}" upper="{reach}" effort="{effort}" velocity="{speed}"/>'
            "</joint>"
        )
        parent, offset = f"{joint}_link", length
    return f'<robot name="{name}">{"".join(parts)}</robot>'


def bare(name, **changes):
    return Robot.from_urdf(urdf(name), changes)


def rig(name, changes=None, plant=None, start=(0.0, 0.0, 0.0)):
    """Return the bare model in charge of a plant with motors, and 2 % of dry friction."""
    true = {
        "simulation.delay": 0.002,
        "simulation.position_noise": 2e-6,
        "simulation.velocity_noise": 5e-4,
    }
    for joint, kind, _, mass, _, effort, _ in CHAINS[name]:
        true[f"actuators.{joint}.armature"] = (0.3 if kind == "prismatic" else 0.02) * mass
        true[f"actuators.{joint}.coulomb_friction"] = 0.02 * effort
        true[f"actuators.{joint}.viscous_friction"] = 0.01 * effort
    return Rig(bare(name, **(changes or {})), np.array(start), plant=true | (plant or {}))
