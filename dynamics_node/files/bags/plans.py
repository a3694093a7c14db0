"""MoveIt's messages in a bag, decoded by the definitions that the bag itself holds."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from dynamics_node.errors import InputError, TrajectoryError
from dynamics_node.files.bags.bag import Bag
from dynamics_node.files.bags.message_types import MOVEIT, STRING
from dynamics_node.files.bags.recovery import Entry
from dynamics_node.files.bags.writing import START_TOPIC
from dynamics_node.files.messages.documents import parse_documents
from dynamics_node.files.messages.plans import Plan, find_plan, find_states, read_plan, with_start
from dynamics_node.files.messages.robot_state import Attachments
from dynamics_node.files.names import listed, normalised
from dynamics_node.motion.trajectory import Trajectory

_PLANS = (
    "DisplayTrajectory",
    "RobotTrajectory",
    "MotionPlanResponse",
    "MotionPlanDetailedResponse",
    "MotionSequenceResponse",
)
_STATES = ("AttachedCollisionObject", "PlanningScene", "RobotState", "MotionPlanRequest")


def plan_topics(bag: Bag) -> list[str]:
    """Return the topics that have MoveIt's plans."""
    return _topics(bag, _PLANS)


def plan_from_bag(bag: Bag, entry: Entry, source: str) -> Trajectory:
    """Return the plan in a message, with the objects and weights that came before it."""
    attachments = Attachments(source)
    for earlier in _before(bag, entry):
        for _, state in find_states([_decoded(bag, earlier)]):
            attachments.update(state)
    if (plan := find_plan([_decoded(bag, entry)], source)) is None:
        raise TrajectoryError(f"{source} has no trajectory. Was the planning successful?")
    return read_plan(plan, source, attachments)


def with_context(bag: Bag, trajectory: Trajectory) -> Trajectory:
    """Return a motion that is not MoveIt's with our own start state, and a word on MoveIt's."""
    if START_TOPIC in bag.of_type(STRING):
        source = f"{bag.source}, {START_TOPIC}"
        for topic, _, data in bag.entries(START_TOPIC):
            text = getattr(bag.decode(topic, data), "data", "")
            states = find_states(parse_documents(text, source))
            trajectory = with_start(trajectory, Plan([], None, states), source)
    if not (topics := _topics(bag, _PLANS + _STATES)):
        return trajectory
    plans = plan_topics(bag)
    cure = f"Check its plan with --topic {plans[0]}." if plans else "State any load as payload."
    sentence = (
        f"What MoveIt says on {listed(topics)}, such as attached objects, is not counted. {cure}"
    )
    return replace(trajectory, not_modelled=(*trajectory.not_modelled, sentence))


def _topics(bag: Bag, types: tuple[str, ...]) -> list[str]:
    return [topic for name in types for topic in bag.of_type(f"{MOVEIT}{name}")]


def _before(bag: Bag, entry: Entry) -> Iterator[Entry]:
    topics = _topics(bag, _STATES)
    return (item for item in (bag.entries(*topics) if topics else ()) if item[1] <= entry[1])


def _decoded(bag: Bag, entry: Entry) -> Any:
    topic, _, data = entry
    if not topic.definition:
        raise InputError(
            f"{bag.source} does not define {topic.type_name}, the type of {topic.name}. Record it "
            "as MCAP, or play it and save it with `ros2 topic echo --full-length`."
        )
    if (message := bag.decode(topic, data)) is None:
        raise bag.damaged(topic.name)
    return _plain(message)


def _plain(value: Any) -> Any:
    """Return a message as its text would be read, without the scene around the robot."""
    if is_dataclass(value):
        keys = (item.name for item in fields(value) if item.name.islower() and item.name != "world")
        return {normalised(key): _plain(getattr(value, key)) for key in keys if key[0] != "_"}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return [_plain(item) for item in value] if isinstance(value, list) else value
