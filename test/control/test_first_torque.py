"""A wrong sign, unit or gravity convention is caught at once and held; a bare URDF is not one."""

import numpy as np
import pytest

from dynamics_node import Robot, Wrench
from dynamics_node.errors import NotReadyError
from support import vendor_arms
from support.conventions import Miswired
from support.rig import Rig
from support.robots import own_robot

STRICT = {"safety.check_first_move": True}
CURES = {
    "doubled gravity": "adds gravity by itself: set hardware_compensation.gravity",
    "missing gravity": "does not add gravity",
    "reversed": "act in reverse",
    "joint 2": "act in reverse",
    "too strong": "times the command: check command_type",
    "too weak": "times the command: check command_type",
}


def enabled(*arguments, **options):
    arm = Miswired(*arguments, **options)
    arm.controller.enable()
    return arm


@pytest.mark.parametrize("mistake", CURES)
@pytest.mark.parametrize(("name", "efforts"), [("ur10", False), ("z1", True)])
def test_a_mistake_is_caught_named_and_held(name, efforts, mistake):
    arm = enabled(name, mistake, efforts=efforts)
    arm.run(0.6)
    assert arm.fault.kind == "first_torque"
    assert CURES[mistake] in arm.fault.message
    assert np.all(arm.extent(arm.caught) < [0.02, 0.6])
    assert np.all(arm.extent() < [0.1, 1.1])
    assert np.abs(arm.plant.velocity).max() < 0.05
    with pytest.raises(NotReadyError, match="reset would not cure"):
        arm.controller.reset()


def test_unchecked_the_same_mistake_throws_the_arm():
    arm = enabled("ur10", "joint 2", changes={"safety.check_first_torque": False})
    arm.run(0.3)
    assert np.all(arm.extent() > [0.5, 5.0])


@pytest.mark.parametrize("mistake", ["doubled gravity", "joint 2"])
def test_guarded_messages_are_converted_too(mistake):
    arm = enabled("ur10", mistake, guarded=True)
    arm.run(0.6)
    assert arm.fault.kind == "first_torque"
    assert arm.extent()[0] < 0.05
    tail = arm.theirs.points[-1, 3] * arm.gain + arm.plant.robot.compensated_effort(
        arm.plant.position, np.zeros(6)
    )
    assert tail == pytest.approx(arm.robot.gravity_effort(arm.plant.position), abs=16)


@pytest.mark.parametrize(("changes", "travel"), [(STRICT, 0.15), ({}, 1.0)])
def test_a_reversed_vertical_axis_is_caught_on_its_first_move(changes, travel):
    arm = enabled("ur10", "joint 1", changes=changes)
    arm.run(0.6)
    assert arm.fault is None
    arm.move_to(arm.home + np.eye(6)[0], 1.5)
    arm.run(1.5)
    assert f"commands to {arm.robot.joints[0]} act in reverse" in arm.fault.message
    assert arm.extent()[0] < travel
    assert np.abs(arm.plant.velocity).max() < 0.05


def test_a_reversed_joint_that_runs_on_after_another_fault_is_stopped():
    arm = enabled("z1", "joint 1", start=vendor_arms.targets("z1", 1)[0])
    arm.run(0.6)
    arm.move_to(vendor_arms.ARMS["z1"].home, 1.5)
    arm.run(1.5)
    assert "joint1 act in reverse" in arm.fault.message
    assert arm.extent()[0] < 2.0
    assert np.abs(arm.plant.velocity).max() < 0.1


@pytest.mark.parametrize(("name", "efforts"), [("ur10", False), ("xarm7", True), ("z1", False)])
def test_a_bare_urdf_with_an_undeclared_part_is_no_mistake(name, efforts):
    arm = enabled(name, efforts=efforts, changes=STRICT)
    arm.run(0.6)
    arm.plant.wrenches = [Wrench((0.0, 0.0, 30 * vendor_arms.ARMS[name].part))]
    arm.run(0.1)
    arm.plant.wrenches = []
    arm.run(0.4)
    vendor_arms.move(arm, vendor_arms.targets(name, 1)[0], rest=0.0)
    assert arm.caught is None
    assert arm.extent()[0] > 0.3


