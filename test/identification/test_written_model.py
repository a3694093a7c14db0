"""The files that `dynamics identify` writes, and `dynamics validate` on them."""

import json
import re
import shutil

import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Robot, export, read_uncertainty
from dynamics_node.errors import InputError
from dynamics_node.files.recordings import write_recording
from dynamics_node.identification.export import parameter_text
from dynamics_node.model.description import with_values
from dynamics_node.parameters import load_parameters
from dynamics_node.parameters.file import parse_parameters
from support.cli import dynamics
from support.identification import altered, model_error, recorded
from support.mjcf import simulated_efforts
from support.robots import CONFIG, own_robot

ARM = own_robot("two_link")
TRUTH = altered(ARM)
NEAR = model_error(ARM, TRUTH) / 50
PARAMS = """
/**:
  ros__parameters:
    urdf: arm.urdf
    tool_frame: tool
    bandwidth: 33
    use_sim_time: true
    actuators:
      all: {gear_ratio: 10, rotor_inertia: 1.0e-4}
      elbow: {rotor_inertia: 2.0e-4, peak_effort: 30}
torque_controller:
  ros__parameters:
    mode: feedforward_pd
    actuators.elbow.coulomb_friction: 9.0
dynamics_simulator:
  ros__parameters:
    actuators.all.viscous_friction: 0.77
camera:
  ros__parameters:
    exposure: 3
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("identify")
    shutil.copy(CONFIG / "two_link.urdf", folder / "arm.urdf")
    (folder / "arm.yaml").write_text(PARAMS)
    write_recording(folder / "run.csv", recorded(TRUTH, 8))
    return folder


@pytest.fixture(scope="module")
def outcome(folder):
    given = (folder / "arm.urdf", folder / "run.csv", "--params", folder / "arm.yaml")
    return dynamics(
        "identify", *given, "--set", "integral=true", "--output", folder / "out", "--json"
    )


def test_the_files_predict_what_the_fit_did(folder, outcome):
    assert (outcome.status, outcome.json["improved"]) == (0, True)
    assert "part 5 of 5" in outcome.err
    urdf, params = folder / "out/robot.urdf", folder / "out/params.yaml"
    assert model_error(Robot.from_urdf(urdf, params), TRUTH) < NEAR
    scored = dynamics("validate", urdf, folder / "run.csv", "--params", params, "--json").json
    assert scored["rms_error"] == outcome.json["training"]["rms_error"]
    assert scored["causes"] == []


def test_the_twin_is_the_fitted_model_and_an_mjcf_can_be_fitted(folder, outcome):
    assert str(folder / "out/twin.xml") in outcome.json["files"]
    assert model_error(Robot.from_file(folder / "out/twin.xml"), TRUTH) < NEAR
    export(ARM, folder / "arm.xml")
    dynamics("identify", folder / "arm.xml", folder / "run.csv", "--output", folder / "again")
    fitted = Robot.from_file(folder / "again/robot.xml", folder / "again/params.yaml")
    assert model_error(fitted, TRUTH) < NEAR
    twin = mujoco.MjModel.from_xml_path(str(folder / "again/twin.xml"))
    state = [[0.3, 0.4]], [[1.0, -1.0]], [[2.0, 3.0]]
    assert_allclose(simulated_efforts(twin, *state), TRUTH.inverse_dynamics(*state), atol=0.3)


def test_models_are_drawn_from_the_folder(folder, outcome, tmp_path):
    moved = shutil.copytree(folder / "out", tmp_path / "moved")
    draws = read_uncertainty(moved).draw(3)
    assert len({model_error(robot, TRUTH) for robot in draws}) == 3
    assert max(model_error(robot, TRUTH) for robot in draws) < 2 * NEAR
    assert draws[0].parameters.bandwidth == 33


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (None, "There is no .*uncertainty.json"),
        ({"format_version": 2}, "format_version 2"),
        ({"mean": [0.0]}, "damaged"),
        ({"terms": 3}, "damaged"),
        ({}, "another model.*upper_arm"),
    ],
)
def test_an_unusable_uncertainty_is_named(folder, outcome, tmp_path, changes, words):
    path = shutil.copytree(folder / "out", tmp_path / "out") / "uncertainty.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | (changes or {})))
    if changes is None:
        path.unlink()
    elif not changes:
        shutil.copy(folder / "arm.urdf", path.with_name("robot.urdf"))
    with pytest.raises(InputError, match=words):
        read_uncertainty(path.parent)


def test_the_users_parameters_are_kept(folder, outcome):
    written = load_parameters(folder / "out/params.yaml")
    assert (written.bandwidth, written.mode, written.integral) == (33, "feedforward_pd", True)
    assert written.urdf == str(folder / "out/robot.urdf")
    assert written.actuators["elbow"].peak_effort == 30
    assert written.actuators["elbow"].coulomb_friction < 5
    text = (folder / "out/params.yaml").read_text()
    assert "exposure: 3" in text
    assert "use_sim_time: true" in text


@pytest.mark.parametrize(
    ("geometry", "warned"),
    [
        ('<mesh scale="1 1 1" filename="meshes/link.stl"/>', True),
        ('<mesh filename="package://arm/link.stl"/>', False),
        ('<mesh filename="/opt/arm/link.stl"/>', False),
        ('<!-- <mesh filename="old.stl"/> --><sphere radius="1"/>', False),
    ],
)
def test_meshes_that_the_new_folder_lacks_are_warned_of(folder, tmp_path, geometry, warned):
    visual = f"<visual><geometry>{geometry}</geometry></visual></link>"
    urdf = tmp_path / "arm.urdf"
    urdf.write_text((folder / "arm.urdf").read_text().replace("</link>", visual, 1))
    options = ("--fit", "friction", "--output", tmp_path / "out")
    outcome = dynamics("identify", urdf, folder / "run.csv", *options)
    assert (outcome.status, "names meshes by relative paths" in outcome.err) == (0, warned)


def test_the_simulated_plant_stays_as_it_was(folder, outcome):
    plants = [
        load_parameters(folder / name, "dynamics_simulator")
        for name in ("arm.yaml", "out/params.yaml")
    ]
    before, after = (Robot.from_urdf(plant.urdf, plant) for plant in plants)
    assert model_error(before, after) < 1e-12


def test_only_numbers_change_in_the_urdf(folder, outcome):
    def outline(path):
        text = re.sub(r"\s*<dynamics [^>]*>", "", path.read_text())
        return re.sub(r"(?s)<inertial>.*?</inertial>", lambda x: re.sub('".*?"', "", x[0]), text)

    assert outline(folder / "out/robot.urdf") == outline(folder / "arm.urdf")


def test_the_report(folder, outcome):
    page = (folder / "out/report.html").read_text()
    for words in ("left out of the fit", "uncertainty", "could not identify", "coulomb_friction"):
        assert words in page
    assert "observer.collision_effort" in page
    assert page.count("<img") == 3


def test_no_input_is_overwritten(folder, outcome, tmp_path):
    out, run = folder / "out", folder / "run.csv"
    (tmp_path / "robot.urdf").symlink_to(folder / "arm.urdf")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    for words in (
        (out / "robot.urdf", run, "--output", out),
        (folder / "arm.urdf", run, "--params", out / "params.yaml", "--output", out),
        (folder / "arm.urdf", run, "--output", tmp_path),
        (folder / "arm.urdf", run, "--output", run),
        (folder / "arm.urdf", run, "--report", run),
    ):
        refused = dynamics("identify", *words)
        assert refused.status == 2
        assert "would overwrite an input" in refused.err
    assert before == {path: path.read_bytes() for path in folder.rglob("*.*")}


def test_xacro_in_and_a_payload_out(tmp_path, monkeypatch):
    pytest.importorskip("xacro")
    monkeypatch.chdir(tmp_path)
    start = '<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="$(arg name)">'
    (tmp_path / "arm.xacro").write_text(re.sub("<robot.*?>", start, ARM.description.xml))
    write_recording("run.csv", recorded(ARM.with_payload(Payload(2.0, (0.05, 0, 0.02))), 6))
    (tmp_path / "arm.yaml").write_text("/**: {ros__parameters: {xacro_arguments: ['name:=<b>']}}")
    options = ("--params", "arm.yaml", "--fit", "payload", "--output", "out")
    outcome = dynamics("identify", "arm.xacro", "run.csv", *options)
    assert "The payload is" in outcome.out, outcome.err
    robot = Robot.from_urdf("out/robot.urdf", "out/params.yaml")
    assert (robot.description.name, robot.parameters.xacro_arguments) == ("<b>", ())
    assert robot.description.skeleton == ARM.description.skeleton
    assert robot.payload.mass == pytest.approx(2.0, rel=0.02)
    assert_allclose(robot.payload.center_of_mass, (0.05, 0, 0.02), atol=0.003)
    assert not robot.parameters.actuators
    assert "<b>" not in (tmp_path / "out/report.html").read_text()


def test_a_calibration_weight_is_not_kept(folder, tmp_path):
    write_recording(tmp_path / "loaded.csv", recorded(TRUTH.with_payload(Payload(2.0)), 4, seed=1))
    words = (
        "identify",
        folder / "arm.urdf",
        folder / "run.csv",
        "--loaded",
        tmp_path / "loaded.csv",
    )
    assert "--loaded needs the payload" in dynamics(*words).err
    assert dynamics(*words, "--set", "payload.mass=2", "--output", tmp_path).status == 0
    assert (
        model_error(Robot.from_urdf(tmp_path / "robot.urdf", tmp_path / "params.yaml"), TRUTH)
        < NEAR
    )


def test_validate_as_a_gate_and_a_report(folder, tmp_path):
    words = ("validate", folder / "arm.urdf", folder / "run.csv")
    passed = dynamics(*words, "--max-error", 100, "--report", tmp_path / "page.html")
    assert passed.status == 0
    assert "Likely cause: Friction" in passed.out
    assert "Friction, offset" in (tmp_path / "page.html").read_text()
    assert dynamics(*words, "--max-error", 0.1).status == 1
    assert "half the recording's rate" in dynamics(*words, "--cutoff", 500).err


def test_a_renamed_nodes_section_still_counts():
    text = parameter_text({"/left/arm": {"bandwidth": 5.0}}, {"payload.mass": 1.0}, "robot.urdf")
    written = parse_parameters(text, "the file")
    assert (written.bandwidth, written.payload.mass) == (5, 1)


def test_untidy_markup_keeps_all_but_the_values():
    xml = """
