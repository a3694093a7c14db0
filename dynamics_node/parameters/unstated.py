"""Defaults that give way to what the robot is like, and so differ from the same value stated."""

from typing import TypeVar, cast

from dynamics_node.parameters.declaration import Numbers

Value = TypeVar("Value", float, Numbers)


class _Number(float):
    """A default that nobody has stated. Stating the same number gives a plain one."""


class _Numbers(tuple[float, ...]):
    """Likewise for a list."""


def unstated(default: Value) -> Value:
    """Mark a parameter's default."""
    return cast(Value, _Numbers(default) if isinstance(default, tuple) else _Number(default))


def is_unstated(value: object) -> bool:
    """Tell whether a parameter still has such a default."""
    return isinstance(value, _Number | _Numbers)


def unmarked(value: object) -> object:
    """Return a parameter's value as a plain number or tuple."""
    if isinstance(value, _Number):
        return float(value)
    return tuple(value) if isinstance(value, _Numbers) else value
