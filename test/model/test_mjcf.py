"""MJCF in: MuJoCo's own dynamics, and a name for what is left out."""

import json
import pickle

import mujoco
import numpy as np
import pytest
from lxml import etree
from numpy.testing import assert_allclose

from dynamics_node import FloatingRobot, Robot
from dynamics_node.errors import DynamicsError
from support.cli import dynamics
from support.descriptions import ARM_MJCF, TETRAHEDRON, WRIST_MJCF
from support.mjcf import assert_agrees
from support.robots import shared

load = mujoco.MjModel.from_xml_string
LINK = """<mujoco>{}<worldbody><body name="arm"><joint name="j" axis="0 1 0" {}/>{}</body>
    </worldbody></mujoco>"""
BALL = '<geom size="0.1" pos="0.3 0 0"/>'


def test_every_way_to_state_a_body_gives_mujocos_dynamics_and_poses():
    robot, model = pickle.loads(pickle.dumps(Robot.from_file(ARM_MJCF))), load(ARM_MJCF)
    assert (robot.joints, robot.tool_frame) == (
        ("pan", "lift", "reach", "elbow"),
        "attachment_site",
    )
    assert_agrees(model, robot)
    data, q = mujoco.MjData(model), np.array([0.3, -0.4, 0.2, 0.5])
    data.qpos[:5] = [*q, np.radians(-10) + (0.1 - q[3]) / 2]
    mujoco.mj_kinematics(model, data)
    for link, frame in {"attachment_site": data.site(0), "shoulder": data.body("shoulder")}.items():
        pose = robot.body.frame_pose(q, link)
        assert_allclose(pose[:3], np.c_[frame.xmat.reshape(3, 3), frame.xpos], atol=1e-12)
    assert robot.not_modelled == (
        "The range of commands of the servo actuator_1 is not checked.",
        "The loose object cube is not part of the robot.",
    )


def test_limits_come_from_ranges_gears_and_force_ranges():
    robot = Robot.from_file(ARM_MJCF)
    assert_allclose(robot.limits.peak_effort, [40, 25, 150, 9])
    assert_allclose(robot.drives.gear_ratio, [20, 1, 1, 2])
    finger = 0.1 - 2 * (np.radians([90, -120]) + np.radians(10))
    assert_allclose(robot.limits.lower, [*np.radians([-120, -120]), -0.2, finger[0]])
    assert_allclose(robot.limits.upper, [*np.radians([90, 90]), 0.4, finger[1]])


def test_a_joint_that_is_not_commanded_stands_at_its_ref():
    xml = ARM_MJCF.replace("polycoef", 'active="false" polycoef')
    assert_agrees(load(xml), Robot.from_file(xml, {"joints": ["lift"]}))


def test_the_files_gravity_holds_until_a_parameter_states_another():
    robot = Robot.from_file(ARM_MJCF)
    robot.retune(type(robot.parameters)())
    assert robot.parameters.gravity == robot.with_parameters({"tool.mass": 1}).parameters.gravity
    assert robot.parameters.gravity == (1, 0, -9)
    assert Robot.from_file(ARM_MJCF, {"gravity": [0, 0, -9.81]}).parameters.gravity == (0, 0, -9.81)


def test_fixed_tendons_are_coupled_drives():
    robot = Robot.from_file(WRIST_MJCF)
    assert_agrees(load(WRIST_MJCF), robot)
    assert_allclose(robot.drives.matrix, [[1, 0.5], [1, -1]])
    assert_allclose(robot.limits.motor_effort, [10, 6])
    assert not robot.not_modelled


def test_a_tendon_over_a_joint_and_its_follower_is_that_joints_drive():
    tied = (
        '<equality><joint joint1="roll" joint2="pitch" polycoef="0 3 0 0 0"/></equality></mujoco>'
    )
    xml = WRIST_MJCF.replace("</mujoco>", tied)
    robot = Robot.from_file(xml)
    assert_agrees(load(xml), robot)
    assert_allclose(robot.limits.peak_effort, [10 * 2.5 + 6 * 2])


@pytest.mark.parametrize("name", ["so101", "unitree_go2"])
def test_vendors_models_need_no_meshes(name):
    path = shared(f"robots/{name}.xml")
    bare = etree.parse(path)
    etree.strip_elements(bare, "geom", "asset")
    robot, model = Robot.from_file(path), load(etree.tostring(bare))
    assert_agrees(model, robot)
    assert_allclose(robot.limits.peak_effort.max(), {"so101": 3.35, "unitree_go2": 45.43}[name])
    assert not robot.not_modelled


