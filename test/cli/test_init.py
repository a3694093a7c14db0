"""``dynamics init``: a file that is safe to start from, and a ranking that follows the robot."""

import re
from xml.sax.saxutils import quoteattr

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot
from dynamics_node.analysis.missing_values import missing_values
from dynamics_node.parameters import load_parameters
from dynamics_node.parameters.file import parse_parameters
from support.cli import dynamics
from support.robots import CONFIG
from support.source_trees import ARM, arm_workspace

LINK = (CONFIG / "one_link.urdf").read_text()
ODD = ["1", "on", "a.b.armature", "x: y #z", "é/'\"\\", "two\nlines", "long" * 40]


def tree(folder):
    """Write a robot with a branch for each odd name, a mimic joint, and one to leave out."""
    body = re.search("<inertial>.*</inertial>", LINK, re.S)[0]
    parts = ['<robot name="odd&#10;one"><link name="base"/>']
    for index, name in enumerate([*ODD, "spare", "follower"]):
        kind = ("revolute", "prismatic", "continuous")[index % 3]
        parts.append(
            f'<link name="link{index}">{body}</link><joint name={quoteattr(name)} type="{kind}">'
            f'<parent link="base"/><child link="link{index}"/><axis xyz="0 1 0"/>'
            '<limit lower="0" upper="1" effort="50" velocity="1e-5"/><dynamics damping="0.5"/>'
            + '<mimic joint="1"/>' * (name == "follower")
            + "</joint>"
        )
    interface = '<command_interface name="effort"/></joint>'
    parts += ['<ros2_control name="a" type="system">']
    parts += [f"<joint name={quoteattr(name)}>{interface}" for name in ODD]
    (folder / "odd.urdf").write_text("".join([*parts, "</ros2_control></robot>"]), "utf-8")
    return folder / "odd.urdf"


def uncommented(text, fill=None):
    """Uncomment every line that shows a value; with ``fill``, all others too."""
    text = re.sub(r"(?m)^    # (.*:)(  # [^:]*)?$", rf"    \1 {fill}" if fill else "", text)
    return re.sub(r"(?m)^    # ", "    ", re.sub(r".*joint_limits_file.*", "", text))


def assert_same(one, other):
    assert (one.joints, one.tool_frame) == (other.joints, other.tool_frame)
    assert one.limits.columns() == other.limits.columns()
    motion = np.random.default_rng(0).normal(size=(3, len(one.joints)))
    assert_allclose(one.inverse_dynamics(*motion), other.inverse_dynamics(*motion), rtol=1e-12)


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    urdf = tree(tmp_path_factory.mktemp("odd"))
    path = urdf.parent / "config/odd.yaml"
    assert dynamics("init", urdf, "--output", path).status == 0
    return urdf, path


def test_the_file_changes_nothing_nor_does_any_value_that_it_shows(odd):
    urdf, path = odd
    assert load_parameters(path).changed_values() == {"urdf": str(urdf)}
    shown = parse_parameters(uncommented(path.read_text("utf-8")), "all")
    assert shown.joints == tuple(shown.actuators) == tuple(ODD)
    assert shown.locked_positions == {"spare": 0.0}
    assert_same(Robot.from_file(urdf, shown), Robot.from_file(urdf))


def test_each_line_can_be_uncommented_and_filled_in_alone_or_with_all(odd):
    urdf, path = odd
    text = path.read_text("utf-8")
    filled = uncommented(text, "2.5")
    robot = Robot.from_file(urdf, parse_parameters(filled, "all"))
    assert (robot.drives.armature == 2.5).all()
    settings = set(filled.split("\n")) - set(text.split("\n")) - {""}
    assert len(settings) > 11 * len(ODD)
    start = re.sub(r"(?m)^ *#.*\n", "", text)
    for line in settings:
        parse_parameters(f"{start}{line}\n", line)


