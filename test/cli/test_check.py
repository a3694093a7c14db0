"""``dynamics check``."""

import json

import pytest

from dynamics_node import Trajectory
from dynamics_node.files.trajectories import read_trajectory, write_trajectory
from support.cli import dynamics
from support.moves import WEIGHT, hold, move
from support.robots import CONFIG, DEMO_HOME, own_robot, shared
from support.stand_ins import example_urdf

LINK = CONFIG / "one_link.urdf"


@pytest.fixture
def saved(tmp_path):
    def save(trajectory):
        write_trajectory(tmp_path / "motion.csv", trajectory)
        return tmp_path / "motion.csv"

    return save


def test_a_feasible_motion(saved):
    outcome = dynamics("check", LINK, saved(hold(0)), "--max-payload")
    assert outcome.status == 0
    assert outcome.out.startswith("Feasible")
    assert "Unchecked, not known for any joint: acceleration" in outcome.out
    assert "The largest payload is 2.397 kg" in outcome.out


def test_an_infeasible_motion_as_json(saved, tmp_path):
    arguments = ("check", LINK, saved(hold(0, 2)), "--set", "payload.mass=3")
    outcome = dynamics(*arguments, "--json", "--max-payload", "--output", tmp_path / "v.json")
    document = outcome.json
    assert (outcome.status, document["feasible"], document["duration"]) == (1, False, 2)
    (found,) = document["violations"]
    assert (found["joint"], found["limit"], found["bound"]) == ("shoulder", "peak_effort", 20)
    assert (found["value"], found["time"]) == pytest.approx((4 * WEIGHT, 0))
    assert "shoulder: braking" in document["unchecked"]
    assert document["joints"][0]["peak_temperature"] is None
    assert document["max_payload"]["mass"] == pytest.approx(2.398, abs=1e-3)
    assert json.loads((tmp_path / "v.json").read_text()) == document
    assert "From 0.000 to 2.000 s" in dynamics(*arguments).out
    assert dynamics(*arguments, "--limits", "position,velocity").status == 0


def test_a_pause_lets_a_hard_move_pass(saved):
    level = ("--set", "gravity=[0,0,0]", "--set", "actuators.all.continuous_effort=0.8")
    arguments = ("check", LINK, saved(move(0, 1, 1)), *level)
    assert (dynamics(*arguments).status, dynamics(*arguments, "--pause", 1).status) == (1, 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--limits", "heat"], "no kind"),
        (["--pause", "-1"], "pause"),
        (["--output", "x.csv"], "JSON"),
    ],
)
def test_bad_options(saved, options, words):
    outcome = dynamics("check", LINK, saved(hold(0)), *options)
    assert (outcome.status, words in outcome.err) == (2, True)


def test_the_report_starts_with_the_verdict(saved, tmp_path):
    joints = own_robot("demo_arm").joints
    motion = saved(Trajectory(joints, [0, 0.3], [DEMO_HOME, DEMO_HOME + 0.7]))
    robot = (CONFIG / "demo_arm.urdf", "--params", CONFIG / "demo_arm.yaml")
    assert dynamics("check", *robot, motion, "--report", tmp_path / "r.html").status == 1
    page = (tmp_path / "r.html").read_text()
    assert page.index("Infeasible") < page.index("<table>") < page.index("<img")
    assert page.count("<img") == 4
    assert dynamics("check", *robot, motion, "--report", motion).status == 2


def test_names_stay_text_in_a_report_without_any_limit(saved, tmp_path):
    name = "<b>$\\x$"
    xml = LINK.read_text().replace('"shoulder" type="revolute"', '"&lt;b>$\\x$" type="continuous"')
    (tmp_path / "odd.urdf").write_text(
        xml.replace('velocity="6" effort="20"', 'velocity="0" effort="0"')
    )
    motion = saved(Trajectory((name,), [0], [[0.0]]))
    outcome = dynamics("check", tmp_path / "odd.urdf", motion, "--report", tmp_path / "r.html")
    assert (outcome.status, "Nothing was checked" in outcome.out) == (0, True)
    assert "<b>" not in (tmp_path / "r.html").read_text()


def test_the_real_ur10_bag(saved):
    bag = shared("recordings/ur10_bags/validation")
    urdf = example_urdf("ur10_robot.urdf")
    document = dynamics("check", urdf, bag, "--json").json
    assert document["duration"] == pytest.approx(27.52)
    # Its velocities start 0.7 rad/s off its positions, which the quintics must make up in 8 ms.
    assert not document["feasible"]
    assert all(x["end_time"] < 0.2 or x["start_time"] > 27.3 for x in document["violations"])
    assert any("differ from the slope" in warning for warning in document["warnings"])
    given = read_trajectory(bag)
    later = (
        x[125:-125] for x in (given.times, given.positions, given.velocities, given.accelerations)
    )
    outcome = dynamics("check", urdf, saved(Trajectory(given.joint_names, *later)), "--json")
    assert outcome.status == 0