def test_a_free_base_is_the_root_that_floats():
    xml = WRIST_MJCF.replace(
        '<body name="yoke">', f'<body name="trunk" pos="0 0 1"><freejoint/>{BALL}<body name="yoke">'
    ).replace("</worldbody>", "</body></worldbody>")
    robot, model = FloatingRobot.from_file(xml), load(xml)
    data = mujoco.MjData(model)
    data.qpos[7:] = 0.3, -0.5
    mujoco.mj_forward(model, data)
    columns = np.zeros((8, 8))
    for unit, column in zip(np.eye(8), columns, strict=True):
        mujoco.mj_mulM(model, data, column, unit)
    assert_allclose(robot.mass_matrix([0, 0, 1, 0, 0, 0, 1, 0.3, -0.5]), columns, atol=1e-12)


def test_includes_and_meshes_are_found_as_mujoco_finds_them(tmp_path, monkeypatch):
    (tmp_path / "parts/meshes").mkdir(parents=True)
    (tmp_path / "parts/meshes/link.obj").write_text(TETRAHEDRON)
    assets = (
        '<compiler meshdir="parts/meshes"/><asset><mesh file="link.obj" scale="2 1 1"/></asset>'
    )
    (tmp_path / "parts/assets.xml").write_text(f"<mujocoinclude>{assets}</mujocoinclude>")
    (tmp_path / "parts/arm.xml").write_text(
        LINK.format('<include file="parts/assets.xml"/>', "", '<geom type="mesh" mesh="link"/>')
    )
    (scene := tmp_path / "scene.xml").write_text('<mujoco><include file="parts/arm.xml"/></mujoco>')
    monkeypatch.chdir(tmp_path / "parts")
    assert_agrees(mujoco.MjModel.from_xml_path(str(scene)), Robot.from_file("../scene.xml"))
    assert "would overwrite" in dynamics("export", scene, "--output", "arm.xml").err
    (tmp_path / "parts/meshes/link.obj").unlink()
    with pytest.raises(
        DynamicsError, match="'arm' takes its inertia from the mesh .*link.obj, which is missing"
    ):
        Robot.from_file(scene)


@pytest.mark.parametrize(
    ("sections", "joint", "words"),
    [
        ("", 'stiffness="3"', "spring of j"),
        ('<option density="1000"/>', "", "density of the medium"),
        ('<equality><connect body1="arm" anchor="1 0 0"/></equality>', "", "closed loops"),
        ('<actuator><motor joint="j" ctrlrange="0 1"/></actuator>', "", "push only one way"),
        ('<actuator><adhesion body="arm" ctrlrange="0 1"/></actuator>', "", "No actuator drives j"),
        (
            '<tendon><fixed range="0 1"><joint joint="j" coef="1"/></fixed></tendon>',
            "",
            "range of the",
        ),
    ],
)
def test_what_is_not_modelled_is_named(sections, joint, words):
    assert words in " ".join(Robot.from_file(LINK.format(sections, joint, BALL)).not_modelled)


@pytest.mark.parametrize(
    ("sections", "joint", "body", "message"),
    [
        ("\n\n<!--\n-->", 'dampng="1"', BALL, "unrecognized attribute: 'dampng'.*line 4"),
        ("", 'damping="0,5"', BALL, "MuJoCo refuses it: .*damping"),
        ("", 'damping="nan"', BALL, "'j' has nan in its damping"),
        ("", 'armature="-0.001"', BALL, "'j' has -0.001 in its armature.*not negative"),
        ("", "", "", "mass and inertia of moving bodies.*arm"),
        ('<include file="gone.xml"/>', "", BALL, "<include> on line 1: Cannot read .*gone.xml"),
        ('<include file="a.xml"/>', "", BALL, "includes .*a.xml twice"),
        (
            "",
            "",
            f'<replicate count="9999"><replicate count="9999">{BALL}</replicate></replicate>',
            "the limit is",
        ),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, sections, joint, body, message):
    (tmp_path / "a.xml").write_text(LINK.format(sections, joint, body))
    with pytest.raises(DynamicsError, match=message):
        Robot.from_file(tmp_path / "a.xml")


def test_mujoco_leaves_no_log_behind(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robot = Robot.from_file(LINK.format('<compiler settotalmass="3"/>', "", BALL))  # deprecated
    assert_allclose(robot.description.masses["arm"], 3)
    assert not list(tmp_path.iterdir())


def test_the_verbs_take_it(tmp_path):
    (robot := tmp_path / "wrist.mjcf").write_text(WRIST_MJCF)
    (plan := tmp_path / "plan.csv").write_text(
        "time,pitch.position,roll.position\n0,0,0\n0.05,1,1\n"
    )
    assert json.loads(dynamics("inspect", robot, "--json").out)["joints"][1]["name"] == "roll"
    assert "Infeasible" in dynamics("check", robot, plan).out
    assert "Feasible" in dynamics("retime", robot, plan).out
