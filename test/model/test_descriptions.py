"""XML as ROS takes it, in and out, and the seam for other formats."""

import pickle

import pytest
from numpy.testing import assert_allclose

from dynamics_node import FloatingRobot, Payload, Robot
from dynamics_node.errors import ModelError
from dynamics_node.model import description
from dynamics_node.model.description import parse_description, with_values
from dynamics_node.model.description.base import Format, Joint, Link, describe
from dynamics_node.parameters.model import ActuatorParameters
from support.cli import dynamics
from support.robots import CONFIG

ONE_LINK = (CONFIG / "one_link.urdf").read_text()
PREFIXED = "<gazebo>" + "<sensor:camera/>" * 150 + "</gazebo>"  # more faults than libxml2 logs
HEAVIER = {"arm": Payload(4.0, (0.3, 0.0, 0.0), (0.1, 0.1, 0.1))}


def edited(*pairs):
    xml = ONE_LINK
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in xml
        xml = xml.replace(old, new)
    return xml


@pytest.mark.parametrize(
    "xml",
    [
        "\n\n<!-- first -->" + ONE_LINK,
        ONE_LINK + "text <after & it <!-- </robot> -->",
        edited("<mass", "<!-- ---- <mass value='9'/> & ---><mass"),
        edited("<mass", "<!-- \x0c --><?tool a & b?><mass"),
        edited("<mass", "<mass <!-- value='9' -->"),
        edited("<robot ", '<robot xmlns="http://www.ros.org" '),
        edited("<robot ", '<robot xmlns:a="" xmlns:b="no uri" c:d="e" '),
        edited("<robot ", '<robot xmlns:d="d" ', "</robot>", '<d:joint name="x"/></robot>'),
        edited("<robot ", '<!DOCTYPE robot [<!ENTITY a "b">]><robot '),
        edited("</robot>", f"{PREFIXED}<x:link name='y'/></robot>"),
        edited("</robot>", "<gazebo><![CDATA[a < b && c]]></gazebo></robot>"),
        edited('version="1.0"', 'version="1.0" encoding="UTF-16"'),
    ],
)
def test_untidy_xml_is_read_and_written(xml):
    assert parse_description(xml).skeleton == parse_description(ONE_LINK).skeleton
    assert_allclose(Robot.from_urdf(with_values(xml, HEAVIER, {})).gravity_effort([0]), 2 * 5.886)


def test_a_bare_ampersand_stays_in_a_name():
    assert "a&b &c; & d" in parse_description(edited('"arm"', '"a&b &c; &amp; d"')).masses


@pytest.mark.parametrize("before", ["", PREFIXED], ids=["plain", "prefixed"])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("</link>", ""),
        ("</inertial>", "</inertia>"),
        ('value="2"', 'value="2" value="3"'),
        ('value="2"', "value=2"),
        ('value="2"', 'value="2'),
        ('damping="0.08"', "damping"),
        ("<dynamics", "<!-- <dynamics"),
        ("<dynamics", "</robot><dynamics"),
        ("<dynamics", "\x01<dynamics"),
        ("damping=", "\ufeffdamping="),
    ],
)
def test_malformed_xml_is_never_repaired(before, old, new):
    with pytest.raises(ModelError, match="not valid XML"):
        parse_description(edited('<link name="base"/>', f'{before}<link name="base"/>', old, new))


def test_a_urdf_that_is_cut_anywhere_is_refused():
    for end in range(len(ONE_LINK.rstrip())):
        with pytest.raises(ModelError, match="not valid XML"):
            parse_description(ONE_LINK[:end])


