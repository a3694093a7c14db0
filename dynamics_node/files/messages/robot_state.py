"""``moveit_msgs/RobotState`` and the objects attached in it, to and from a start state."""

import json
from collections.abc import Iterable
from typing import Any

from dynamics_node.arrays import Array
from dynamics_node.errors import InputError
from dynamics_node.files.messages import solids
from dynamics_node.files.messages.values import Message, entries, finite, joint_names, numbers, part
from dynamics_node.files.names import listed
from dynamics_node.model.loads import Payload
from dynamics_node.motion.start_state import AttachedObject, StartState
from dynamics_node.sizes import MAX_JOINTS, MAX_SHAPE_PARTS, check_size

STATE_PARTS = {"jointstate", "multidofjointstate", "attachedcollisionobjects"}

_OPERATIONS = ("ADD", "REMOVE", "APPEND", "MOVE")
# The operation is a byte, which `ros2 topic echo` prints as a character and PyYAML in base 64.
_SPELLINGS = {
    spelling: name
    for code, name in enumerate(_OPERATIONS)
    for spelling in (name, str(code), chr(code), f"A{'AQgw'[code]}==")
}
_MOVING = 0.05  # [rad/s or m/s]; above the noise of a joint at rest
_HEAVIEST = 1e6  # [kg]


class Attachments:
    """The attached objects, as a series of RobotStates leaves them.

    MoveIt forgets weights: in its own messages they are all zero. So an object keeps the last
    weight that was given for its id, as in the request or on /attached_collision_object.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._objects: dict[str, tuple[str, Message]] = {}  # by id: the link, and the solid
        self._weights: dict[str, float] = {}
        self._edited: set[str] = set()
        self._vanished: set[str] = set()  # from a later state, without being removed

    def update(self, state: Message) -> None:
        """Apply a state, which replaces all objects unless it is a difference or empty."""
        source = self._source
        if part(state, "jointstate", source).get("name") and not _true(state.get("isdiff")):
            self._vanished |= self._objects.keys()
            self._objects.clear()
        items = entries(state.get("attachedcollisionobjects"), "attached objects", source)
        check_size(source, len(items), MAX_JOINTS, "attached objects", "Join some of them.")
        for item in filter(None, items):
            solid = part(item, "object", source)
            name = _text(solid.get("id"), "id", source)
            link = _text(item.get("linkname"), "link_name", source).lstrip("/")
            self._apply(name, link, solid, item.get("weight", 0))

    def _apply(self, name: str, link: str, solid: Message, stated_weight: Any) -> None:
        place = self._place(name)
        operation = _SPELLINGS.get(_text(solid.get("operation"), "operation", place) or "ADD")
        if operation is None:
            raise InputError(f"{place} has an unknown operation. Give 0 to add, or 1 to remove it.")
        if operation == "REMOVE":  # without an id, all on that link or on any
            every = [key for key, (on, _) in self._objects.items() if link in ("", on)]
            for key in [name] if name else every:
                self._objects.pop(key, None)
                self._vanished.discard(key)
            return
        if (weight := finite(stated_weight, "weight", place, _HEAVIEST)) < 0:
            raise InputError(f"{place} has the weight {weight:g}. Give it in kg, or 0 if unknown.")
        name = name or f"number {len(self._objects) + 1}"  # those without an id are not one object
        if operation == "ADD" or name not in self._objects:
            self._objects[name] = link, solid
            self._edited.discard(name)
        else:
            self._edited.add(name)
            weight = max(weight, self._weights.get(name, 0.0))
        if weight:
            self._weights[name] = weight

    def finish(self) -> tuple[tuple[AttachedObject, ...], list[str]]:
        """Return the objects, and a sentence for each thing about them that is left out."""
        check_size(self._source, len(self._objects), MAX_JOINTS, "attached objects", "Join some.")
        objects, left_out, parts = [], [], 0
        for name, (link, solid) in self._objects.items():
            body, place = Payload(), self._place(name)
            if mass := self._weights.get(name):
                parts += (own := solids.count_parts(solid, place))
                check_size(place, parts, MAX_SHAPE_PARTS, "vertices and triangles", "Simplify it.")
                body = solids.read_body(solid, mass, place)
                if not own:
                    left_out.append(
                        f"The object '{name}' has no solid shape in the plan, so its {mass:g} kg "
                        "count as a point at its pose, or else at its link's origin."
                    )
                if name in self._edited:
                    left_out.append(f"An APPEND or MOVE of the object '{name}' is not counted.")
            objects.append(AttachedObject(name, link, body))
        if gone := sorted((self._vanished - self._objects.keys()) & self._weights.keys()):
            left_out.append(
                f"The weight of {listed(gone)} is not counted: the file attaches it, but the "
                "plan's start state lacks it."
            )
        return tuple(objects), left_out

    def _place(self, name: str) -> str:
        return f"{self._source}, attached object '{name}',"


def joint_positions(
    state: Message, planned: Iterable[str], source: str
) -> tuple[dict[str, float], list[str]]:
    """Return a state's positions by joint, and a sentence if others than the ``planned`` move."""
    place, message = f"{source}, start state,", part(state, "jointstate", source)
    if not entries(message.get("name"), "name", place):
        return {}, []
    joints = joint_names(message["name"], "name", place)
    positions = numbers(message.get("position"), "position", place)
    if len(positions) != len(joints):
        raise InputError(
            f"{place} has {len(positions)} positions for {len(joints)} joints. Give one for each."
        )
    speeds = dict(zip(joints, numbers(message.get("velocity"), "velocity", place), strict=False))
    held = speeds.keys() - planned
    moving = [name for name in speeds if name in held and abs(speeds[name]) > _MOVING]
    sentence = f"The start state has {listed(moving)} in motion, which counts as standing still."
    found = {name: finite(x, name, place) for name, x in zip(joints, positions, strict=True)}
    return found, [sentence] * bool(moving)


def joint_poses(joints: Any, point: Any, place: str) -> dict[str, Array]:
    """Return the ``transforms`` of a MultiDOFJointState or trajectory point, by joint."""
    transforms = entries(point.get("transforms") if isinstance(point, dict) else 0, "", place)
    named = joint_names(joints, "joint_names", place) if transforms or joints else ()
    if len(transforms) != len(named):
        raise InputError(
            f"{place} has {len(transforms)} transforms for {len(named)} multi-DOF joints. Give one "
            "for each."
        )
    return {name: solids.read_pose(x, place) for name, x in zip(named, transforms, strict=True)}


def state_text(start: StartState) -> str:
    """Return a RobotState as one line of JSON. Each object is a box of the same inertia."""
    keys = ("translation", "rotation")
    message = {
        "joint_state": {"name": [*start.positions], "position": [*start.positions.values()]},
        "multi_dof_joint_state": {
            "header": {"frame_id": start.world},
            "joint_names": [*start.poses],
            "transforms": [solids.pose_message(pose, keys) for pose in start.poses.values()],
        },
        "attached_collision_objects": [
            {
                "link_name": item.link,
                "object": {"id": item.name, **solids.box_message(item.body)},
                "weight": item.body.mass,
            }
            for item in start.attached
        ],
    }
    return json.dumps(message, ensure_ascii=False)


def _true(value: Any) -> bool:
    return isinstance(value, str | int) and str(value).lower() in ("true", "yes", "on", "1")


def _text(value: Any, key: str, place: str) -> str:
    if isinstance(value, dict | list):
        raise InputError(f"{place} has a nested value in '{key}'. Give a plain one.")
    return "" if value is None else str(value).strip(" \n")[:200]
