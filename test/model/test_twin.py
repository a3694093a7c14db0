"""The twin out: MuJoCo and Pinocchio load it, and we read the same robot back."""

import json

import mujoco
import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Robot, export
from dynamics_node.errors import DynamicsError
from dynamics_node.model.in_force import drive_values
from support.cli import dynamics
from support.descriptions import ARM_MJCF, TETRAHEDRON, WRIST_MJCF, link_urdf
from support.mjcf import assert_agrees, simulated_efforts
from support.robots import own_robot, random_states, shared_robot

SUFFIXES = ["xml", "sdf", "urdf"]
TOOL = {"mass": 1.5, "center_of_mass": [0.01, 0.02, 0.1], "inertia": [0.01, 0.01, 0.015]}
DRIVES = {"rotor_inertia": 1e-4, "gear_ratio": 50, "viscous_friction": 0.7, "coulomb_friction": 1.1}
HELD = {"tool": TOOL, "gravity": [9.81, 0, 0], "actuators.all": DRIVES | {"peak_effort": 20}}


def in_mujoco(robot, folder):
    export(robot, folder / "twin.xml")
    return mujoco.MjModel.from_xml_path(str(folder / "twin.xml"))


def geared_wrist():
    robot = shared_robot("ur5e", **HELD)
    wrist = {"joints": robot.joints[:3:-1], "matrix": [1, 1, 1, -0.5]}
    locked = {robot.joints[0]: 0.3}
    return robot.with_parameters({"transmissions.wrist": wrist, "locked_positions": locked})


ROBOTS = {
    "demo arm": lambda: own_robot("demo_arm", **{"actuators.all.encoder_offset": 0.1}).with_payload(
        Payload(2.0)
    ),
    "MJCF": lambda: Robot.from_file(ARM_MJCF, HELD).with_limits(jerk=40, upper=0.35),
    "tendons": lambda: Robot.from_file(WRIST_MJCF, {"actuators.roll.armature": 0.2}),
    "gripper": lambda: shared_robot("xarm6_gripper", **HELD),
    "wrist": geared_wrist,
}


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", ROBOTS)
def test_export_and_import_give_the_same_robot(tmp_path, name, suffix):
    robot, path = ROBOTS[name](), tmp_path / f"twin.{suffix}"
    export(robot, path)
    back, states = Robot.from_file(path), random_states(robot, 5)
    assert back.joints == robot.joints
    assert_allclose(back.inverse_dynamics(*states), robot.inverse_dynamics(*states), atol=1e-9)
    assert_allclose(back.frame_pose(states[0][0]), robot.frame_pose(states[0][0]), atol=1e-12)
    ours, theirs = drive_values(robot), drive_values(back)
    assert ours.keys() == theirs.keys()
    assert [key for key in ours if not np.allclose(ours[key], theirs[key])] == []


@pytest.mark.parametrize("name", ["MJCF", "tendons", "wrist"])
def test_mujoco_has_the_same_dynamics_without_our_element(tmp_path, name):
    robot = ROBOTS[name]()
    assert_agrees(in_mujoco(robot, tmp_path), robot)


@pytest.mark.parametrize("xml", [link_urdf(), WRIST_MJCF], ids=["joint", "tendon"])
def test_mujocos_dry_friction_builds_up_as_ours_does(tmp_path, xml):
    drives = {"coulomb_friction": 3, "friction_velocity": 0.2, "armature": 1}
    robot = Robot.from_file(xml, {"actuators.all": drives})
    v = np.outer([-1, 0.01, 0.05, 0.1, 1], [1, 0.2][: len(robot.joints)])
    theirs = simulated_efforts(in_mujoco(robot, tmp_path), 0 * v, v, 0 * v)
    assert_allclose(theirs, robot.inverse_dynamics(0 * v, v, 0 * v), atol=0.15 * 3 * v.shape[1])


def test_a_twins_motors_take_efforts_and_keep_their_limits(tmp_path):
    robot = geared_wrist()
    model = in_mujoco(robot, tmp_path)
    data = mujoco.MjData(model)
    data.ctrl[:] = 1, 2, 99, 3, 4
    mujoco.mj_forward(model, data)
    assert_allclose(data.qfrc_actuator, [0, 1, 2, 20, 4 - 0.5 * 3, 3 + 4])


