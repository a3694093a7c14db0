"""SDF in: the same robot as in URDF or MJCF, however its frames are written."""

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot
from dynamics_node.errors import DynamicsError
from support.descriptions import link_urdf
from support.mjcf import assert_agrees

INERTIA = "<inertia><ixx>0.01</ixx><iyy>0.06</iyy><izz>0.06</izz></inertia>"
LIMIT = "<limit><lower>-3</lower><upper>3</upper><effort>50</effort><velocity>50</velocity></limit>"
YAW = "0 0 0 0 0 1.5707963267948966"
STATE = [0.4], [1.0], [2.0]


def link_sdf(
    *,
    version="1.9",
    model="",
    link="",
    inertial=f"<inertial><pose>0.3 0 0 0 0 0</pose><mass>2</mass>{INERTIA}</inertial>",
    kind="revolute",
    joint="",
    axis="<xyz>0 -1 0</xyz>",
    parent="world",
):
    """Return the link of ``link_urdf``; the texts go into the element of that name."""
    return f"""<sdf version="{version}"><model name="m">{model}
      <link name="arm">{link}{inertial}</link>
      <joint name="j" type="{kind}"><parent>{parent}</parent><child>arm</child>{joint}
        <axis>{axis}{LIMIT}</axis></joint></model></sdf>"""


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"joint": f"<pose>{YAW}</pose>", "axis": "<xyz>-1 0 0</xyz>"},
        {"joint": '<pose degrees="true">0 0 0 0 0 90</pose>', "axis": "<xyz>-2 0 0</xyz>"},
        {
            "joint": '<pose rotation_format="quat_xyzw">0 0 0 0 0 1 1</pose>',
            "axis": "<xyz>-1 0 0</xyz>",
        },
        {"joint": f"<pose>{YAW}</pose>", "axis": '<xyz expressed_in="__model__">0 -1 0</xyz>'},
        {"joint": f"<pose>{YAW}</pose>", "version": "1.4"},
        {
            "joint": f"<pose>{YAW}</pose>",
            "axis": "<xyz>0 -1 0</xyz><use_parent_model_frame>1</use_parent_model_frame>",
            "version": "1.6",
        },
        {
            "link": "<pose>1.3 0 0 0 0 0</pose>",
            "inertial": f"<inertial><mass>2</mass>{INERTIA}</inertial>",
            "joint": "<pose>-0.3 0 0 0 0 0</pose>",
        },
        {
            "model": '<link name="base"/><frame name="top" attached_to="base">'
            "<pose>0 0 1 1 0 0</pose></frame>",
            "link": '<pose relative_to="j"/>',
            "joint": '<pose relative_to="top">0 0 0 -1 0 0</pose>',
            "parent": "top",
        },
        {"model": "<pose>0 0 2 3.141592653589793 0 0</pose>", "axis": "<xyz>0 1 0</xyz>"},
    ],
)
def test_each_way_to_write_the_link_gives_the_urdfs_dynamics(changes):
    robot, urdf = Robot.from_file(link_sdf(**changes)), Robot.from_file(link_urdf())
    assert_allclose(robot.inverse_dynamics(*STATE), urdf.inverse_dynamics(*STATE), atol=1e-12)
    assert robot.limits.columns() == urdf.limits.columns()


def test_a_universal_joint_with_automatic_inertia_agrees_with_mujoco():
    shapes = {
        "<box><size>0.2 0.1 0.3</size></box>": 'type="box" size="0.1 0.05 0.15"',
        "<capsule><radius>0.05</radius><length>0.4</length></capsule>": (
            'type="capsule" size="0.05 0.2"'
        ),
        "<cylinder><radius>0.1</radius><length>0.1</length></cylinder>": (
            'type="cylinder" size="0.1 0.05"'
        ),
        "<ellipsoid><radii>0.1 0.02 0.05</radii></ellipsoid>": (
            'type="ellipsoid" size="0.1 0.02 0.05"'
        ),
        "<sphere><radius>0.07</radius></sphere>": 'size="0.07"',
    }
    collisions = "".join(
        f'<collision name="c{k}"><pose>0.{k} 0.1 0 0.{k} 0 0</pose>'
        f"<geometry>{x}</geometry></collision>"
        for k, x in enumerate(shapes)
    )
    geoms = "".join(
        f'<geom {x} pos="0.{k} 0.1 0" euler="0.{k} 0 0"/>' for k, x in enumerate(shapes.values())
    )
    second = "<axis2><xyz>1 0 0</xyz><dynamics><damping>2</damping></dynamics></axis2>"
    xml = link_sdf(
        kind="universal",
        link=collisions,
        inertial='<inertial auto="true"/>',
        joint=f"<pose>0 0 0.2 0 0 0</pose>{second}",
    )
    mjcf = f"""<mujoco><compiler angle="radian"/><worldbody><body>
        <joint name="j" axis="0 -1 0" pos="0 0 0.2"/>
        <joint name="j_axis2" axis="1 0 0" pos="0 0 0.2" damping="2"/>
        {geoms}</body></worldbody></mujoco>"""
    assert_agrees(mujoco.MjModel.from_xml_string(mjcf), Robot.from_file(xml), 1e-6)


