"""MuJoCo, loaded from the same URDF text: an independent oracle and plant."""

from xml.etree import ElementTree

import numpy as np
import pytest


class MujocoRobot:
    """A frictionless MuJoCo model behind one coordinate for each of ``joints``.

    Other joints follow their leader if they mimic one, and otherwise stand at zero.
    """

    def __init__(self, xml, joints, *, armature=0.0, mass_scale=1.0, period=0.001):
        self.mujoco = mujoco = pytest.importorskip("mujoco")
        tree = ElementTree.fromstring(xml.strip())
        for parent in [tree, *tree.findall("link")]:
            for child in list(parent):
                if child.tag not in ("link", "joint", "inertial"):
                    parent.remove(child)
        rules = {}
        for joint in tree.findall("joint"):
            mimic = joint.find("mimic")
            leader = joint.get("name") if mimic is None else mimic.get("joint")
            if mimic is not None:
                joint.remove(mimic)
            if leader not in joints:
                joint.set("type", "fixed")
            elif mimic is None:
                rules[joint.get("name")] = (leader, 1.0, 0.0)
            else:
                factors = float(mimic.get("multiplier", 1)), float(mimic.get("offset", 0))
                rules[joint.get("name")] = (leader, *factors)
        # Fusing bodies diagonalises their inertia again, which costs digits.
        options = ElementTree.SubElement(tree, "mujoco")
        ElementTree.SubElement(options, "compiler", fusestatic="false")
        self.model = model = mujoco.MjModel.from_xml_string(ElementTree.tostring(tree, "unicode"))
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONSTRAINT
        model.opt.timestep = period
        model.opt.integrator = mujoco.mjtIntegrator.mjINT_RK4
        model.dof_damping[:] = 0
        model.jnt_actfrclimited[:] = 0
        model.body_mass[:] *= mass_scale
        model.body_inertia[:] *= mass_scale
        self.selection = np.zeros((model.nv, len(joints)))
        self.offset = np.zeros(model.nv)
        for name, (leader, multiplier, offset) in rules.items():
            row = model.joint(name).dofadr[0]
            self.selection[row, list(joints).index(leader)], self.offset[row] = multiplier, offset
        self.dofs = [model.joint(name).dofadr[0] for name in joints]
        model.dof_armature[self.dofs] = armature
        self.data = mujoco.MjData(model)
        mujoco.mj_setConst(model, self.data)

    @property
    def position(self):
        return self.data.qpos[self.dofs].copy()

    @property
    def velocity(self):
        return self.data.qvel[self.dofs].copy()

    def place(self, q, v=None):
        self.data.qpos[:] = self.selection @ q + self.offset
        self.data.qvel[:] = 0 if v is None else self.selection @ v

    def inverse_dynamics(self, q, v, a):
        self.place(q, v)
        self.data.qacc[:] = self.selection @ a
        self.mujoco.mj_inverse(self.model, self.data)
        return self.data.qfrc_inverse @ self.selection

    def step(self, effort):
        """Apply joint efforts for one period. Mimic joints are not held, so command none."""
        self.data.qfrc_applied[self.dofs] = effort
        self.mujoco.mj_step(self.model, self.data)
