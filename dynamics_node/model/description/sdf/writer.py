"""Converting to and from SDF."""

from itertools import islice

from lxml.builder import E

from dynamics_node.errors import ModelError
from dynamics_node.model.description.assembly import WORLD, unused_name
from dynamics_node.model.description.base import Description, Joint, Link
from dynamics_node.model.description.markup import Element, child, number_text, parse_xml
from dynamics_node.model.description.placement import angles_of
from dynamics_node.model.description.sdf import Sdf
from dynamics_node.model.description.sdf.document import robot_model
from dynamics_node.model.description.sdf.editing import put
from dynamics_node.model.description.sdf.frames import Frames
from dynamics_node.model.description.sdf.geometry import shape_of
from dynamics_node.model.description.shapes import SIZES, Shape
from dynamics_node.model.description.writer import Target, Writer

_VERSION = "1.10"  # the first with <mimic>; Gazebo Harmonic reads it


class SdfWriter(Writer):
    """Writes one model that is fixed to the world."""

    format = Sdf()

    def shapes(self, description: Description) -> list[Shape]:
        """Return the visuals and collisions of all links."""
        frames = Frames(robot_model(parse_xml(description.xml, "The robot description")))
        links = frames.all("link").values()
        found = (
            shape_of(frames, x, link) for link in links for x in link.xpath("visual | collision")
        )
        return [shape for shape in found if shape]

    def new_names(self, description: Description) -> dict[str, str]:
        """Rename each link that has a joint's name, or the "::" that SDF keeps for nesting."""
        if nested := [name for name, x in description.joints.items() if "::" in name and x.movable]:
            raise ModelError(f"SDF allows no '::' in the joint '{nested[0]}'. Rename it.")
        taken = {*description.links, *description.joints}
        clashing = (
            name for name in description.links if name in description.joints or "::" in name
        )
        return {name: unused_name(f"{name.replace('::', '_')}_link", taken) for name in clashing}

    def create(self, description: Description, shapes: list[Shape], target: Target) -> Element:
        """Return links and joints. A fixed link with neither mass nor shape becomes a frame."""
        model, root = E.model(name=description.name or "robot"), description.root
        solid = {shape.link for shape in shapes} | {
            k for k, x in description.links.items() if x != Link()
        }
        links = {}
        if root != WORLD:
            links[root] = E.link(name=root)
            name = unused_name("world_joint", {*description.links, *description.joints})
            model.extend([links[root], _joint(Joint(name, "fixed", WORLD, root))])
        for joint in description.joints.values():
            pose = E.pose(number_text(*joint.xyz, *joint.rpy))
            if joint.parent != WORLD:
                pose.set("relative_to", joint.parent)
            if joint.movable or joint.child in solid or joint.parent == WORLD:
                links[joint.child] = E.link(pose, name=joint.child)
                model.extend([links[joint.child], _joint(joint)])
            else:
                model.append(E.frame(pose, name=joint.child, attached_to=joint.parent))
        for index, shape in enumerate(shapes):
            if shape.link not in links:
                target.left_out.append(("The shapes of the {} are left out.", WORLD))
            elif shape.kind in SIZES and (shape.mesh or shape.kind != "mesh"):
                links[shape.link].append(_shape(shape, target, index))
            else:
                target.leave_out(shape)
        document = E.sdf(model, version=_VERSION)
        self.format.write(document, description.links, {})
        return document

    def relocate(self, root: Element, target: Target) -> None:
        """Rewrite the relative paths of meshes."""
        for uri in root.xpath("//mesh/uri[normalize-space()][not(contains(., '://'))]"):
            if target.finder.folder:
                uri.text = target.path_to(target.finder.find(uri.text.strip()))


def _joint(joint: Joint) -> Element:
    # Gazebo's default physics has no continuous joints; a revolute one without limits is the same.
    kind = joint.kind.replace("continuous", "revolute") if joint.movable else "fixed"
    element = E.joint(
        E.parent(joint.parent), E.child(joint.child), name=joint.name.replace("::", "_"), type=kind
    )
    if joint.movable:
        put(element, "axis/xyz", *joint.axis)
    if mimic := joint.mimic:
        child(element, "axis").append(E.mimic(joint=mimic.leader))
        put(element, "axis/mimic/multiplier", mimic.multiplier)
        put(element, "axis/mimic/offset", mimic.offset)
        put(element, "axis/mimic/reference", 0.0)
    return element


def _shape(shape: Shape, target: Target, index: int) -> Element:
    tag, size = "collision" if shape.collides else "visual", iter(shape.size)
    element = E(tag, name=f"{tag}_{index}")
    put(element, "pose", *shape.pose.translation, *angles_of(shape.pose.rotation))
    for key, count in SIZES[shape.kind].items():
        put(element, f"geometry/{shape.kind}/{key}", *islice(size, count))
    if shape.mesh:
        child(child(element, "geometry"), "mesh").append(E.uri(target.uri(shape.mesh)))
    for light in ("ambient", "diffuse") if shape.color and not shape.collides else ():
        put(element, f"material/{light}", *shape.color)
    return element
