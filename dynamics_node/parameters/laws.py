"""Which laws ``mode`` can name, and where each is found. Nothing here imports one."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from dynamics_node.errors import ParameterError

# Our own laws, by mode: a module of dynamics_node.control.laws, and a class in it.
MODES = {
    "computed_torque": ("joint_space", "ComputedTorque"),
    "feedforward_pd": ("joint_space", "FeedforwardPd"),
    "feedforward": ("joint_space", "Feedforward"),
    "gravity_compensation": ("joint_space", "GravityCompensation"),
    "joint_impedance": ("joint_space", "JointImpedance"),
    "operational_space": ("task_space", "OperationalSpace"),
    "cartesian_impedance": ("task_space", "CartesianImpedance"),
    "assist": ("assist", "Assist"),
}

_ENTRY = re.compile(r"\s*([\w-]+)\s*=\s*(\S.*?)\s*:\s*(\w+)\s*")


class LawAddress(NamedTuple):
    """An entry of ``laws``: a mode, the module or ``.py`` file that has its law, and the class."""

    mode: str
    place: str
    name: str

    @classmethod
    def parse(cls, entry: str) -> "LawAddress":
        """Read "mode=module:Class", or raise :class:`ParameterError`."""
        if not (found := _ENTRY.fullmatch(entry)):
            raise ParameterError(
                f"Parameter 'laws' has '{entry}'. Write mode=module:Class or mode=file.py:Class."
            )
        return cls(*found.groups())

    @property
    def is_file(self) -> bool:
        """Whether ``place`` is a path."""
        return self.place.endswith(".py")


def law_addresses(laws: Iterable[str]) -> list[LawAddress]:
    """Return our own laws, and those that the ``laws`` parameter adds."""
    found = {
        mode: LawAddress(mode, f"dynamics_node.control.laws.{module}", name)
        for mode, (module, name) in MODES.items()
    }
    for address in map(LawAddress.parse, laws):
        if found.setdefault(address.mode, address) is not address:
            raise ParameterError(
                f"Parameter 'laws' names the mode '{address.mode}', which is taken. Choose another."
            )
    return list(found.values())


def with_file(entry: object, locate: Callable[[str], str]) -> object:
    """Return an unchecked entry of ``laws`` with its file, if it names one, located."""
    found = _ENTRY.fullmatch(entry) if isinstance(entry, str) else None
    if found and (address := LawAddress(*found.groups())).is_file:
        return f"{address.mode}={locate(address.place)}:{address.name}"
    return entry
