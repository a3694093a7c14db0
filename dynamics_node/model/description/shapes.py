"""What links look like and collide with, for an export. Dynamics never needs it."""

import math
from dataclasses import dataclass

import pinocchio as pin

from dynamics_node.model.description.base import Link
from dynamics_node.model.loads import from_inertia

# By kind of shape: what gives its size in SDF and URDF, and how many numbers each holds.
SIZES = {
    "box": {"size": 3},
    "sphere": {"radius": 1},
    "cylinder": {"radius": 1, "length": 1},
    "capsule": {"radius": 1, "length": 1},
    "ellipsoid": {"radii": 3},
    "mesh": {"scale": 3},
}


@dataclass(frozen=True, eq=False)
class Shape:
    """One visual or collision shape.

    Attributes:
        link: The link that it is on.
        kind: box, sphere, cylinder, capsule, ellipsoid or mesh; or another, which is not exported.
        size: [m]: a box's edges; the radius, and the length along z; the three radii. For a mesh,
            its scale.
        pose: In the link.
        collides: Whether it is a collision shape, and not a visual one.
        mesh: The file's path or address.
        color: Red, green, blue and alpha; or empty.
    """

    link: str
    kind: str
    size: tuple[float, ...]
    pose: pin.SE3
    collides: bool
    mesh: str = ""
    color: tuple[float, ...] = ()

    def solid(self, density: float) -> Link | None:
        """Return its mass in the link when it is filled; None unless it is a primitive."""
        size = self.size * 3 if self.kind == "sphere" else self.size
        if self.kind in ("sphere", "ellipsoid"):
            body = pin.Inertia.FromEllipsoid(density * 4 / 3 * math.pi * math.prod(size), *size)
        elif self.kind == "box":
            body = pin.Inertia.FromBox(density * math.prod(size), *size)
        elif self.kind == "cylinder":
            body = pin.Inertia.FromCylinder(density * math.pi * size[0] ** 2 * size[1], *size)
        elif self.kind == "capsule":
            volume = math.pi * size[0] ** 2 * (size[1] + 4 / 3 * size[0])
            body = pin.Inertia.FromCapsule(density * volume, *size)
        else:
            return None
        return Link(*from_inertia(self.pose.act(body)))
