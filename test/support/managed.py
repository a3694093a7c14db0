"""The demo arm behind a real controller_manager. Importing this skips without ros2_control."""

import pytest

from dynamics_node.control.ros2_control.downstream import node_for
from support.launching import include, needs
from support.scenarios import RATE, Arm, suited_to, write_parameters

manager_services = pytest.importorskip(
    "controller_manager_msgs.srv", reason="ros2_control is not installed"
)

from control_msgs.action import FollowJointTrajectory  # noqa: E402
from rclpy.action import ActionClient  # noqa: E402

MARKS = [
    pytest.mark.ros,
    needs(
        "controller_manager",
        "dynamics_node",
        "forward_command_controller",
        "joint_state_broadcaster",
        "joint_state_topic_hardware_interface",
        "joint_trajectory_controller",
        "robot_state_publisher",
    ),
]


def simulated(session, way, changes=None, rate=RATE, **arguments):
    """Return the action that brings up one way, with the simulator as the robot."""
    params = write_parameters(session.folder, **(suited_to(rate) | (changes or {})))
    return include(way, simulate="true", params=params, rate=rate, **arguments)


def managed_arm(session, way, namespace=""):
    return Arm(session, namespace, node_for(way), "robot_joint_states")


def controller_states(session):
    kind = manager_services.ListControllers
    listed = session.call("controller_manager/list_controllers", kind).controller
    return {item.name: item.state for item in listed}


def switch(session, activate=(), deactivate=()):
    kind = manager_services.SwitchController
    request = kind.Request(
        activate_controllers=activate,
        deactivate_controllers=deactivate,
        strictness=kind.Request.STRICT,
    )
    assert session.call("controller_manager/switch_controller", kind, request).ok


class Goals:
    """A client of an arm's FollowJointTrajectory action."""

    def __init__(self, arm):
        self._ros, self.feedback = arm.ros, []
        name = f"{arm.node}/follow_joint_trajectory"
        self._client = ActionClient(arm.ros.node, FollowJointTrajectory, name)
        self._ros.spin_until(self._client.server_is_ready)

    def send(self, trajectory, **fields):
        """Return the handle of an accepted goal."""
        self.feedback.clear()
        goal = FollowJointTrajectory.Goal(trajectory=trajectory, **fields)
        handle = self._await(
            self._client.send_goal_async(goal, lambda item: self.feedback.append(item.feedback))
        )
        assert handle.accepted
        return handle

    def ending(self, handle):
        """Return its ``status`` and ``result``."""
        return self._await(handle.get_result_async())

    def _await(self, future):
        self._ros.spin_until(future.done)
        return future.result()
