"""Converting to and from MJCF."""

from pathlib import Path

from lxml.builder import E

from dynamics_node.model.description.assembly import WORLD, unused_name
from dynamics_node.model.description.base import Description, Link
from dynamics_node.model.description.markup import Element, number_text, parse_xml
from dynamics_node.model.description.mjcf import Mjcf
from dynamics_node.model.description.mjcf.actuation import equip
from dynamics_node.model.description.mjcf.compiling import is_missing, use_stand_ins
from dynamics_node.model.description.mjcf.document import file_attributes
from dynamics_node.model.description.mjcf.editing import placed, write_inertial
from dynamics_node.model.description.mjcf.geometry import add_geoms, shapes_of
from dynamics_node.model.description.placement import placement
from dynamics_node.model.description.shapes import Shape
from dynamics_node.model.description.writer import Target, Writer


class MjcfWriter(Writer):
    """Writes a file that MuJoCo loads, whichever meshes are missing."""

    format = Mjcf()

    def shapes(self, description: Description) -> list[Shape]:
        """Return the geoms of the robot's bodies."""
        found = shapes_of(parse_xml(description.xml, "The robot description"))
        return [shape for shape in found if shape.link in description.links]

    def new_names(self, description: Description) -> dict[str, str]:
        """Rename a link ``world`` that is not the root."""
        clash = WORLD in description.links and description.root != WORLD
        return {WORLD: unused_name(WORLD, description.links)} if clash else {}

    def create(self, description: Description, shapes: list[Shape], target: Target) -> Element:
        """Return a body for each link, and an equality for each mimic."""
        bodies = {name: E.body(name=name) for name in description.links}
        bodies[WORLD] = world = E.worldbody(
            *([] if description.root == WORLD else [bodies[description.root]])
        )
        equality, asset = E.equality(), E.asset()
        for joint in description.joints.values():
            body = bodies[joint.child]
            body.attrib.update(placed(placement(joint.xyz, joint.rpy)))
            if joint.movable:
                kind = "slide" if joint.kind == "prismatic" else "hinge"
                body.append(E.joint(name=joint.name, type=kind, axis=number_text(*joint.axis)))
            if mimic := joint.mimic:
                line = number_text(mimic.offset, mimic.multiplier, 0, 0, 0)
                equality.append(E.joint(joint1=joint.name, joint2=mimic.leader, polycoef=line))
        for name, link in description.links.items():
            if name != WORLD and (link != Link() or len(bodies[name])):
                write_inertial(bodies[name], link)
        add_geoms(bodies, asset, shapes, target)
        for joint in description.joints.values():
            bodies[joint.parent].append(bodies[joint.child])
        return E.mujoco(
            E.compiler(angle="radian", inertiafromgeom="false"),
            E.option(timestep="0.001", integrator="implicitfast"),
            *(section for section in (asset, world, equality) if len(section)),
            model=description.name or "robot",
        )

    def relocate(self, root: Element, target: Target) -> None:
        """Put a speck in place of each missing mesh, and find the others from the new folder."""
        missing = [x.attrib[key] for x, key in file_attributes(root) if is_missing(x.attrib[key])]
        target.left_out += [("The files {} are not found.", Path(file).name) for file in missing]
        use_stand_ins(root, lambda _, file: file in missing, 0.01)
        for element, key in file_attributes(root):
            element.set(key, target.path_to(Path(element.attrib[key])))

    def equip(self, root: Element, wanted: Description) -> None:
        """Add gravity, motors, tendons and locks."""
        equip(root, wanted)
