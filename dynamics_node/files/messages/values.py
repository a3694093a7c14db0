"""The fields of a message that was read as plain values, checked. ``place`` is for errors."""

import math
from collections.abc import Mapping
from typing import Any

from dynamics_node.errors import InputError
from dynamics_node.sizes import MAX_JOINTS, check_size

Message = Mapping[str, Any]

_NANOSECONDS = {"sec": 10**9, "secs": 10**9, "nanosec": 1, "nsec": 1, "nsecs": 1}
_NOTHING = (None, "", "~", "null", "Null", "NULL", "None")
_YAML_NUMBERS = {".nan": math.nan, ".inf": math.inf, "+.inf": math.inf, "-.inf": -math.inf}
LATEST = 2**31  # [s] in a message


def entries(value: Any, key: str, place: str) -> list[Any]:
    """Return a list, which may be missing or a lone entry; refuse one that was cut short."""
    if value in _NOTHING:
        return []
    found = value if isinstance(value, list) else [value]
    if found and isinstance(last := found[-1], str) and last.startswith(("...", "<sequence")):
        raise InputError(
            f"{place} has its '{key}' cut short by '{last:.20}'. Save it again with "
            "`ros2 topic echo --full-length`."
        )
    return found


def joint_names(value: Any, key: str, place: str) -> tuple[str, ...]:
    """Return a list of names that is not empty."""
    names = entries(value, key, place)
    check_size(place, len(names), 16 * MAX_JOINTS, "joints", "Name fewer.")
    if not names or not all(type(name) in (str, int) for name in names):
        raise InputError(f"{place} has no list of names as '{key}'. Name each joint there.")
    return tuple(str(name).strip() for name in names)


def numbers(value: Any, key: str, place: str) -> list[float]:
    """Return a number for each joint; NaN where it is missing."""
    found = entries(value, key, place)
    check_size(place, len(found), 16 * MAX_JOINTS, key, "Give one for each joint.")
    return [_number(entry, key, place) for entry in found]


def finite(value: Any, key: str, place: str, largest: float = 1e9) -> float:
    """Return a number that is there, and at most ``largest`` in size."""
    if not abs(number := _number(value, key, place)) <= largest:
        raise InputError(f"{place} has {number:g} in '{key}'. Give a finite number, in SI units.")
    return number


def part(message: Any, key: str, place: str) -> Message:
    """Return a message inside another. Either may be missing."""
    found = message.get(key) if isinstance(message, dict) else None
    if not all(isinstance(item, dict) or item in _NOTHING for item in (message, found)):
        raise InputError(f"{place} is malformed at '{key}'. Give each field as 'name: value'.")
    return found if isinstance(found, dict) else {}


def _number(value: Any, key: str, place: str) -> float:
    try:
        if not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        if value in _NOTHING:
            return math.nan
        if isinstance(value, str) and value.lower() in _YAML_NUMBERS:
            return _YAML_NUMBERS[value.lower()]
    shown = "a nested value" if isinstance(value, dict | list) else f"'{value!s:.40}'"
    raise InputError(f"{place} has {shown} in '{key}'. Write a number, with a decimal point.")


def nanoseconds(value: Any, key: str, place: str) -> int:
    """Return a Time or Duration, which may also be written as seconds."""
    if value in _NOTHING:
        return 0
    total = 0
    for unit, entry in value.items() if isinstance(value, dict) else [("sec", value)]:
        if unit not in _NANOSECONDS:
            raise InputError(f"{place} has '{unit:.40}' in '{key}'. Give 'sec' and 'nanosec'.")
        count = _number(entry, key, place)
        if not abs(count) * _NANOSECONDS[unit] < LATEST * 1e9:
            raise InputError(f"{place} has {count:g} in '{key}'. Give a time in seconds.")
        whole = math.floor(count)
        total += whole * _NANOSECONDS[unit] + round((count - whole) * _NANOSECONDS[unit])
    return max(min(total, 2**62), -(2**62))
