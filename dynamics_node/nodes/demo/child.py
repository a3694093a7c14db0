"""Runs one of the demo's nodes, and ends it when the demo ends, however that happens.

The demo holds the other end of standard input, which the system closes even after ``kill -9``.
"""

import os
import signal
import sys
import threading
import time

from dynamics_node.nodes import executables

GRACE = 5.0  # [s] that a node gets to end in good order


def _end_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE)
    os.killpg(os.getpid(), signal.SIGKILL)  # the group that the demo made for this node


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    sys.exit(getattr(executables, sys.argv.pop(1))())
