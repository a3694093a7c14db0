"""``dynamics retime``, as a user runs it."""

import pytest

from dynamics_node.files.trajectories import read_trajectory
from support.cli import dynamics
from support.robots import CONFIG

ARM = (CONFIG / "demo_arm.urdf", "--params", CONFIG / "demo_arm.yaml")


def run(verb, path, *options):
    return dynamics(verb, ARM[0], path, *ARM[1:], *options)


@pytest.fixture
def hasty(tmp_path):
    path = tmp_path / "hasty.csv"
    path.write_text("time,elbow.position,shoulder.position\n0,0,0\n0.2,1,0.5\n")
    return path


@pytest.mark.parametrize("name", ["out.csv", "out.yaml", "out.json", "bag"])
def test_the_written_result_passes_the_check(hasty, name):
    output = hasty.with_name(name)
    assert run("check", hasty).status == 1
    outcome = run("retime", hasty, "--output", output, "--json")
    assert (outcome.status, outcome.json["input_duration"]) == (0, 0.2)
    assert len(outcome.json["warnings"]) == outcome.err.count("warning:") == 1
    checked = run("check", output, "--json")
    assert checked.status == 0
    assert checked.json["duration"] == pytest.approx(outcome.json["duration"])
    assert read_trajectory(output).joint_names == ("elbow", "shoulder")


def test_options_and_report(hasty):
    report = hasty.with_name("report.html")
    options = ("--method", "least_energy", "--duration", 1, "--scale", 0.8, "--report", report)
    outcome = run("retime", hasty, *options)
    assert outcome.status == 0
    assert outcome.out.startswith("The timing of least energy within 80% of the limits takes 0.")
    assert "Add --output" in outcome.out
    assert outcome.out.splitlines()[0] in report.read_text()


def test_an_untimed_path(tmp_path):
    path = tmp_path / "path.csv"
    path.write_text("time,elbow.position\n0,0\n0,1\n")
    outcome = run("retime", path, "--json", "--report", tmp_path / "report.html")
    assert (outcome.status, outcome.json["input_duration"]) == (0, None)


def test_no_timing_is_a_negative_verdict_and_writes_nothing(hasty):
    output = hasty.with_name("out.csv")
    outcome = run("retime", hasty, "--set", "payload.mass=60", "--output", output, "--json")
    assert (outcome.status, outcome.json["error_code"]) == (1, 6)
    assert "no timing helps" in outcome.err
    assert not output.exists()


def test_bad_input(hasty):
    before = hasty.read_text()
    for options in (["--output", hasty], ["--output", hasty.with_name("a.png")], ["--scale", 80]):
        outcome = run("retime", hasty, *options)
        assert (outcome.status, outcome.err.count("error:")) == (2, 1)
    assert hasty.read_text() == before
