"""Gazebo's SDFormat, versions 1.4 to 1.12: one model, alone or in a world."""

from dataclasses import replace

from dynamics_node.model.description import base
from dynamics_node.model.description.markup import Element, child, parse_xml, remove, xml_text
from dynamics_node.model.description.ros2_control import with_interfaces
from dynamics_node.model.description.sdf.document import NAMESPACE, robot_model, with_includes
from dynamics_node.model.description.sdf.editing import write_values
from dynamics_node.model.description.sdf.reading import described
from dynamics_node.model.description.sources import Finder
from dynamics_node.model.description.transmissions import with_transmissions

_EXTRAS = f"{{{NAMESPACE}}}extras"


class Sdf(base.Format):
    """The description's ``xml`` has the included models in place."""

    root_tag, name, suffix = "sdf", "SDF", ".sdf"

    def read(self, root: Element, xml: str, finder: Finder) -> base.Description:
        """Resolve the model's frames, and return its links and joints."""
        if root.find(".//include") is not None:
            xml = xml_text(with_includes(parse_xml(xml, "It", comments=True), finder))
            root = parse_xml(xml, "It")
        model = robot_model(root)
        found = replace(described(model), xml=xml)
        return with_transmissions(with_interfaces(found, model), model)

    def write(self, root: Element, links: base.LinkValues, joints: base.JointValues) -> None:
        """Set ``<inertial>`` of links, and ``<dynamics>`` and ``<limit>`` of axes."""
        write_values(robot_model(root), links, joints)

    def extras(self, root: Element) -> str:
        """Return the text of our element in the model."""
        return robot_model(root).findtext(_EXTRAS, "")

    def set_extras(self, root: Element, text: str) -> None:
        """Put the text into an element of our namespace."""
        model = robot_model(root)
        remove(*model.findall(_EXTRAS))
        if text:
            child(model, _EXTRAS, last=True).text = text