def test_a_screw_lifts_its_load_by_its_lead():
    pitch = "<screw_thread_pitch>0.01</screw_thread_pitch>"
    robot = Robot.from_file(link_sdf(kind="screw", joint=pitch, axis="<xyz>0 0 1</xyz>"))
    assert_allclose(robot.gravity_effort([1.0]), 2 * 9.81 * 0.01 / (2 * np.pi))


def test_a_world_with_an_included_robot_and_gripper(tmp_path):
    hand = """<include><uri>model://hand</uri><name>hand</name>
        <pose relative_to="arm">1 0 0 0 0 0</pose></include>
        <joint name="wrist" type="revolute"><parent>arm</parent><child>hand</child>
        <axis><xyz>0 -1 0</xyz><mimic joint="j"><multiplier>-1</multiplier><reference>1</reference>
        </mimic></axis></joint>
        <ros2_control><joint name="j"><command_interface name="velocity"><param name="max">2</param>
        </command_interface></joint></ros2_control>"""
    for name in ("hand", "robot"):
        (tmp_path / name).mkdir()
    (tmp_path / "hand/model.sdf").write_text(
        '<sdf version="1.9"><model name="h"><link name="palm"><inertial><pose>0.1 0 0 0 0 0</pose>'
        "<mass>3</mass></inertial></link></model></sdf>"
    )
    (tmp_path / "robot/arm.sdf").write_text(link_sdf(model=hand))
    (tmp_path / "robot/model.config").write_text('<model><sdf version="1.9">arm.sdf</sdf></model>')
    (tmp_path / "cell.world").write_text(
        '<sdf version="1.9"><world name="w"><gravity>0 0 -2</gravity>'
        "<include><uri>model://sun</uri></include>"
        '<model name="floor"><link name="l"/></model><include><uri>robot</uri></include>'
        "</world></sdf>"
    )
    robot = Robot.from_file(tmp_path / "cell.world")
    assert_allclose(robot.gravity_effort([0.5]), 2 * (2 * 0.3 + 3) * np.cos(0.5))
    assert_allclose(robot.body.frame_pose(np.array([0.5]), "hand::palm")[2, 0], np.sin(1.0))
    assert robot.limits.velocity == 2
    (tmp_path / "cell.sdf").write_text(
        '<sdf version="1.9"><model name="c"><include><uri>robot</uri></include></model></sdf>'
    )
    nested = Robot.from_file(tmp_path / "cell.sdf")
    assert (nested.joints, nested.limits.velocity) == (("m::j",), 2)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"axis": "<dynamics><spring_stiffness>3</spring_stiffness></dynamics>"}, "spring of j"),
        ({"link": "<gravity>false</gravity>"}, "arm has weight here"),
        ({"axis": "<limit><acceleration>2</acceleration></limit>"}, "SDF does not define"),
        ({"axis": "<dynamics><fricton>2</fricton></dynamics>"}, "has <fricton>"),
        ({"kind": "continuous"}, "does not count on a continuous joint"),
        ({"inertial": ""}, "SDF gives it 1 kg"),
    ],
)
def test_what_is_not_modelled_or_assumed_is_named(changes, words):
    robot = Robot.from_file(link_sdf(**changes))
    assert words in " ".join([*robot.not_modelled, *robot.warnings])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"inertial": "<inertial><mass>3,7</mass></inertial>"},
            "link 'arm' has <mass>3,7</mass>.*comma",
        ),
        ({"link": "<pose>1 2 3</pose>"}, "link 'arm' has <pose>1 2 3</pose>. Write 6"),
        ({"link": '<pose relative_to="j"/>'}, "relative to itself"),
        ({"parent": "arms"}, "unknown frame 'arms'. Did you mean 'arm'"),
        ({"inertial": '<inertial><mass value="2"/></inertial>'}, "<mass value=...>, as in a URDF"),
        ({"kind": "hinge"}, "has the type 'hinge'"),
        (
            {"model": "<include><uri>https://example.org/hand</uri></include>"},
            "nothing is downloaded",
        ),
        ({"model": "<include><uri>a.sdf</uri></include>"}, "Does one include itself"),
        ({"inertial": '<inertial auto="true"/>'}, "needs collisions"),
    ],
)
def test_a_bad_file_gets_one_message(tmp_path, changes, message):
    (tmp_path / "a.sdf").write_text(link_sdf(**changes))
    with pytest.raises(DynamicsError, match=message):
        Robot.from_file(tmp_path / "a.sdf")
