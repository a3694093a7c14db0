"""MoveIt's saved plans: all that they say is counted, or named as not counted."""

import itertools
import math

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from dynamics_node import (
    Payload,
    Robot,
    check,
    max_payload,
    read_recording,
    read_trajectory,
    rehearse,
    retime,
    write_trajectory,
)
from dynamics_node.errors import InputError, LossWarning
from dynamics_node.model.loads import inertia_tensor
from dynamics_node.motion.as_planned import as_planned
from support.cli import dynamics
from support.robots import CONFIG
from support.saved_plans import (
    attached,
    display,
    pose,
    saved,
    saved_bag,
    stage,
    state,
    transform,
    vector,
)

URDF = CONFIG / "one_link.urdf"
LINK = Robot.from_file(URDF, {"tool_frame": "tool"})
BARE, PER_KG = 5.886, 0.7 * 9.81  # [N m] to hold it level; and for each kg of `attached`
TILT = (0, math.sin(math.pi / 6), 0, math.cos(math.pi / 6))  # 60° about y
# The link on a planar base, with a wrist that carries 1 kg at 0.1 m.
WRIST = URDF.read_text().replace(
    "</robot>",
    """<link name="floor"/><link name="hand"><inertial><origin xyz="0.1 0 0"/><mass value="1"/>
    <inertia ixx="1" ixy="0" ixz="0" iyy="1" iyz="0" izz="1"/></inertial></link>
    <joint name="cart" type="floating"><parent link="floor"/><child link="base"/></joint>
    <joint name="wrist" type="continuous"><parent link="tool"/><child link="hand"/>
    <axis xyz="0 -1 0"/></joint></robot>""",
)


@pytest.fixture
def read(tmp_path):
    return lambda message: read_trajectory(saved(tmp_path, message))


def holding(robot, plan):
    """Return the first joint's effort at the first point, and what the verdict leaves out."""
    loaded, whole = as_planned(robot, plan)
    return loaded.gravity_effort(whole.positions[0])[0], " ".join(check(robot, plan).not_modelled)


def counted(effort):
    return pytest.approx(effort), ""


@pytest.mark.parametrize("suffix", [".yaml", ".json", ""])
def test_an_attached_object_is_the_load_that_it_is(tmp_path, suffix):
    plan = read_trajectory(saved(tmp_path, display(state(attached(30.0))), suffix))
    assert holding(LINK, plan) == counted(BARE + 30 * PER_KG)
    inertia = 0.24 + 30 * (0.7**2 + 0.4 * 0.1**2)
    assert_allclose(as_planned(LINK, plan)[0].mass_matrix([0.0]), inertia)
    assert check(LINK, plan).violations[0].limit == "peak_effort"
    assert not LINK.payload.mass


@pytest.mark.parametrize(
    "message",
    [
        {"trajectory_start": state(attached(1)), "trajectory": stage(), "error_code": {"val": 1}},
        {"start_state": state(attached(1)), "solution": stage(), "fraction": 1.0},
        {"response": {"sequence_start": state(attached(1)), "planned_trajectories": [stage()]}},
        display(state(attached(1)), stage([0, 2]), stage()) | {"processing_time": [0.1, 0.1]},
        {  # MoveIt forgets the weight that the request gave
            "result": {
                "trajectory_start": state(attached(0)),
                "planned_trajectory": stage(),
                "executed_trajectory": stage([0, 0.99]),
            },
            "goal": {"request": {"start_state": state(attached(1))}},
        },
        display(state(attached(9), attached(1))),
        display(state(attached(0.5), attached(0.5, name="other"))),
        *(
            display(state(attached(1), attached(9, name="b"), attached(9, name="b", operation=op)))
            for op in (1, "\x01", "AQ==")
        ),
        display(state(attached(1, header={"frame_id": "/base"}, pose=pose(0.6, 0, 0)))),
        display(
            state(
                attached(1, header={"frame_id": "odom"}, pose=pose(5.6, 0, 0)),
                virtual_joint=transform(5, 0, 0),
            )
        ),
    ],
)
def test_every_kind_of_message_gives_the_same_load(read, message):
    plan = read(message)
    assert plan.positions.ravel().tolist() == [0, 1]
    assert holding(LINK, plan) == counted(BARE + PER_KG)