def test_no_entity_is_expanded_and_no_other_file_is_read(tmp_path):
    (tmp_path / "link.xml").write_text('<link name="other"/>')
    (tmp_path / "broken.dtd").write_text("<!not a declaration")
    dtd, link = ((tmp_path / name).as_uri() for name in ("broken.dtd", "link.xml"))
    entities = f'<!ENTITY a "b"><!ENTITY link SYSTEM "{link}"><!ENTITY % p SYSTEM "{dtd}">%p;'
    start = f'<!DOCTYPE robot SYSTEM "{dtd}" [{entities}]><robot name="&a;">&link;'
    found = parse_description(edited('<robot name="one_link">', start))
    assert (found.name, list(found.masses)) == ("&a;", ["base", "arm", "tool"])


def test_writing_changes_only_the_lines_with_new_values():
    xml = edited("<mass", "<!-- by -- hand -->\n      <mass") + "<!-- last -->\n"
    assert with_values(xml, {}, {}) == xml
    written = with_values(xml, {"tool": Payload(1.0)}, {"shoulder": {"damping": 0.5}})
    tool = """<link name="tool">
    <inertial>
      <origin xyz="0 0 0"/>
      <mass value="1"/>
      <inertia ixx="0" ixy="0" ixz="0" iyy="0" iyz="0" izz="0"/>
    </inertial>
  </link>"""
    assert written == xml.replace('<link name="tool"/>', tool).replace('"0.08"', '"0.5"')


@pytest.mark.parametrize(
    ("xml", "message"),
    [
        ("<mujocoinclude/>", "it is a part of an MJCF model"),
        ('<sdf version="1.9"><model name="a"/></sdf>', "its model has no <link>"),
        ("<launch/>", "root element is <launch>, not <robot>"),
    ],
)
def test_another_format_is_named_whatever_the_suffix(tmp_path, xml, message):
    (tmp_path / "arm.urdf").write_text(xml)
    with pytest.raises(ModelError, match=f"arm.urdf: .*{message}"):
        Robot.from_file(tmp_path / "arm.urdf")


def test_a_urdf_is_told_by_its_content(tmp_path):
    (tmp_path / "arm.sdf").write_text(edited("<mass", "<!-- <xacro:unused/> --><mass"))
    assert_allclose(Robot.from_file(tmp_path / "arm.sdf").gravity_effort([0]), 5.886)
    assert FloatingRobot.from_file(tmp_path / "arm.sdf").mass == 2


class Pendulum(Format):
    """A point mass on a rod, whose length is in a file beside the description."""

    root_tag = "pendulum"

    def read(self, root, xml, finder):
        length = float(finder.find(root.get("length")).read_text())
        links = {"base": Link(), "bob": Link(float(root.get("mass")), (length, 0, 0))}
        drive = ActuatorParameters(armature=0.5, max_acceleration=7.0)
        joint = Joint("pivot", "revolute", "base", "bob", effort=9, axis=(0, -1, 0), drive=drive)
        return describe("pendulum", xml, links, [joint], ())

    def write(self, root, links, joints):
        root.set("mass", str(links["bob"].mass))


def test_a_new_format_is_one_class(tmp_path, monkeypatch):
    monkeypatch.setattr(description, "FORMATS", [*description.FORMATS, Pendulum()])
    path = tmp_path / "robot.xml"
    path.write_text('<pendulum mass="2" length="length.txt"/>')
    (tmp_path / "length.txt").write_text("0.3")
    robot = pickle.loads(pickle.dumps(Robot.from_file(path)))
    assert_allclose(robot.inverse_dynamics([0], [0], [1]), 5.886 + 0.18 + 0.5)
    assert (robot.limits.peak_effort, robot.limits.acceleration) == (9, 7)
    geared = robot.with_parameters({"actuators.all": {"rotor_inertia": 0.01, "gear_ratio": 10}})
    assert_allclose(geared.mass_matrix([0]), 0.18 + 1)
    assert "pivot" in dynamics("inspect", path).out
    monkeypatch.chdir(tmp_path)
    path.write_text(with_values(robot.description.xml, {"bob": Payload(4.0, (0.3, 0, 0))}, {}))
    assert_allclose(Robot.from_file(path).gravity_effort([0]), 2 * 5.886)
