"""Transmissions from the parameters and from a description, against closed forms and MuJoCo."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose

from dynamics_node import Robot
from dynamics_node.errors import ParameterError
from dynamics_node.model.description.base import Mimic, Transmission
from dynamics_node.parameters import Parameters
from dynamics_node.parameters.model import ActuatorParameters
from support.coupled import JOINTS, T, coupled
from support.robots import CONFIG, ROOT, random_states

PLAIN = Robot.from_file(CONFIG / "two_link.urdf")
TENDONS = """<mujoco><compiler angle="radian"/><option><flag constraint="disable"/></option>
<worldbody><body><joint name="shoulder" axis="0 1 0" damping="0.2" armature="0.05"/>
  <inertial pos="0.3 0 0" mass="2" diaginertia="0.1 0.1 0.1"/>
  <body pos="0.5 0 0"><joint name="elbow" axis="0 1 0" damping="0.1" armature="0.02"/>
    <inertial pos="0.2 0 0" mass="1" diaginertia="0.05 0.05 0.05"/></body></body></worldbody>
<tendon>
  <fixed name="a" armature="0.3" damping="0.8">
    <joint joint="shoulder" coef="1"/><joint joint="elbow" coef="0.5"/></fixed>
  <fixed name="b" armature="0.1" damping="0.4">
    <joint joint="shoulder" coef="1"/><joint joint="elbow" coef="-1"/></fixed></tendon>
