"""Drives that turn with several joints: differential wrists, coupled wrists and belts."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from dynamics_node.arrays import Array, frozen
from dynamics_node.model.actuators import Actuator
from dynamics_node.model.description import Description
from dynamics_node.model.drives.base import Drives
from dynamics_node.model.drives.independent import IndependentDrives
from dynamics_node.model.selection import commanded_joints
from dynamics_node.model.transmissions import choose_transmissions
from dynamics_node.parameters.model import ModelParameters


class CoupledDrives(Drives):
    """T has a block for each of ``transmissions``, and is the identity elsewhere."""

    def __init__(
        self, by_joint: Mapping[str, Actuator], description: Description, params: ModelParameters
    ) -> None:
        joints = tuple(by_joint)
        self.transmissions = choose_transmissions(description, joints, params).in_force
        matrix, inverse = np.eye(len(joints)), np.eye(len(joints))
        for item in self.transmissions:
            own = [joints.index(name) for name in item.joints]
            block = np.reshape(item.matrix, (len(own), -1))
            matrix[np.ix_(own, own)], inverse[np.ix_(own, own)] = block, np.linalg.inv(block)
        self.matrix, self._inverse = frozen(matrix), frozen(inverse)
        super().__init__(by_joint, description, params)
        self.coupled = np.isin(joints, [name for x in self.transmissions for name in x.joints])
        self.couples = True
        if any(item.joint_side for item in by_joint.values()):
            own_terms = {
                name: replace(x.joint_side or Actuator(), friction_velocity=x.friction_velocity)
                for name, x in by_joint.items()
            }
            self.joint_side = IndependentDrives(own_terms, description, params)

    @classmethod
    def applies(cls, description: Description, parameters: ModelParameters, /) -> bool:
        """Tell whether a transmission is in force."""
        joints = commanded_joints(description, parameters)
        return bool(choose_transmissions(description, joints, parameters).in_force)

    def drive_velocity(self, v: Array) -> Array:
        """Return T v."""
        return v @ self.matrix.T

    def drive_effort(self, effort: Array) -> Array:
        """Return T^-T effort."""
        return effort @ self._inverse

    def joint_effort(self, effort: Array) -> Array:
        """Return T^T effort."""
        return effort @ self.matrix
