"""Robot descriptions and limits files, read and written.

Another format is a subclass of ``base.Format``, listed in ``FORMATS``. To be exported it also has a
``writer.Writer``, listed in ``model/twin.py``.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import Description, Format, JointValues, Link
from dynamics_node.model.description.extras import extras_text, valid_extras, with_extras
from dynamics_node.model.description.markup import Element, parse_xml, uses_xacro, xml_text
from dynamics_node.model.description.mjcf import Mjcf
from dynamics_node.model.description.sdf import Sdf
from dynamics_node.model.description.sources import Finder, locate, read_expanded
from dynamics_node.model.description.urdf import Urdf
from dynamics_node.model.loads import Payload
from dynamics_node.text import PathLike

__all__ = ["Description", "locate", "parse_description", "read_description", "with_values"]

FORMATS: list[Format] = [Urdf(), Mjcf(), Sdf()]

_NOWHERE = Finder()


def read_description(
    address: PathLike, xacro_arguments: Sequence[str] = (), package_path: Sequence[str] = ()
) -> Description:
    """Read a file by path or ``package://`` address, or the XML itself, in any of the formats."""
    if isinstance(address, str) and address.lstrip("\ufeff \t\r\n").startswith("<"):
        return parse_description(address, finder=Finder(None, tuple(package_path)))
    path = locate(address, package_path)
    finder = Finder(path.parent.absolute(), tuple(package_path))
    return parse_description(
        read_expanded(path, xacro_arguments, package_path), str(address), finder
    )


def parse_description(
    xml: str, source: str = "The robot description", finder: Finder = _NOWHERE
) -> Description:
    """Check XML; raise :class:`ModelError` naming ``source``, the element and the attribute."""
    root = parse_xml(xml, source)
    try:
        reader = format_of(root)
        if uses_xacro(root):
            raise ModelError("it has xacro tags. Expand it first, or give its path as 'urdf'.")
        found = replace(reader.read(root, xml, finder), finder=finder)
        whole = root if found.xml == xml else parse_xml(found.xml, source)  # with its includes
        return with_extras(found, extras) if (extras := reader.extras(whole)) else found
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from error


def with_values(xml: str, links: Mapping[str, Payload], joints: JointValues) -> str:
    """Return a checked description with the values of :meth:`Format.write`, and its comments."""
    root = parse_xml(xml, "The robot description", comments=True)
    kind, bodies = format_of(root), {name: Link.of(x) for name, x in links.items()}
    text = kind.extras(root)
    kind.set_extras(root, "")
    before = valid_extras(text, parse_description(xml_text(root))) if text else {}
    kind.write(root, bodies, joints)
    written = parse_description(xml_text(root))
    kept = {key: x for key, x in before.items() if key.removeprefix("links.") not in bodies}
    kind.set_extras(root, extras_text(kept | unwritten_links(written, bodies), written))
    return xml_text(root)


def unwritten_links(written: Description, links: Mapping[str, Link]) -> dict[str, list[float]]:
    """Return as extras those of ``links`` that a file does not give back."""
    return {
        f"links.{name}": link.numbers
        for name, link in links.items()
        if not np.allclose(written.links[name].numbers, link.numbers, rtol=1e-9, atol=1e-11)
    }


def format_of(root: Element) -> Format:
    """Return the format that has this root element."""
    tag = root.xpath("name()")
    for candidate in FORMATS:
        if candidate.root_tag == tag:
            return candidate
    if tag == "mujocoinclude":
        raise ModelError("it is a part of an MJCF model. Give the file that includes it.")
    raise ModelError(f"its root element is <{tag}>, not <robot>. Give a URDF, MJCF or SDF file.")
