"""The simplest plant, and a way to drive any plant in open loop."""

import numpy as np

from dynamics_node import Plant, Robot

WHEEL = """<robot name="wheel"><link name="base"/>
  <link name="disc"><inertial><mass value="1"/>
    <inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="axle" type="{1}"><parent link="base"/><child link="disc"/><axis xyz="0 0 1"/>
    <limit lower="-99" upper="99" effort="50" velocity="99"/></joint></robot>"""


def wheel(inertia=0.5, kind="revolute", drive=None, params=None, **simulation):
    """A disc on a vertical axle, or a 1 kg slider along it."""
    values = {"actuators": {"axle": drive or {}}, "simulation": simulation, **(params or {})}
    return Plant(Robot.from_urdf(WHEEL.format(inertia, kind), values))


def run(plant, command, steps):
    """Return the measurements after each step, shape (3, steps, n)."""
    rows = []
    for _ in range(steps):
        plant.step(command)
        rows.append(plant.measure())
    return np.swapaxes(rows, 0, 1)
