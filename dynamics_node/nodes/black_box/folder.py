"""The folder of the snapshots. Nothing in it is ever replaced or deleted."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dynamics_node.nodes.common.ros_home import output_folder

_PREFIX = "black_box_"


@dataclass(frozen=True)
class Folder:
    """A ``path`` whose snapshots may take ``quota`` bytes; the last one may end past that."""

    path: Path
    quota: float

    @classmethod
    def of(cls, directory: str, megabytes: float) -> "Folder":
        """Return the folder that the ``black_box`` parameters name."""
        return cls(output_folder(directory, "dynamics_node/black_box"), 1e6 * megabytes)

    def new_file(self, node: str, cause: str, suffix: str) -> Path:
        """Return a name that sorts by time, and that no other process or call comes up with."""
        seconds, nanoseconds = divmod(time.time_ns(), 10**9)
        moment = time.strftime("%Y-%m-%dT%H-%M-%S", time.localtime(seconds))
        words = f"{moment}.{nanoseconds // 1000:06}_{node}_{os.getpid()}_{cause}"
        safe = "".join(x if x.isalnum() or x in "_-." else "_" for x in words[:200])
        return self.path / f"{_PREFIX}{safe}{suffix}"

    def problem(self) -> str:
        """Return why no snapshot can be written here, and the cure; empty if one can."""
        try:
            nearest = next(path for path in (self.path, *self.path.parents) if path.exists())
            if not nearest.is_dir():
                return self.unwritable(f"{nearest} is not a folder")
            if not os.access(nearest, os.W_OK | os.X_OK):
                return self.unwritable(f"{nearest} is read-only for this user")
            used = self._used()
        except (OSError, ValueError) as error:
            return self.unwritable(getattr(error, "strerror", None) or str(error))
        if used < self.quota:
            return ""
        return (
            f"The black box is full: {self.path} has reached black_box.max_disk_use "
            f"({self.quota / 1e6:g} MB). Move or delete snapshots there."
        )

    def unwritable(self, reason: str) -> str:
        """Return the sentence for a folder that takes no file."""
        return (
            f"The black box cannot write to {self.path}: {reason}. Put that right, or set "
            "black_box.directory."
        )

    def _used(self) -> int:
        used = 0
        for file in self.path.glob(f"{_PREFIX}*"):
            with suppress(FileNotFoundError):  # the user is making room
                used += file.stat().st_size
        return used
