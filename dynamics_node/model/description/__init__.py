"""Robot descriptions and limits files, read and written.

Another format is a subclass of ``base.Format`` in a file of its own, listed in ``FORMATS``.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import Description, Format
from dynamics_node.model.description.markup import Element, parse_xml, uses_xacro, xml_text
from dynamics_node.model.description.sources import locate, read_expanded
from dynamics_node.model.description.urdf import Urdf
from dynamics_node.model.loads import Payload
from dynamics_node.text import PathLike

__all__ = ["Description", "locate", "parse_description", "read_description", "with_values"]

FORMATS: list[Format] = [Urdf()]

_UNREAD = {"mujoco": "MJCF", "sdf": "SDF"}  # by root tag


def read_description(
    address: PathLike, xacro_arguments: Sequence[str] = (), package_path: Sequence[str] = ()
) -> Description:
    """Read a file by path or ``package://`` address, or the XML itself, in any of the formats."""
    if isinstance(address, str) and address.lstrip("\ufeff \t\r\n").startswith("<"):
        return parse_description(address)
    path = locate(address, package_path)
    return parse_description(
        read_expanded(path, xacro_arguments, package_path), str(address), path.parent
    )


def parse_description(
    xml: str, source: str = "The robot description", folder: Path | None = None
) -> Description:
    """Check XML; raise :class:`ModelError` naming ``source``, the element and the attribute."""
    root = parse_xml(xml, source)
    try:
        reader = _format(root)
        if uses_xacro(root):
            raise ModelError("it has xacro tags. Expand it first, or give its path as 'urdf'.")
        return reader.read(root, xml, folder)
    except ModelError as error:
        raise ModelError(f"{source}: {error}") from error


def with_values(
    xml: str, links: Mapping[str, Payload], joints: Mapping[str, Mapping[str, float]]
) -> str:
    """Return a checked description with the values of :meth:`Format.write`, and its comments."""
    root = parse_xml(xml, "The robot description", comments=True)
    _format(root).write(root, links, joints)
    return xml_text(root)


def _format(root: Element) -> Format:
    tag = root.xpath("name()")
    for candidate in FORMATS:
        if candidate.root_tag == tag:
            return candidate
    if tag in _UNREAD:
        raise ModelError(f"it is {_UNREAD[tag]}, which is not supported. Give the robot as a URDF.")
    raise ModelError(f"its root element is <{tag}>, not <robot>. Give a URDF.")