@pytest.mark.ros
def test_the_parser_of_ros_reads_it(odd, tmp_path):
    import support.ros

    # isort: split
    import rclpy

    text = odd[1].read_text("utf-8")
    for content in (text, uncommented(text, "2.5")):
        (path := tmp_path / "odd.yaml").write_text(content, "utf-8")
        with support.ros.Ros() as ros:
            node = rclpy.create_node(
                "torque_controller",
                context=ros.node.context,
                cli_args=["--ros-args", "--params-file", str(path)],
                automatically_declare_parameters_from_overrides=True,
            )
            read = {name: item.value for name, item in node.get_parameters_by_prefix("").items()}
            node.destroy_node()
        ours = load_parameters(path)
        assert ours.from_values(read) == ours


def test_it_keeps_how_the_robot_was_loaded_and_works_from_anywhere(tmp_path, monkeypatch):
    pytest.importorskip("xacro")
    home = arm_workspace(tmp_path / "ws")
    monkeypatch.chdir(home)
    words = ["--package-path", "..", "--set", "xacro_arguments=[scale:=2]"]
    words += ["--set", "joint_limits_file=joint_limits.yaml", "--set", "tool.mass=1"]
    assert dynamics("init", "arm.xacro", *words, "--output", tmp_path / "ws/a.yaml").status == 0
    assert dynamics("init", ARM, *words).status == 0
    monkeypatch.chdir(tmp_path)
    for path in (home / "arm.yaml", "moved/a.yaml"):
        if path == "moved/a.yaml":
            (tmp_path / "ws").rename("moved")
        robot = Robot.from_file(load_parameters(path).urdf, path)
        assert_allclose(robot.gravity_effort([0]), 5 * 5.886)
        assert robot.limits.velocity == [0.5]


@pytest.mark.parametrize("name", ["mine.yaml", "new/../mine.yaml", "dangling.yaml", "."])
def test_it_never_overwrites(tmp_path, name):
    (tmp_path / "mine.yaml").write_text("mine")
    (tmp_path / "dangling.yaml").symlink_to("nowhere")
    refused = dynamics("init", CONFIG / "one_link.urdf", "--output", tmp_path / name)
    assert refused.status == 2
    assert "never overwritten" in refused.err
    assert (tmp_path / "mine.yaml").read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2


def ranked(xml=LINK, **params):
    terms, limits = missing_values(Robot.from_file(xml, params))
    return [[item.parameter.split(".")[-1] for item in items] for items in (terms, limits)]


def test_the_ranking_follows_the_robot():
    weak, strong = ({"actuators.all.peak_effort": x} for x in (6.5, 30))
    assert ranked(**weak) == [
        ["mass", "coulomb_friction", "armature"],
        ["continuous_effort", "max_acceleration"],
    ]
    assert ranked(**strong) == [
        ["coulomb_friction", "mass", "armature"],
        ["max_acceleration", "continuous_effort"],
    ]
    assert ranked(LINK.replace("0 -1 0", "0 0 1"))[1] == ["max_acceleration"]
    assert ranked(LINK.replace('effort="20"', 'effort="0"'))[1][0] == "peak_effort"
    assert ranked(re.sub("(?s)<inertial>.*</inertial>", "", LINK))[0]
    known = {"armature": 1, "coulomb_friction": 1, "max_acceleration": 1, "continuous_effort": 9}
    assert ranked(actuators={"all": known}, tool={"mass": 1}) == [[], []]


def test_a_share_is_that_of_the_true_efforts():
    """A tenth of the mass at twice the lever adds a fifth, where gravity is all."""
    slow = {"actuators.all": {"max_velocity": 1e-6, "max_acceleration": 1e-6}}
    terms = missing_values(Robot.from_file(LINK, slow))[0]
    share = next(item.share for item in terms if item.parameter == "tool.mass")
    assert share == pytest.approx(0.2 / np.hypot(1, 0.2), rel=1e-4)
