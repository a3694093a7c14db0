"""The parameter file, and MoveIt's joint_limits.yaml beside it."""

import math
import subprocess
import sys

import pytest
import yaml

from dynamics_node import Robot
from dynamics_node.errors import InputError, ParameterError
from dynamics_node.parameters import Parameters, load_parameters
from dynamics_node.parameters.file import dump_parameters, parse_parameters
from dynamics_node.parameters.root import FORMAT_VERSION, per_joint
from support.robots import CONFIG

SECTIONS = """\
/**: {ros__parameters: {bandwidth: 5, payload: {mass: 1}}}
torque_controller: {ros__parameters: {bandwidth: 7}}
dynamics_simulator: {ros__parameters: {payload.mass: 3}}
controller_manager: {ros__parameters: {update_rate: 500, joints: }}
"""


def parsed(*lines):
    body = "".join(f"    {line}\n" for line in lines)
    return parse_parameters(f"/**:\n  ros__parameters:\n{body}", "arm.yaml")


def test_numbers_are_taken_as_people_write_them():
    parameters = parsed("bandwidth: 10", "state_timeout: 1e-3", "gravity: [0, 0, -9.81]")
    assert repr(parameters.bandwidth) == "10.0"
    assert parameters.state_timeout == 0.001
    assert repr(parameters.gravity) == "(0.0, 0.0, -9.81)"


def test_one_gain_serves_all_joints():
    joints = ("a", "b", "c")
    for text in ("kp: 100", "kp: [100]", "kp: [100, 100.0, 100]"):
        assert per_joint("kp", parsed(text).kp, joints).tolist() == [100] * 3
    with pytest.raises(ParameterError, match="one for each of the 3: a, b, c"):
        per_joint("kp", parsed("kp: [1, 2]").kp, joints)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bandwith: 5", "arm.yaml: Unknown parameter 'bandwith'. Did you mean 'bandwidth'"),
        ("actuators: {elbow: {peak_efort: 5}}", "Did you mean 'actuators.elbow.peak_effort'"),
        ("mode: computed_torqe", "Did you mean 'computed_torque'"),
        ("bandwidth: 2,5", "decimal point"),
        ("bandwidth: -1", "must be above 0"),
        ("bandwidth: .nan", "finite"),
        ("bandwidth: true", "must be a number"),
        ("gravity: [0, -9.81]", "has 2 entries; give 3"),
        ("payload: {mass: }", "'payload.mass' has no value"),
        ("payload: {mass: 1, mass: 2}", "'mass' is given twice"),
        ("tool: &t {mass: 1}\n    payload: *t", "aliases"),
        ("bandwidth: !!int", "tag"),
        pytest.param("kp: " + "[" * 900, "nested too deeply|nesting depth", id="nesting"),
        ("bandwidth: 5\n\tmode: assist", "line 4.*tabs"),
        (f"format_version: {FORMAT_VERSION + 1}\n    newer_thing: 1", "Upgrade dynamics_node"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(line, message):
    with pytest.raises(InputError, match=message):
        parsed(line)


def test_a_misspelt_joint_is_refused_with_the_nearest():
    with pytest.raises(ParameterError, match="'elbw'.*Did you mean 'elbow'"):
        Robot.from_urdf(CONFIG / "two_link.urdf", parsed("actuators: {elbw: {armature: 1}}"))


def test_what_ros_declares_and_empty_groups_are_harmless():
    assert parsed("use_sim_time: true", "actuators:", "format_version: 1") == Parameters()


@pytest.mark.parametrize(
    ("node", "bandwidth", "mass"),
    [
        ("", 7, 1),
        ("torque_controller", 7, 1),
        ("dynamics_server", 5, 1),
        ("dynamics_simulator", 5, 3),
    ],
)
def test_a_nodes_section_overrides_the_wildcard(node, bandwidth, mass):
    parameters = parse_parameters(SECTIONS, "arm.yaml", node)
    assert (parameters.bandwidth, parameters.payload.mass) == (bandwidth, mass)


def test_sections_that_disagree_need_a_node():
    text = "".join(
        f"{side}:\n  torque_controller: {{ros__parameters: {{bandwidth: {value}}}}}\n"
        for side, value in (("left", 1), ("right", 2))
    )
    with pytest.raises(ParameterError, match="different values.*--node"):
        parse_parameters(text, "arms.yaml")
    assert parse_parameters(text, "arms.yaml", "/right/torque_controller").bandwidth == 2
    with pytest.raises(ParameterError, match="ros__parameters"):
        parse_parameters("bandwidth: 5", "arm.yaml")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same_and_paths_count_from_it(tmp_path, encoding):
    text = "# für den Arm\n" + (CONFIG / "one_link.yaml").read_text()
    (tmp_path / "arm.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    expected = load_parameters(CONFIG / "one_link.yaml")
    assert expected.urdf == str(CONFIG / "one_link.urdf")
    moved = expected.updated({"urdf": str(tmp_path / "one_link.urdf")})
    assert load_parameters(tmp_path / "arm.yaml") == moved


@pytest.mark.parametrize("defaults", [False, True])
def test_dumped_parameters_read_back_the_same(defaults):
    awkward = {"joints": ["y", "1e3", "a.b"], "actuators.a.b.armature": 1e-5, "kp": [1, 0.1 + 0.2]}
    parameters = load_parameters(CONFIG / "demo_arm.yaml").updated(awkward)
    text = dump_parameters(parameters, defaults=defaults)
    assert parse_parameters(text, "dump") == parameters
    values = yaml.safe_load(text)["/**"]["ros__parameters"]
    assert values["format_version"] == FORMAT_VERSION
    assert repr(values["kp"]) == "[1.0, 0.30000000000000004]"  # ROS refuses a mixed list


def limited(tmp_path, entry):
    (tmp_path / "limits.yaml").write_text(f"joint_limits:\n  elbow: {{{entry}}}")
    parameters = {"joint_limits_file": str(tmp_path / "limits.yaml")}
    return Robot.from_urdf(CONFIG / "two_link.urdf", parameters).limits


@pytest.mark.parametrize("path", ["x" * 300, "~no_such_user/limits.yaml"])
def test_an_impossible_path_gets_a_message(tmp_path, path):
    (tmp_path / "arm.yaml").write_text(f"/**: {{ros__parameters: {{joint_limits_file: {path}}}}}")
    with pytest.raises(InputError, match="Cannot read"):
        Robot.from_urdf(CONFIG / "two_link.urdf", tmp_path / "arm.yaml")


def test_moveits_limits_count_where_their_flag_is_set(tmp_path):
    entry = "has_position_limits: true, max_position: !degrees 45, max_acceleration: 3"
    limits = limited(tmp_path, entry)
    assert (limits.upper[1], limits.acceleration[1]) == (math.pi / 4, math.inf)
    with pytest.raises(ParameterError, match="max_acceleration has no value"):
        limited(tmp_path, "has_acceleration_limits: true, max_accelaration: 3")


def test_lists_as_launch_ros_writes_them_and_a_foreign_namespace(tmp_path):
    path = tmp_path / "launch.yaml"
    ours = {"/**": {"ros__parameters": {"joints": ("a", "b")}}}
    path.write_text(yaml.dump(ours | {"/camera/**": {"ros__parameters": {"fps": 30}}}))
    assert load_parameters(path).joints == ("a", "b")


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_gives_the_defaults_and_prints_nothing(tmp_path, content):
    (tmp_path / "arm.yaml").write_bytes(content)
    code = (
        "from dynamics_node.parameters import *; assert load_parameters('arm.yaml') == Parameters()"
    )
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True
    )
    assert run.stderr == b""
