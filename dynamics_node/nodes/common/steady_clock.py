"""The clock that times the silence of joint states."""

import time

from dynamics_node.control.ros2_control.pause import PauseDetector
from dynamics_node.nodes.common.base import RobotNode


class SteadyClock:
    """The steady clock, which with ``use_sim_time`` stands while the simulator is paused."""

    def __init__(self, node: RobotNode) -> None:
        self._node, self._pauses = node, PauseDetector()
        self._simulated = node.get_parameter("use_sim_time").value
        self._ended = False

    @property
    def warning(self) -> str:
        """A sentence while the simulator is paused; else empty."""
        return "The simulation is paused: /clock stands still." if self._pauses.paused else ""

    def now(self) -> float:
        """Return the time [s]. It runs on while this process is busy."""
        return time.monotonic() - self._pauses.lost

    def update(self, stamp: float) -> None:
        """Take the stamp of the newest joint state; call it in every cycle."""
        if not self._simulated:
            return
        node, pauses = self._node, self._pauses
        if pauses.paused or self._ended:  # a simulator that has gone is not paused
            self._ended = not node.count_publishers("/clock")
        clock = 0.0 if self._ended else node.get_clock().now().nanoseconds / 1e9
        pauses.update(time.monotonic(), clock, stamp, node.parameters.state_timeout / 2)