@pytest.mark.parametrize("mode", ["computed_torque", "joint_impedance", "gravity_compensation"])
def test_by_default_a_push_soon_after_enabling_changes_nothing(mode):
    efforts = []
    for checked in (True, False):
        changes = {"mode": mode, "safety.check_first_torque": checked}
        arm = enabled("ur10", efforts=False, changes=changes, plant={"payload.mass": 0.5})
        arm.run(0.15)
        arm.plant.wrenches = [Wrench((30.0, 70.0, 25.0))]
        arm.run(0.2)
        efforts.append(arm.efforts)
    assert arm.extent()[0] > 0.02
    assert np.array_equal(*efforts)


@pytest.mark.parametrize(("name", "mass"), [("ur10", 10.0), ("xarm7", 3.5), ("z1", 2.0)])
def test_an_undeclared_part_of_the_rated_mass_is_no_mistake(name, mass):
    arm = enabled(name, efforts=False, changes=STRICT, plant={"payload.mass": mass})
    arm.run(0.5)
    assert arm.extent()[0] > 0.04
    assert arm.caught is None


def test_stiff_gears_are_no_reversed_joint():
    stiff = vendor_arms.truth("ur10", rotors=0.04, friction=0.07)
    arm = enabled("ur10", changes=STRICT, plant=stiff, start=vendor_arms.targets("ur10", 1)[0])
    arm.run(0.7)
    arm.move_to(vendor_arms.ARMS["ur10"].home, 1.2)
    arm.run(1.0)
    assert arm.extent()[0] > 0.2
    assert arm.caught is None


@pytest.mark.parametrize("options", [{"efforts": False, "changes": STRICT}, {"efforts": True}])
def test_a_switch_that_comes_late_and_unannounced_is_watched_too(options):
    arm = enabled("ur10", "joint 2", **options)
    apply, arm.apply = arm.apply, lambda _: arm.plant.step(None)
    arm.run(0.7)
    arm.apply = apply
    arm.run(0.5)
    assert arm.fault.kind == "first_torque"
    assert arm.extent()[0] < 0.1


def test_drives_that_are_off_are_not_made_up_for():
    arm = enabled("ur10")
    arm.gain[:] = 0.0
    arm.run(0.08)
    assert "that the drives are on" in arm.fault.message
    assert np.array_equal(arm.controller.command.effort, arm.controller.shaper.last)


def test_the_effort_that_a_switch_drops_is_no_mistake():
    arm = enabled("ur10")
    arm.gain[:] = 0.0
    arm.run(0.024)
    arm.gain[:] = 1.0
    arm.run(0.3)
    assert arm.extent()[1] > 0.1
    assert arm.fault is None


@pytest.mark.parametrize("name", ["ur10", "xarm7", "z1"])
def test_a_part_that_will_be_learned_does_not_keep_it_from_enabling(name):
    strict = {"safety.check_holding_effort": True, "adaptation.enabled": True}
    arm = Miswired(name, changes=strict)
    assert "matches" in arm.controller.enable()
    heavy = Miswired(name, changes=strict, plant={"payload.mass": 6 * vendor_arms.ARMS[name].part})
    with pytest.raises(NotReadyError, match="payload is about"):
        heavy.controller.enable()


def test_the_reply_warns_of_a_driver_that_adds_gravity():
    driver = (
        "<ros2_control><hardware><plugin>ur_robot_driver/URPositionHardwareInterface</plugin>"
        '</hardware><joint name="shoulder"/></ros2_control></robot>'
    )
    xml = own_robot("two_link").description.xml.replace("</robot>", driver)
    for declared in (False, True):
        robot = Robot.from_urdf(xml, {"hardware_compensation.gravity": declared})
        reply = Rig(robot, [0.0, 0.0], enabled=False).controller.enable()
        assert ("do not switch over" in reply) != declared