@pytest.mark.parametrize(
    ("payload", "weight", "effort", "named"),
    [
        ({"mass": 2}, 2, 2 * PER_KG, ""),
        ({"mass": 2, "center_of_mass": [0.4, 0, 0]}, 2, 2 * 9.81, ""),
        ({"mass": 2}, 0, 2 * 0.6 * 9.81, ""),
        ({"mass": 1}, 2, 2 * PER_KG, "only the heavier"),
        ({"mass": 3}, 2, 3 * 0.6 * 9.81, "only the heavier"),
        ({"mass": 2, "frame": "base"}, 1, PER_KG, ""),
        ({}, 0, 0, "no weight in the plan"),
    ],
)
def test_a_stated_payload_is_neither_lost_nor_counted_twice(read, payload, weight, effort, named):
    robot = LINK.with_parameters({"payload": payload, "tool": {"mass": 1}})
    found, left_out = holding(robot, read(display(state(attached(weight)))))
    assert found == pytest.approx(BARE + 0.6 * 9.81 + effort)
    assert named in left_out if named else not left_out


def test_loads_on_different_links_all_count(read):
    robot = Robot.from_file(WRIST, {"tool_frame": "hand", "payload.mass": 3})
    effort, _ = holding(robot, read(display(state(attached(2, "tool")))))
    assert effort == pytest.approx(BARE + (1 + 2) * PER_KG + 3 * 0.6 * 9.81)


def _hull(points):
    hull, middle = ConvexHull(points), points.mean(axis=0)
    faces = [x if np.linalg.det(points[x] - middle) > 0 else x[::-1] for x in hull.simplices]
    triangles = [{"vertex_indices": face.tolist()} for face in faces]
    return {"vertices": [vector(*point) for point in points], "triangles": triangles}


CORNER = _hull(np.vstack([np.zeros(3), np.diag([0.9, 0.6, 0.8])]))
SOLIDS = {
    "box": (
        {"type": 1, "dimensions": [0.4, 1, 2]},
        lambda x, y, z: (abs(x) < 0.2) & (abs(y) < 0.5),
    ),
    "cylinder": ({"type": 3, "dimensions": [2, 0.5]}, lambda x, y, z: np.hypot(x, y) < 0.5),
    "cone": ({"type": 4, "dimensions": [2, 0.8]}, lambda x, y, z: np.hypot(x, y) < 0.4 * (1 - z)),
    "mesh": (
        CORNER,
        lambda x, y, z: (x > 0) & (y > 0) & (z > 0) & (x / 0.9 + y / 0.6 + z / 0.8 < 1),
    ),
    "open mesh": (
        CORNER | {"triangles": CORNER["triangles"][:3]},
        lambda x, y, z: (abs(x - 0.45) < 0.45) & (abs(y - 0.3) < 0.3) & (abs(z - 0.4) < 0.4),
    ),
}


@pytest.mark.parametrize("name", SOLIDS)
def test_a_shape_beside_a_ball_has_the_inertia_of_its_grains(read, name):
    shape, inside = SOLIDS[name]
    grid = np.stack(np.meshgrid(*[np.arange(-0.99, 1, 0.02)] * 3), axis=-1).reshape(-1, 3)
    inner, outer = Rotation.from_rotvec([[0.3, -0.5, 0.8], [1.0, 0.2, 0.0]])
    ball = grid[np.linalg.norm(grid, axis=1) < 0.25]
    grains = np.vstack([inner.apply(grid[inside(*grid.T)]) + np.array([0, 0.3, 0]), ball])
    grains = outer.apply(grains) + np.array([0.2, 0, 0])
    place = pose(0, 0.3, 0, turn=inner.as_quat())
    solid = {"primitives": [{"type": 2, "dimensions": [0.25]}], "primitive_poses": [pose(0, 0, 0)]}
    if "mesh" in name:
        solid |= {"meshes": [shape], "mesh_poses": [place]}
    else:
        solid = {key: [*solid[key], x] for key, x in zip(solid, (shape, place), strict=True)}
    item = attached(2, pose=pose(0.2, 0, 0, turn=outer.as_quat()), **solid)
    body, spread = read(display(state(item))).start.attached[0].body, 2 * np.cov(grains.T)
    assert_allclose(body.center_of_mass, grains.mean(axis=0), atol=3e-3)
    assert_allclose(inertia_tensor(body.inertia), spread.trace() * np.eye(3) - spread, atol=4e-3)


@pytest.mark.parametrize(
    ("params", "reach", "named"),
    [
        ({}, 0.5, ""),
        ({"joints": ["shoulder"]}, 0.5, ""),
        ({"measured_joints": ["wrist"], "locked_positions.wrist": 1.0}, 0.5, ""),
        ({"locked_positions.wrist": 0.0}, 0.7, "locked_positions says"),
    ],
)
def test_joints_that_the_plan_does_not_move_stand_as_at_its_start(read, params, reach, named):
    plan = read(display(state(positions={"shoulder": 0.0, "wrist": math.pi})))
    effort, left_out = holding(Robot.from_file(WRIST, params), plan)
    assert effort == pytest.approx(BARE + reach * 9.81)
    assert ("locked_positions says" in left_out) == bool(named)