<actuator><motor tendon="a" gear="50"/><motor tendon="b" gear="30"/></actuator></mujoco>"""


def described(params=None, drives=(), **joints):
    """Return the two-link robot with a transmission in its description, and changed joints."""
    file = PLAIN.description
    changed = {name: replace(file.joints[name], **values) for name, values in joints.items()}
    item = Transmission("wrist", JOINTS, tuple(T.ravel()), drives)
    description = replace(file, joints={**file.joints, **changed}, transmissions=(item,))
    return Robot(description, Parameters.from_values(params or {}))


def test_tendons_and_joints_both_count_as_in_mujoco():
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(TENDONS)
    bare = mujoco.MjModel.from_xml_string(TENDONS)
    for name in ("tendon_armature", "tendon_damping", "dof_armature", "dof_damping"):
        getattr(bare, name)[:] = 0
    robot = described(
        drives=(
            ActuatorParameters(armature=0.3, viscous_friction=0.8, gear_ratio=50),
            ActuatorParameters(armature=0.1, viscous_friction=0.4, gear_ratio=30),
        ),
        shoulder={"friction": 0.0, "drive": ActuatorParameters(armature=0.05)},
        elbow={"friction": 0.0, "drive": ActuatorParameters(armature=0.02)},
    )

    def inverse(model, q, v, a):
        data = mujoco.MjData(model)
        data.qpos, data.qvel, data.qacc = q, v, a
        mujoco.mj_inverse(model, data)
        return data.qfrc_inverse.copy()

    for state in zip(*random_states(robot, 5), strict=True):
        ours = robot.inverse_dynamics(*state)
        links = PLAIN.body.effort(*state)
        assert_allclose(ours - links, inverse(model, *state) - inverse(bare, *state), atol=1e-10)
        assert_allclose(robot.forward_dynamics(*state[:2], ours), state[2], atol=1e-10)
        data = mujoco.MjData(model)
        data.ctrl = robot.drives.motor_torque(ours)
        mujoco.mj_forward(model, data)
        assert_allclose(data.qfrc_actuator, ours, atol=1e-10)


def test_a_parameter_moves_a_joints_own_term_to_the_motor():
    robot = coupled(shoulder={"viscous_friction": 0.8}, elbow={"coulomb_friction": 0.5})
    v = np.array([1.0, 2.0])  # the motors turn at 2 and -1
    at_motors, at_joints = np.array([0.8 * 2, -0.5]), np.array([0.3, 0.1 * 2])
    assert_allclose(robot.drives.losses(v), T.T @ at_motors + at_joints)


def test_limits_of_files_stay_at_the_joint_and_parameters_limit_the_motor():
    file = (ActuatorParameters(peak_effort=50, max_velocity=9), ActuatorParameters(peak_effort=5))
    limits = described({"actuators.shoulder.peak_effort": 40.0}, file).limits
    assert_allclose(limits.motor_effort, [40, 5])
    assert_allclose(limits.motor_velocity, [9, np.inf])
    assert_allclose(limits.peak_effort, [45, 20])  # what both motors give; the URDF's
    assert_allclose(limits.velocity, [4, 5])


def test_a_motors_limit_does_not_count_as_replacing_the_files():
    sources = coupled(elbow={"peak_effort": 7.0}).limit_sources()
    found = {(x.parameter, x.value) for x in sources if x.joint == "elbow" and x.in_force}
    assert found >= {("peak_effort", 20), ("peak_effort of the motor", 7)}


def test_copies_keep_the_coupling_and_changed_limits():
    robot = coupled(all={"peak_effort": 10.0, "max_velocity": 2.0}).derated(0.5)
    other = pickle.loads(pickle.dumps(robot)).with_parameters({"actuators.elbow.peak_effort": 8.0})
    assert_allclose(other.drives.matrix, T)
    assert not other.drives.matrix.flags.writeable
    assert_allclose([other.limits.motor_effort, other.limits.motor_velocity], [[5, 8], [1, 1]])
    assert_allclose(PLAIN.drives.matrix, np.eye(2))


def test_a_model_that_was_fitted_without_the_files_coupling_keeps_its_efforts():
    folder = ROOT / "test/released/identified"
    released = Robot.from_file(folder / "robot.urdf", folder / "params.yaml")
    wrist = Transmission("wrist", JOINTS, (1.0, 1.0, 1.0, -1.0))
    robot = Robot(replace(released.description, transmissions=(wrist,)), released.parameters)
    states = random_states(robot, 5)
    assert_allclose(robot.inverse_dynamics(*states), released.inverse_dynamics(*states))
    cure = yaml.safe_load(robot.not_modelled[0].partition(" set ")[2].rstrip("."))
    assert robot.with_parameters(cure).drives.couples


def test_a_limit_that_a_files_transmission_gives_to_a_motor_is_warned_of():
    robot = described({"actuators.all.peak_effort": 5})
    assert "limit its motors" in robot.warnings[-1]
    cure = yaml.safe_load(robot.warnings[-1].partition(" set ")[2].rstrip("."))
    assert "limit its motors" not in " ".join(robot.with_parameters(cure).warnings)


def test_parameters_win_over_the_file():
    given = {"transmissions.belt": {"joints": ["elbow", "shoulder"], "matrix": [1, 1, 0, 1]}}
    robot = described(given, (ActuatorParameters(gear_ratio=7), ActuatorParameters()))
    assert [item.name for item in robot.drives.transmissions] == ["belt"]
    assert_allclose(robot.drives.matrix, [[1, 0], [1, 1]])
    assert_allclose(robot.drives.gear_ratio, [7, 1])
    assert not robot.not_modelled


def test_a_files_transmission_with_an_uncommanded_joint_is_named():
    robot = described({"joints": ["shoulder"]})
    assert not robot.drives.couples
    assert "'wrist' is not modelled: it names 'elbow', which is not comm" in robot.not_modelled[0]


@pytest.mark.parametrize(
    ("joints", "matrix", "more", "message"),
    [
        (JOINTS, [1, 1, 2, 2], {}, "singular"),
        (JOINTS, [1, 1, 0, 0], {}, "singular"),
        (JOINTS, [1, 1, 1], {}, "3 numbers for 2 joints. Give 4"),
        ([], [1], {}, "no joints"),
        (["shoulder", "elbov"], [1, 0, 1, 1], {}, "no movable joint. Did you mean 'elbow'"),
        (["elbow", "elbow"], [1, 0, 1, 1], {}, "more than once"),
        (JOINTS, [1, 0, 1, 1], {"joints": ["elbow"]}, "'shoulder', which is not commanded"),
        (["elbow"], [2], {"transmissions.a": {"joints": ["elbow"], "matrix": [1]}}, "shares"),
    ],
)
def test_refusals(joints, matrix, more, message):
    given = {"transmissions.b": {"joints": list(joints), "matrix": matrix}}
    with pytest.raises(ParameterError, match=f"transmissions.[ab]' .*{message}"):
        PLAIN.with_parameters(given | more)


def test_a_mimic_joint_is_refused():
    given = {"transmissions.b": {"joints": list(JOINTS), "matrix": [1, 0, 1, 1]}}
    with pytest.raises(ParameterError, match="mimics 'shoulder'"):
        described(given, elbow={"mimic": Mimic("shoulder", 1.0, 0.0)})


def test_a_region_keeps_joints_and_motors():
    region = coupled(shoulder={"peak_effort": 40.0}, elbow={"peak_effort": 25.0}).allowed.effort

    def inside(x):
        motors = np.linalg.solve(T.T, x.T).T
        return (np.abs(np.hstack([x, motors])) <= np.array([60, 20, 40, 25]) + 1e-9).all(axis=1)

    asked = np.random.default_rng(0).uniform(-90, 90, (2000, 2))
    fits, corners = inside(asked), np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    assert 0.05 < fits.mean() < 0.5
    assert (fits == (region.usage(asked).max(axis=1) <= 1)).all()
    for cut in (region.clip(asked), region.shrink(asked)):
        assert inside(cut).all()
        assert (cut[fits] == asked[fits]).all()
        assert_allclose(region.usage(cut[~fits]).max(axis=1), 1)
    assert inside(corners * region.box).all()
    assert all(inside(load + corners * region.spare(load, 0 * load)).all() for load in asked[fits])
