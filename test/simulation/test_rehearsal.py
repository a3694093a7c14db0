"""The real controller against the plant, in the library and as `dynamics simulate`."""

import numpy as np
import pytest

from dynamics_node.files.recordings import read_recording
from dynamics_node.files.trajectories import write_trajectory
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.simulation.rehearsal import rehearse
from support.cli import dynamics
from support.robots import CONFIG, ROOT, own_robot

JOINTS = ("shoulder", "elbow")
MOVE = Trajectory(JOINTS, np.array([0.0, 0.6]), np.array([[0.5, -0.4], [0.8, 0.0]]))
RUSHED = Trajectory(JOINTS, np.array([0.0, 0.05]), MOVE.positions)


@pytest.fixture
def simulate(tmp_path):
    def run(*arguments, trajectory=MOVE, params=CONFIG / "two_link.yaml"):
        write_trajectory(tmp_path / "move.csv", trajectory)
        robot = [CONFIG / "two_link.urdf", "--params", params]
        return dynamics("simulate", *robot, tmp_path / "move.csv", "--settle", 0.1, *arguments)

    return run


def test_an_exact_model_tracks_the_trajectory_on_its_own_clock():
    result = rehearse(own_robot("two_link"), MOVE, settle=0.2)
    recording = result.recording
    assert result.completed
    assert result.tracking.duration == pytest.approx(0.6, abs=0.002)
    assert recording.times[-1] == pytest.approx(0.8, abs=0.002)
    wanted = MOVE.curve().sample(recording.times).position
    assert recording.references.values == pytest.approx(wanted, abs=1e-9)
    assert result.tracking.errors == pytest.approx(wanted - recording.positions, abs=1e-9)
    assert 0 < result.tracking.max_error.max() < 3e-4


def test_a_heavier_plant_sags_by_its_extra_weight_over_the_stiffness():
    robot = own_robot("one_link", mode="joint_impedance", stiffness=100, damping=10)
    hold = Trajectory(robot.joints, np.array([0.0, 0.1]), np.zeros((2, 1)))
    result = rehearse(robot, hold, robot.with_parameters({"simulation.mass_scale": 1.2}), settle=1)
    assert result.final_error == pytest.approx(0.2 * 5.886 / 100, rel=1e-3)


def test_the_error_is_the_links_although_the_encoder_sees_none():
    changes = {"actuators.all.armature": 0.1, "simulation.joint_stiffness": 2000}
    hold = Trajectory(("shoulder",), np.array([0.0, 0.1]), np.zeros((2, 1)))
    result = rehearse(own_robot("one_link", **changes), hold)
    assert result.recording.positions[-1] == pytest.approx(0, abs=1e-6)
    assert result.final_error == pytest.approx(5.886 / 2000, rel=1e-3)


def test_sign_and_amperes_cancel_when_both_sides_agree_and_fault_when_not():
    drives = {"actuators.elbow.sign": -1, "actuators.all.torque_constant": 0.2}
    robot = own_robot("two_link", command_type="current", effort_source="current", **drives)
    plain = rehearse(own_robot("two_link"), MOVE, settle=0)
    assert rehearse(robot, MOVE, settle=0).tracking.errors == pytest.approx(plain.tracking.errors)
    wrong = rehearse(robot, MOVE, robot.with_parameters({"actuators.elbow.sign": 1}), settle=0)
    assert wrong.outcome in ("fault", "runaway")
    assert wrong.tracking.duration < wrong.recording.faults[0][0] < 0.6
    assert wrong.tracking.max_error[1] > 0.01


def test_a_single_point_is_reached_from_the_plants_pose():
    robot = own_robot("two_link", simulation={"initial_positions": [0.3, 0.1]})
    result = rehearse(robot, Trajectory(JOINTS, np.array([0.5]), MOVE.positions[:1]), settle=0)
    assert result.recording.positions[[0, -1]].ravel() == pytest.approx(
        [0.3, 0.1, 0.5, -0.4], abs=1e-3
    )