def test_a_tilted_base_turns_gravity(read):
    tilted = transform(1, 2, 3, turn=TILT)
    level_again = stage([math.pi / 3, 1.0])
    start = state(positions={"shoulder": math.pi / 3}, virtual_joint=tilted)
    assert holding(LINK, read(display(start, level_again))) == counted(BARE)
    assert holding(LINK, read(stage(base=[tilted] * 2))) == counted(BARE / 2)
    on_cart = holding(Robot.from_file(WRIST), read(display(state(cart=tilted))))
    assert on_cart[0] == pytest.approx((BARE + PER_KG) / 2)
    plan = read(display(state(virtual_joint=tilted)))
    assert holding(as_planned(LINK, plan)[0], plan) == counted(BARE / 2)
    on_ceiling = holding(LINK.with_parameters({"gravity": [0, 0, 9.81]}), plan)
    assert on_ceiling[0] == pytest.approx(-BARE)
    assert "gravity says otherwise" in on_ceiling[1]


DRIVING = stage(base=[transform(0, 0, 0), transform(2, 0, 0)])
GOAL = dict(zip(("trajectory", "multi_dof_trajectory"), DRIVING.values(), strict=True))
SPINNING = {"joint_state": {"name": ["wrist"], "position": [0], "velocity": [2]}}


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (display(None, DRIVING), "also moves the base (virtual_joint)"),
        ({"trajectory": DRIVING}, "also moves the base"),
        (GOAL, "also moves the base"),
        (stage([[0, 0], [1, 1]], ["shoulder", "wrist"]), "moves wrist, which is not commanded"),
        (stage(effort=[3.0]), "efforts in the plan's points"),
        (display(state(positions={"shoulder": 0.5})), "0.5 from its start state in shoulder"),
        (display(state(positions={"rail": 1.0})), "this one lacks: rail"),
        (display() | {"request": {"start_state": state(attached())}}, "start state lacks it"),
        (display(SPINNING), "wrist in motion"),
        (display(state(attached(0.1, "claw"))), "no link 'claw'. Its 0.1 kg are put on hand"),
        (display(state(attached(0.1, header={"frame_id": "camera"}))), "no link 'camera'"),
        (display(state(attached(0.1, primitives=[], primitive_poses=[]))), "no solid shape"),
        (display(state(attached(0.1), attached(0, operation=3))), "APPEND or MOVE"),
    ],
)
def test_what_is_not_counted_is_named_in_the_verdict_also_after_retiming(read, message, words):
    robot = Robot.from_file(WRIST, {"joints": ["shoulder"], "tool_frame": "hand"})
    plan = read(message)
    for motion in (plan, retime(robot, plan, "uniform")):
        assert sum(words in sentence for sentence in check(robot, motion).not_modelled) == 1


def test_the_trajectories_of_one_message_follow_one_another(read):
    stages = stage([0, 1]), stage([2, 3], ["wrist"]), stage([1, 0.5, 0])
    plan = read(display(None, *stages))
    assert plan.times.tolist() == [0, 5, 10, 15, 20]
    assert plan.positions.T.tolist() == [[0, 1, 1, 0.5, 0], [2, 2, 3, 3, 3]]
    sudden = read(
        display(None, stage([0, 1], accelerations=[-2]), stage([1, 2], accelerations=[3]))
    )
    assert sudden.accelerations.ravel().tolist() == [-2, -2, 3, 3]
    bare = [stage(x, velocities=[], accelerations=[]) for x in ([0, 1], [1, 2])]
    assert_allclose(read(display(None, *bare)).curve().sample(5.0).velocity, 0, atol=1e-12)


def test_a_bag_gives_the_weight_that_moveit_forgets(tmp_path):
    topic, plan = "/display_planned_path", display(state(attached(0)))
    plain = ("/arm", "trajectory_msgs/msg/JointTrajectory", stage()["joint_trajectory"])
    events = [
        (
            ("/attach", "AttachedCollisionObject", attached(weight)),
            (topic, "DisplayTrajectory", plan),
        )
        for weight in (1, 2)
    ]
    bag = saved_bag(tmp_path / "bag", *itertools.chain(*events), plain)
    assert holding(LINK, read_trajectory(bag, topic)) == counted(BARE + 2 * PER_KG)
    assert holding(LINK, read_trajectory(bag, f"{topic}:1")) == counted(BARE + PER_KG)
    assert f"--topic {topic}" in holding(LINK, read_trajectory(bag))[1]
    assert "no start state" in read_recording(bag, topic=topic).notes[-1]


