"""Taking over and handing back beside a real controller_manager, in lockstep with its clock."""

import signal

import numpy as np
import pytest
from lxml import etree
from numpy.testing import assert_allclose

from dynamics_node import Robot
from support.managed import MARKS
from support.robots import DEMO_HOME, own_robot
from support.ros import Ros

# isort: split
from support.cell import OURS, Cell, trajectory_controller

pytestmark = MARKS

RATE = 250  # [Hz]
SETTINGS = {"payload.mass": 2.0, "command_delay": 1 / RATE, "state_timeout": 0.5}
ARM = own_robot("demo_arm", **SETTINGS, **{"simulation.initial_positions": DEMO_HOME})
THERE = DEMO_HOME + 0.3


@pytest.fixture
def ros():
    with Ros() as ros:
        yield ros


def taken_over(cell, robot, way="guarded"):
    cell.start_manager({OURS: cell.downstream(robot, way)})
    cell.start_node(robot, way)
    if way != "relay":
        cell.enable()
    cell.switch([OURS])
    cell.await_status("Holding")


def moves(cell):
    start = cell.send(cell.node, cell.plant.position, THERE, 1.0)
    cell.run(start + 1.5 - cell.time)
    assert_allclose(cell.plant.position, THERE, atol=0.01)


def test_a_position_controller_takes_over_where_the_arm_is(ros, tmp_path):
    cell = Cell(ros, tmp_path, ARM, RATE, interfaces=["position"])
    stock = trajectory_controller(ARM, ["position"])
    cell.start_manager({OURS: cell.downstream(ARM, "guarded"), "stock": stock})
    cell.switch(["stock"])
    cell.start_node(ARM, "guarded", **{"downstream.fallback_controller": "stock"})
    cell.enable()
    cell.switch([OURS], ["stock"])
    cell.await_status("Holding")
    moves(cell)
    assert_allclose(cell.targets[-1], DEMO_HOME)  # the old command is still on the interface
    cell.drive = lambda _: cell.plant.brake()
    cell.process.send_signal(signal.SIGINT)
    ros.spin_until(lambda: "Handed over to 'stock'" in cell.process.output)
    cell.run(0.1)
    assert_allclose(cell.targets[-1], cell.plant.position, atol=0.001)


@pytest.mark.parametrize("way", ["guarded", "direct"])
@pytest.mark.parametrize("gain", [-1, 10])
def test_a_wrong_first_torque_gives_the_arm_back(ros, tmp_path, way, gain):
    cell = Cell(ros, tmp_path, ARM, RATE, interfaces=["position"])
    stock = trajectory_controller(ARM, ["position"])
    cell.start_manager({OURS: cell.downstream(ARM, way), "stock": stock})
    cell.switch(["stock"])
    cell.start_node(ARM, way)
    cell.enable()

    def drive(message):
        if "Handed over" in cell.process.output or np.isnan(message.effort).any():
            return cell.plant.brake()
        return gain * np.array(message.effort)

    cell.drive, first = drive, len(cell.times)
    cell.switch([OURS], ["stock"])
    ros.spin_until(lambda: "Handed over to 'stock'" in cell.process.output)
    cell.await_status("first_torque")
    moved = np.abs(np.array(cell.positions[first:]) - DEMO_HOME).max()
    print(f"FIGURE {way}, command times {gain}: {1e3 * moved:.1f} mrad until handed back")
    assert cell.active() == {"stock"}
    assert moved < 0.15


@pytest.mark.parametrize("way", ["guarded", "relay"])
def test_a_pause_in_mid_motion_goes_unnoticed(ros, tmp_path, way):
    cell = Cell(ros, tmp_path, ARM, RATE)
    taken_over(cell, ARM, way)
    start = cell.send(cell.node, cell.plant.position, THERE, 1.0)
    cell.run(start + 0.5 - cell.time)
    cell.paused = True
    for _ in range(2):  # the second comes a second later
        cell.await_status("The simulation is paused")
    cell.paused = False
    cell.run(1.0)
    assert_allclose(cell.plant.position, THERE, atol=0.01)
    cell.await_status("Holding")
    if way == "guarded":
        cell.switch(deactivate=["joint_state_broadcaster"])
        cell.await_status("stale_state")


def test_a_drive_with_a_position_loop_runs_guarded_and_holds_alone(ros, tmp_path):
    stiffness, damping = np.array([[300, 400, 200, 20, 20, 5], [10, 20, 8, 0.3, 0.3, 0.05]])
    adds = {"hardware_compensation.gravity": True, "downstream.drive_stiffness": stiffness}
    robot = ARM.with_parameters(adds)
    cell = Cell(ros, tmp_path, robot, RATE, interfaces=["position"])

    def drive(message):
        if np.isnan([message.position, message.effort]).any():
            return None
        spring = stiffness * (message.position - cell.plant.position)
        return message.effort + spring - damping * cell.plant.velocity

    cell.drive = drive
    taken_over(cell, robot)
    moves(cell)
    start = cell.send(cell.node, cell.plant.position, DEMO_HOME, 1.0)
    cell.run(start + 0.4 - cell.time)
    cell.process.kill()
    cell.run(1.5)
    assert_allclose(cell.plant.position, cell.targets[-1], atol=0.01)
    assert np.all(cell.plant.position > DEMO_HOME + 0.05)


def test_a_safety_controller_that_would_zero_every_effort_is_refused(ros, tmp_path):
    root = etree.fromstring(ARM.description.xml.encode())
    for joint in root.findall("joint[limit]"):
        soft = {"soft_lower_limit": "-3", "soft_upper_limit": "3", "k_position": "20"}
        etree.SubElement(joint, "safety_controller", k_velocity="0", **soft)
    robot = Robot.from_urdf(etree.tostring(root, encoding="unicode"), ARM.parameters)
    cell = Cell(ros, tmp_path, robot, RATE)
    cell.start_manager({OURS: cell.downstream(ARM, "guarded")}, enforce_command_limits=True)
    cell.start_node(ARM, "guarded")
    assert ros.spin_until(cell.process.poll) == 2
    assert "safety_limits:=false" in cell.process.output
    cell.switch([OURS])
    cell.run(0.1)  # the arm falls, and that controller pushes back in vain
    assert np.abs(cell.plant.position - DEMO_HOME).max() > 0.05
    assert not cell.efforts[-1].any()
