"""What the description and the limits file state of each joint, and which statement holds.

The limits file replaces the joint's own ``<limit>``, as in MoveIt. Every other limit in a file
holds beside that, so the tightest counts. A parameter replaces them all.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import (
    OWN_LIMIT,
    Description,
    Joint,
    Mimic,
    StatedLimit,
    named_together,
    tightest,
)
from dynamics_node.model.description.limits_file import SOURCE, FileLimits
from dynamics_node.parameters.declaration import flatten

_ENDS = ("min_position", "max_position"), ("approach_lower", "approach_upper")
# The limits that are positions, each with the one at the other end.
POSITIONS = {key: other for pair in _ENDS for key, other in (pair, pair[::-1])}
_NO_ROOM = 1e-3  # [rad or m]


def from_files(
    description: Description, name: str, moveit: FileLimits, given: Mapping[str, Any]
) -> dict[str, Any]:
    """Return the ``actuators`` values that files state of a joint, beside ``given`` parameters."""
    joint = description.joints[name]
    values = {"viscous_friction": joint.damping, "coulomb_friction": joint.friction}
    armature = joint.armature
    for other, mimic in followers_of(description, name):  # the leader's drive carries them
        values["viscous_friction"] += mimic.multiplier**2 * other.damping
        values["coulomb_friction"] += abs(mimic.multiplier) * other.friction
        armature += mimic.multiplier**2 * other.armature
    values |= ({"armature": armature} if armature else {}) | flatten(joint.drive)
    held = [x for x, holds in stated_limits(description, name, moveit, given) if holds]
    values |= {key: tightest(key, held) for key in {limit.parameter for limit in held}}
    ends = sorted((x for x in held if x.parameter in _ENDS[0]), key=lambda x: x.parameter)
    lower, upper = (tightest(key, ends) for key in _ENDS[0])
    if lower > upper and given.keys().isdisjoint(_ENDS[0]):
        stated = ", ".join(f"{x.parameter} {x.value:g} in {x.source}" for x in ends)
        raise ModelError(f"The limits of joint '{name}' leave it no room: {stated}. Correct one.")
    return values


def stated_limits(
    description: Description, name: str, moveit: FileLimits, given: Mapping[str, Any]
) -> list[tuple[StatedLimit, bool]]:
    """Return each limit that files put on a joint, and whether no other file replaces it.

    Positions are as ``joint_states`` reports them.
    """
    joint = description.joints[name]
    shift = given.get("encoder_offset", flatten(joint.drive).get("encoder_offset", 0.0))
    stated = _own(joint, moveit)
    for other, _ in followers_of(description, name):
        stated += [(limit, True) for limit in _from_follower(joint, other, moveit)[0]]
    stated = [(replace(x, value=x.value + shift) if _shifts(x) else x, ok) for x, ok in stated]
    # Where a range has been widened, the speed falls toward its new ends.
    held = [limit for limit, holds in stated if holds]
    lower, upper = (given.get(key, tightest(key, held)) for key in _ENDS[0])
    ends = {"approach_lower": partial(min, lower), "approach_upper": partial(max, upper)}
    return [
        (replace(x, value=ends[x.parameter](x.value)) if x.parameter in ends else x, holds)
        for x, holds in stated
    ]


def unmodelled_mimics(
    description: Description, joints: tuple[str, ...], moveit: FileLimits
) -> list[str]:
    """Return sentences on the limits of the joints that mimic ``joints`` which do not count."""
    found = []
    for name in joints:
        for other, _ in followers_of(description, name):
            sentences = _from_follower(description.joints[name], other, moveit)[1]
            found += [(sentence, other.name) for sentence in sentences]
    return named_together(found)


def _shifts(limit: StatedLimit) -> bool:
    return limit.parameter in POSITIONS and not limit.source.endswith(SOURCE)


def followers_of(description: Description, name: str) -> Iterator[tuple[Joint, Mimic]]:
    """Return the joints that mimic a joint, and how."""
    return ((x, x.mimic) for x in description.joints.values() if x.mimic and x.mimic.leader == name)


def _own(joint: Joint, moveit: FileLimits) -> list[tuple[StatedLimit, bool]]:
    listed = moveit.get(joint.name, ())
    replaced = {limit.parameter for limit in listed if limit.source == SOURCE}
    stated = (*joint.stated_limits, *listed)
    return [(x, x.source != OWN_LIMIT or x.parameter not in replaced) for x in stated]


def _from_follower(
    leader: Joint, follower: Joint, moveit: FileLimits
) -> tuple[list[StatedLimit], list[str]]:
    """Return a mimic joint's limits as limits of its leader, and sentences on those left out."""
    mimic, source = follower.mimic, f"the mimic joint {follower.name}"
    if not (mimic and mimic.multiplier):
        return [], []
    limits, left_out = [], set()
    for limit in (limit for limit, holds in _own(follower, moveit) if holds):
        key, value = limit.parameter, limit.value
        if key == "peak_effort":
            left_out.add("The effort limit of the mimic joint {} is not checked; its leader's is.")
        elif key in POSITIONS:
            key = key if mimic.multiplier > 0 else POSITIONS[key]
            limits.append(StatedLimit(key, (value - mimic.offset) / mimic.multiplier, source))
        else:
            scale = 1.0 if key == "approach_gain" else abs(mimic.multiplier)
            limits.append(StatedLimit(key, value / scale, source))
    own = list(leader.stated_limits)
    if _room(own + limits) < min(_NO_ROOM, _room(own)):  # many grippers have the sign wrong
        limits = [limit for limit in limits if limit.parameter not in POSITIONS]
        left_out.add(
            "The range of the mimic joint {} would leave its leader no room, and is not checked. "
            "Correct its limits or its multiplier."
        )
    return limits, sorted(left_out)


def _room(limits: list[StatedLimit]) -> float:
    return tightest("max_position", limits) - tightest("min_position", limits)