@pytest.mark.parametrize("name", ["out.yaml", "out.mcap", "out.csv", "out.json"])
def test_a_written_plan_keeps_its_start_state_or_says_so(read, tmp_path, name):
    item = attached(1, meshes=[CORNER], pose=pose(0, 0.1, 0, turn=TILT))
    start = state(item, positions={"wrist": 1.0}, virtual_joint=transform(0, 0, 0, turn=TILT))
    robot, plan, path = Robot.from_file(WRIST), read(display(start)), tmp_path / name
    if path.suffix in (".csv", ".json"):
        with pytest.warns(LossWarning, match="cannot hold the plan's start state"):
            write_trajectory(path, plan)
        return
    write_trajectory(path, plan)
    motion = np.random.default_rng(0).normal(size=(3, 2))
    (one, first), (other, second) = (as_planned(robot, x) for x in (plan, read_trajectory(path)))
    assert_allclose(one.inverse_dynamics(*motion), other.inverse_dynamics(*motion))
    assert_allclose(first.positions, second.positions)
    if path.suffix == ".yaml":  # as `ros2 topic pub` needs it
        assert yaml.safe_load(path.read_text()).keys() == {"joint_names", "points"}


def test_the_library_counts_the_load_everywhere(read):
    plan = read(display(state(attached(1.5)), stage([0, 0.1])))
    stated = LINK.with_payload(as_planned(LINK, plan)[0].payload)
    plain = read(stage([0, 0.1])["joint_trajectory"])
    assert retime(LINK, plan).times[-1] == retime(stated, plain).times[-1]
    assert max_payload(LINK, plan).mass == max_payload(stated, plain).mass
    quick = retime(LINK, plan, scale=0.9)
    rehearsal = rehearse(LINK, quick, LINK.with_payload(Payload(1.0)), settle=0)
    assert_allclose(rehearsal.recording.efforts[0], BARE + 1.5 * PER_KG, rtol=0.02)
    assert "only the heavier" in rehearsal.not_modelled[0]


def test_every_verb_counts_the_load_and_names_the_rest(tmp_path):
    short = stage([0, 0.01], base=[transform(0, 0, 0), transform(2, 0, 0)])
    short["joint_trajectory"]["points"][1]["time_from_start"] = 0.2
    path, page = saved(tmp_path, display(state(attached(1.5)), short)), tmp_path / "page.html"
    extra = {"retime": ["--output", tmp_path / "out.yaml"], "simulate": ["--settle", 0]}
    peaks = {
        "check": lambda x: x["joints"][0]["peak_effort"],
        "torque": lambda x: x["effort"][0][0],
        "simulate": lambda x: x["runs"][0]["peak_effort"][0],
        "retime": lambda x: x["joints"][0]["peak_effort"],
    }
    for verb, peak in peaks.items():
        words = (verb, URDF, path, *extra.get(verb, ()))
        document = dynamics(*words, "--json").json
        assert 0.95 * (BARE + 1.5 * PER_KG) < peak(document) <= 20
        assert "moves the base" in document["not_modelled"][0]
        assert "Not modelled: The plan also moves the base" in dynamics(*words).out
    unloaded = retime(LINK, read_trajectory(saved(tmp_path, short, ".yaml")))
    assert document["duration"] > 2 * unloaded.times[-1]
    assert "out.yaml as well: The plan also moves" in document["warnings"][-1]
    dynamics("check", URDF, path, "--report", page)
    assert "Not modelled: The plan also moves the base" in page.read_text()


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (display(state(attached(-1))), "object 'part', has the weight -1"),
        (display(state(attached("3,5"))), "'3,5' in 'weight'"),
        (display(state(attached(math.nan))), "nan in 'weight'"),
        (display(state(attached(operation=7))), "unknown operation"),
        (display(state(attached(primitives=[{"type": 1, "dimensions": [1]}]))), "three sides"),
        (display(state(attached(meshes=[{"vertices": ["..."]}]))), "--full-length"),
        (display(state(attached(meshes=[CORNER | {"vertices": [{}]}]))), "malformed mesh"),
        (display(state(attached(pose={"position": [1, 2, 3]}))), "malformed at 'position'"),
        (display(state(*[attached()] * 300)), "300 attached objects"),
        (display({"joint_state": {"name": ["a"]}}), "0 positions for 1 joints"),
        (display(None, stage(), stage()), "Trajectory 2 starts 1 from where"),
        ({"trajectory": stage([]), "error_code": {"val": -1}}, "error code -1"),
        ({"request": {"start_state": state()}}, "Save the planner's result"),
    ],
)
def test_a_bad_plan_gets_one_message(read, message, words):
    with pytest.raises(InputError, match=words):
        read(message)
