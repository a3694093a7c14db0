"""The named frames of an SDF model and of the models in it: where each is, and on which link."""

from functools import cache

import numpy as np
import pinocchio as pin

from dynamics_node.errors import ModelError, suggestion
from dynamics_node.model.description.assembly import WORLD
from dynamics_node.model.description.base import MAX_LINKS
from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.placement import placement, quaternion_rotation
from dynamics_node.model.description.sdf.document import is_true, values
from dynamics_node.sizes import check_size

_MEMBERS = "link | joint | frame | model"


def stated_pose(element: Element, owner: str) -> pin.SE3:
    """Return an element's ``<pose>``, in whichever frame that is relative to."""
    pose = element.find("pose")
    if pose is not None and pose.get("rotation_format") == "quat_xyzw":
        numbers = values(element, "pose", owner, (0.0,) * 6 + (1.0,))
        return pin.SE3(quaternion_rotation(numbers[3:], owner), np.array(numbers[:3]))
    numbers = values(element, "pose", owner, (0.0,) * 6)
    in_degrees = pose is not None and is_true(pose.get("degrees"))
    return placement(numbers[:3], np.radians(numbers[3:]).tolist() if in_degrees else numbers[3:])


class Frames:
    """The links, joints, frames and models inside the robot's model, all joints at zero."""

    def __init__(self, model: Element) -> None:
        self.model = model
        check_size(
            "The robot", model.xpath("count(.//link | .//frame)"), MAX_LINKS, "links", "Merge some."
        )
        self._poses: dict[Element, pin.SE3 | None] = {}  # None while it is being found
        self._members = cache(_members)

    def all(self, tag: str) -> dict[str, Element]:
        """Return the elements of a kind, by a name such as ``gripper::palm``."""
        found: dict[str, Element] = {}
        for element in self.model.xpath(f"descendant-or-self::model/{tag}"):
            if not element.get("name"):
                raise ModelError(f"the <{tag}> on line {element.sourceline} has no name. Give one.")
            if found.setdefault(self.name(element), element) is not element:
                raise ModelError(f"two {tag}s are named '{self.name(element)}'. Rename one.")
        return found

    def name(self, element: Element | None) -> str:
        """Return the full name of an element; None is the world."""
        if element is None:
            return WORLD
        scopes = [model.get("name", "") for model in element.iterancestors("model")][-2::-1]
        return "::".join([*scopes, element.get("name", "")])

    def owner(self, element: Element) -> str:
        """Return an element's kind and name, for messages."""
        return f"{element.tag!s} '{self.name(element)}'"

    def named(self, name: str, user: Element) -> Element | None:
        """Return what a name means in the model that ``user`` is in; None is the world."""
        found = scope = next(user.iterancestors("model"), None)
        name = name.strip()
        if scope is None or (name == WORLD and name not in self._members(scope)):
            return None
        if name in self._members(scope):  # a flattened file has names with "::"
            return self._members(scope)[name]
        for part in name.split("::"):
            members = self._members(found) | {"__model__": found}
            if part not in members:
                hint = suggestion(part, self._members(found))
                raise ModelError(f"{self.owner(user)} names the unknown frame '{name}'. {hint}")
            found = members[part]
        return found

    def end(self, joint: Element, tag: str) -> Element | None:
        """Return the frame that a joint's ``<parent>`` or ``<child>`` names."""
        if not (name := joint.findtext(tag, "").strip()):
            raise ModelError(f"{self.owner(joint)} has no <{tag}>. Add it.")
        return self.named(name, joint)

    def link_of(self, element: Element | None) -> Element | None:
        """Return the link that a frame is attached to; None is the world."""
        seen = set()
        while element is not None and element.tag != "link":
            if element in seen:
                raise ModelError(f"{self.owner(element)} is attached to itself. Name a link.")
            seen.add(element)
            if element.tag == "joint":
                element = self.end(element, "child")
            elif element.tag == "frame":
                element = self.named(element.get("attached_to") or "__model__", element)
            elif (
                first := next(iter(element.xpath("link") or element.xpath("model")), None)
            ) is None:
                raise ModelError(f"{self.owner(element)} has no <link>. Add one.")
            else:
                canonical = element.get("canonical_link")
                element = self.named(canonical, first) if canonical else first
        return element

    def pose(self, element: Element | None) -> pin.SE3:
        """Return the pose of a frame, a visual or a collision in the world."""
        if element is None:
            return pin.SE3.Identity()
        if element not in self._poses:
            self._poses[element] = None
            self._poses[element] = self._found_pose(element)
        if (pose := self._poses[element]) is None:
            raise ModelError(
                f"the pose of {self.owner(element)} is relative to itself. Correct it."
            )
        return pose

    def _found_pose(self, element: Element) -> pin.SE3:
        if name := element.xpath("string(pose/@relative_to)") or element.get("attached_to"):
            base = self.named(name, element)
        elif element.tag == "joint":
            base = self.end(element, "child")
        else:
            base = None if element is self.model else element.getparent()
        pose = self.pose(base) * stated_pose(element, self.owner(element))
        if frame := element.get("placement_frame"):  # the pose is that frame's, not the model's
            inside = Frames(self.model)
            inside._poses[element] = pin.SE3.Identity()
            pose *= inside.pose(inside.named(frame, element[0])).inverse()
        return pose


def _members(model: Element) -> dict[str, Element]:
    """Before SDF 1.7, a joint could have a link's name; the link is then meant."""
    elements = sorted(model.xpath(_MEMBERS), key=lambda element: element.tag == "link")
    return {element.get("name", ""): element for element in elements}
