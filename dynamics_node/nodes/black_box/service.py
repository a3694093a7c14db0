"""A node's black box: ``~/snapshot``, and saving after each fault."""

import math
import time
from pathlib import Path

from dynamics_node.control.command import Command
from dynamics_node.control.safety.black_box import BlackBox
from dynamics_node.dependencies import unmet
from dynamics_node.errors import NotReadyError
from dynamics_node.nodes.black_box.folder import Folder
from dynamics_node.nodes.black_box.saver import MOST_WAITING, Saver
from dynamics_node.nodes.common.follower_node import FollowerNode

_CLOSING_TIME = 4.0  # [s], after up to five of braking; launch sends SIGKILL after ten


class BlackBoxService:
    """Does nothing until :meth:`start`, nor at all unless ``black_box.enabled``."""

    def __init__(self, node: FollowerNode) -> None:
        self._node = node
        self._box: BlackBox | None = None
        self._saver: Saver | None = None
        node.offer_trigger("~/snapshot", lambda _: self._on_request())

    @property
    def warning(self) -> str:
        """What keeps snapshots from being saved; empty if nothing does."""
        if (saver := self._saver) is None:
            return ""
        held = len(saver.waiting) if saver.problem else 0
        sentences = [
            saver.problem,
            f"{held} snapshot(s) wait in memory until then." if held else "",
            f"The black box had to drop {saver.lost} snapshot(s)." if saver.lost else "",
        ]
        return " ".join(filter(None, sentences))

    def start(self) -> None:
        """Begin to record the node's follower."""
        node, settings = self._node, self._node.parameters.black_box
        if settings.enabled:
            folder = Folder.of(settings.directory, settings.max_disk_use)
            suffix = ".csv" if unmet(["rosbags"]) else ".mcap"
            self._saver = Saver(folder, node.get_name(), suffix)
            self._box = BlackBox(node.follower)

    def record(
        self, command: Command, now: float, dropped: int, compute_time: float = math.nan
    ) -> None:
        """Keep a command that was made at ``now`` on the steady clock [s]."""
        if self._box:
            self._box.record(command, now, dropped, compute_time)

    def serve(self, now: float) -> None:
        """Notice faults, and get on with saving. This never waits."""
        if self._box and self._saver:
            for snapshot in self._box.poll(now):
                self._saver.add(snapshot)
            if path := self._saver.serve(now):
                self._announce(path)

    def close(self) -> None:
        """Save what is left, once the robot needs this process no more."""
        if not (self._box and (saver := self._saver)):
            return
        for snapshot in self._box.close(time.monotonic()):
            saver.add(snapshot)
        for path in saver.close(_CLOSING_TIME):
            self._announce(path)
        for path, _ in saver.waiting:
            if saver.problem:
                self._node.get_logger().error(f"{path} is not saved. {saver.problem}")
            else:
                self._node.get_logger().info(f"The black box is still being saved: {path}")

    def _announce(self, path: Path) -> None:
        self._node.get_logger().info(f"Saved the black box; see it with `dynamics report`: {path}")

    def _on_request(self) -> str:
        if not (self._box and (saver := self._saver)):
            raise NotReadyError("The black box is off. Set black_box.enabled, and start again.")
        if len(saver.waiting) >= MOST_WAITING // 2:  # the rest is for faults
            raise NotReadyError(self.warning or "Earlier snapshots are still being saved. Retry.")
        if (snapshot := self._box.take()) is None:
            raise NotReadyError("There is nothing to save before the first joint state.")
        path = saver.add(snapshot)
        if saver.problem:
            raise NotReadyError(f"{saver.problem} The snapshot is kept, and will then be {path}")
        return str(path)
