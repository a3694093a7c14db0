"""Finding the trajectory in a goal, a result or a MoveIt plan, with all that bears on it there.

Messages are told by their fields, as text does not name its type.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import TrajectoryError
from dynamics_node.files.messages import robot_state
from dynamics_node.files.messages.motion import read_points, trajectory_from_points
from dynamics_node.files.messages.values import Message, entries, finite, part
from dynamics_node.files.names import listed
from dynamics_node.motion.sequence import in_sequence
from dynamics_node.motion.start_state import StartState
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.sizes import MAX_POINTS, check_size

_JOINTS, _BASE = "jointtrajectory", "multidofjointtrajectory"  # of a RobotTrajectory
_GOAL_BASE = "multidoftrajectory"  # of a FollowJointTrajectory goal
_STAGES = ("trajectory", "solution", "plannedtrajectory", "plannedtrajectories", "trajectorystages")
# The keys of a RobotState that is a start, in rising order of authority: a request's, a result's.
_STARTS = ("startstate", "sequencestart", "trajectorystart")
# These hold trajectories or states too, but not the motion or its start.
_ASIDE = {*robot_state.STATE_PARTS, "points", _BASE, _GOAL_BASE, "goalstate", "world"}
_ASIDE |= {"executedtrajectory", "referencetrajectories", "detachposture"}
_ASIDE |= {"grasp", "possiblegrasps", "placelocation", "placelocations"}
_DEEPEST, _MOST_STAGES = 8, 1000
_STILL = 1e-6  # [m or rad]


@dataclass(frozen=True)
class Plan:
    """The parts of a message that make up one motion.

    Attributes:
        stages: RobotTrajectories that follow one another. A bare JointTrajectory is made one.
        holder: The message that has them as a field, if they are MoveIt's.
        states: The RobotStates of the file under their keys, in rising order of authority.
    """

    stages: list[Message]
    holder: Message | None = None
    states: list[tuple[str, Message]] = field(default_factory=list)


def find_plan(documents: Sequence[Any], source: str) -> Plan | None:
    """Return the one motion in the documents; None if there is none."""
    parts = list(_walk(documents))
    found = [plan for _, _, plan in parts if plan]
    found = [plan for plan in found if any(map(_joint_points, plan.stages))] or found[:1]
    contents = (_content(plan, source) for plan in found)
    if len(found) > 1 and any(one != other for one, other in pairwise(contents)):
        raise TrajectoryError(
            f"{source} holds {len(found)} trajectories that differ. Keep the one to use."
        )
    if not found and any(
        x.keys() & {"goalconstraints", *robot_state.STATE_PARTS} for _, x, _ in parts
    ):
        raise TrajectoryError(
            f"{source} holds a MoveIt state or request, but no trajectory. Save the planner's "
            "result, or /display_planned_path."
        )
    return replace(found[-1], states=find_states(documents)) if found else None


def find_states(documents: Sequence[Any]) -> list[tuple[str, Message]]:
    """Return the RobotStates as :class:`Plan` has them. A lone attached object is made one."""
    states: list[tuple[str, Message]] = []
    for key, item, _ in _walk(documents):
        if item.keys() & robot_state.STATE_PARTS:
            states.append((key, item))
        elif {"linkname", "object"} <= item.keys():
            states.append((key, {"attachedcollisionobjects": [item]}))
    return sorted(states, key=lambda x: _STARTS.index(x[0]) if x[0] in _STARTS else -1)


def read_plan(
    plan: Plan, source: str, earlier: robot_state.Attachments | None = None
) -> Trajectory:
    """Return a plan as one trajectory. ``earlier`` is what was attached before its message."""
    motion = _joint_motion(plan, source)
    return with_start(motion, plan, source, earlier) if plan.holder or plan.states else motion


def with_start(
    motion: Trajectory, plan: Plan, source: str, earlier: robot_state.Attachments | None = None
) -> Trajectory:
    """Return the joints' motion with what else the plan says."""
    attachments = earlier or robot_state.Attachments(source)
    positions: dict[str, float] = {}
    poses: dict[str, Array] = {}
    moving: list[str] = []
    world = ""
    for key, state in plan.states:
        attachments.update(state)
        if key in ("", "robotstate", *_STARTS):
            found, moving = robot_state.joint_positions(state, motion.joint_names, source)
            base = part(state, "multidofjointstate", source)
            positions |= found
            poses |= robot_state.joint_poses(
                base.get("jointnames"), base, f"{source}, start state,"
            )
            world = _frame(base, source) or world
    attached, left_out = attachments.finish()
    first_poses, base_frame, base_motion = _base_motion(plan, source)
    left_out += [*moving, *base_motion]
    if plan.holder and motion.efforts is not None and motion.efforts.any():
        left_out.append("The efforts in the plan's points are not counted: the model gives them.")
    if "trajectorystages" in (plan.holder or ()):
        left_out.append("What is picked up or put down between the plan's stages is not counted.")
    positions = dict(zip(motion.joint_names, motion.positions[0].tolist(), strict=True)) | positions
    start = StartState(positions, attached, poses | first_poses, base_frame or world)
    notes = (*motion.notes, *_remarks(plan.holder or {}, source))
    return replace(motion, notes=notes, start=start, not_modelled=tuple(left_out))


