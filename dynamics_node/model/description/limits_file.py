"""A ``joint_limits.yaml`` of MoveIt, Pilz or ros2_control, which states limits beside a robot."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

from dynamics_node.errors import ParameterError, suggestion
from dynamics_node.model.description.base import named_together
from dynamics_node.model.description.sources import locate
from dynamics_node.parameters.declaration import build, flatten
from dynamics_node.parameters.model import ActuatorParameters
from dynamics_node.text import parse_yaml, read_text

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
_POSITION, *_REQUIRED = list(_KEYS)[:4]  # MoveIt reads positions without their flag
_KNOWN = (*_KEYS, *(key for keys in _KEYS.values() for key in keys), "angle_wraparound")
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

    def limits(self, joints: tuple[str, ...]) -> dict[str, dict[str, Any]]:
        """Return the checked ``actuators`` parameters that the file states, by joint.

        Only a fault in one of ``joints`` is refused; the others are needed if they mimic one.
        """
        if self.address and self.entries.keys().isdisjoint(joints):
            raise ParameterError(
                f"{self.address} has no 'joint_limits:' for any of the joints {', '.join(joints)}. "
                "Give this robot's joint_limits.yaml as joint_limits_file."
            )
        limits = {}
        for name, entry in self.entries.items():
            try:
                limits[name] = flatten(build(ActuatorParameters, _values(entry)))
            except ParameterError as error:
                if name in joints:
                    raise ParameterError(f"{self.address}, joint '{name}': {error}") from error
        return limits

    def unused(self, joints: Collection[str], known: Collection[str]) -> list[str]:
        """Return sentences on what is not used for ``joints``, and on names not ``known``."""
        found = [(x, name) for name in joints for x in _unused(self.entries.get(name, {}))]
        if strangers := [name for name in self.entries if name not in known]:
            hint = suggestion(strangers[0], known)
            found += [(f"{{}} is no joint of this robot. {hint}", name) for name in strangers]
        if self.has_cartesian_limits:
            found.append(("{} are not checked.", "cartesian_limits"))
        return [f"In joint_limits_file, {sentence}" for sentence in named_together(found)]


def _groups(document: Any, depth: int) -> Iterator[Mapping[str, Any]]:
    """Yield the mappings that hold ``joint_limits``."""
    if isinstance(document, Mapping):
        if isinstance(document.get("joint_limits"), Mapping):
            yield document
        elif depth:
            for inner in document.values():
                yield from _groups(inner, depth - 1)


def _values(entry: Any) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for flag, keys in _KEYS.items():
        if not (isinstance(entry, Mapping) and entry.get(flag, flag == _POSITION)):
            continue
        given = {ours: entry[key] for key, ours in keys.items() if entry.get(key) is not None}
        if not given and flag in (_POSITION, *_REQUIRED) and flag in entry:
            raise ParameterError(
                f"{flag} is set, but {' and '.join(keys)} has no value. Give it, or set the "
                "flag to false."
            )
        for ours, value in given.items():
            if not isinstance(value, Real):
                values[ours] = value  # refused with its name
            elif ours.endswith("_position"):
                tighter = max if ours == "min_position" else min
                known = values.get(ours)
                values[ours] = tighter(value, known) if isinstance(known, Real) else value
            elif flag in _REQUIRED:
                values[ours] = value
            elif value:  # Pilz gives deceleration a minus sign
                values[ours] = abs(value)
    return values


def _unused(entry: Any) -> Iterator[str]:
    if not isinstance(entry, Mapping):
        yield "the entry of {} has no keys such as max_velocity."
        return
    for key in entry:
        if key == "k_velocity":
            yield from ["the k_velocity of {} is left out."] if entry[key] else []
        elif key not in _KNOWN:
            yield f"'{key}' of {{}} is not read. {suggestion(key, _KNOWN)}"
    for flag, keys in _KEYS.items():
        stated = " and ".join(key for key in keys if entry.get(key))
        if stated and not entry.get(flag, flag == _POSITION):
            # A flag that is false turns a limit off, but MoveIt keeps to positions all the same.
            if flag == _POSITION or flag not in entry:
                yield f"{stated} of {{}} is not used. Set {flag}: true."
        elif entry.get(flag) and not stated and flag != _POSITION:
            yield f"{{}} has {flag} without a value for it."