def test_modes_and_a_sweep_side_by_side(simulate, tmp_path):
    modes = ["--modes", "computed_torque,joint_impedance", "--sweep", "bandwidth=10,30"]
    page = tmp_path / "page.html"
    result = simulate(*modes, "--plant", "simulation.mass_scale=1.02", "--json", "--report", page)
    assert result.status == 0
    assert result.json["plant"] == {"simulation.mass_scale": 1.02}
    errors = {run["label"]: run["overall_error"] for run in result.json["runs"]}
    best = errors["computed_torque, bandwidth=30"]
    assert 3 * best < errors["computed_torque, bandwidth=10"]
    assert 2 * best < errors["joint_impedance, bandwidth=30"]
    assert "The best is computed_torque, bandwidth=30" in page.read_text()
    assert page.read_text().count("data:image/png") == 3


def test_the_simulators_section_is_the_plant(simulate, tmp_path):
    params = tmp_path / "params.yaml"
    params.write_text("dynamics_simulator: {ros__parameters: {payload: {mass: 0.3}}}")
    result = simulate("--json", params=params).json
    assert result["plant"] == {"payload.mass": 0.3}
    assert result["runs"][0]["overall_error"] > 1e-3
    params.write_text("torque_controller: {ros__parameters: {payload: {mass: 0.3}}}")
    assert "exactly the model" in simulate(params=params).out


@pytest.mark.parametrize("name", ["run.csv", "run_bag"])
def test_the_recording_holds_what_the_model_predicts(simulate, tmp_path, name):
    assert simulate("--output", tmp_path / name, "--set", "simulation.effort_noise=0.1").status == 0
    recording = read_recording(tmp_path / name, JOINTS)
    expected = own_robot("two_link").inverse_dynamics(*MOVE.curve().sample(recording.times))
    assert (recording.efforts - expected).std(axis=0) == pytest.approx(0.1, rel=0.2)
    assert np.median(np.abs(recording.commands.values - expected)) < 0.02


def test_a_refusal_and_a_fault_give_status_1(simulate, tmp_path):
    outputs = ["--output", tmp_path / "run.csv", "--report", tmp_path / "page.html"]
    refused = simulate(*outputs, trajectory=RUSHED)
    assert refused.status == 1
    assert "Refused. Infeasible" in refused.out
    assert "Infeasible" in (tmp_path / "page.html").read_text()
    assert not (tmp_path / "run.csv").exists()
    forced = simulate("--set", "safety.check_trajectories=false", "--json", trajectory=RUSHED)
    assert forced.status == 1
    assert forced.json["runs"][0]["outcome"] == "fault"
    assert max(forced.json["runs"][0]["saturated_time"]) > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--modes", "computed_torqe"], "Did you mean 'computed_torque'"),
        (["--modes", "gravity_compensation"], "follows no joint trajectory"),
        (["--sweep", "bandwidth"], "NAME=VALUE"),
        (["--sweep", "bandwith=1,2"], "Did you mean 'bandwidth'"),
        (["--sweep", "bandwidth=10,-1"], "must be above 0"),
        (["--sweep", "kp=1", "--sweep", "kp=2"], "swept twice"),
        (["--sweep", "kp=1,2", "--output", "never.csv"], "records one run"),
        (["--plant", "joints=[elbow]"], "differ in 'joints'"),
        (["--settle", "nan"], "zero or more seconds"),
        (["--settle", "1e9"], "the limit is"),
        (["--output", "never.txt"], "which format"),
    ],
)
def test_bad_input_gets_one_message(simulate, arguments, words):
    result = simulate(*arguments)
    assert result.status == 2
    assert words in result.err


def test_simulate_learns_and_saves_a_file_that_tracks_better(tmp_path):
    inputs = [CONFIG / "demo_arm.urdf", ROOT / "examples/plan.csv", "--plant", "payload.mass=2"]
    stated, saved = ("--params", CONFIG / "demo_arm.yaml"), tmp_path / "learned.yaml"
    assert "needs --set" in dynamics("simulate", *inputs, *stated, "--save-adaptation", saved).err
    learning = [*inputs, *stated, "--set", "adaptation.enabled=true", "--json", "--save-adaptation"]
    first = dynamics("simulate", *learning, saved).json["runs"][0]
    assert first["learned"]["payload"]["mass"] == pytest.approx(2, rel=0.03)
    frozen = [*inputs, "--params", saved, "--set", "adaptation.enabled=false", "--json"]
    assert (
        dynamics("simulate", *frozen).json["runs"][0]["overall_error"] < first["overall_error"] / 3
    )
    again = dynamics("simulate", *inputs, "--params", saved, "--save-adaptation", saved)
    assert "would overwrite an input" in again.err
