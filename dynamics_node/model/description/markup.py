"""XML, read as leniently as ROS does and its numbers more strictly; and edited in place.

ROS accepts a late XML declaration, ``--`` in comments, a bare ``&`` and text after the root.
lxml's recovery from those drops characters and elements, so they are tidied before it parses.
"""

import math
import re
from typing import Any, TypeAlias

from lxml import etree

from dynamics_node.errors import ModelError

Element: TypeAlias = etree._Element

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_UNTIDY = re.compile(
    r"""(?sx) <!--(?P<comment>.*?)(-->|\Z) | <\?.*?(\?>|\Z) | (?P<data><!\[CDATA\[.*?(\]\]>|\Z))
    | &(?!(amp|lt|gt|quot|apos|\#\d+|\#x[0-9a-fA-F]+);)"""
)
_MASKS = "-<", "\ufdd0\ufdd1"  # in comments; Unicode reserves the latter for a program's own use


def parse_xml(text: str, source: str, *, comments: bool = False) -> Element:
    """Return the root element, with ``comments`` for :func:`xml_text`. No entity is expanded.

    Raises:
        ModelError: If the XML is cut short or malformed.
    """

    def tidied(found: re.Match[str]) -> str:
        if comments and found["comment"] is not None:
            return f"<!--{found['comment'].translate(str.maketrans(*_MASKS))}-->"
        if comments and found[0].startswith("<?") and found[0].split()[0].lower() != "<?xml":
            return found[0]
        return found["data"] or ("&amp;" if found[0] == "&" else "\n" * found[0].count("\n"))

    body, end, rest = _UNTIDY.sub(tidied, text.lstrip("\ufeff")).rpartition("</robot>")
    if end:
        rest = "".join(found[0] for found in _UNTIDY.finditer(rest) if found["comment"])
    tidy = body + end + rest
    options: dict[str, Any] = {"resolve_entities": False, "no_network": True, "huge_tree": True}
    # ROS knows no namespaces. So a strict pass sees the text without them, and their faults are
    # all that is left for the second pass to recover from. An invisible character in a name is
    # legal, but would hide the attribute; "!" is as legal everywhere else.
    plain = re.sub("[\ufeff\u200c\u200d]", "!", tidy).replace(":", "_x3A_").replace("xmlns", "_ns")
    try:
        etree.fromstring(plain.encode(errors="surrogatepass"), etree.XMLParser(**options))
    except etree.XMLSyntaxError as error:
        if comments:  # one that XML cannot hold, as inside a tag
            return parse_xml(text, source)
        fault = " ".join(error.msg.replace("_x3A_", ":").split())
        raise ModelError(f"{source} is not valid XML: {fault}. Is the file whole?") from error
    lenient = etree.XMLParser(recover=True, strip_cdata=False, **options)
    root: Element = etree.fromstring(tidy.encode(), lenient)
    for element in root.xpath("//*[namespace-uri() and name() = local-name()]"):
        element.tag = etree.QName(element).localname  # ROS ignores a default namespace
    return root


def xml_text(root: Element) -> str:
    """Return the whole document of a root element."""
    text = etree.tostring(root.getroottree(), encoding="unicode", pretty_print=True)
    return '<?xml version="1.0"?>\n' + text.translate(str.maketrans(*_MASKS[::-1]))


def uses_xacro(root: Element) -> bool:
    """Tell whether the document has xacro tags."""
    return bool(root.xpath("//*[starts-with(name(), 'xacro:')]"))


def child(parent: Element, tag: str, *, last: bool = False, new: bool = False) -> Element:
    """Return the first child with this tag. A missing or ``new`` one is added, and indented."""
    if not new and (found := parent.find(tag)) is not None:
        return found
    found = parent.makeelement(tag)
    if last and len(parent):
        found.tail, parent[-1].tail = parent[-1].tail, _line_start(parent[-1])
        parent.append(found)
        return found
    found.tail = parent.text or (None if len(parent) else _line_start(parent))
    parent.text = _line_start(parent[0]) if len(parent) else _line_start(parent) + "  "
    parent.insert(0, found)
    return found


def remove(*elements: Element) -> None:
    """Take elements out of their document, and keep what follows them indented."""
    for element in elements:
        if (parent := element.getparent()) is not None:
            if (before := element.getprevious()) is not None:
                before.tail = element.tail
            parent.remove(element)


def number_text(*values: float) -> str:
    """Return numbers as an attribute holds them, without the noise of their last digits."""
    return " ".join(f"{value + 0.0:.15g}" for value in values)


def _line_start(element: Element) -> str:
    """Return a line break and the indentation of the line that the element stands on."""
    before = element.xpath("string(preceding::text()[contains(., '\n')][1])")
    line = str(before).rpartition("\n")[2]
    return "\n" + line.removesuffix(line.lstrip())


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
            tag = "" if element is None else f" in <{element.tag!s}>"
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
    raise ModelError(f'{owner} has <{element.tag!s} {attribute}="{text[:80]}">. {cure}.')


def number(
    element: Element | None, attribute: str, owner: str, default: float | None = None
) -> float:
    """Return an attribute's one number; it is required unless there is a ``default``."""
    return numbers(element, attribute, owner, 1 if default is None else (default,))[0]