def test_pinocchio_has_the_links_of_a_urdf_twin(tmp_path):
    robot = Robot.from_file(ARM_MJCF.replace("polycoef", 'active="false" polycoef'), {"tool": TOOL})
    twin = export(robot, tmp_path / "twin.urdf")
    model, q = pin.buildModelFromXML(twin.text), np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    mass = pin.crba(model, model.createData(), pin.integrate(model, pin.neutral(model), q))
    assert_allclose(mass, robot.mass_matrix(q) - 0.02 * np.eye(5), atol=1e-12)
    assert "armature of pan, lift, reach, elbow, finger" in twin.not_held
    assert "gravity" in twin.not_held


def test_an_mjcf_keeps_all_else_and_its_settings_do_not_undo_the_tool(tmp_path):
    settings = (
        '<compiler inertiafromgeom="true"/><!-- mine --><sensor><jointpos joint="roll"/></sensor>'
    )
    robot = Robot.from_file(WRIST_MJCF.replace("<tendon>", settings + "<tendon>"), {"tool": TOOL})
    model = in_mujoco(robot, tmp_path)
    assert_agrees(model, robot)
    assert (model.nsensor, model.nu, model.ntendon) == (1, 2, 2)
    assert "<!-- mine -->" in (tmp_path / "twin.xml").read_text()


def test_geometry_survives_all_three_formats(tmp_path):
    (tmp_path / "src/arm/meshes").mkdir(parents=True)
    (tmp_path / "src/arm/package.xml").write_text("<package><name>arm</name></package>")
    (tmp_path / "src/arm/meshes/a.obj").write_text(TETRAHEDRON)
    (tmp_path / "src/arm/meshes/text.stl").write_text("solid text")
    shapes = "".join(
        f'<{tag}><origin xyz="0.1 0.2 0.3" rpy="0.3 0.2 0.1"/>'
        f"<geometry>{geometry}</geometry></{tag}>"
        for tag, geometry in [
            ("visual", '<mesh filename="package://arm/meshes/a.obj" scale="2 1 1"/>'),
            ("collision", '<mesh filename="meshes/a.obj"/>'),
            ("collision", '<cylinder radius="0.1" length="0.4"/>'),
            ("visual", '<mesh filename="meshes/a.dae"/>'),
            ("visual", '<mesh filename="meshes/text.stl"/>'),
            ("visual", '<mesh filename="package://gone/b.stl"/>'),
        ]
    )
    (path := tmp_path / "src/arm/arm.urdf").write_text(
        link_urdf().replace("<inertial>", shapes + "<inertial>")
    )
    parameters, found = {"package_path": [str(tmp_path / "src")]}, []
    for step, suffix in enumerate(["urdf", "xml", "xml", "sdf", "sdf", "urdf", "xml"]):
        robot, path = (
            Robot.from_file(path, parameters),
            tmp_path / f"{'deeper/' * step}twin.{suffix}",
        )
        notes = " ".join(export(robot, path).notes)
        if step == 1:
            assert "cannot load the meshes a.dae, text.stl" in notes
            assert "b.stl are not found" in notes
        if suffix == "xml":
            model = mujoco.MjModel.from_xml_path(str(path))
            found.append(
                np.c_[model.geom_pos, abs(model.geom_quat), model.geom_size, model.geom_contype]
            )
    assert_allclose(
        found[0][2], [0.1, 0.2, 0.3, 0.98335, 0.14357, 0.10602, 0.03427, 0.1, 0.2, 0, 1], atol=1e-5
    )
    assert_allclose(found[-1], found[0], atol=1e-6)


def test_a_twin_of_a_twin_is_the_same_and_a_second_tool_is_warned_of(tmp_path):
    first = export(Robot.from_file(link_urdf(), HELD), tmp_path / "a.urdf")
    assert export(Robot.from_file(first.text), tmp_path / "b.urdf").text == first.text
    assert "a tool in its links already" in " ".join(Robot.from_file(first.text, HELD).warnings)
    assert Robot.from_file(first.text, {"actuators.all.armature": 1}).drives.armature == 1
    with pytest.raises(DynamicsError, match="dynamics_node element.*newer release"):
        Robot.from_file(first.text.replace('"format_version": 1', '"format_version": 2'))


