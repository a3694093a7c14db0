"""SDF's visuals and collisions."""

from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.sdf.document import values
from dynamics_node.model.description.sdf.frames import Frames
from dynamics_node.model.description.shapes import SIZES, Shape


def shape_of(frames: Frames, element: Element, link: Element) -> Shape | None:
    """Return the shape of a ``<visual>`` or ``<collision>`` of ``link``, if it has one."""
    if (geometry := element.find("geometry/*")) is None:
        return None
    kind, owner = str(geometry.tag), frames.owner(link)
    parts = SIZES.get(kind, {}).items()
    size = tuple(x for tag, count in parts for x in values(geometry, tag, owner, (1.0,) * count))
    pose = frames.pose(link).inverse() * frames.pose(element)
    count = len(element.findtext("material/diffuse", "").split())
    color = (*values(element, "material/diffuse", owner, (1.0,) * count), 1.0)[:4] if count else ()
    mesh = geometry.findtext("uri", "").strip()
    return Shape(frames.name(link), kind, size, pose, element.tag == "collision", mesh, color)
