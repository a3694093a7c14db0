"""Models drawn from a fit's uncertainty: as robots, and as MuJoCo's arrays."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError, require
from dynamics_node.identification.fitting.bodies import as_payload, pseudo_inertia, with_links
from dynamics_node.model.description.base import Link
from dynamics_node.model.description.mjcf.drives import tendon_row
from dynamics_node.model.description.mjcf.fields import TERM_PARAMETERS
from dynamics_node.model.drives.base import as_plain_friction
from dynamics_node.model.in_force import carrying_link
from dynamics_node.model.robot import Robot

_OF_BODY = ("body_mass", "body_ipos", "body_inertia", "body_iquat")


class Draws:
    """Physically consistent models. ``draws[i]`` builds one as a :class:`Robot`, which is slower.

    The arrays have a row for each draw, and MuJoCo's names and conventions. As in an exported
    twin, tool and payload are part of the heaviest link that they are fixed to.

    Attributes:
        links: Those that vary or carry a load, in the order of the ``body_`` arrays.
        joints: The commanded joints and then their mimics, in the order of the ``dof_`` arrays.
        body_mass: Shape (draws, links) [kg].
        body_ipos: Shape (draws, links, 3): the centre of mass in the link's frame [m].
        body_inertia: Shape (draws, links, 3): the principal moments about it [kg m^2].
        body_iquat: Shape (draws, links, 4): their axes in the link's frame, as w, x, y, z.
        dof_armature: Shape (draws, joints). A leader has its mimics' part too, and a coupled joint
            has only what is not its motor's.
        dof_damping: Likewise, the viscous friction.
        dof_frictionloss: Likewise, the Coulomb friction.
        actuators: By parameter, shape (draws, n): all that varies in the drives. This includes
            coupled motors, and the terms that MuJoCo lacks.
    """

    def __init__(
        self,
        robot: Robot,
        count: int,
        bodies: Mapping[str, Array],
        actuators: dict[str, Array],
        *,
        carried: bool,
    ) -> None:
        """Vary ``robot`` by pseudo-inertias (count, 4, 4): of links, or one ``carried``."""
        self._robot, self._bodies, self._carried = robot, bodies, carried
        self.actuators = actuators
        loaded = self._loaded_links()
        self.links = tuple(loaded)
        pseudo = np.empty((count, len(loaded), 4, 4))
        for index, values in enumerate(loaded.values()):
            pseudo[:, index] = values
        self.body_mass, self.body_ipos, self.body_inertia, self.body_iquat = _principal(pseudo)
        joints = robot.description.joints.values()
        mimics = [x.name for x in joints if x.mimic and x.mimic.leader in robot.joints]
        self.joints = (*robot.joints, *mimics)
        dofs, drives = np.zeros((3, count, len(self.joints))), robot.drives
        shape = count, len(robot.joints)
        self._drives = {x: np.broadcast_to(self._drive(x), shape) for x in TERM_PARAMETERS.values()}
        for dof, term in zip(dofs, TERM_PARAMETERS.values(), strict=True):
            own = getattr(drives.joint_side, term) if drives.joint_side else 0.0
            dof[:, : len(robot.joints)] = np.where(drives.coupled, own, self._drives[term])
        self.dof_armature, self.dof_damping, self.dof_frictionloss = dofs

    def __len__(self) -> int:
        return len(self.body_mass)

    def __iter__(self) -> Iterator[Robot]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Robot:
        robot, index = self._robot, range(len(self))[index]
        if self._carried:
            ((frame, pseudo),) = self._bodies.items()
            return robot.with_payload(as_payload(pseudo[index], frame))
        changes: dict[str, float | None] = {}
        for term, values in self.actuators.items():
            for joint, value in zip(robot.joints, values[index].tolist(), strict=True):
                if np.isfinite(value):
                    changes[f"actuators.{joint}.{term}"] = value
                if term == "armature":
                    changes[f"actuators.{joint}.rotor_inertia"] = None
        links = {name: pseudo[index] for name, pseudo in self._bodies.items()}
        return with_links(robot, links, {}, changes)

    def apply(self, model: Any, index: int) -> None:
        """Put one draw into a ``mujoco.MjModel`` by name; a coupled motor goes into its tendon.

        This turns off MuJoCo's midphase of collision detection. Its boxes are kept in the inertial
        frames, so that some releases would miss contacts.

        Raises:
            InputError: If the model lacks a link, joint or tendon. It is then left as it was.
        """
        mujoco = require("mujoco", "Changing a MuJoCo model")
        bodies = [_named(model, "body", name).id for name in self.links]
        dofs = [_named(model, "joint", name).dofadr[0] for name in self.joints]
        coupled = np.flatnonzero(self._robot.drives.coupled)
        tendons = [self._tendon(model, drive) for drive in coupled.tolist()]
        for name in _OF_BODY:
            getattr(model, name)[bodies] = getattr(self, name)[index]
        for name, term in TERM_PARAMETERS.items():
            getattr(model, f"dof_{name}")[dofs] = getattr(self, f"dof_{name}")[index]
            getattr(model, f"tendon_{name}")[tendons] = self._drives[term][index, coupled]
        # The compiler takes shortcuts where frames coincide with the inertial one, which has moved.
        model.body_sameframe[bodies] = 0
        model.body_simple[bodies] *= model.body_dofnum[bodies] > 1
        model.geom_sameframe[np.isin(model.geom_bodyid, bodies)] = 0
        model.site_sameframe[np.isin(model.site_bodyid, bodies)] = 0
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_MIDPHASE)
        mujoco.mj_setConst(model, mujoco.MjData(model))

    def _drive(self, term: str) -> Array:
        """Return a term as the twin has it, with what stands in for saturating friction."""
        own, saturating, knee = (
            self.actuators.get(name, getattr(self._robot.drives, name))
            for name in (term, "saturating_friction", "saturation_velocity")
        )
        return own + as_plain_friction(saturating, knee).get(term, 0.0)

    def _tendon(self, model: Any, drive: int) -> int:
        joints, entries = self._robot.joints, self._robot.drives.matrix[drive].tolist()
        row = {name: x for name, x in zip(joints, entries, strict=True) if x}
        for tendon in range(model.ntendon):
            if tendon_row(model, tendon) == row:
                return tendon
        raise _lacking(f"fixed tendon for the drive of '{joints[drive]}'")

    def _loaded_links(self) -> dict[str, Array]:
        """Return the pseudo-inertia of each link that varies or carries, with what it carries."""
        robot, links = self._robot, {} if self._carried else dict(self._bodies)
        stated = [robot.parameters.tool] + [robot.payload] * (not self._carried)
        loads = [(x.frame, pseudo_inertia(Link.of(x))) for x in stated if x.mass]
        for frame, pseudo in [*loads, *(self._bodies.items() if self._carried else ())]:
            link, pose = carrying_link(robot, frame or robot.tool_frame)
            own = links.get(link, pseudo_inertia(robot.description.links[link]))
            links[link] = own + pose.homogeneous @ pseudo @ pose.homogeneous.T
        return links


def _named(model: Any, kind: str, name: str) -> Any:
    try:
        return getattr(model, kind)(name)
    except KeyError as error:
        raise _lacking(f"{kind} '{name}'") from error


def _lacking(what: str) -> InputError:
    return InputError(f"The MuJoCo model has no {what}. Load the MJCF of `dynamics export`.")


def _principal(pseudo: Array) -> tuple[Array, Array, Array, Array]:
    """Return the mass, its centre, the principal moments and their axes for shape (..., 4, 4)."""
    from scipy.spatial.transform import Rotation

    mass = pseudo[..., 3, 3].copy()
    center = pseudo[..., :3, 3] / mass[..., None]
    spread, axes = np.linalg.eigh(pseudo[..., :3, :3] - pseudo[..., :3, 3:] * center[..., None, :])
    axes *= np.sign(np.linalg.det(axes))[..., None, None]
    xyzw = Rotation.from_matrix(axes.reshape(-1, 3, 3)).as_quat() if mass.size else np.empty(0)
    moments = spread.sum(axis=-1, keepdims=True) - spread
    return mass, center, moments, np.roll(xyzw.reshape(*mass.shape, 4), 1, axis=-1)
