"""The robot as a saved plan has it: where its other joints stand, its tilt, and what it carries.

Where the parameters state the same thing otherwise, the verdict names the side that was left out.
"""

import math
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pinocchio as pin

from dynamics_node.arrays import Array
from dynamics_node.model.description.base import HELD, Link
from dynamics_node.model.description.placement import angles_of, joined, placement
from dynamics_node.model.loads import Payload, as_inertia, from_inertia
from dynamics_node.model.robot import Robot
from dynamics_node.motion.start_state import START_TOLERANCE, AttachedObject, StartState
from dynamics_node.motion.trajectory import Trajectory

Motion = TypeVar("Motion")

_SAME_SHARE = 0.01  # of a mass, or of gravity


def as_planned(robot: Robot, motion: Motion) -> tuple[Robot, Motion]:
    """Return the robot in a trajectory's start state, and the trajectory in the robot's joints.

    The state is then the robot's and no longer the trajectory's, so nothing can count twice. What
    was assumed is in the trajectory's ``notes``, and what was left out in the robot's
    ``not_modelled``. Any other motion comes back as it is.
    """
    if not isinstance(motion, Trajectory):
        return robot, motion
    whole: Any = motion if motion.joint_names == robot.joints else motion.for_robot(robot)
    if not (motion.start or motion.not_modelled):
        return robot, whole
    setup = _Setup(robot, motion.start or StartState(), whole.positions[0])
    if motion.start:
        setup.place_joints()
        setup.place_base()
        setup.attach()
    robot, description = setup.robot, setup.robot.description
    left_out = (*description.unmodelled, *whole.not_modelled, *setup.left_out)
    robot = robot.with_parameters({}, description=replace(description, unmodelled=left_out))
    return robot, replace(whole, notes=(*whole.notes, *setup.notes), start=None, not_modelled=())