def test_an_edit_of_a_twin_holds_over_what_our_element_says(tmp_path):
    impossible = link_urdf().replace('iyy="0.06"', 'iyy="0.6"')
    robot = Robot.from_file(impossible, {"actuators.j.max_acceleration": 20})
    mjcf, urdf = (export(robot, tmp_path / f"twin.{x}") for x in ("xml", "urdf"))
    assert "the exact mass or inertia of arm" in mjcf.not_held
    heavier = Robot.from_file(mjcf.text.replace('mass="2"', 'mass="4"'))
    assert_allclose(heavier.gravity_effort([0.0]), 2 * 5.886)
    slower = Robot.from_file(urdf.text.replace("<limit ", '<limit acceleration="2" '))
    assert (slower.limits.acceleration, heavier.limits.acceleration) == (2, 20)


def test_what_an_mjcfs_own_actuators_keep_from_holding_is_listed(tmp_path):
    robot = Robot.from_file(ARM_MJCF, {"joints": ["pan", "lift"], "actuators.pan.peak_effort": 60})
    not_held = export(robot, tmp_path / "twin.xml").not_held
    assert not_held == ("the lock of reach, elbow", "peak_effort of pan")


def test_added_motors_inherit_no_gear_or_range(tmp_path):
    xml = """<mujoco><default><motor gear="100" forcerange="-5 5"/></default>
        <worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>"""
    model = in_mujoco(Robot.from_file(xml), tmp_path)
    data = mujoco.MjData(model)
    data.ctrl[:] = 7
    mujoco.mj_forward(model, data)
    assert data.qfrc_actuator == 7


def test_meshes_with_a_reference_and_shapes_fitted_to_them_stay_in_place(tmp_path):
    (tmp_path / "a.obj").write_text(TETRAHEDRON)
    (path := tmp_path / "arm.xml").write_text(
        """<mujoco><asset><mesh file="a.obj" scale="2 2 2" refpos="0.1 0 0" refquat="1 0 1 0"/>
        </asset><worldbody><body><joint/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
        <geom type="mesh" mesh="a"/><geom type="box" mesh="a"/></body></worldbody></mujoco>"""
    )
    export(Robot.from_file(path), tmp_path / "arm.urdf")
    before = mujoco.MjModel.from_xml_path(str(path))
    after = in_mujoco(Robot.from_file(tmp_path / "arm.urdf"), tmp_path)
    for field in ("geom_pos", "geom_size"):  # each is now a visual and a collision
        assert_allclose(getattr(after, field)[::2], getattr(before, field), atol=1e-6)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_names_stay_text(tmp_path, suffix):
    xml = (
        link_urdf()
        .replace('"j"', '"a.b &lt;&amp;&quot;ü"')
        .replace('"arm"', '"a.b &lt;&amp;&quot;ü"')
    )
    export(Robot.from_file(xml, HELD), tmp_path / f"twin.{suffix}")
    back = Robot.from_file(tmp_path / f"twin.{suffix}")
    assert (back.joints, back.drives.armature) == (('a.b <&"ü',), 0.25)


def test_the_verb_lists_what_the_format_cannot_hold(tmp_path):
    (path := tmp_path / "link.urdf").write_text(link_urdf())
    settings = ("--set", "actuators.j.efficiency=0.8", "--set", "actuators.j.armature=1")
    document = json.loads(
        dynamics("export", path, *settings, "--output", tmp_path / "t.xml", "--json").out
    )
    assert document["not_held"] == ["max_velocity of j", "efficiency of j"]
    assert "URDF holds all" in dynamics("export", path, "--output", tmp_path / "t.urdf").out
    assert "would overwrite" in dynamics("export", path, "--output", path).err
    assert "must tell the format" in dynamics("export", path, "--output", tmp_path / "t.usd").err
