"""Poses, and the mass of a ``moveit_msgs/CollisionObject``: its shapes at one density."""

import math
from typing import Any

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.files.messages.values import Message, entries, finite, part
from dynamics_node.model.loads import Payload, as_inertia, from_inertia
from dynamics_node.model.poses import make_pose
from dynamics_node.sizes import MAX_SHAPE_PARTS, check_size

_BOX, _SPHERE, _CYLINDER, _CONE, _PRISM = range(1, 6)  # shape_msgs/SolidPrimitive
_DIMENSIONS = {_BOX: 3, _SPHERE: 1, _CYLINDER: 2, _CONE: 2, _PRISM: 1}
_THINNEST = 1e-6  # [m]; so that a flat shape has a share of the mass
_LARGEST = 1e6  # [m]


def read_pose(message: Any, place: str) -> Array:
    """Return a Pose or a Transform, shape (4, 4). As in MoveIt, no quaternion is no rotation."""
    keys = ("translation", "rotation")
    if not (isinstance(message, dict) and message.keys() & keys):
        keys = ("position", "orientation")
    position, turn = (part(message, key, place) for key in keys)
    quaternion = np.array(coordinates(turn, place, "xyzw"))
    if "w" not in turn or not quaternion.any():
        quaternion[3] = 1.0  # the message's default
    return make_pose(coordinates(position, place), quaternion / math.hypot(*quaternion))


def pose_message(pose: Array, keys: tuple[str, str] = ("position", "orientation")) -> Message:
    """Return the Pose of a (4, 4) transform; or with other ``keys``, the Transform."""
    values = pin.SE3ToXYZQUAT(pin.SE3(pose)).tolist()
    halves = dict(zip("xyz", values[:3], strict=True)), dict(zip("xyzw", values[3:], strict=True))
    return dict(zip(keys, halves, strict=True))


def coordinates(message: Any, place: str, axes: str = "xyz") -> list[float]:
    """Return the numbers of a Point, Vector3 or Quaternion."""
    if not isinstance(message, dict) or message.keys() - set("xyzw"):
        raise InputError(f"{place} has a malformed vector. Write it as {{x: 0, y: 0, z: 0.1}}.")
    return [finite(message.get(axis, 0), axis, place, _LARGEST) for axis in axes]


