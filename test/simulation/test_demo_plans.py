import numpy as np
import pytest

from dynamics_node.analysis.feasibility import check
from dynamics_node.model.robot import Robot
from dynamics_node.simulation.demo_plans import demo_plans
from dynamics_node.simulation.plant import initial_positions
from support.robots import shared_robot


@pytest.mark.parametrize("name", ["ur5e", "fr3_hand", "gen3_robotiq_2f85"])
def test_a_vendors_arm_gets_one_plan_that_fits_and_one_that_does_not(name):
    robot = shared_robot(name)
    start = initial_positions(robot)
    plans = demo_plans(robot, start)
    assert check(robot, plans.feasible).feasible
    assert not check(robot, plans.rushed).feasible
    assert plans.rushed.positions == pytest.approx(plans.feasible.positions)
    assert plans.feasible.positions[[0, -1]] == pytest.approx(np.array([start, start]))
    assert np.ptp(plans.feasible.positions, axis=0)[:6].min() > 0.3
    assert plans.feasible.times[-1] < 4


def test_a_robot_without_limits_has_nothing_to_refuse():
    robot = Robot.from_urdf(
        """<robot name="free"><link name="a"/><link name="b"><inertial><mass value="1"/>
        <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="j" type="continuous"><parent link="a"/><child link="b"/></joint></robot>"""
    )
    assert demo_plans(robot, np.zeros(1)).rushed is None
