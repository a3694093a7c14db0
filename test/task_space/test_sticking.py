"""Contact with friction that sticks, and the bound that it sets, with MuJoCo as the plant."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Controller
from dynamics_node.model.poses import pose_error
from support.contact import demo_rig, fr3_rig
from support.robots import DEMO_HOME, own_robot
from support.sticking import IMPEDANCE, hunting, pose_miss, presliding, pushed

STIFF = {"mode": "operational_space", "observer.enabled": True}
STICKS = presliding(1e-4)


def test_the_fr3_yields_and_feels_as_if_it_had_no_friction():
    deflection, read = pushed(fr3_rig(IMPEDANCE | STICKS, noise=0.002), duration=0.9)
    assert np.linalg.norm(deflection) == pytest.approx(0.02, rel=0.03)
    assert np.linalg.norm(read) == pytest.approx(10, rel=0.03)


def test_the_fr3_reaches_a_pose_within_a_tenth_of_a_millimetre():
    assert np.linalg.norm(pose_miss(fr3_rig(STIFF | STICKS, noise=0.002), 2.2)) < 1e-4


def test_with_too_much_friction_in_the_model_the_tool_stays_put_and_comes_back_to_rest():
    stiff = {"task.stiffness": [3000.0] * 3 + [100.0] * 3}
    rig = fr3_rig(IMPEDANCE | STICKS | stiff, noise=0.002, friction_scale=0.7)
    assert np.ptp(rig.run(0.1).q, axis=0).max() < 2e-5
    rig.force[:] = 20, 10, -20
    rig.run(0.1)
    rig.force[:] = 0
    rig.run(0.4)
    assert hunting(rig.run(0.3).q) < 2e-5


def test_a_push_as_large_as_the_bound_goes_unfelt_and_a_larger_one_does_not():
    rig = demo_rig(IMPEDANCE)
    bound, jacobian = rig.interaction.sticking_bound(), rig.robot.frame_jacobian(DEMO_HOME)
    worst = np.sign(np.linalg.inv(jacobian)[:, 2]) * bound.effort
    assert np.linalg.solve(jacobian.T, worst)[2] == pytest.approx(bound.wrench[2], rel=1e-3)
    rig.joint_push = 0.95 * worst
    rig.run(0.1)
    assert abs(rig.interaction.external_wrench()[2]) < 0.02 * bound.wrench[2]
    rig.joint_push = 1.5 * worst
    rig.run(0.1)
    assert rig.interaction.external_wrench()[2] > 0.4 * bound.wrench[2]


@pytest.mark.parametrize("changes", [STIFF, IMPEDANCE | {"task.stiffness": [4e3] * 3 + [100] * 3}])
def test_the_worst_friction_deflects_the_tool_by_the_bound(changes):
    rig = fr3_rig(changes, friction_scale=0.0)  # a steady push stands in for what sticks
    bound = rig.interaction.sticking_bound()
    compliance = rig.controller.laws.running.tool_compliance(rig.controller.filter.state)
    rig.joint_push = np.sign(compliance[1]) * rig.robot.drives.coulomb_friction
    rig.run(0.5)
    moved = pose_error(rig.pose, rig.home)
    assert moved[1] == pytest.approx(bound.deflection[1], rel=0.03)
    assert (np.abs(moved) < 1.03 * bound.deflection).all()


def test_the_bound_counts_the_load_on_the_gears_and_an_axis_without_a_spring():
    changes = {"task.stiffness": [500, 500, 0, 30, 30, 30], "actuators.all.load_friction": 0.1}
    robot = own_robot(
        "demo_arm", **IMPEDANCE, start_enabled=True, **{"actuators.all.efficiency": 1}
    )
    bounds = []
    for model in (robot, robot.with_parameters(changes)):
        controller = Controller(model)
        assert controller.interaction.sticking_bound() is None
        for step in range(10):
            controller.step(1 + step / 1000, DEMO_HOME, 0 * DEMO_HOME)
        bounds.append(controller.interaction.sticking_bound())
    by_load = 0.1 * np.abs(robot.gravity_effort(DEMO_HOME))
    assert_allclose(bounds[1].effort - bounds[0].effort, by_load, atol=1e-6)
    assert np.isinf(bounds[1].deflection).tolist() == [False, False, True, False, False, False]
