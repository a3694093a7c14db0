"""An SDF file's numbers and included models, and which model is the robot."""

import math
import re
from pathlib import Path

from lxml import etree

from dynamics_node.errors import DynamicsError, ModelError
from dynamics_node.model.description.markup import Element, numbers, parse_xml
from dynamics_node.model.description.sources import Finder
from dynamics_node.text import read_text

NAMESPACE = "urn:dynamics_node"  # SDFormat keeps elements and attributes of other namespaces

_VERSION = f"{{{NAMESPACE}}}version"  # of the file that an included model came from
_MOST_INCLUDES = 100

etree.register_namespace("dynamics_node", NAMESPACE)


def values(
    element: Element | None, path: str, owner: str, default: tuple[float, ...]
) -> tuple[float, ...]:
    """Return the numbers in the text at ``path``, as many as ``default`` has."""
    found = None if element is None else element.find(path)
    if found is None or not (text := str(found.xpath("string()")).strip()):
        return default
    if text.lower().lstrip("+-") in ("inf", "infinity") and math.isinf(default[0]):
        return default
    try:
        return numbers(found.makeelement(found.tag, value=text), "value", owner, default)
    except ModelError as error:
        raise ModelError(
            str(error).replace(' value="', ">").replace('">.', f"</{found.tag!s}>.")
        ) from error


def value(element: Element | None, path: str, owner: str, default: float) -> float:
    """Return the one number in the text at ``path``."""
    return values(element, path, owner, (default,))[0]


def is_true(text: str | None) -> bool:
    """Read a boolean as SDFormat does."""
    return (text or "").strip().lower() in ("true", "1")


def version_of(element: Element) -> tuple[int, ...]:
    """Return the version of SDF that an element was written in."""
    stated = (x.get(_VERSION) or x.get("version") for x in element.iterancestors())
    return tuple(map(int, re.findall(r"\d{1,3}", next(filter(None, stated), "1.7"))))


def robot_model(root: Element) -> Element:
    """Return the one model that has joints which move."""
    models: list[Element] = root.xpath("model | world/model")
    jointed = [x for x in models if x.xpath(".//joint[parent::model][@type != 'fixed']")] or models
    if len(jointed) != 1:
        found = ", ".join(f"'{model.get('name')}'" for model in jointed[:5])
        raise ModelError(
            f"it has several models ({found}). Give a file with the robot alone."
            if jointed
            else "it has no <model>, or includes one that is not found. Give the robot's own file."
        )
    return jointed[0]


def with_includes(root: Element, finder: Finder) -> Element:
    """Replace each ``<include>`` by its model. One in a world that is not found is scenery."""
    waiting = [(x, finder) for x in root.xpath("world/include | //model/include")]
    for count, (include, near) in enumerate(waiting):  # it grows
        if count == _MOST_INCLUDES:
            raise ModelError(f"it includes over {count} models. Does one include itself?")
        uri, parent = include.findtext("uri", "").strip(), include.getparent()
        try:
            model, path = _included(uri, near)
        except DynamicsError as error:
            if parent.tag == "world":
                continue
            raise ModelError(f"it includes '{uri}', which cannot be read: {error}") from error
        if is_true(include.get("merge")) or include.xpath("*[local-name() = 'params']"):
            raise ModelError(f"it merges or modifies '{uri}'. Expand the file with `gz sdf -p`.")
        inner = Finder(path.parent, finder.package_path)
        for mesh in model.xpath(".//mesh/uri[not(contains(., '://'))]"):
            mesh.text = str(inner.find((mesh.text or "").strip()))
        model.set("name", include.findtext("name", "").strip() or model.get("name", ""))
        if frame := include.findtext("placement_frame", "").strip():
            model.set("placement_frame", frame)
        for element in include.xpath("pose | static"):
            for old in model.findall(element.tag):
                model.remove(old)
            model.insert(0, element)
        parent.replace(include, model)
        waiting += [(x, inner) for x in model.xpath("descendant-or-self::model/include")]
    return root


def _included(uri: str, finder: Finder) -> tuple[Element, Path]:
    if uri.startswith("http"):
        raise ModelError("nothing is downloaded. Save the model, and include it by its path.")
    path = finder.find(uri)
    if (path / "model.config").is_file():
        config = parse_xml(read_text(path / "model.config"), str(path / "model.config"))
        path /= str(config.xpath("string(sdf[last()])")).strip()
    elif path.is_dir():
        path /= "model.sdf"
    root = parse_xml(read_text(path), str(path), comments=True)
    if (model := root.find("model")) is None:
        raise ModelError(f"{path} holds no SDF <model>. Convert it with `gz sdf -p`.")
    model.set(_VERSION, root.get("version", ""))
    return model, path
