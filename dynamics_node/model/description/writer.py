"""What a format must provide for a robot to be exported to it, or from it with its geometry."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from dynamics_node.errors import ModelError
from dynamics_node.model.description.base import Description, Format
from dynamics_node.model.description.markup import Element
from dynamics_node.model.description.shapes import Shape
from dynamics_node.model.description.sources import Finder


@dataclass
class Target:
    """Where an export goes, and what it has had to leave out.

    Attributes:
        finder: Finds the meshes of the description that is exported.
        folder: Of the new file; None for text that is not saved.
        left_out: A sentence and a name for each thing, as ``named_together`` takes them.
    """

    finder: Finder
    folder: Path | None
    left_out: list[tuple[str, str]] = field(default_factory=list)

    def file(self, address: str) -> Path | None:
        """Return the mesh at an address, if it is there."""
        try:
            path = self.finder.find(address)
        except ModelError:
            return None
        return path if os.path.isfile(path) else None  # noqa: PTH113 (no error for a bad name)

    def path_to(self, path: Path) -> str:
        """Return a path for the new file: relative if the two are likely to be moved together."""
        if self.folder and len(Path(os.path.commonpath([self.folder, path])).parts) > 2:
            return os.path.relpath(path, self.folder)
        return str(path)

    def uri(self, address: str) -> str:
        """Return a mesh's address for ROS or Gazebo, which both find packages."""
        path = self.file(address) or Path(address)
        if address.startswith("package://") or not path.is_absolute():
            return address.replace("model://", "package://")
        return f"file://{path}"

    def leave_out(self, shape: Shape) -> None:
        """Note a shape that the format does not have."""
        self.left_out.append((f"A shape of {{}} is left out: it is a {shape.kind}.", shape.link))


class Writer(ABC):
    """Converts to and from one :class:`Format`."""

    format: Format

    @abstractmethod
    def shapes(self, description: Description) -> list[Shape]:
        """Return the geometry of a description in this format."""

    @abstractmethod
    def create(self, description: Description, shapes: list[Shape], target: Target) -> Element:
        """Return a document with the links, masses, joints and mimics of another format's."""

    @abstractmethod
    def relocate(self, root: Element, target: Target) -> None:
        """Let a document of this format find its meshes from the new folder."""

    def new_names(self, description: Description) -> dict[str, str]:
        """Return other names for the links whose own the format does not allow."""
        return {}

    def equip(self, root: Element, wanted: Description) -> None:  # noqa: B027 (most formats have none)
        """Add gravity, actuators, transmissions and locks, as far as the format has them."""