def count_parts(solid: Message, place: str) -> int:
    """Return how many shapes, vertices and triangles there are to read."""
    shapes = [*entries(solid.get("primitives"), "primitives", place)]
    shapes += entries(solid.get("meshes"), "meshes", place)
    check_size(place, len(shapes), MAX_SHAPE_PARTS // 1000, "shapes", "Simplify it.")
    lists = [part(shape, "polygon", place).get("points") for shape in shapes]
    lists += [shape.get(key) for shape in shapes if shape for key in ("vertices", "triangles")]
    return 100 * len(shapes) + sum(len(item) for item in lists if isinstance(item, list))


def read_body(solid: Message, mass: float, place: str) -> Payload:
    """Return a body of this mass [kg] in the object's frame. Without shapes, it is a point."""
    total = pin.Inertia.Zero()  # of unit density
    for kind, key, read in (("primitives", "primitive", _primitive), ("meshes", "mesh", _mesh)):
        shapes = entries(solid.get(kind), kind, place)
        poses = entries(solid.get(f"{key}poses"), f"{key}_poses", place)
        if len(poses) > len(shapes):
            raise InputError(f"{place} has more {key}_poses than {kind}. Give one for each.")
        for index, shape in enumerate(shapes):
            pose = read_pose(poses[index] if index < len(poses) else None, place)
            total += pin.SE3(pose).act(read(shape or {}, place))
    body = pin.Inertia(mass, total.lever, total.inertia * (mass / (total.mass or 1.0)))
    frame = str(part(solid, "header", place).get("frameid") or "").lstrip("/")
    return Payload(*from_inertia(pin.SE3(read_pose(solid.get("pose"), place)).act(body)), frame)


def box_message(body: Payload) -> Message:
    """Return the fields of a CollisionObject that :func:`read_body` reads as ``body``."""
    inertia, pose = as_inertia(body), np.eye(4)
    moments, axes = np.linalg.eigh(inertia.inertia)
    pose[:3, :3], pose[:3, 3] = axes * np.sign(np.linalg.det(axes)), inertia.lever
    sides = np.sqrt(6 * np.maximum(moments.sum() - 2 * moments, 0) / (body.mass or 1.0))
    box = {"type": _BOX, "dimensions": sides.tolist()}
    return {"header": {"frame_id": body.frame}, "pose": pose_message(pose), "primitives": [box]}


def _primitive(shape: Message, place: str) -> pin.Inertia:
    kind = finite(shape.get("type", 0), "type", place)
    given = entries(shape.get("dimensions"), "dimensions", place)[:3]
    sizes = [finite(size, "dimensions", place, _LARGEST) for size in given]
    if len(sizes) < _DIMENSIONS.get(int(kind), 4) or min(sizes) < 0 or kind % 1:
        raise InputError(
            f"{place} has a primitive of type {kind:g} with the dimensions {sizes}. Give a box (1) "
            "three sides, a sphere (2) its radius, a cylinder (3) or cone (4) height and radius."
        )
    sizes = [max(size, _THINNEST) for size in sizes]
    if kind == _BOX:
        return pin.Inertia.FromBox(math.prod(sizes), *sizes)
    if kind == _SPHERE:
        return pin.Inertia.FromSphere(4 / 3 * math.pi * sizes[0] ** 3, sizes[0])
    if kind == _PRISM:
        outline = _points(part(shape, "polygon", place).get("points"), "points", place)[:, :2]
        ends = [np.insert(outline, 2, side * sizes[0] / 2, axis=1) for side in (-1, 1)]
        return _bounding_box(np.vstack(ends))
    height, radius = sizes[:2]
    volume = math.pi * radius**2 * height
    if kind == _CYLINDER:
        return pin.Inertia.FromCylinder(volume, radius, height)
    # A cone's origin is at half its height, and its tip points along z.
    across, along = 3 / 20 * radius**2 + 3 / 80 * height**2, 3 / 10 * radius**2
    tensor = volume / 3 * np.diag([across, across, along])
    return pin.Inertia(volume / 3, np.array([0.0, 0.0, -height / 4]), tensor)


def _mesh(shape: Message, place: str) -> pin.Inertia:
    """Return the solid that a mesh encloses; or if it is not closed, its bounding box."""
    vertices = _points(shape.get("vertices"), "vertices", place)
    try:
        faces = entries(shape.get("triangles"), "triangles", place)
        indices = np.array([face["vertexindices"][:4] for face in faces], dtype=np.uint32)
        middle = vertices.mean(axis=0)
        corners = vertices[indices.reshape(len(faces), 3)] - middle
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{place} has a malformed mesh. Give each triangle three vertex_indices."
        ) from error
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    volumes = np.linalg.det(corners) / 6  # signed, of the tetrahedra from the middle
    volume, box = volumes.sum(), _bounding_box(vertices)
    if np.linalg.norm(areas.sum(axis=0)) > 1e-4 * np.abs(areas).sum() or abs(volume) < 1e-15:
        return box
    shares, sums = volumes / volume, corners.sum(axis=1)
    centre = shares @ sums / 4
    points = np.concatenate([corners, sums[:, None]], axis=1)
    spread = np.einsum("t,tki,tkj->ij", shares, points, points) / 20 - np.outer(centre, centre)
    if np.linalg.eigvalsh(spread)[0] < 0:  # its triangles do not all face outward
        return box
    tensor = abs(volume) * (np.trace(spread) * np.eye(3) - spread)
    return pin.Inertia(abs(volume), middle + centre, (tensor + tensor.T) / 2)


def _points(value: Any, key: str, place: str) -> Array:
    points = [coordinates(point, place) for point in entries(value, key, place)]
    if not points:
        raise InputError(f"{place} has a shape without {key}. Give them, or remove the shape.")
    return np.array(points)


def _bounding_box(points: Array) -> pin.Inertia:
    sides = np.maximum(np.ptp(points, axis=0), _THINNEST)
    box = pin.Inertia.FromBox(sides.prod(), *sides)
    return pin.Inertia(box.mass, (points.min(axis=0) + points.max(axis=0)) / 2, box.inertia)
