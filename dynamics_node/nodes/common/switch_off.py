"""Turning off a harmful default of a ros2_control controller, without waiting for it."""

import time
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

_RETRY = 1.0  # [s]; Fast DDS may drop the first response to a new client


class SwitchOff:
    """Sets a flag of another node to false, if it has that flag, and logs that.

    Attributes:
        done: Whether the other node has had its say.
        problem: A sentence if it refused; else empty.
    """

    def __init__(self, node: Node, other: str, flag: str) -> None:
        self._logger, self._other, self._flag = node.get_logger(), other, flag
        self._get = node.create_client(GetParameters, f"{other}/get_parameters")
        self._set = node.create_client(SetParameters, f"{other}/set_parameters")
        self.problem = ""
        self.renew()

    def renew(self) -> None:
        """Look at the flag again, from the next :meth:`poll` on."""
        self.done, self._retry_at = False, 0.0

    def poll(self) -> bool:
        """Ask if that is due, and tell whether an answer is awaited."""
        if self.done or not (self._get.service_is_ready() and self._set.service_is_ready()):
            return False
        if (now := time.monotonic()) >= self._retry_at:
            self._retry_at = now + _RETRY
            request = GetParameters.Request(names=[self._flag])
            self._get.call_async(request).add_done_callback(self._on_read)
        return True

    def _on_read(self, future: Any) -> None:
        if any(value.bool_value for value in future.result().values):
            off = Parameter(self._flag, value=False).to_parameter_msg()
            request = SetParameters.Request(parameters=[off])
            self._set.call_async(request).add_done_callback(self._on_written)
        else:
            self.done, self.problem = True, ""

    def _on_written(self, future: Any) -> None:
        self.done, result = True, future.result().results[0]
        if result.successful:
            self.problem = ""
            self._logger.info(f"Set {self._flag} of '{self._other}' to false, or the arm may jump.")
        else:
            self.problem = (
                f"'{self._other}' has {self._flag}, with which the arm may jump, and refuses to "
                f"change it ({result.reason}). Set it to false in the controller's parameter file."
            )
