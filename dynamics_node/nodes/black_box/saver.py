"""The loop's side of the writing process: it hands over snapshots in pieces, and never waits."""

import json
import os
import pickle
import socket
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, starmap
from pathlib import Path

from dynamics_node.control.safety.black_box import Snapshot
from dynamics_node.nodes.black_box.folder import Folder
from dynamics_node.nodes.common.child import start_child

RETRY = 5.0  # [s] between attempts at a snapshot that could not be written
MOST_WAITING = 16  # snapshots in memory


class Saver:
    """Keeps each snapshot until the writing process has said that it is on the disk.

    Attributes:
        waiting: Those snapshots, oldest first, each with its file.
        problem: What kept, or would keep, one from being written; empty if nothing does.
        lost: How many came while ``MOST_WAITING`` were waiting.
    """

    def __init__(self, folder: Folder, node: str, suffix: str) -> None:
        self._folder, self._node, self._suffix = folder, node, suffix
        self.waiting: deque[tuple[Path, Snapshot]] = deque()
        self.problem, self.lost = folder.problem(), 0
        self._cpus = os.sched_getaffinity(0)  # before the loop pins itself
        self._pieces: Iterator[bytes] | None = None  # of the snapshot that is under way
        self._due = 0.0
        self._connection: socket.socket
        self._unsent, self._answer = memoryview(b""), b""
        self._start()

    def add(self, snapshot: Snapshot) -> Path:
        """Queue a snapshot, and return the file that it will be."""
        path = self._folder.new_file(self._node, snapshot.cause, self._suffix)
        if len(self.waiting) < MOST_WAITING:
            self.waiting.append((path, snapshot))
        else:
            self.lost += 1  # the first faults are those that explain the later ones
        return path

    def serve(self, now: float) -> Path | None:
        """Do a small piece of work at ``now`` [s]; return a file that has just been completed."""
        if self._pieces is None and not (self.waiting and now >= self._due):
            return None
        try:
            if self._pieces is None:
                if self._connection.fileno() < 0:
                    self._start()
                self._pieces = self._pickled(*self.waiting[0])
            self._unsent = self._unsent or memoryview(next(self._pieces, b""))
            if self._unsent:
                self._unsent = self._unsent[self._connection.send(self._unsent) :]
                return None
            self._receive()
        except BlockingIOError:
            return None
        except OSError:
            self._connection.close()
            self.waiting.rotate(-1)  # in case it died of this snapshot
            return self._ended(
                now, False, "The process that writes the black box died; see the log."
            )
        return self._ended(now, *json.loads(self._answer)) if self._answer.endswith(b"\n") else None

    def close(self, timeout: float) -> list[Path]:
        """Hand over all that waits, and return the files that are saved within ``timeout`` [s].

        The process completes what it has been given, even after this one has ended.
        """
        deadline, before = time.monotonic() + timeout, [path for path, _ in self.waiting]
        for _ in range(2):  # the first try may meet a dead process, or an answer that is outdated
            if self.waiting and time.monotonic() < deadline:
                try:
                    self._flush(deadline)
                except OSError:
                    self._connection.close()
                self._pieces, self._unsent, self._answer = None, memoryview(b""), b""
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(max(deadline - time.monotonic(), 0.0))
        return [path for path in before if path not in dict(self.waiting)]

    def _flush(self, deadline: float) -> None:
        if self._connection.fileno() < 0:
            self._start()
        connection, items = self._connection, list(self.waiting)
        fresh = starmap(self._pickled, items if self._pieces is None else items[1:])
        for piece in chain([bytes(self._unsent)], self._pieces or (), *fresh):
            connection.settimeout(max(deadline - time.monotonic(), 1e-3))
            connection.sendall(piece)
        for item in items:
            while b"\n" not in self._answer:
                connection.settimeout(max(deadline - time.monotonic(), 1e-3))
                self._receive()
            line, _, self._answer = self._answer.partition(b"\n")
            saved, self.problem = json.loads(line)
            if saved:
                self.waiting.remove(item)

    def _receive(self) -> None:
        if not (received := self._connection.recv(4096)):
            raise ConnectionResetError
        self._answer += received

    def _ended(self, now: float, saved: bool, problem: str) -> Path | None:
        self._pieces, self._unsent, self._answer = None, memoryview(b""), b""
        self.problem, self._due = problem, 0.0 if saved else now + RETRY
        return self.waiting.popleft()[0] if saved else None

    def _pickled(self, path: Path, snapshot: Snapshot) -> Iterator[bytes]:
        """Pickle each part twice, so that the process can take it before its imports are done."""
        head = self._folder, path, self._node, replace(snapshot, blocks=[])
        yield pickle.dumps(pickle.dumps(head))
        last = None
        for block in snapshot.blocks:
            parameters, (*_, newest) = dict(block.parameters), block.parameters.values()
            if parameters[0] is last:  # they take longer to pickle than the rows
                del parameters[0]
            last = newest
            yield pickle.dumps(pickle.dumps(replace(block, parameters=parameters)))
        yield pickle.dumps(b"")

    def _start(self) -> None:
        self._connection, theirs = socket.socketpair()
        self._connection.setblocking(False)
        with theirs:
            self._process = start_child(f"{__package__}.writer", theirs.fileno(), self._cpus)
