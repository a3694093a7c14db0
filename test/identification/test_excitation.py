"""Designed motions, as they are written and read again."""

import numpy as np
import pinocchio as pin
import pytest
from numpy.testing import assert_allclose

from dynamics_node.analysis.feasibility import check
from dynamics_node.errors import NoSolutionError
from dynamics_node.files.trajectories import read_trajectory
from dynamics_node.identification.excitation import _Design, _ranges, excite
from support.cli import dynamics
from support.identification import odd_robot
from support.robots import CONFIG, own_robot

pytestmark = pytest.mark.filterwarnings("error")

ARM = (CONFIG / "two_link.urdf", "--params", CONFIG / "two_link.yaml")


def test_the_file_is_periodic_from_rest_inside_its_ranges_and_passes_check(tmp_path):
    path, page = tmp_path / "motion.csv", tmp_path / "motion.html"
    ranges = ("--range", "all=-1:0.5", "--range", "elbow=0.2:1.4", "--start", -0.5, 1.0)
    outcome = dynamics("excite", *ARM, *ranges, "--output", path, "--report", page, "--json")
    assert outcome.status == 0
    assert "nothing of collisions" in outcome.err
    assert "nothing of collisions" in page.read_text()
    assert outcome.json["duration"] == 20
    assert dynamics("check", ARM[0], path, *ARM[1:]).status == 0
    trajectory = read_trajectory(path)
    q, v, a = trajectory.curve().sample(np.linspace(0, 20, 20001))
    assert_allclose(q[[0, -1]], [[-0.5, 1.0]] * 2, atol=1e-12)
    assert not trajectory.velocities[[0, -1]].any()
    assert not trajectory.accelerations[[0, -1]].any()
    assert_allclose(a[:10001], a[10000:], atol=1e-4)
    assert ((q >= [-1, 0.2]) & (q <= [0.5, 1.4])).all()
    assert (np.ptp(q, axis=0) > 0.8 * np.array([1.5, 1.2])).all()
    assert abs(np.corrcoef(v.T)[0, 1]) < 0.8


def test_it_conditions_pinocchios_regressor_better_than_chance():
    robot = own_robot("demo_arm", joints=["base_yaw", "shoulder", "elbow"])

    def condition(motion):
        body, states = robot.body, zip(*motion, strict=True)
        rows = [pin.computeJointTorqueRegressor(body.model, body.data, *x).copy() for x in states]
        singular = np.linalg.svd(np.vstack(rows), compute_uv=False)
        return singular[0] / singular[singular > 1e-8 * singular[0]][-1]

    design = _Design(robot, *_ranges(robot, {}, None), 10.0, 6, 0.5)
    draws = np.random.default_rng(1).normal(size=(9, *design.shape))
    chance = [condition(design.motion(design.inside(draw), design.grid)) for draw in draws]
    found = excite(robot, cycles=1)
    assert condition(found.trajectory.curve().sample(np.arange(0, 10, 0.1))) < min(chance)


def test_the_gradient_of_the_search():
    robot = own_robot("two_link", **{"actuators.all": {"peak_effort": 15, "continuous_effort": 8}})
    design = _Design(robot, *_ranges(robot, {}, None), 5.0, 3, 0.5)
    x, direction = np.random.default_rng(0).normal(size=(2, np.prod(design.shape)))
    slope = (design._cost(x + 1e-6 * direction)[0] - design._cost(x - 1e-6 * direction)[0]) / 2e-6
    assert design._cost(x)[1] @ direction == pytest.approx(slope, rel=1e-3)


def test_every_kind_of_joint_and_one_that_is_held():
    robot = odd_robot()
    found = excite(robot, {"right": (0.3, 0.3)}, period=4, cycles=1, harmonics=3)
    assert check(robot, found.trajectory).feasible
    assert (np.ptp(found.trajectory.positions, axis=0) > 0.2).tolist() == [True, True, True, False]


def test_weak_drives_get_a_gentler_motion_or_a_reason():
    hanging = {"start": [np.pi / 2, 0], "period": 4, "cycles": 1, "harmonics": 3}
    strong = own_robot("two_link", **{"actuators.all.coulomb_friction": 0})
    weak = strong.with_parameters({"actuators.all": {"peak_effort": 6, "max_effort_rate": 8}})
    assert not check(weak, excite(strong, **hanging).trajectory).feasible
    gentle = excite(weak, **hanging)
    assert check(weak, gentle.trajectory).feasible
    assert gentle.scale < 1  # the search itself does not know of the effort rate
    with pytest.raises(NoSolutionError, match="cannot hold the start pose"):
        excite(weak, start=[0, 0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--range", "elbo=0:1"], "Did you mean 'elbow'"),
        (["--range", "elbow"], "JOINT=LOW:HIGH"),
        (["--range", "elbow=1:0"], "lower end first"),
        (["--range", "elbow=30:60"], "outside its limits"),
        (["--range", "elbow=nan:1"], "must be finite"),
        (["--range", "all=0:0"], "holds its joint still"),
        (["--range", "elbow=0:1", "--start", "0", "0"], "not well inside"),
        (["--start", "0"], "expected (2,)"),
        (["--period", "nan"], "period is nan"),
        (["--speed", "2"], "from 0.01 to 1"),
        (["--period", "600", "--cycles", "1000"], "fewer cycles"),
    ],
)
def test_bad_options(tmp_path, options, words):
    outcome = dynamics("excite", *ARM, "--output", tmp_path / "motion.csv", *options)
    assert outcome.status == 2
    assert words in outcome.err
    assert not list(tmp_path.iterdir())
