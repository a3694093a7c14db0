"""MuJoCo with a free root link, in FloatingRobot's coordinates, and the H1 on its feet."""

from xml.etree import ElementTree

import numpy as np
import pytest

from dynamics_node import FloatingRobot
from dynamics_node.control.whole_body import Contact
from support.robots import shared

# The underside of the collision box of each ankle link.
H1_SOLE = [(x, y, -0.062) for x in (-0.09, 0.19) for y in (-0.015, 0.015)]


def standing_h1(**params):
    """Return the H1, and its position with bent knees and level feet."""
    robot = FloatingRobot.from_urdf(shared("robots/unitree_h1.urdf"), params)
    bends = {"hip_pitch_joint": -0.4, "knee_joint": 0.8, "ankle_joint": -0.4}
    joints = [bends.get(name.partition("_")[2], 0.0) for name in robot.joints]
    return robot, np.array([0, 0, 0.973, 0, 0, 0, 1, *joints])


def h1_feet(**ground):
    return [Contact(f"{side}_ankle_link", H1_SOLE, **ground) for side in ("left", "right")]


class MujocoFloating:
    """A frictionless oracle for a robot whose every joint is commanded."""

    def __init__(self, robot):
        self.mujoco = mujoco = pytest.importorskip("mujoco")
        description = robot.fixed.description
        tree = ElementTree.fromstring(description.xml.strip())
        for parent in [tree, *tree.findall("link")]:
            for child in list(parent):
                if child.tag not in ("link", "joint", "inertial"):
                    parent.remove(child)
        tree.extend(
            ElementTree.fromstring(
                f"""<added><link name="world"/><mujoco><compiler fusestatic="false"/></mujoco>
                <joint name="free" type="floating">
                  <parent link="world"/><child link="{description.root}"/>
                </joint></added>"""
            )
        )
        self.model = model = mujoco.MjModel.from_xml_string(ElementTree.tostring(tree, "unicode"))
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        model.dof_damping[:] = 0
        self.dofs = np.array([model.joint(name).dofadr[0] for name in robot.joints])
        model.dof_armature[self.dofs] = robot.fixed.drives.armature
        self.data, self._root = mujoco.MjData(model), description.root

    @staticmethod
    def pushes(contacts, solution):
        """Return a whole-body solution's contact forces, for :meth:`forward_dynamics`."""
        return [
            (contact.frame, point, force)
            for contact, forces in zip(contacts, solution.contact_forces_in_world, strict=True)
            for point, force in zip(contact.points_in_frame, forces, strict=True)
        ]

    def forward_dynamics(self, q, v, effort, pushes=()):
        """Return the accelerations; ``pushes`` are (link, point in it, force in the world)."""
        mujoco, model, data = self.mujoco, self.model, self.data
        data.qpos[:7], data.qpos[self.dofs + 1] = q[[0, 1, 2, 6, 3, 4, 5]], q[7:]
        mujoco.mj_forward(model, data)
        rotation = data.body(self._root).xmat.reshape(3, 3).copy()  # MuJoCo's spin is local
        data.qvel[:6], data.qvel[self.dofs] = [*v[:3], *(v[3:6] @ rotation)], v[6:]
        data.qfrc_applied[:] = 0
        data.qfrc_applied[self.dofs] = effort
        for link, point, force in pushes:
            body = data.body(link)
            place = body.xpos + body.xmat.reshape(3, 3) @ point
            mujoco.mj_applyFT(model, data, force, np.zeros(3), place, body.id, data.qfrc_applied)
        mujoco.mj_forward(model, data)
        return np.concatenate([data.qacc[:3], rotation @ data.qacc[3:6], data.qacc[self.dofs]])

    def link_acceleration(self, link, point=(0.0, 0.0, 0.0)):
        """Return a point's acceleration, then the angular one, after the last forward dynamics."""
        mujoco, model, data = self.mujoco, self.model, self.data
        body, (jacobian, rate) = data.body(link), np.zeros((2, 6, model.nv))
        place = body.xpos + body.xmat.reshape(3, 3) @ point
        mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], place, body.id)
        mujoco.mj_jacDot(model, data, rate[:3], rate[3:], place, body.id)
        return jacobian @ data.qacc + rate @ data.qvel
