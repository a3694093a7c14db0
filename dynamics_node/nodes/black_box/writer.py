"""The process that writes snapshots, so that neither encoding nor a slow disk holds up the loop.

It imports next to nothing until the first snapshot comes. The loop's side is :mod:`.saver`.
"""

import json
import os
import pickle
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from dynamics_node.errors import DynamicsError
from dynamics_node.nodes.black_box.folder import Folder
from dynamics_node.nodes.common.definitions import definition_of


def main() -> None:
    """Answer each snapshot on the inherited socket with a line: [was it saved, any problem]."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # it ends once the node has
        signal.signal(number, signal.SIG_IGN)
    os.nice(10)
    with suppress(OSError):  # a batch process that wakes up does not take the CPU from the loop
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    connection = socket.socket(fileno=int(sys.argv[1]))
    snapshots: SimpleQueue[list[bytes]] = SimpleQueue()
    Thread(target=_receive, args=(connection, snapshots), daemon=True).start()
    while parts := snapshots.get():
        (folder, path, node, snapshot), *blocks = map(pickle.loads, parts)
        snapshot.blocks = blocks
        answer = _save(folder, path, node, snapshot)
        with suppress(OSError):  # the node may have ended, with more to save
            connection.sendall(f"{json.dumps(answer)}\n".encode())


def _receive(connection: socket.socket, snapshots: "SimpleQueue[list[bytes]]") -> None:
    """Take snapshots as fast as they come, so that a node that is ending need not wait."""
    incoming = connection.makefile("rb")
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            snapshots.put(list(iter(lambda: pickle.load(incoming), b"")))
    snapshots.put([])


def _save(folder: Folder, path: Path, node: str, snapshot: Any) -> tuple[bool, str]:
    from dynamics_node.files.bags.message_types import CONTROLLER_STATE
    from dynamics_node.files.snapshots import write_snapshot

    if problem := folder.problem():
        return False, problem
    try:
        if not path.exists():  # else a writer died between saving it and saying so
            definition = definition_of(CONTROLLER_STATE) if path.suffix == ".mcap" else ""
            write_snapshot(path, snapshot, node, definition)
    except (DynamicsError, OSError) as error:
        cause = error.__cause__ or error
        return False, folder.unwritable(getattr(cause, "strerror", None) or str(error).rstrip("."))
    return True, folder.problem()
