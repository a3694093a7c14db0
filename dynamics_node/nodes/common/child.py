"""Starting a process that takes slow work off the loop."""

import os
import subprocess
import sys


def start_child(module: str, connection: int, cpus: set[int]) -> subprocess.Popen[bytes]:
    """Run a module's ``main`` on these ``cpus``, with a connection's descriptor as its argument."""
    process = subprocess.Popen(
        [sys.executable, "-c", f"from {module} import main; main()", str(connection)],
        pass_fds=[connection],
        stdin=subprocess.DEVNULL,
        cwd="/",  # so that no folder of the user's shadows a module
    )
    os.sched_setaffinity(process.pid, cpus)
    return process
