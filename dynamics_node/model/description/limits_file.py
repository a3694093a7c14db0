"""A ``joint_limits.yaml`` of MoveIt, Pilz or ros2_control, which states limits beside a robot."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dynamics_node.errors import ParameterError, suggestion
from dynamics_node.model.description.base import Description, Joint, StatedLimit, named_together
from dynamics_node.model.description.sources import locate
from dynamics_node.parameters.declaration import find
from dynamics_node.parameters.model import ActuatorParameters
from dynamics_node.text import parse_yaml, read_text

FileLimits = Mapping[str, Sequence[StatedLimit]]  # by joint

SOURCE = "joint_limits_file"
_SOFT = f"the soft limits of {SOURCE}"

# A flag of the file -> its keys and ours.
_KEYS = {
    "has_position_limits": {"min_position": "min_position", "max_position": "max_position"},
    "has_velocity_limits": {"max_velocity": "max_velocity"},
    "has_acceleration_limits": {"max_acceleration": "max_acceleration"},
    "has_effort_limits": {"max_effort": "peak_effort"},
    "has_deceleration_limits": {"max_deceleration": "max_deceleration"},
    "has_jerk_limits": {"max_jerk": "max_jerk"},
    "has_soft_limits": {
        "soft_lower_limit": "min_position",
        "soft_upper_limit": "max_position",
        "k_position": "approach_gain",
    },
}
_BASIC = tuple(_KEYS)[:4]
_POSITION, _SOFT_FLAG = "has_position_limits", "has_soft_limits"
_KNOWN = (
    *_KEYS,
    *(key for keys in _KEYS.values() for key in keys),
    "angle_wraparound",
    "k_velocity",
)
_DEEPEST = 4  # levels above joint_limits, as in /**: ros__parameters: robot_description_planning:


@dataclass(frozen=True)
class LimitsFile:
    """The file's entries for all joints, kept so that it is read once. No address, no entries."""

    address: str
    entries: Mapping[str, Any]
    has_cartesian_limits: bool = False

    @classmethod
    def read(cls, address: str, package_path: Sequence[str] = ()) -> "LimitsFile":
        """Read the file at a path or ``package://`` address."""
        if not address:
            return cls("", {})
        document = parse_yaml(read_text(locate(address, package_path)), address, aliases=True)
        found = list(_groups(document, _DEEPEST))
        if any(group["joint_limits"] != found[0]["joint_limits"] for group in found):
            raise ParameterError(f"{address} has 'joint_limits:' that differ. Keep this robot's.")
        group = found[0] if found else {"joint_limits": {}}
        return cls(address, group["joint_limits"], "cartesian_limits" in group)

    def limits(self, description: Description, joints: tuple[str, ...]) -> FileLimits:
        """Return what the file states of the commanded ``joints`` and of those that mimic them."""
        if self.address and self.entries.keys().isdisjoint(joints):
            raise ParameterError(
                f"{self.address} has no 'joint_limits:' for any of the joints {', '.join(joints)}. "
                "Give this robot's joint_limits.yaml as joint_limits_file."
            )
        return {name: entry.limits for name, entry in self._read(description, joints).items()}

    def unused(self, description: Description, joints: tuple[str, ...]) -> list[str]:
        """Return sentences on what it states of those joints in vain, and on unknown names."""
        entries = self._read(description, joints).items()
        found = [(sentence, name) for name, entry in entries for sentence in entry.unused]
        if strangers := [name for name in self.entries if name not in description.joints]:
            hint = suggestion(strangers[0], description.joints)
            found += [(f"{{}} is no joint of this robot. {hint}", name) for name in strangers]
        if self.has_cartesian_limits:
            found.append(("{} are not checked.", "cartesian_limits"))
        return [f"In {SOURCE}, {sentence}" for sentence in named_together(found)]

    def _read(self, description: Description, joints: tuple[str, ...]) -> dict[str, "_Entry"]:
        entries = {}
        for name in filter(description.joints.__contains__, self.entries):
            joint = description.joints[name]
            if (joint.mimic.leader if joint.mimic else name) in joints:
                try:
                    entries[name] = _Entry(self.entries[name], joint)
                except ParameterError as error:
                    raise ParameterError(f"{self.address}, joint '{name}': {error}") from error
        return entries


def _groups(document: Any, depth: int) -> Iterator[Mapping[str, Any]]:
    """Yield the mappings that hold ``joint_limits``."""
    if isinstance(document, Mapping):
        if isinstance(document.get("joint_limits"), Mapping):
            yield document
        elif depth:
            for inner in document.values():
                yield from _groups(inner, depth - 1)


class _Entry:
    """One joint's entry: its ``limits``, and sentences on what is ``unused``.

    A bad value of a commanded joint is refused if one of the four basic flags asks for it.
    """

    def __init__(self, entry: Any, joint: Joint) -> None:
        self.limits: list[StatedLimit] = []
        self.unused: list[str] = []
        if not isinstance(entry, Mapping):
            self.unused.append("the entry of {} has no keys such as max_velocity.")
            return
        for key in entry:
            if key not in _KNOWN:
                self.unused.append(f"'{key}' of {{}} is not read. {suggestion(key, _KNOWN)}")
        if entry.get("k_velocity"):
            self.unused.append("the k_velocity of {} is left out.")
        for flag, keys in _KEYS.items():
            given = {key: entry[key] for key in keys if entry.get(key) is not None}
            # MoveIt reads positions whatever their flag, but never those of a continuous joint.
            if entry.get(flag, flag == _POSITION and joint.kind != "continuous"):
                self._take(flag, given, strict=flag in _BASIC and flag in entry and not joint.mimic)
                if flag in entry and not given:
                    self.unused.append(f"{{}} has {flag} without a value for it.")
            elif any(given.values()) and (flag == _POSITION or flag not in entry):
                self.unused.append(f"{' and '.join(given)} of {{}} is not used. Set {flag}: true.")

    def _take(self, flag: str, given: dict[str, Any], *, strict: bool) -> None:
        if strict and not given:
            raise ParameterError(
                f"{flag} is set, but {' and '.join(_KEYS[flag])} has no value. Give it, or set the "
                "flag to false."
            )
        for key, stated in given.items():
            ours, is_number = _KEYS[flag][key], isinstance(stated, float | int)
            value = abs(stated) if is_number and key == "max_deceleration" else stated  # for Pilz
            if is_number and abs(value) == math.inf:
                continue
            try:
                value = find(ActuatorParameters, ours)[0].convert(ours, value)
            except ParameterError as error:
                if strict:
                    raise
                self.unused.append(f"{key} of {{}} is not used. {error}")
            else:
                self.limits.append(
                    StatedLimit(ours, value, _SOFT if flag == _SOFT_FLAG else SOURCE)
                )
