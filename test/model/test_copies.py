"""A robot is a value: its copies have its state, share nothing that changes, and read no file."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node import FloatingRobot, Payload, Robot
from dynamics_node.errors import InputError
from support.robots import CONFIG, own_robot, random_states

COPIES = {
    "method": lambda robot: robot.copy(),
    "copy": copy.copy,
    "deepcopy": copy.deepcopy,
    "pickle": lambda robot: pickle.loads(pickle.dumps(robot)),
}
DERIVED = COPIES | {
    "payload": lambda robot: robot.with_payload(robot.payload),
    "gains": lambda robot: robot.with_parameters({"bandwidth": 7.0}),
    "model": lambda robot: robot.with_parameters({"actuators.all.brake_torque": 7.0}),
}
MOTOR = {
    "supply_voltage": 48.0,
    "curve_velocities": [0.0, 9.0],
    "curve_efforts": [50.0, 20.0],
    "max_temperature": 125.0,
}
JOINTS = own_robot("demo_arm").joints


def limits_file(path, velocity):
    entry = f"{{has_velocity_limits: true, max_velocity: {velocity}}}"
    path.write_text("joint_limits:\n" + "".join(f"  {name}: {entry}\n" for name in JOINTS))
    return path


@pytest.fixture
def robot(tmp_path):
    """An arm whose files are gone, with limits, drives, payload and a joint changed in memory."""
    urdf, limits = tmp_path / "arm.urdf", limits_file(tmp_path / "limits.yaml", 2)
    urdf.write_text((CONFIG / "demo_arm.urdf").read_text())
    params = {
        "joint_limits_file": str(limits),
        "measured_joints": [JOINTS[2]],
        "actuators.all": MOTOR | {"armature": 0.1 / 3},
    }
    robot = Robot.from_urdf(urdf, params).derated(0.5)
    urdf.unlink()
    limits.unlink()
    robot.limits = replace(robot.limits, peak_effort=np.full(5, 60.0))
    robot.set_payload(Payload(1.5, (0.0, 0.1, 0.0)))
    robot.set_measured_positions([0.7])
    return robot


def state(robot):
    q, v, a = random_states(robot, 3)
    return [
        robot.inverse_dynamics(q, v, a),
        robot.mass_matrix(q[0]),
        robot.with_payload(Payload()).gravity_effort(q),
        robot.measured_positions,
        robot.drives.effort_range_at(v),
        robot.drives.supply_voltage,
        robot.drives.max_temperature,
        *vars(robot.limits).values(),
    ]


@pytest.mark.parametrize("way", DERIVED)
def test_a_copy_has_what_was_changed_in_memory(robot, way):
    expected = state(robot)
    other = DERIVED[way](robot)
    np.testing.assert_equal(state(other), expected)
    assert (other.limits.peak_effort[0], other.limits.velocity[0]) == (60, 1)
    assert (other.drives.supply_voltage[0], other.drives.max_temperature[0]) == (24, 50)
    assert other.payload == robot.payload


@pytest.mark.parametrize("way", DERIVED)
def test_a_copy_is_independent(robot, way):
    expected, other = copy.deepcopy(state(robot)), DERIVED[way](robot)
    assert other.body.data is not robot.body.data
    other.body.model.inertias[1].mass = 99.0
    other.set_measured_positions([-1.0])
    other.set_payload(Payload(9.0))
    other.drives.curves.clear()
    other.drives.supply_voltage = np.ones(5)
    for array in (other.limits.peak_effort, other.drives.efficiency):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0.5
    np.testing.assert_equal(state(robot), expected)


@pytest.mark.parametrize("way", COPIES)
def test_a_floating_robot_is_a_value_too(robot, way):
    floating = FloatingRobot(robot)
    other, q = COPIES[way](floating), [0, 0, 0, 0, 0, 0, 1, *[0.3] * 5]
    assert_array_equal(other.mass_matrix(q), floating.mass_matrix(q))
    assert_allclose(other.mass_matrix(q)[6:, 6:], robot.mass_matrix(q[7:]), atol=1e-12)
    np.testing.assert_equal(state(other.fixed), state(robot))
    other.fixed.set_measured_positions([0.0])
    assert floating.fixed.measured_positions == 0.7


@pytest.mark.parametrize(
    ("changes", "efforts"),
    [
        ({f"actuators.{JOINTS[1]}.peak_effort": 5.0}, [60, 5, 60, 60, 60]),
        ({"actuators": {"all": {"peak_effort": 5.0}}}, [5] * 5),
        ({"joints": [JOINTS[1], JOINTS[0]]}, [60, 60]),
        ({"actuators.all.encoder_offset": 0.1}, [60] * 5),
    ],
)
def test_a_change_replaces_only_what_it_names(robot, changes, efforts):
    other = robot.with_parameters(changes)
    assert other.limits.peak_effort.tolist() == efforts
    assert (other.limits.velocity == 1).all()


def test_a_change_to_the_value_that_the_parameters_had_counts(robot):
    other = robot.with_parameters({"actuators.all.supply_voltage": 48.0})
    assert (other.drives.supply_voltage == 48).all()
    stated = own_robot("demo_arm").description.joints[JOINTS[0]].effort
    other = robot.with_parameters({f"actuators.{JOINTS[0]}.peak_effort": None})
    assert other.limits.peak_effort[:2].tolist() == [stated, 60]
    assert robot.with_parameters({f"locked_positions.{JOINTS[2]}": 0.0}).measured_positions == 0


def test_a_limits_file_is_read_only_if_it_is_another(robot, tmp_path):
    same = {"joint_limits_file": robot.parameters.joint_limits_file, "measured_joints": []}
    assert robot.with_parameters(same).limits.velocity.tolist() == [1, 1, 2, 1, 1, 1]
    another = str(limits_file(tmp_path / "other.yaml", 3))
    other = robot.with_parameters({"joint_limits_file": another})
    assert (other.limits.velocity[0], other.limits.peak_effort[0]) == (3, 60)


def test_other_limits():
    robot = own_robot("two_link")
    other = robot.with_limits(velocity=0.5, upper=[1.0, np.inf])
    assert (other.limits.velocity.tolist(), other.limits.upper[1]) == ([0.5, 0.5], np.inf)
    assert robot.limits.velocity[0] > 0.5
    for limits in ({"velocty": 1}, {"velocity": [1, 2, 3]}, {"lower": np.nan}):
        with pytest.raises(InputError):
            robot.with_limits(**limits)
    with pytest.raises(InputError, match="scale"):
        robot.derated(0)