<?xml version="1.0"?><!-- <link name="a&b"><inertial> -- -->
<robot name='x > y'>
\t<link name="base"/><gazebo reference="a&amp;b"><inertial><mass value="7"/></inertial></gazebo>
\t<link name = 'a&amp;b' ><inertial><!-- <mass value="9"/> --><mass  value = '1' ></mass>
\t<inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/></inertial></link>
\t<link name="c"/><link name="d"><inertial/></link>
\t<joint name="j" type="continuous"><parent link="base"/><child link="a&amp;b"/><dynamics/></joint>
\t<joint name="k" type="continuous"><parent link="a&amp;b"/><child link="c"/></joint>
\t<joint name="l" type="fixed"><parent link="c"/><child link="d"/></joint>
\t<transmission><joint name="j"/></transmission>
</robot> trailing <text"""
    body = Payload(2.5, (0.1, 0.2, 0.3), (0.3, 0.01, 0.02, 0.4, 0.03, 0.5))
    friction = {"damping": 0.25, "friction": 0.5}
    text = with_values(xml, dict.fromkeys(("a&b", "c", "d"), body), {"j": friction, "k": friction})
    robot = Robot.from_urdf(text)
    assert list(robot.description.masses.values()) == [0, 2.5, 2.5, 2.5]
    assert_allclose(robot.body.model.inertias[1].lever, body.center_of_mass)
    assert np.array_equal(robot.drives.viscous_friction, [0.25, 0.25])
    lines, comments = xml.splitlines(), re.findall("<!--.*?-->", xml)
    for kept in (lines[3], *lines[-3:-1], comments[0], comments[1] + '<mass value="2.5"/>'):
        assert kept in text
    assert robot.description.name == "x > y"
