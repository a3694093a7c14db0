"""Parsing XML as leniently as ROS does, and its numbers more strictly."""

import math
import re
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dynamics_node.errors import ModelError

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_IGNORED = re.compile(r"(?s)<!--.*?(-->|\Z)|<\?.*?(\?>|\Z)")
_BARE_AMPERSAND = re.compile(r"&(?!(amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")


def parse_xml(text: str, source: str) -> Element:
    """Return the root element.

    ROS accepts a late XML declaration, ``--`` in comments, a bare ``&``, undeclared namespace
    prefixes and text after the root. A conforming parser does not, so those are tidied first.
    """
    text = _IGNORED.sub(lambda found: "\n" * found[0].count("\n"), text.lstrip("\ufeff"))
    if (end := text.rfind("</robot>")) >= 0:
        text = text[:end] + "</robot>"
    builder = TreeBuilder()
    parser = expat.ParserCreate()
    parser.StartElementHandler = builder.start
    parser.EndElementHandler = builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(_BARE_AMPERSAND.sub("&amp;", text), True)
    except (expat.ExpatError, UnicodeError) as error:
        raise ModelError(f"{source} is not valid XML: {error}. Is it a whole URDF?") from error
    return builder.close()


def numbers(
    element: Element | None, attribute: str, owner: str, default: tuple[float, ...] | int
) -> tuple[float, ...]:
    """Return an attribute's numbers.

    Args:
        element: The element, which may be missing.
        attribute: The attribute's name.
        owner: The link or joint, for messages.
        default: The result where it is missing; or, if it is required, how many numbers it holds.
    """
    if element is None or (text := element.get(attribute)) is None:
        if isinstance(default, int):
            tag = "" if element is None else f" in <{element.tag}>"
            raise ModelError(f"{owner} lacks '{attribute}'{tag}. Add it.")
        return default
    count = default if isinstance(default, int) else len(default)
    words = text.split()
    if len(words) == count and all(_NUMBER.fullmatch(word) for word in words):
        values = tuple(map(float, words))
        if all(map(math.isfinite, values)):
            return values
    cure = "Write one finite number" if count == 1 else f"Write {count} finite numbers, with spaces"
    if "," in text:
        cure += " and with a decimal point, not a comma"
    elif "$" in text:
        cure += ", or expand the xacro expression"
    raise ModelError(f'{owner} has <{element.tag} {attribute}="{text[:80]}">. {cure}.')


def number(
    element: Element | None, attribute: str, owner: str, default: float | None = None
) -> float:
    """Return an attribute's one number; it is required unless there is a ``default``."""
    return numbers(element, attribute, owner, 1 if default is None else (default,))[0]