class _Setup:
    """Changes ``robot`` step by step. ``q``, shape (n,), is the plan's first point."""

    def __init__(self, robot: Robot, start: StartState, q: Array) -> None:
        self.robot, self._start, self._q = robot, start, q
        self.notes: list[str] = []
        self.left_out: list[str] = []
        self._root_in_world = np.eye(4)

    def place_joints(self) -> None:
        """Put the joints that are not commanded where the plan has them."""
        robot, positions = self.robot, self._start.positions
        joints, parameters = robot.description.joints, robot.parameters
        if unknown := [name for name in positions if name not in joints]:
            self.left_out.append(
                f"The plan's robot has joints that this one lacks: {', '.join(unknown[:8])}. "
                "Whatever they carry or move is not counted."
            )
        stood = [positions.get(name, x) for name, x in zip(robot.joints, self._q, strict=True)]
        gap = np.abs(robot.position_error(self._q, np.array(stood)))
        if gap.max() > START_TOLERANCE:
            self.left_out.append(
                f"The plan's first point is {gap.max():.3g} from its start state in "
                f"{robot.joints[gap.argmax()]}. The move between the two is not checked."
            )
        placed = {}
        for name, position in positions.items():
            joint = joints.get(name)
            if not joint or not joint.movable or joint.mimic or name in robot.joints:
                continue
            if name in parameters.measured_joints or name not in parameters.locked_positions:
                placed[name] = position
            elif abs(position - (locked := parameters.locked_positions[name])) > START_TOLERANCE:
                self.left_out.append(
                    f"The plan has {name} at {position:g}, but it counts as at {locked:g}, as "
                    "locked_positions says. Remove it there to follow the plan."
                )
        if placed:
            self.robot = robot.with_parameters({"locked_positions": placed})
            listed = ", ".join(f"{name} at {position:g}" for name, position in placed.items())
            self.notes.append(f"Joints that are not commanded stand as in the plan: {listed}.")

    def place_base(self) -> None:
        """Set the floating and planar joints. Of the root's pose, only the tilt matters."""
        description = self.robot.description
        joints, virtual = dict(description.joints), []
        for name, pose in self._start.poses.items():
            if (joint := joints.get(name)) is None:
                virtual.append(name)
            elif joint.kind in HELD:
                origin = placement(joint.xyz, joint.rpy) * pin.SE3(pose)
                xyz, rpy = tuple(origin.translation.tolist()), angles_of(origin.rotation)
                joints[name] = replace(joint, xyz=xyz, rpy=rpy)
                self.notes.append(f"The {joint.kind} joint {name} stands as in the plan.")
            else:
                self.left_out.append(f"The plan gives {name} a pose, but it is {joint.kind} here.")
        if joints != description.joints:
            placed = replace(description, joints=joints)
            self.robot = self.robot.with_parameters({}, description=placed)
        if len(virtual) > 1:
            self.left_out.append(
                f"The poses of {', '.join(virtual[:8])} are not counted: the robot lacks these "
                "joints, and only one of them can be its base."
            )
        elif virtual:
            self._root_in_world = self._start.poses[virtual[0]]
            self._tilt(virtual[0], up=self._root_in_world[2, :3])

    def _tilt(self, joint: str, up: Array) -> None:
        stated = np.array(self.robot.parameters.gravity)
        strength, angle = np.linalg.norm(stated), math.atan2(math.hypot(*up[:2]), up[2])
        if angle < 1e-6:
            return
        tilt = f"The plan's {joint} tilts the base by {math.degrees(angle):.3g}°"
        if stated[2] < 0 and not stated[:2].any():
            self.robot = self.robot.with_parameters({"gravity": -strength * up})
            self.notes.append(f"{tilt}, so gravity is {_vector(-strength * up)} m/s² in the root.")
        elif np.linalg.norm(stated + strength * up) > _SAME_SHARE * strength:
            self.left_out.append(
                f"{tilt}, but the parameter gravity says otherwise and counts. Remove it to "
                "follow the plan."
            )

    def attach(self) -> None:
        """Load the robot. The payload, and what the plan has in the same hand, are one load."""
        payload = self.robot.payload
        hand = self._carriers(payload.frame or self.robot.tool_frame)
        groups: dict[tuple[str, ...], list[tuple[str, Payload]]] = {}
        for item in self._start.attached:
            link = item.link if self.robot.body.has_link(item.link) else self.robot.tool_frame
            if item.body.mass:
                body = self._on_link(item, link)
                groups.setdefault(self._carriers(link), []).append((f"'{item.name}'", body))
            elif payload.mass and self._carriers(link) == hand:
                self.notes.append(
                    f"The attached object '{item.name}' has no weight in the plan. The payload of "
                    f"{payload.mass:g} kg is taken to include it."
                )
            else:
                self.left_out.append(
                    f"The object '{item.name}' on {item.link} has no weight in the plan, so it is "
                    "not counted. Give its weight in kg there, or payload.mass."
                )
        loads = {carriers: self._joined(group) for carriers, group in groups.items()}
        for carriers, (_, load) in loads.items():  # MoveIt may have attached it to a finger
            in_line = all(a == b for a, b in zip(carriers, hand, strict=False))
            if hand not in loads and in_line and _same_mass(load, payload):
                hand = carriers
        for carriers, (names, load) in loads.items():
            what = f"the plan's {names} ({load.mass:g} kg on {load.frame})"
            if carriers == hand:
                self._take_as_payload(what, load)
            else:
                self._add_to_link(load)
                self.notes.append(f"The robot also carries {what}.")

    def _take_as_payload(self, what: str, load: Payload) -> None:
        stated = self.robot.payload
        if _same_mass(load, stated):
            planned = not any(stated.center_of_mass)  # else someone has located it
        else:
            planned = load.mass > stated.mass
            if stated.mass:
                self.left_out.append(
                    f"Of the payload ({stated.mass:g} kg) and {what}, only the heavier is counted, "
                    "as they may be one thing. If the robot carries both, state the first as tool."
                )
        if planned:
            self.robot = self.robot.with_payload(load)
            centre = _vector(np.array(load.center_of_mass))
            self.notes.append(f"The payload is {what}, centred at {centre} m.")
        elif _same_mass(load, stated):
            self.notes.append(f"The stated payload is taken to be {what}, and counts once.")

    def _add_to_link(self, load: Payload) -> None:
        description = self.robot.description
        both = joined([description.links[load.frame], Link.of(load)])
        links = {**description.links, load.frame: both}
        self.robot = self.robot.with_parameters({}, description=replace(description, links=links))

    def _on_link(self, item: AttachedObject, link: str) -> Payload:
        """Return an object's body in the frame of the link that carries it."""
        body, tree = item.body, self.robot.body
        frame = body.frame or item.link
        if tree.has_link(frame):
            pose = tree.frame_pose(self._q, frame)
        elif frame == self._start.world:
            pose = pin.SE3(self._root_in_world).inverse().homogeneous
        else:
            pose, body = tree.frame_pose(self._q, link), Payload(body.mass)
        if link != item.link or body is not item.body:
            self.left_out.append(
                f"The place of the object '{item.name}' is not counted, as the robot has no link "
                f"'{item.link if link != item.link else frame}'. Its {body.mass:g} kg are put on "
                f"{link}."
            )
        return Payload(*from_inertia(self._seen_from(link, pose).act(as_inertia(body))), link)

    def _joined(self, group: list[tuple[str, Payload]]) -> tuple[str, Payload]:
        """Return the names of bodies that move as one, and their sum on the first one's link."""
        link, total = group[0][1].frame, pin.Inertia.Zero()
        for _, body in group:
            pose = self.robot.body.frame_pose(self._q, body.frame)
            total += self._seen_from(link, pose).act(as_inertia(body))
        return " and ".join(name for name, _ in group), Payload(*from_inertia(total), link)

    def _seen_from(self, link: str, pose_in_root: Array) -> pin.SE3:
        return pin.SE3(self.robot.body.frame_pose(self._q, link)).actInv(pin.SE3(pose_in_root))

    def _carriers(self, link: str) -> tuple[str, ...]:
        """Return the joints that move a link, from the root outward."""
        above = {joint.child: joint for joint in self.robot.description.joints.values()}
        carriers: list[str] = []
        while joint := above.get(link):
            if (joint.mimic.leader if joint.mimic else joint.name) in self.robot.joints:
                carriers.insert(0, joint.name)
            link = joint.parent
        return tuple(carriers)


def _same_mass(one: Payload, other: Payload) -> bool:
    return math.isclose(one.mass, other.mass, rel_tol=_SAME_SHARE)


def _vector(values: Array) -> str:
    return str((values.round(3) + 0.0).tolist())
