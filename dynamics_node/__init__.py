"""One dynamics model of a URDF robot, to check motions, execute them and learn from recordings."""

from importlib import import_module
from typing import TYPE_CHECKING

from dynamics_node.errors import DynamicsError

if TYPE_CHECKING:
    from dynamics_node.model.floating import FloatingRobot
    from dynamics_node.model.loads import Payload, Wrench
    from dynamics_node.model.robot import Robot
    from dynamics_node.motion.trajectory import Trajectory

    __version__: str

__all__ = ["DynamicsError", "FloatingRobot", "Payload", "Robot", "Trajectory", "Wrench"]

# Imported on first use, so that `dynamics --help` does not wait for Pinocchio.
_HOMES = {
    "FloatingRobot": "model.floating",
    "Payload": "model.loads",
    "Robot": "model.robot",
    "Trajectory": "motion.trajectory",
    "Wrench": "model.loads",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module(f"{__name__}.version").read_version()
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
