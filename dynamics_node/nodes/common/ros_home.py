"""Where the nodes put the files that they write."""

import os
from pathlib import Path


def output_folder(stated: str, default: str) -> Path:
    """Return the ``stated`` folder, or else ``default`` in ``$ROS_HOME``, as an absolute path."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    # Path.expanduser raises for a user without a home, as in many containers.
    return Path(os.path.expanduser(stated or f"{home}/{default}")).absolute()  # noqa: PTH111
