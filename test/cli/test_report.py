"""`dynamics report`, on recordings whose figures are known in closed form."""

from dataclasses import replace

import numpy as np
import pytest

from dynamics_node.files.recordings import write_recording
from dynamics_node.motion.recording import Recording, Series
from dynamics_node.report.recording import _thinned
from dynamics_node.report.recording_summary import Review
from support import bags
from support.cli import dynamics
from support.robots import CONFIG, own_robot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ONE_LINK = CONFIG / "one_link.urdf"
TIMES = np.arange(801) / 200
Q, V = np.sin(np.pi * TIMES)[:, None], np.pi * np.cos(np.pi * TIMES)[:, None]
GRAVITY = 2 * 9.81 * 0.3 * np.cos(Q)
EFFORT = -0.24 * np.pi**2 * Q + 0.08 * V + GRAVITY
SWING = Recording("swing", ("shoulder",), TIMES, Q, V, EFFORT)


def report(tmp_path, recording, *options):
    write_recording(tmp_path / "run.csv", recording)
    return dynamics("report", ONE_LINK, tmp_path / "run.csv", *options)


def test_the_figures_of_a_clean_run(tmp_path):
    commands, references = Series(TIMES, EFFORT - GRAVITY), Series(TIMES, Q + 0.002 * Q)
    run = replace(SWING, efforts=-(EFFORT + 0.5), commands=commands, references=references)
    options = ("--set", "hardware_compensation.gravity=true", "--set", "actuators.all.sign=-1")
    outcome = report(tmp_path, run, "--json", *options)
    assert (outcome.status, outcome.json["ok"], outcome.json["warnings"]) == (0, True, [])
    assert "tracking error is 2 mrad, on shoulder" in outcome.json["verdict"]
    (joint,) = outcome.json["joints"]
    assert joint["rms_tracking_error"] == pytest.approx(0.002 / 2**0.5, rel=1e-3)
    assert joint["rms_command_error"] == pytest.approx(0.5)
    assert joint["rms_model_error"] == pytest.approx(0.5, rel=0.01)
    assert outcome.json["timing"]["p99_period"] == pytest.approx(0.005)


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("actuators.all.max_position=0.9", "reaches 1 rad; its limit is 0.9"),
        ("actuators.all.max_velocity=3", "reaches 3.14"),
        ("actuators.all.peak_effort=5", "N m at"),
    ],
)
def test_a_limit_that_was_exceeded_is_the_verdict(tmp_path, setting, problem):
    outcome = report(tmp_path, replace(SWING, velocities=None), "--set", setting)
    assert outcome.status == 1
    assert problem in outcome.out.splitlines()[0]


def test_a_controllers_bag_gives_a_whole_page_with_the_verdict_first(tmp_path):
    messages = []
    for row in (*range(400), *range(450, 801)):
        time, name = bags.EPOCH + row * 5_000_000, ["shoulder"]
        state = bags.joint_state(time, name, Q[row], V[row], EFFORT[row])
        messages += [("/joint_states", time, state), ("/torque_controller/effort", time, state)]
        if row % 4 == 0:
            fault = {"fault": "tracking", "message": "<b>lags</b>"} if row >= 600 else {}
            status = bags.controller_state(time, name, [row == 200], compute_time=1e-4, **fault)
            messages.append(("/torque_controller/state", time, status))
    bag = bags.write_bag(tmp_path / "bag", messages)
    outcome = dynamics("report", ONE_LINK, bag, "--report", tmp_path / "run.html", "--json")
    assert outcome.status == 1
    fault, saturation, pause = outcome.json["problems"]
    assert fault == "Fault at 3 s, tracking: <b>lags</b>."
    assert "first at 1 s" in saturation
    assert "pause for 0.255 s" in pause
    assert outcome.json["timing"]["longest_compute_time"] == 1e-4
    page = (tmp_path / "run.html").read_text()
    parts = ('verdict bad">Fault', "<h2>Tracking", "<h2>Torque", "<h2>Saturation", "<h2>Loop")
    places = [page.index(part) for part in parts]
    assert places == sorted(places)
    assert page.count('src="') == page.count('src="data:image/png') == 6
    assert "<b>" not in page


@pytest.mark.parametrize("rows", [1, 801])
def test_positions_alone_still_give_a_page(tmp_path, rows):
    run = Recording("", ("shoulder",), TIMES[:rows], Q[:rows])
    outcome = report(tmp_path, run, "--output", tmp_path / "run.html")
    assert outcome.status == 0
    assert "tracking is unknown" in outcome.out
    assert (tmp_path / "run.html").read_text().count("<img") == (3 if rows > 1 else 1)


def test_currents_without_torque_constants_are_not_shown_as_torque(tmp_path):
    result = report(tmp_path, SWING, "--set", "effort_source=current", "--json").json
    assert result["joints"][0]["peak_effort"] is None
    assert "torque_constant" in result["warnings"][-1]


def test_the_page_cannot_replace_the_recording(tmp_path):
    assert report(tmp_path, SWING, "--report", tmp_path / "run.csv").status == 2


def test_the_model_carries_the_recorded_payload():
    robot = own_robot("one_link")
    loaded = robot.with_parameters({"payload.mass": 1})
    efforts = loaded.inverse_dynamics(Q, V, -(np.pi**2) * Q)
    run = replace(SWING, efforts=efforts)
    assert Review(robot, run).summary.joints[0].rms_model_error > 3
    explained = replace(run, configurations=((0.0, loaded.parameters),))
    assert Review(robot, explained).summary.joints[0].rms_model_error < 0.02


def test_a_long_plot_keeps_every_spike():
    values = np.zeros(1_000_003)
    values[[123_457, -1]] = 5, -7
    times, kept = _thinned((np.arange(len(values), dtype=float), values))
    assert len(kept) <= 1200
    assert times[kept != 0].tolist() == [123_457, 1_000_002]
