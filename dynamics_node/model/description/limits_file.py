"""MoveIt's ``joint_limits.yaml``, which states limits beside a description."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dynamics_node.errors import ParameterError
from dynamics_node.model.description.sources import locate
from dynamics_node.parameters.declaration import build, flatten
from dynamics_node.parameters.model import ActuatorParameters
from dynamics_node.text import parse_yaml, read_text

# A flag of MoveIt's file -> its keys and ours.
_MOVEIT_KEYS = {
    "has_position_limits": {"min_position": "min_position", "max_position": "max_position"},
    "has_velocity_limits": {"max_velocity": "max_velocity"},
    "has_acceleration_limits": {"max_acceleration": "max_acceleration"},
    "has_effort_limits": {"max_effort": "peak_effort"},
}


@dataclass(frozen=True)
class LimitsFile:
    """The file's entries for all joints, kept so that it is read once. No address, no entries."""

    address: str
    entries: Mapping[str, Any]

    @classmethod
    def read(cls, address: str, package_path: Sequence[str] = ()) -> "LimitsFile":
        """Read the file at a path or ``package://`` address."""
        document = (
            parse_yaml(read_text(locate(address, package_path)), address) if address else None
        )
        entries = document.get("joint_limits") if isinstance(document, Mapping) else None
        return cls(address, entries if isinstance(entries, Mapping) else {})

    def limits(self, joints: tuple[str, ...]) -> dict[str, dict[str, Any]]:
        """Return the checked ``actuators`` parameters that the file states for these joints."""
        if self.address and self.entries.keys().isdisjoint(joints):
            raise ParameterError(
                f"{self.address} has no 'joint_limits:' for any of the joints {', '.join(joints)}. "
                "Give this robot's joint_limits.yaml as joint_limits_file."
            )
        limits = {}
        for name in filter(self.entries.__contains__, joints):
            try:
                limits[name] = flatten(build(ActuatorParameters, _values(self.entries[name])))
            except ParameterError as error:
                raise ParameterError(f"{self.address}, joint '{name}': {error}") from error
        return limits


def _values(entry: Any) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for flag, keys in _MOVEIT_KEYS.items():
        if isinstance(entry, Mapping) and entry.get(flag):
            if all(entry.get(key) is None for key in keys):
                raise ParameterError(
                    f"{flag} is set, but {' and '.join(keys)} has no value. Give it, or set the "
                    "flag to false."
                )
            values |= {ours: entry.get(theirs) for theirs, ours in keys.items()}
    return values
