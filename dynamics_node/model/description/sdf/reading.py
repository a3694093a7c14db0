"""The links and joints of an SDF model, as a description."""

from collections.abc import Iterator
from dataclasses import replace

import pinocchio as pin

from dynamics_node.errors import ModelError
from dynamics_node.model.description.assembly import WORLD, Assembly, Freedom, is_upright
from dynamics_node.model.description.base import (
    INERTIA_ATTRIBUTES,
    Description,
    Joint,
    Link,
    describe,
    named_together,
)
from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.placement import joined, moved
from dynamics_node.model.description.sdf.document import is_true, value, values
from dynamics_node.model.description.sdf.frames import Frames, stated_pose
from dynamics_node.model.description.sdf.geometry import shape_of
from dynamics_node.model.description.sdf.joints import freedoms
from dynamics_node.model.description.sdf.unread import unread

_WATER = 1000.0  # [kg/m³], the default density


def described(model: Element) -> Description:
    """Return the robot in a ``<model>``. Its frames become links without mass."""
    frames = Frames(model)
    links, joints, named = (frames.all(tag) for tag in ("link", "joint", "frame"))
    if not links:
        raise ModelError("its model has no <link>. Give the robot's own file.")
    tree = Assembly({WORLD, *links, *joints, *named})
    try:
        _assemble(tree, frames)
    except RecursionError as error:
        raise ModelError(
            "its poses refer to each other too deeply. Give some in the model."
        ) from error
    found = describe(model.get("name", ""), "", tree.links, tree.joints)
    assumed = [
        ("{} has no <mass>, so SDF gives it 1 kg and 1 kg m².", name)
        for name, link in links.items()
        if not (link.xpath("inertial/mass") or is_true(link.xpath("string(inertial/@auto)")))
    ]
    path = next((x for x in ("gravity", "physics/gravity") if model.xpath(f"../{x}")), "")
    gravity = values(model.getparent(), path, "the world", (0.0, 0.0, -9.8)) if path else None
    warnings = (*found.warnings, *named_together(assumed))
    return replace(found, warnings=warnings, unmodelled=tuple(unread(frames)), gravity=gravity)


def _assemble(tree: Assembly, frames: Frames) -> None:
    def attach(parent: Element | None, child: Element | None, moves: list[Freedom]) -> None:
        pose = frames.pose(parent).inverse() * frames.pose(child)
        if parent is None:
            tree.links.setdefault(WORLD, Link())
        tree.attach(frames.name(parent), frames.name(child), pose, moves)

    links = frames.all("link")
    tree.links = {name: _link(frames, link) for name, link in links.items()}
    for joint in frames.all("joint").values():
        if joint.get("type") != "gearbox":
            parent, child = (frames.link_of(frames.end(joint, x)) for x in ("parent", "child"))
            if child is None:
                raise ModelError(
                    f"{frames.owner(joint)} has the world as its child. Swap its ends."
                )
            attach(parent, child, freedoms(frames, joint, child))
    children = {joint.child for joint in tree.joints}
    roots = [link for name, link in links.items() if name not in children]
    if len(roots) == 1 and WORLD not in tree.links and not is_upright(frames.pose(roots[0])):
        attach(None, roots[0], [Freedom(Joint(tree.new_name("base_joint"), "floating", "", ""))])
    for name, frame in frames.all("frame").items():
        if name in links:
            raise ModelError(f"a frame and a link are both named '{name}'. Rename one.")
        attach(frames.link_of(frame), frame, [])


def _link(frames: Frames, link: Element) -> Link:
    inertial, owner = link.find("inertial"), frames.owner(link)
    if inertial is not None and is_true(inertial.get("auto")):
        body = joined(list(_solids(frames, link, value(inertial, "density", owner, _WATER))))
        scale = value(inertial, "mass", owner, body.mass) / body.mass
        return Link(scale * body.mass, body.center_of_mass, tuple(scale * x for x in body.inertia))
    mass = value(inertial, "mass", owner, 1.0)
    if mass < 0:
        raise ModelError(f"{owner} has <mass>{mass:g}</mass>. A mass cannot be negative.")
    entries = (
        value(inertial, f"inertia/{x}", owner, float(x[1] == x[2])) for x in INERTIA_ATTRIBUTES
    )
    center = pin.SE3.Identity() if inertial is None else stated_pose(inertial, owner)
    return moved(Link(mass, inertia=tuple(entries)), center)


def _solids(frames: Frames, link: Element, density: float) -> Iterator[Link]:
    """Yield the masses of a link's collisions, for ``<inertial auto="true">``."""
    owner = frames.owner(link)
    for collision in link.findall("collision") or [link]:
        shape = shape_of(frames, collision, link)
        solid = shape and shape.solid(value(collision, "density", owner, density))
        if not (solid and solid.mass > 0):
            raise ModelError(
                f"{owner} asks for an automatic inertia, which needs collisions that are boxes, "
                "spheres, cylinders, capsules or ellipsoids. Give its <mass> and <inertia>."
            )
        yield solid
