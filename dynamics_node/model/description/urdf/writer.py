"""Converting to and from URDF."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from lxml.builder import E

from dynamics_node.model.description.base import ZERO, Description, Joint, Link
from dynamics_node.model.description.markup import Element, number_text, numbers, parse_xml
from dynamics_node.model.description.placement import angles_of, placement
from dynamics_node.model.description.shapes import SIZES, Shape
from dynamics_node.model.description.urdf import Urdf, origin_angles
from dynamics_node.model.description.writer import Target, Writer

_SIZES = {kind: parts for kind, parts in SIZES.items() if kind != "ellipsoid"}


class UrdfWriter(Writer):
    """Writes version 1.0, the only one that ROS 2 Jazzy loads."""

    format = Urdf()

    def shapes(self, description: Description) -> list[Shape]:
        """Return the visuals, with their colours, and the collisions."""
        root = parse_xml(description.xml, "The robot description")
        colors = {x.get("name"): x.find("color") for x in root.xpath("//material[color]")}
        found = []
        for geometry in root.xpath("link/*[self::visual or self::collision]/geometry/*[1]"):
            element = geometry.getparent().getparent()
            link, kind = element.getparent().get("name"), str(geometry.tag)
            owner, origin = f"link '{link}'", element.find("origin")
            parts = _SIZES.get(kind, {}).items()
            size = [x for key, n in parts for x in numbers(geometry, key, owner, (1.0,) * n)]
            pose = placement(numbers(origin, "xyz", owner, ZERO), origin_angles(origin, owner))
            if (color := element.find("material/color")) is None:
                color = colors.get(element.xpath("string(material/@name)"))
            rgba = () if color is None else numbers(color, "rgba", owner, (1.0,) * 4)
            mesh, collides = geometry.get("filename", ""), element.tag == "collision"
            found.append(Shape(link, kind, tuple(size), pose, collides, mesh, rgba))
        return found

    def create(self, description: Description, shapes: list[Shape], target: Target) -> Element:
        """Return links and joints. A capsule becomes a cylinder and two spheres."""
        links = {name: E.link(name=name) for name in description.links}
        for index, shape in enumerate(part for whole in shapes for part in _parts(whole)):
            if shape.kind in _SIZES and (shape.mesh or shape.kind != "mesh"):
                links[shape.link].append(_shape(shape, target, f"color_{index}"))
            else:
                target.leave_out(shape)
        for joint in description.joints.values():
            if joint.kind in ("revolute", "prismatic") and math.isinf(joint.upper - joint.lower):
                sentence = (
                    "URDF needs a range for {}. Set one, or other programs will hold it still."
                )
                target.left_out.append((sentence, joint.name))
        joints = map(_joint, description.joints.values())
        root = E.robot(*links.values(), *joints, name=description.name or "robot")
        self.format.write(root, {k: x for k, x in description.links.items() if x != Link()}, {})
        return root

    def relocate(self, root: Element, target: Target) -> None:
        """Rewrite the relative paths of meshes and textures."""
        for element in root.xpath(
            "(//mesh | //texture)[@filename][not(contains(@filename, '://'))]"
        ):
            if target.finder.folder and not element.get("filename").startswith("/"):
                element.set("filename", target.path_to(target.finder.find(element.get("filename"))))


def _parts(shape: Shape) -> Iterator[Shape]:
    if shape.kind != "capsule":
        yield shape
        return
    radius, length = shape.size
    yield replace(shape, kind="cylinder")
    for end in (-length / 2, length / 2):
        pose = shape.pose * placement((0.0, 0.0, end), ZERO)
        yield replace(shape, kind="sphere", size=(radius,), pose=pose)


def _shape(shape: Shape, target: Target, material: str) -> Element:
    size = iter(shape.size)
    sizes = {key: number_text(*islice(size, count)) for key, count in _SIZES[shape.kind].items()}
    geometry = E(shape.kind, sizes | ({"filename": target.uri(shape.mesh)} if shape.mesh else {}))
    xyz, rpy = number_text(*shape.pose.translation), number_text(*angles_of(shape.pose.rotation))
    element = E(
        "collision" if shape.collides else "visual",
        E.origin(xyz=xyz, rpy=rpy),
        E.geometry(geometry),
    )
    if shape.color and not shape.collides:
        element.append(E.material(E.color(rgba=number_text(*shape.color)), name=material))
    return element


def _joint(joint: Joint) -> Element:
    element = E.joint(
        E.parent(link=joint.parent),
        E.child(link=joint.child),
        E.origin(xyz=number_text(*joint.xyz), rpy=number_text(*joint.rpy)),
        name=joint.name,
        type=joint.kind if joint.movable else "fixed",
    )
    if joint.movable:
        element.append(E.axis(xyz=number_text(*joint.axis)))
    if joint.kind in ("revolute", "prismatic"):
        element.append(E.limit(effort="0", velocity="0"))  # required; zero stands for unknown
    if mimic := joint.mimic:
        ratio, offset = number_text(mimic.multiplier), number_text(mimic.offset)
        element.append(E.mimic(joint=mimic.leader, multiplier=ratio, offset=offset))
    return element
