"""Rigid bodies as unknowns: their pseudo-inertia, and the efforts that it causes.

The pseudo-inertia is J = integral of [x; 1] [x; 1]^T dm, shape (4, 4). Efforts are linear in it,
and a real body has it exactly if it is positive definite (Wensing, Kim and Slotine, 2018).
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from dynamics_node.arrays import Array, Mask, rms
from dynamics_node.errors import InputError
from dynamics_node.model.description import parse_description, with_values
from dynamics_node.model.description.base import Link
from dynamics_node.model.loads import Payload, inertia_entries, inertia_tensor
from dynamics_node.model.plausibility import sample_poses
from dynamics_node.model.robot import Robot

_MINOR_SHARE = 0.05  # of a rigid group's mass; lighter links keep their values, if possible ones


def _symmetric_basis() -> Array:
    basis = np.zeros((10, 4, 4))
    for index, (row, column) in enumerate(zip(*np.triu_indices(4), strict=True)):
        basis[index, row, column] = basis[index, column, row] = 1 if row == column else 0.5**0.5
    return basis


BASIS = _symmetric_basis()  # orthonormal; its last element changes the mass alone


def pseudo_inertia(link: Link) -> Array:
    """Return J of a link."""
    point, tensor = np.append(link.center_of_mass, 1.0), inertia_tensor(link.inertia)
    pseudo: Array = link.mass * np.outer(point, point)
    pseudo[:3, :3] += np.trace(tensor) / 2 * np.eye(3) - tensor
    return pseudo


def as_payload(pseudo: Array, frame: str) -> Payload:
    """Return the mass, centre and inertia of a positive definite J."""
    mass = float(pseudo[3, 3])
    center = pseudo[:3, 3] / mass
    spread = pseudo[:3, :3] - mass * np.outer(center, center)
    tensor = np.trace(spread) * np.eye(3) - spread
    return Payload(mass, tuple(center), inertia_entries(tensor), frame)


def with_links(
    robot: Robot,
    links: Mapping[str, Array],
    dynamics: Mapping[str, Mapping[str, float]],
    changes: Mapping[str, Any],
) -> Robot:
    """Return a robot whose description has these J and joint ``dynamics``, with ``changes``."""
    bodies = {name: as_payload(pseudo, "") for name, pseudo in links.items()}
    xml = with_values(robot.description.xml, bodies, dynamics)
    description = parse_description(xml, "The identified description", robot.description.finder)
    return robot.with_parameters(changes, description=description)


@dataclass(frozen=True, eq=False)
class Body:
    """A body with ten unknowns x: J = ``pseudo`` + ``root`` (x . BASIS) ``root``^T.

    With ``root`` ``root``^T near J itself, |x| is the relative change of the body, whatever its
    frame and units (Lee, Wensing and Park, 2020). That is what the fit keeps small.

    Attributes:
        link: The link in whose frame J is given.
        pseudo: J before the fit.
        root: Shape (4, 4).
    """

    link: str
    pseudo: Array
    root: Array

    @classmethod
    def near(cls, link: str, pseudo: Array, mass: float, radius: float) -> "Body":
        """Let a body vary by its own size, plus that of ``mass`` spread over ``radius``."""
        own = max(float(pseudo[3, 3]), 0.0)
        center = pseudo[:3, 3] / own if own else np.zeros(3)
        moments, axes = np.linalg.eigh(pseudo[:3, :3] - own * np.outer(center, center))
        spread = (axes * (np.abs(moments) + (own + mass) * radius**2)) @ axes.T
        root = np.eye(4)
        root[:3, :3] = np.linalg.cholesky(spread)
        root[:, 3] = np.append(center, 1.0) * (own + mass) ** 0.5
        return cls(link, pseudo, root)

    @property
    def directions(self) -> Array:
        """Shape (10, 4, 4): dJ/dx."""
        return self.root @ BASIS @ self.root.T

    def changed(self, x: Array) -> Array:
        """Return J for these values of the unknowns, shape (..., 10)."""
        return self.pseudo + np.tensordot(x, self.directions, 1)

    def deviations(self, x: Array, covariance: Array) -> tuple[float, Array]:
        """Return the standard deviations of the mass and, shape (3,), of its centre."""
        last, slopes = self.changed(x)[:, 3], self.directions[:, :, 3].copy()
        slopes[:, :3] = (slopes[:, :3] - np.outer(slopes[:, 3], last[:3] / last[3])) / last[3]
        spread = np.sqrt(np.einsum("ki,kl,li->i", slopes, covariance, slopes))
        return float(spread[3]), spread[:3]

    def relative(self) -> Array:
        """Return the R for which J is positive definite exactly if R + x . BASIS is."""
        inverse = np.linalg.inv(self.root)
        result: Array = inverse @ self.pseudo @ inverse.T
        return result


def reach(robot: Robot) -> float:
    """Return the length of the longest chain of moving links [m], as a scale."""
    model = robot.body.model
    lengths = np.zeros(model.njoints)
    for joint in range(1, model.njoints):
        if parent := model.parents[joint]:
            step = np.linalg.norm(model.jointPlacements[joint].translation)
            lengths[joint] = lengths[parent] + step
    ends = lengths + [np.linalg.norm(inertia.lever) for inertia in model.inertias]
    return max(float(ends[1:].max()), 0.1)


def moving_mass(robot: Robot) -> float:
    """Return the mass of all that the joints carry [kg], as a scale."""
    return float(sum(inertia.mass for inertia in list(robot.body.model.inertias)[1:]))


def typical_mass(robot: Robot, efforts: Array) -> float:
    """Return the mass that would cause efforts of this size [kg], as a scale."""
    return float(rms(efforts).max()) / (10 * reach(robot))


def link_bodies(robot: Robot, some_mass: float) -> list[Body]:
    """Return the moving links as unknowns.

    Links that fixed or locked joints join are unknowns each, so that each stays a real body. A
    group with no mass at all gets a body on its first link, which may vary by ``some_mass``.
    """
    groups: dict[int, dict[str, Array]] = defaultdict(dict)
    for name, link in robot.description.links.items():
        if joint := _frame(robot, name).parentJoint:
            groups[joint][name] = pseudo_inertia(link)
    masses = {key: sum(J[3, 3] for J in links.values()) for key, links in groups.items()}
    usual = float(np.mean(list(masses.values())))
    size = reach(robot)
    bodies = []
    for joint, links in sorted(groups.items()):
        if masses[joint] > 1e-3 * usual:
            bodies += [
                Body.near(name, J, 0.1 * usual * J[3, 3] / masses[joint], 0.03 * size)
                for name, J in links.items()
                if J[3, 3] >= min(_MINOR_SHARE, 1 / len(links)) * masses[joint]
                or (J[3, 3] > 0 and np.linalg.eigvalsh(J)[0] <= 0)
            ]
        else:
            child = robot.description.joints[robot.body.model.names[joint]].child
            bodies.append(Body.near(child, links[child], usual or some_mass, 0.2 * size))
    return bodies


def _frame(robot: Robot, link: str) -> Any:
    return robot.body.model.frames[robot.body.frame_id(link)]


def carried_body(robot: Robot, link: str) -> Body:
    """Return a payload on ``link`` as unknowns: nothing, give or take a tenth of the robot."""
    if not _frame(robot, link).parentJoint:
        raise InputError(
            f"No commanded joint carries the link '{link}', so efforts say nothing of a payload "
            "there. Name the link that holds it."
        )
    return Body.near(link, np.zeros((4, 4)), 0.1 * moving_mass(robot) or 1.0, 0.15 * reach(robot))


class Regressor:
    """The efforts that a unit of each unknown of some bodies adds."""

    def __init__(self, robot: Robot, bodies: list[Body]) -> None:
        self._body = robot.body
        self._to_pinocchio = np.zeros((10 * self._body.model.nv, 10 * len(bodies)))
        rows, columns = np.tril_indices(3)
        for index, body in enumerate(bodies):
            frame = _frame(robot, body.link)
            J = frame.placement.homogeneous @ body.directions @ frame.placement.homogeneous.T
            tensor = np.einsum("kii,ab->kab", J[:, :3, :3], np.eye(3)) - J[:, :3, :3]
            # Pinocchio's order: m, m c, then ixx, ixy, iyy, ixz, iyz, izz about the origin.
            block = np.vstack([J[:, 3, 3], J[:, :3, 3].T, tensor[:, rows, columns].T])
            row = 10 * (frame.parentJoint - 1)
            self._to_pinocchio[row : row + 10, 10 * index : 10 * index + 10] = block

    def __call__(self, q: Array, v: Array, a: Array) -> Array:
        """Return shape (n, samples, unknowns) for motion of shape (samples, n)."""
        body, unknowns = self._body, self._to_pinocchio.shape[1]
        result = np.empty((q.shape[1], len(q), unknowns))
        for start in range(0, len(q) if unknowns else 0, 512):
            rows = slice(start, start + 512)
            columns = body.regressor(q[rows], v[rows], a[rows])
            result[:, rows] = columns.swapaxes(0, 1) @ self._to_pinocchio
        return result


def _any_motion(robot: Robot, bodies: list[Body]) -> Array:
    q = sample_poses(robot.limits, 60)
    v, a = np.random.default_rng(0).normal(size=(2, *q.shape))
    return Regressor(robot, bodies)(q, v, a).reshape(q.size, -1)


def visible_combinations(robot: Robot, bodies: list[Body]) -> int:
    """Return how many combinations of the unknowns show in the efforts of any motion at all."""
    singular = np.linalg.svd(_any_motion(robot, bodies), compute_uv=False)
    return int((singular > 1e-7 * singular[0]).sum())


def visible_center(robot: Robot, carried: Body) -> Mask:
    """Return which coordinates of a payload's centre show in any effort; a planar arm has two."""
    sizes = np.linalg.norm(_any_motion(robot, [carried]), axis=0)
    visible: Mask = sizes @ np.abs(BASIS[:, :3, 3]) > 1e-7 * sizes.max()
    return visible
