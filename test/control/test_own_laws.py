"""A user's law runs inside our shaping, limits and supervisor, and its mistakes end in a stop."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import (
    Controller,
    Robot,
    Trajectory,
    read_recording,
    rehearse,
    write_recording,
    write_trajectory,
)
from dynamics_node.errors import ParameterError
from dynamics_node.parameters import Parameters, dump_parameters, load_parameters
from support.cli import dynamics
from support.own_laws import MISTAKES
from support.rig import Rig
from support.robots import CONFIG, DEMO_HOME, FR3_ARM, FR3_HOME, ROOT, own_robot, shared_robot

START = np.array([0.3, -0.6])
WORSE = {
    "simulation.mass_scale": 1.05,
    "simulation.delay": 0.002,
    "simulation.velocity_noise": 0.002,
    "actuators.all.coulomb_friction": 0.3,
}


def arm(name, **options):
    laws = {"laws": [f"own=support.own_laws:{name}"], "mode": "own", "law": options}
    return own_robot("two_link", **laws, **{"actuators.all.max_effort_rate": 500})


def test_the_command_is_the_laws_effort():
    controller = Controller(arm("Spring", k=40.0).with_parameters({"start_enabled": True}))
    controller.step(1.0, START, np.zeros(2))
    for step in range(1, 400):  # until the blend from the standby law is over
        command = controller.step(1 + step / 1000, START + [0.01, -0.02], np.zeros(2))  # noqa: RUF005
    gravity = controller.robot.gravity_effort(command.state.position)
    assert_allclose(command.effort, gravity + np.array([-0.4, 0.8]))


def test_it_tracks_and_its_options_change_without_a_step():
    rig = Rig(arm("Damped"), START, plant=WORSE)
    rig.move_to(START + 0.6, 1.0)
    rig.run(1.6)
    sag, since = np.abs(rig.plant.position - START - 0.6).max(), len(rig.commands) - 1
    rig.retune(**{"law.k": 900})
    rig.run(1.0)
    assert rig.phase == "holding"
    assert np.abs(rig.plant.position - START - 0.6).max() < 0.6 * sag < 0.005
    assert rig.largest_step(since) < 0.3


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_mid_motion_is_a_named_fault_with_a_safe_stop(mistake):
    rig = Rig(arm("Faulty", mistake=mistake, after=1.0), START, plant=WORSE)
    rig.move_to(START + 1.0, 1.2)
    rig.run(1.6)
    assert rig.fault.kind == ("not_finite" if mistake.startswith(("nan", "inf")) else "law_error")
    assert "'own'" in rig.fault.message
    assert len({id(command) for command in rig.commands}) == 1610  # no state went unanswered
    assert rig.largest_step() <= 0.5001
    assert np.abs(rig.plant.velocity).max() < 0.01
    assert_allclose(rig.plant.position, rig.commands[-1].reference.position, atol=0.02)
    assert np.all(rig.plant.position < START + 0.35)


def test_the_fault_names_the_line_and_another_mode_takes_over_after_a_reset():
    rig = Rig(arm("Faulty", mistake="raises", after=0.0), START)
    assert "own_laws.py line" in rig.fault.message
    assert "ZeroDivisionError" in rig.fault.message
    rig.controller.reset()
    rig.run(0.01)
    assert rig.fault
    rig.retune(mode="computed_torque")
    rig.controller.reset()
    rig.run(0.3)
    assert rig.phase == "holding"
    assert_allclose(rig.plant.position, START, atol=1e-6)


def test_a_missing_option_is_named():
    assert "'law.k' is not set" in Rig(arm("Spring"), START).fault.message


def test_changing_its_arguments_does_no_harm():
    rigs = [Rig(arm(name), START, plant=WORSE) for name in ("Damped", "Careless")]
    for rig in rigs:
        rig.move_to(START + 0.3, 0.5)
        rig.run(0.7)
    assert_allclose(rigs[1].efforts, rigs[0].efforts)
    assert_allclose(rigs[1].commands[100].model, rigs[0].commands[100].model)


def test_limits_and_monitors_apply():
    rig = Rig(arm("Greedy"), START)
    rig.run(2.0)
    assert rig.fault.kind in ("tracking_error", "overspeed")
    assert np.all(np.abs(rig.efforts) <= rig.robot.limits.peak_effort)
    assert rig.largest_step() <= 0.5001
    assert np.abs(rig.plant.velocity).max() < 0.01


@pytest.mark.parametrize("action", [Controller.stop, lambda it: it.fault("test", "A fault.")])
def test_a_law_without_a_reference_is_braked_by_ours(action):
    rig = Rig(arm("Floating"), START)
    rig.plant.disturbance = np.array([3.0, 1.0])
    rig.run(0.2)
    rig.plant.disturbance, speed = None, np.abs(rig.plant.velocity).max()
    action(rig.controller)
    rig.run(0.15)
    assert np.abs(rig.plant.velocity).max() < speed / 4 > 0.1


@pytest.mark.parametrize(
    ("change", "words"),
    [({"law.k": 1e5}, "k is too stiff"), ({"law.kk": 1.0}, "Did you mean 'law.k'")],
)
def test_refused_options_change_nothing(change, words):
    rig = Rig(arm("Damped"), START)
    before, law = rig.controller.robot.parameters, rig.controller.laws.running
    with pytest.raises(ParameterError, match=words):
        rig.retune(**change)
    rig.run(0.01)
    assert (rig.controller.robot.parameters, rig.controller.laws.running) == (before, law)


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"laws": ["support.own_laws.Spring"]}, "Write mode=module:Class"),
        ({"laws": ["assist=support.own_laws:Spring"]}, "'assist', which is taken"),
        ({"laws": ["a=m:A", "a=m:B"]}, "'a', which is taken"),
        ({"laws": ["spring=m:A"], "mode": "sprung"}, "Did you mean 'spring'"),
        ({"law": {"k": 1.0}}, "'laws' names none"),
        ({"laws": ["a=m:A"], "law": {"k": [1.0, "x"]}}, "'law.k' is 'x'"),
        ({"laws": ["a=m:A"], "law": {"k": float("nan")}}, "finite"),
        ({"laws": ["a=no_such_module:A"]}, "No module named 'no_such_module'.*PYTHONPATH"),
        ({"laws": ["a=no_such_file.py:A"]}, "no_such_file.py.*give the file's path"),
        ({"laws": ["a=support.own_laws:Sprung"]}, "Did you mean 'Spring'"),
        ({"laws": ["a=json:JSONDecoder"]}, "no subclass of dynamics_node.Law"),
    ],
)
def test_bad_parameters_are_refused_before_anything_runs(values, words):
    with pytest.raises(ParameterError, match=words):
        Controller(own_robot("two_link", **values))


def test_options_of_every_kind_survive_a_parameter_file(tmp_path):
    options = {"k": 4.5, "window": 3, "on": True, "shape": "y", "d": [1, 2.5], "inner.x": ["a"]}
    parameters = Parameters.from_values({"laws": "a=m:A", "mode": "a", "law": options})
    (tmp_path / "law.yaml").write_text(dump_parameters(parameters))
    assert load_parameters(tmp_path / "law.yaml") == parameters
    assert type(parameters.law["window"]) is int


def test_only_building_a_controller_runs_code(tmp_path):
    marker = tmp_path / "ran"
    (tmp_path / "mine.py").write_text(
        f"open({str(marker)!r}, 'w').close()\nfrom support.own_laws import Damped\n"
    )
    params = tmp_path / "arm.yaml"
    params.write_text("/**: {ros__parameters: {laws: ['own=mine.py:Damped'], mode: own}}")
    robot = Robot.from_urdf(CONFIG / "two_link.urdf", params)
    move = Trajectory(robot.joints, [0.0, 1.0], [START, START + 0.2])
    write_recording(tmp_path / "bag", rehearse(robot, move).recording)
    marker.unlink()

    pickle.loads(pickle.dumps(robot))
    assert read_recording(tmp_path / "bag").configurations[0][1].mode == "own"
    arguments = (CONFIG / "two_link.urdf", "--params", params)
    assert dynamics("inspect", *arguments).status == 0
    assert dynamics("check", *arguments, tmp_path / "bag").status in (0, 1)
    assert dynamics("report", *arguments, tmp_path / "bag", "--report", tmp_path / "r.html").out
    assert not marker.exists()


@pytest.mark.parametrize("after", [0.0, 0.5])
def test_a_rehearsal_reports_the_fault(after):
    robot = arm("Faulty", mistake="raises", after=after)
    result = rehearse(robot, Trajectory(robot.joints, [0.0, 1.0], [START, START + 0.5]))
    assert result.outcome == "fault"
    assert "law_error" in result.message


def test_the_shipped_example_runs_in_simulate_beside_our_law(tmp_path):
    joints = own_robot("demo_arm").joints
    move = Trajectory(joints, [0.0, 1.5], [DEMO_HOME, DEMO_HOME + 0.5])
    write_trajectory(tmp_path / "move.csv", move)
    outcome = dynamics(
        *("simulate", CONFIG / "demo_arm.urdf", tmp_path / "move.csv", "--json"),
        *("--params", ROOT / "examples/sliding_mode.yaml", "--plant", "payload.mass=0.5"),
        *("--modes", "sliding_mode,computed_torque"),
    )
    own, ours = (run["overall_error"] for run in outcome.json["runs"])
    assert outcome.status == 0
    assert ours / own == pytest.approx(20 * 30 / 0.5 / 20**2, rel=0.15)  # as their stiffnesses


@pytest.mark.parametrize(
    ("name", "joints", "start"),
    [
        ("ur5e", [], [0.0, -1.2, 1.3, -1.0, 1.0, 0.0]),
        ("fr3_hand", FR3_ARM, FR3_HOME),
        ("gen3_robotiq_2f85", [f"joint_{i}" for i in range(1, 8)], [0, 0.4, 0, 1.2, 0, 0.8, 0]),
    ],
)
def test_a_vendors_arm_with_rotors_and_friction_is_stopped_after_a_mistake(name, joints, start):
    own = {"laws": ["own=support.own_laws:Faulty"], "mode": "own"}
    robot = shared_robot(name, joints=joints, **own, law={"mistake": "raises", "after": 0.3})
    rig = Rig(robot, start, plant=WORSE | {"actuators.all.armature": 0.1})
    rig.move_to(np.add(start, 0.5), 2.0)
    rig.run(3.0)
    assert rig.fault.kind == "law_error"
    assert np.abs(rig.plant.velocity).max() < 0.02
    off = np.abs(rig.plant.position - rig.commands[-1].reference.position).max()
    print(f"FIGURE {name}: rests {1e3 * off:.1f} mrad from the planned stop")
    assert off < 0.05
