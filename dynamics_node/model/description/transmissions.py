"""The ``<transmission>`` elements of a URDF and of ``<ros2_control>``."""

from dataclasses import replace

from dynamics_node.model.description.base import Description
from dynamics_node.model.description.markup import Element


def with_transmissions(description: Description, robot: Element) -> Description:
    """Return ``description`` with what the transmissions under ``robot`` say."""
    named = [
        f"The transmission '{item.get('name')}' is not modelled."
        for item in robot.xpath("(. | ros2_control)/transmission[count(joint) > 1]")
    ]
    return replace(description, unmodelled=(*description.unmodelled, *named))
