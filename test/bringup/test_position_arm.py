"""The relay beside a real joint_trajectory_controller on position or velocity interfaces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support.launching import launch_pytest
from support.managed import MARKS, Goals, simulated
from support.position_arm import PERIOD, Servo
from support.robots import own_robot
from support.ros import LATCHED, trajectory_message
from support.scenarios import LOADED_ARM, Arm

# isort: split
from action_msgs.msg import GoalStatus
from control_msgs.msg import SpeedScalingFactor
from std_srvs.srv import Trigger

from support.cell import OURS, Cell, trajectory_controller

pytestmark = MARKS

START = np.array([0.3, -0.6])
ROBOT = own_robot("two_link", **{"simulation.initial_positions": START})
RATE = 100  # [Hz]


@launch_pytest.fixture
def mock_arm(session):
    return session.describe(simulated(session, "relay", interface="position", controller="arm"))


@pytest.mark.launch(fixture=mock_arm)
def test_the_launch_file_brings_up_a_mock_arm_that_runs_a_goal(session):
    session.await_output("feedforward_relay", "only zeros for efforts")
    assert "'arm' takes no efforts" in session.output["feedforward_relay"]
    arm = Arm(session, "", "feedforward_relay")
    goals, target = Goals(arm), np.full(len(LOADED_ARM.joints), 0.2)
    plan = trajectory_message(LOADED_ARM.joints, [2.0], [target])
    # The spawner may still be on its way to our controller.
    session.spin_until(lambda: goals.ending(goals.send(plan)).status == GoalStatus.STATUS_SUCCEEDED)
    assert_allclose(goals.feedback[-1].actual.positions, target, atol=0.02)


def lagging_arm(session, interfaces):
    """Return an arm under a vendor's kind of controller, with its joints in another order."""
    cell = Cell(session, session.folder, ROBOT, RATE, interfaces=interfaces)
    cell.servo = servo = Servo(ROBOT, START, lag=0.04)

    class PositionPlant:
        robot, period, measure = ROBOT, 1 / RATE, servo.plant.measure
        position = property(lambda _: servo.plant.position)
        last = START

        def step(self, setpoint):
            # A drive interpolates. Steps would ripple the effort in time with its sampling.
            setpoint = setpoint.copy() if np.isfinite(setpoint).all() else START
            for between in np.linspace(self.last, setpoint, round(self.period / PERIOD) + 1)[1:]:
                servo.step(between)
            self.last = setpoint

    def drive(message):
        if "position" in interfaces:
            return np.array(message.position)
        integrated[:] += np.nan_to_num(message.velocity) / RATE
        return integrated

    cell.plant, cell.drive, integrated = PositionPlant(), drive, START.copy()
    theirs = trajectory_controller(ROBOT, interfaces, joints=list(ROBOT.joints[::-1]))
    theirs["gains"] = {joint: {"p": 5.0, "ff_velocity_scale": 1.0} for joint in ROBOT.joints}
    theirs["constraints"] = {"goal_time": 0.5, "shoulder": {"trajectory": 0.2, "goal": 0.1}}
    cell.start_manager({OURS: theirs})
    cell.switch([OURS])
    cell.start_node(ROBOT, "relay", **{"observer.collision_reaction": "stop"})
    cell.await_status("Holding")
    cell.run(0.3)
    return cell


def largest_jump(cell, since):
    return np.abs(np.diff(cell.targets[since:], 2, axis=0)).max()


@pytest.mark.parametrize("interfaces", [["position", "velocity"], ["velocity"]])
def test_a_controller_that_takes_velocities_runs_pauses_and_resumes(session, interfaces):
    cell = lagging_arm(session, interfaces)
    cell.send(cell.node, START, START + 1.0, 2.0)
    session.spin_until(lambda: cell.positions[-1][0] > START[0] + 0.2)
    assert session.call(f"{cell.node}/pause", Trigger).success
    cell.run(1.5)
    assert cell.positions[-1][0] < START[0] + 0.7
    assert session.call(f"{cell.node}/resume", Trigger).success
    cell.run(3.0)
    assert_allclose(cell.positions[-1], START + 1.0, atol=2e-3)
    assert np.abs(np.diff(cell.positions - START)).max() < 2e-3


def test_speed_scaling_a_stop_a_collision_and_another_commander(session):
    cell = lagging_arm(session, ["position"])
    ros, first = cell.ros, len(cell.targets)
    slider = ros.node.create_publisher(SpeedScalingFactor, f"{OURS}/speed_scaling_input", LATCHED)
    for factor in (0.3, 0.7):
        slider.publish(SpeedScalingFactor(factor=factor))
        here = cell.targets[-1]
        cell.send(cell.node, here, here + 1.0, 2.0)
        cell.await_status(f"about {factor:.0%} speed")
        ros.spin_until(lambda here=here: cell.targets[-1][0] > here[0] + 0.2)
        assert ros.call(f"{cell.node}/stop", Trigger).success
        cell.run(1.0)
        assert 0.2 < cell.targets[-1][0] - here[0] < 0.6
    # The wall clock would have been 0.3 rad and more ahead.
    assert largest_jump(cell, first) < 0.05

    slider.publish(SpeedScalingFactor(factor=1.0))
    here, first = cell.targets[-1], len(cell.targets)
    cell.send(cell.node, here, here - 1.0, 2.0)
    ros.spin_until(lambda: cell.targets[-1][0] < here[0] - 0.2)
    cell.servo.plant.disturbance = np.array([25.0, 0.0])
    cell.await_status("collision: shoulder")
    cell.servo.plant.disturbance = None
    cell.run(1.0)
    assert cell.targets[-1][0] > here[0] - 0.6
    assert largest_jump(cell, first) < 0.02

    here = cell.targets[-1]
    cell.send(cell.node, here, here + 1.0, 2.0)
    ros.spin_until(lambda: cell.targets[-1][0] > here[0] + 0.05)
    cell.send(OURS, cell.targets[-1], START, 1.5, lead=0.0)
    cell.await_status("left our trajectory")
    cell.run(1.8)
    assert_allclose(cell.targets[-1], START, atol=1e-6)