def _walk(documents: Sequence[Any]) -> Iterator[tuple[str, Message, Plan | None]]:
    """Yield each mapping, level by level, with the key that it stands under and its plan."""
    level, seen = [("", item) for item in documents], set()
    for _ in range(_DEEPEST):
        inner = []
        for key, item in level:
            if isinstance(item, dict | list) and id(item) not in seen:
                seen.add(id(item))  # aliases may repeat a part very often
                if isinstance(item, list):
                    inner += [(key, entry) for entry in item if isinstance(entry, dict | list)]
                    continue
                yield key, item, (plan := _plan_in(item))
                aside = (_ASIDE | {_JOINTS, *_STAGES}) if plan and plan.holder else _ASIDE
                inner += [pair for pair in item.items() if pair[0] not in aside]
        level = inner


def _plan_in(item: Message) -> Plan | None:
    """Return the plan that a mapping is, or has as a field."""
    if "points" in item:
        return Plan([{_JOINTS: item}])
    if _is_stage(item):
        return Plan([item], item)
    if isinstance(base := item.get(_GOAL_BASE), dict) and base.get("points"):
        return Plan([{_JOINTS: item.get("trajectory"), _BASE: base}], item)
    for key in _STAGES:
        stages: list[Any] = value if isinstance(value := item.get(key), list) else [value]
        if stages and all(map(_is_stage, stages[: _MOST_STAGES + 1])):
            # A MotionPlanDetailedResponse has one path at each step of its processing.
            return Plan(stages[-1:] if "processingtime" in item else stages, item)
    return None


def _is_stage(item: Any) -> bool:
    return isinstance(item, dict) and any(
        isinstance(item.get(key), dict) and "points" in item[key] for key in (_JOINTS, _BASE)
    )


def _joint_points(stage: Any) -> Any:
    return isinstance(stage.get(_JOINTS), dict) and stage[_JOINTS].get("points")


def joint_messages(plan: Plan, source: str) -> list[Message]:
    """Return the JointTrajectories that have points; or a bare one, whatever it has."""
    if plan.holder is None:
        return [plan.stages[0][_JOINTS]]
    check_size(source, len(plan.stages), _MOST_STAGES, "trajectories", "Split it.")
    messages = [stage[_JOINTS] for stage in plan.stages if _joint_points(stage)]
    count = sum(len(entries(message["points"], "points", source)) for message in messages)
    check_size(source, count, MAX_POINTS, "points", "Thin it out or split it.")
    return messages


def _content(plan: Plan, source: str) -> str:
    """Return the joints' motion as text, in which NaN equals NaN."""
    return repr([read_points(message, source)[:3] for message in joint_messages(plan, source)])


def _joint_motion(plan: Plan, source: str) -> Trajectory:
    messages = joint_messages(plan, source)
    if not messages:
        raise TrajectoryError(
            f"{source} has no points in its joint_trajectory."
            + "".join(f" {remark}" for remark in _remarks(plan.holder or {}, source))
            + " Give a plan that moves the arm."
        )
    stages = []
    for number, message in enumerate(messages, 1):
        place = f"{source}, trajectory {number}" if len(messages) > 1 else source
        stages.append(trajectory_from_points(*read_points(message, place), place))
    try:
        return in_sequence(stages)
    except TrajectoryError as error:
        raise TrajectoryError(f"{source}: {error}") from error


def _base_motion(plan: Plan, source: str) -> tuple[dict[str, Array], str, list[str]]:
    """Return the multi-DOF joints' first poses, their frame, and a sentence if they move."""
    first: dict[str, Array] = {}
    moving: dict[str, None] = {}
    frame, count = "", 0
    for stage in plan.stages:
        message = part(stage, _BASE, source)
        points = entries(message.get("points"), "points", source)
        count += len(points) * len(entries(message.get("jointnames"), "joint_names", source))
        check_size(source, count, MAX_POINTS // 10, "multi-DOF poses", "Thin it out or split it.")
        for index, point in enumerate(points):
            place, frame = f"{source}, multi-DOF point {index},", _frame(message, source)
            for name, pose in robot_state.joint_poses(
                message.get("jointnames"), point, place
            ).items():
                if np.abs(pose - first.setdefault(name, pose)).max() > _STILL:
                    moving[name] = None
    sentence = (
        f"The plan also moves the base ({listed(moving)}), which counts as standing at its first "
        "pose. The efforts that its acceleration, turning and tilting cause are not counted."
    )
    return first, frame, [sentence] * bool(moving)


def _frame(message: Message, source: str) -> str:
    frame = part(message, "header", source).get("frameid")
    return frame.lstrip("/") if isinstance(frame, str) else ""


def _remarks(result: Message, source: str) -> Iterator[str]:
    """Yield what a planner's result says against its own trajectory."""
    code = result.get("errorcode")
    if isinstance(code, dict) and (value := finite(code.get("val", 0), "val", source)) not in (
        0,
        1,
    ):
        yield f"MoveIt reported a failure, with the error code {value:g}."
    if (fraction := finite(result.get("fraction", 1), "fraction", source)) < 1:
        yield f"The plan covers only {fraction:.1%} of the Cartesian path that was asked for."
    if _is_stage(executed := result.get("executedtrajectory")) and _joint_points(executed):
        yield "Read the planned_trajectory. To read the executed_trajectory, save it by itself."
