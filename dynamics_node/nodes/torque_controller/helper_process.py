"""A child process of the torque loop, and the connection to it."""

import select
import subprocess
from multiprocessing import Pipe

from dynamics_node.nodes.common.child import start_child


class HelperProcess:
    """Runs the ``main`` of a module of this package on ``cpus``."""

    def __init__(self, module: str, cpus: set[int]) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self._process = start_child(f"{__package__}.{module}", theirs.fileno(), cpus)
        self._poll = select.poll()
        self._poll.register(self.connection, select.POLLIN)

    def readable(self) -> bool:
        """Tell whether it has sent something, or has ended. This never waits."""
        return bool(self._poll.poll(0))

    def close(self, timeout: float) -> None:
        """Hang up, which ends it; kill it if it is still busy after ``timeout`` [s]."""
        self.connection.close()
        try:
            self._process.wait(timeout)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
