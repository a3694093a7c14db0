"""Which joints a log means when it only numbers them: the arm's, from the base outwards."""

import re
from collections.abc import Sequence

from dynamics_node.errors import InputError
from dynamics_node.files.names import listed, normalised
from dynamics_node.model.description import Description
from dynamics_node.model.robot import Robot

_GRIPPER = re.compile(r"(?i)finger|grip|jaw|knuckle")

Chain = tuple[str, ...]


def numbered_joints(
    count: int, usual: Chain, robot: Robot | None, joints: Sequence[str], what: str
) -> Chain:
    """Return the names of ``count`` numbered joints, or refuse if they could be others.

    Args:
        count: How many the log has.
        usual: How the vendor's description ends their names, if it does not number them.
        robot: Tells its chain. Without it, only the endings of ``joints`` can.
        joints: Those that were asked for.
        what: Starts a message.
    """
    usual = usual if len(usual) == count else ()
    if robot is None:
        return _by_ending(usual or [f"joint{index + 1}" for index in range(count)], joints, what)
    arms = _arms(robot, usual)
    fitting = [arm for arm in arms if len(arm) == count]
    if len(fitting) == 1:
        return fitting[0]
    if fitting:
        raise InputError(
            f"{what}, which could be {' or '.join(f'{x[0]} to {x[-1]}' for x in fitting[:4])}. "
            "Name the recorded arm's joints in the 'joints' parameter."
        )
    arm = min(arms, key=lambda arm: abs(len(arm) - count))
    raise InputError(
        f"{what}, but the arm has {len(arm)}: {listed(arm)}. Give the robot that was recorded, "
        "or name the log's joints in the 'joints' parameter."
    )


def joints_to(description: Description, link: str) -> Chain:
    """Return the joints that move ``link``, from the base outwards, without mimic joints."""
    above = {joint.child: joint for joint in description.joints.values()}
    chain = []
    while joint := above.get(link):
        chain += [joint.name] * (joint.movable and not joint.mimic)
        link = joint.parent
    return tuple(chain[::-1])


def _arms(robot: Robot, usual: Chain) -> list[Chain]:
    """Return all that could be called the arm of the commanded joints."""
    description, commanded = robot.description, set(robot.joints)
    parents = {joint.parent for joint in description.joints.values()}
    paths = [joints_to(description, link) for link in description.links if link not in parents]
    if named := [
        arm
        for path in paths
        for start in range(len(path) if usual else 0)
        if len(arm := path[start : start + len(usual)]) == len(usual)
        and all(map(str.endswith, arm, usual))
        and commanded.intersection(arm)
    ]:
        return list(dict.fromkeys(named))
    arms = []
    for path in paths:
        own = tuple(name for name in path if name in commanded)
        # A path that leaves the arm early, as to a camera, is no arm of its own.
        if own and not any(set(own) < commanded.intersection(other) for other in paths):
            arms += [path, _without_gripper(path), own, _without_gripper(own)]
    to_tool = joints_to(description, robot.tool_frame)
    arms += [to_tool] * bool(commanded.intersection(to_tool))
    return list(dict.fromkeys(filter(None, arms)))


def _without_gripper(path: Chain) -> Chain:
    while path and _GRIPPER.search(path[-1]):
        path = path[:-1]
    return path


def _by_ending(usual: Sequence[str], joints: Sequence[str], what: str) -> Chain:
    found = [[x for x in joints if normalised(x).endswith(normalised(name))] for name in usual]
    if sum(map(len, found)) < len(joints) or any(len(names) > 1 for names in found):
        raise InputError(
            f"{what}, and the names {listed(joints)} do not tell which is which. Read it with "
            "robot=, whose chain does."
        )
    return tuple(names[0] if names else name for names, name in zip(found, usual, strict=True))
