"""MuJoCo's MJCF. Its own compiler reads the file; the modules here translate what it made."""

from dataclasses import replace

from dynamics_node.model.description import base
from dynamics_node.model.description.markup import Element, child, parse_xml, remove, xml_text
from dynamics_node.model.description.mjcf.compiling import compiled
from dynamics_node.model.description.mjcf.document import self_contained
from dynamics_node.model.description.mjcf.editing import write_values
from dynamics_node.model.description.mjcf.reading import described
from dynamics_node.model.description.sources import Finder

_EXTRAS = "custom/text[@name='dynamics_node']"


class Mjcf(base.Format):
    """The description's ``xml`` has the includes in place, and absolute paths to assets."""

    root_tag, name, suffix = "mujoco", "MJCF", ".xml"

    def read(self, _root: Element, xml: str, finder: Finder) -> base.Description:
        """Compile the file, and return its bodies, joints and drives."""
        root = self_contained(parse_xml(xml, "It", comments=True), finder.folder)
        return replace(described(compiled(root)), xml=xml_text(root))

    def write(self, root: Element, links: base.LinkValues, joints: base.JointValues) -> None:
        """Set ``<inertial>`` of bodies and attributes of joints, over what their classes say."""
        write_values(root, links, joints)

    def extras(self, root: Element) -> str:
        """Return the data of our ``<custom>`` text."""
        return str(root.xpath(f"string({_EXTRAS}/@data)"))

    def set_extras(self, root: Element, text: str) -> None:
        """Put the text into ``<custom>``, which MuJoCo carries along."""
        remove(*root.findall(_EXTRAS))
        remove(*root.xpath("custom[not(*)]"))
        if text:
            added = child(child(root, "custom", last=True), "text", last=True, new=True)
            added.attrib.update({"name": "dynamics_node", "data": " ".join(text.split("\n"))})
