"""Logs as vendors' own tools write them: joints by number, and efforts of a stated kind."""

import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot, Run, read_recording, read_trajectory, validate, write_recording
from dynamics_node.errors import InputError, LossWarning
from support.cli import dynamics
from support.stand_ins import example_urdf

UR = tuple(
    f"{x}_joint"
    for x in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
)
SIX, SEVEN = (tuple(f"axis_{x}" for x in "fbdcgea"[:count]) for count in (6, 7))
TIMES = np.arange(300) / 100
PHASES = 2 * TIMES[:, None] + np.arange(7)
Q, V, TAU = np.sin(PHASES), 2 * np.cos(PHASES), 5 * np.cos(3 * PHASES)
OTHER = np.full(Q.shape, 0.123)  # targets and estimates
CONSTANTS = {"actuators.all.torque_constant": 0.1, "actuators.all.gear_ratio": 100}


@functools.cache
def urdf(*chains, fingers=()):
    """Return chains from one base, the last with fingers, and with the joints listed backwards."""
    joints = [
        (name, parent)
        for chain in chains
        for name, parent in zip(chain, ("base", *chain), strict=False)
    ]
    joints += [(name, chains[-1][-1]) for name in fingers]
    parts = [
        f"""<link name="{name}"><inertial><mass value="1"/>
        <inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="{name}" type="revolute"><parent link="{parent}"/><child link="{name}"/>
        <limit lower="-3" upper="3" effort="50" velocity="5"/></joint>"""
        for name, parent in joints[::-1]
    ]
    return f'<robot name="arm"><link name="base"/>{"".join(parts)}</robot>'


def arm(chain, **params):
    return Robot.from_urdf(urdf(chain), {"joints": chain, **params})


def log(tmp_path, columns, count=6, first=0, bar=","):
    """Write columns by title; "{}" in a title stands for each joint's number."""
    cells = {}
    for title, values in columns.items():
        if "{}" in title:
            cells |= {title.format(first + joint): values[:, joint] for joint in range(count)}
        else:
            cells[title] = np.broadcast_to(values, TIMES.shape)
    rows = [cells, *zip(*(map(str, column.tolist()) for column in cells.values()), strict=True)]
    path = tmp_path / "log.csv"
    path.write_text("".join(bar.join(row) + "\r\n" for row in rows))
    return path


RTDE = {
    "timestamp": 8000 + TIMES,
    "target_q_{}": OTHER,
    "target_qd_{}": OTHER,
    "target_current_{}": OTHER,
    "target_moment_{}": OTHER,
    "actual_q_{}": Q,
    "actual_qd_{}": V,
    "actual_current_{}": TAU / 10,
    "actual_current_window_{}": OTHER,
    "actual_TCP_pose_{}": OTHER,
    "elbow_position_0": 0.5,
    "actual_robot_current": 1.5,
}
RTDE_TORQUE = RTDE | {"actual_current_as_torque_{}": TAU}
MILLISECONDS, NANOSECONDS = np.arange(300) * 10, 1_700_000_000 * 10**9 + np.arange(300) * 10**7
SECONDS, FRACTION = np.divmod(NANOSECONDS, 10**9)
ROSTOPIC = {"%time": NANOSECONDS + 999, "field.header.stamp": NANOSECONDS}

# Name -> columns, how they are written, and the effort_source that they state.
LOGS = {
    "RTDE client": (RTDE_TORQUE, {"bar": " "}, "motor_torque"),
    "ur_rtde": (RTDE_TORQUE, {}, "motor_torque"),
    "logToCSV": (
        {"time": MILLISECONDS, "success_rate": 1, "state.q[{}]": Q, "state.q_d[{}]": OTHER}
        | {"state.dq[{}]": V, "state.tau_J[{}]": TAU, "state.tau_ext_hat_filtered[{}]": OTHER}
        | {"cmd.q_d[{}]": OTHER, "cmd.tau_J_d[{}]": OTHER},
        {"count": 7},
        "joint_sensor",
    ),
    "early logToCSV": (
        {"duration": MILLISECONDS, " success rate": 1, " q[{}]": Q, " q_d[{}]": OTHER}
        | {" dq[{}]": V, " tau_J[{}]": TAU, "sent commands": "", "q_d[{}]": OTHER},
        {"count": 7},
        "joint_sensor",
    ),
    "RobotState": ({"t": TIMES, "q{}": Q, "dq{}": V, "tau_J{}": TAU}, {"count": 7}, "joint_sensor"),
    "FrankaState by rostopic": (
        ROSTOPIC | {"field.q{}": Q, "field.theta{}": OTHER, "field.tau_J{}": TAU, "field.time": 3},
        {"count": 7},
        "joint_sensor",
    ),
    "FrankaState by PlotJuggler": (
        {"__time": TIMES, "/fr/state/q.{}": Q, "/fr/state/tau_J.{}": TAU, "/target/q.{}": OTHER},
        {"count": 7},
        "joint_sensor",
    ),
    "pyfri": (
        {"time": TIMES.round(1), "tsec": SECONDS, "tnsec": FRACTION, "mp{}": Q, "ip{}": OTHER}
        | {"mt{}": TAU, "et{}": OTHER},
        {"count": 7, "first": 1},
        "joint_sensor",
    ),
    **{
        f"DataRecorder in {unit}": (
            {"% ZeitInSec": SECONDS, "ZeitInNanoSec": FRACTION, "tau[{}]": TAU}
            | {"axisQMsr_LBR_iiwa_7_R800_1[{}]": q, "axisQCmdT1m_LBR_iiwa_7_R800_1[{}]": OTHER},
            {"count": 7, "bar": " "},
            "",
        )
        for unit, q in (("degrees", np.degrees(Q)), ("radians", Q))
    },
    "Kortex": (
        ROSTOPIC
        | {"field.actuators{}.position": np.degrees(Q) % 360, "field.actuators{}.torque": TAU}
        | {"field.actuators{}.velocity": np.degrees(V), "field.actuators{}.current_motor": OTHER},
        {"count": 7},
        "joint_sensor",
    ),
    "Doosan": (
        {"time_stamp": TIMES, "actual_joint_position[{}]": np.degrees(Q)}
        | {"actual_joint_position_abs[{}]": OTHER, "actual_joint_velocity[{}]": np.degrees(V)}
        | {"actual_joint_torque[{}]": OTHER, "actual_motor_torque[{}]": TAU},
        {},
        "motor_torque",
    ),
    "q1": ({"t": TIMES, "q{}": Q, "qd{}": V, "tau{}": TAU}, {"first": 1}, ""),
    "Position1": (
        {"Time": TIMES, "Position{}": Q, "Torque{}": TAU, "Cur{}": OTHER, "PositionCmptd{}": OTHER},
        {"first": 1},
        "",
    ),
    "pos_meas1": (
        {"time": TIMES, "pos_meas{}": Q, "pos_des{}": OTHER, "tau_con{}": OTHER, "tau_meas{}": TAU},
        {"first": 1},
        "",
    ),
    "units": (
        {"time [ms]": MILLISECONDS, "Q_{} (deg)": np.degrees(Q), "torque {} [Nm]": TAU},
        {"first": 1, "bar": ";"},
        "",
    ),
}


@pytest.mark.parametrize("kind", LOGS)
def test_a_log_gives_its_measurements_in_si_units_along_the_chain(tmp_path, kind):
    columns, form, source = LOGS[kind]
    count, path = form.get("count", 6), log(tmp_path, columns, **form)
    chain = {6: SIX, 7: SEVEN}[count]
    robot, order = arm(chain, joints=sorted(chain)), np.argsort(chain)
    read = read_recording(path, robot=robot)
    assert (read.joint_names, read.effort_source) == (robot.joints, source)
    assert_allclose(read.times, TIMES, atol=1e-6)
    assert_allclose(read.positions, Q[:, order], atol=1e-12)
    assert_allclose(read.efforts, TAU[:, order])
    if any(np.array_equal(x, V) or np.array_equal(x, np.degrees(V)) for x in columns.values()):
        assert_allclose(read.velocities, V[:, order])
    assert_allclose(read_recording(path).positions, Q[:, :count], atol=1e-12)
    plan = read_trajectory(path, robot=robot)
    assert plan.joint_names == chain
    assert_allclose(plan.positions, Q[:, :count], atol=1e-12)
    assert plan.efforts is None or not source


LEFT, RIGHT = (tuple(f"{side}_{name}" for name in UR) for side in ("left", "right"))


@pytest.mark.parametrize(
    ("description", "joints", "columns"),
    [
        (urdf(UR), UR[::-1], [5, 4, 3, 2, 1, 0]),
        (urdf(SIX, fingers=("finger_a", "finger_b")), SIX, range(6)),
        (urdf((*SIX, "jaw")), (SIX[2], SIX[1]), [2, 1]),
        (urdf(("rail", *UR, "spindle")), UR[1:3], [1, 2]),
        (urdf(LEFT, RIGHT), RIGHT, range(6)),
        (urdf(SEVEN), SEVEN[1:], range(6)),
    ],
    ids=["reversed", "gripper", "subset", "rail", "two arms", "stated"],
)
def test_the_arm_is_found_among_other_joints(tmp_path, description, joints, columns):
    robot = Robot.from_urdf(description, {"joints": joints})
    read = read_recording(log(tmp_path, RTDE_TORQUE), robot=robot)
    assert_allclose(read.positions, Q[:, columns])
    assert ("The model holds" in " ".join(read.notes)) == (len(joints) < 6)


def test_a_commanded_gripper_that_the_log_lacks_stands_still_without_efforts(tmp_path):
    robot = Robot.from_urdf(urdf(UR, fingers=("finger",)), {"joints": ("finger", *UR)})
    robot = robot.with_parameters({f"actuators.{x}.torque_constant": 10.0 for x in UR})
    read = read_recording(log(tmp_path, RTDE), robot=robot)
    assert_allclose(read.positions, np.column_stack([0 * TIMES, Q[:, :6]]))
    assert_allclose(read.efforts, np.column_stack([np.nan * TIMES, TAU[:, :6]]))
    assert "It lacks finger" in " ".join(read.notes)


def test_without_a_robot_only_the_names_can_tell_the_joints(tmp_path):
    path = log(tmp_path, RTDE_TORQUE)
    assert read_recording(path).joint_names == UR
    assert_allclose(read_recording(path, LEFT[::-2]).positions, Q[:, [5, 3, 1]])
    with pytest.raises(InputError, match="robot="):
        read_recording(path, SIX)


PLAIN = {"t": TIMES, "q{}": Q}


@pytest.mark.parametrize(
    ("description", "columns", "form", "message"),
    [
        (urdf(SEVEN), RTDE, {}, "numbers 6 joint.*the arm has 7"),
        (urdf(LEFT, RIGHT), RTDE, {}, "could be .*_shoulder_pan_joint to .* or "),
        (urdf(("rail", *UR)), RTDE, {}, "no positions of rail"),
        (urdf(UR), {"timestamp": TIMES, "target_q_{}": Q}, {}, "no header with a position"),
        (urdf(SIX), {"t": TIMES, "cmd.q[{}]": Q}, {}, "no header with a position"),
        (urdf(SIX), {"__time": TIMES, "/joint_states/position[{}]": Q}, {}, "order may be any"),
        (urdf(SIX), PLAIN, {"first": 2}, "numbered 2, 3"),
        (urdf(SIX), PLAIN | {"tau0": 1}, {"first": 1}, "'tau0', but positions only from q1 to q6"),
        (urdf(SIX), PLAIN | {"q_0": 1}, {}, "both 'q0' and 'q_0'"),
        (urdf(SIX), {"t": TIMES, "/a/q{}": Q, "/b/q{}": Q}, {}, "several topics"),
        (urdf(SIX), PLAIN | {"tau0 [A]": 1, "tau1 [Nm]": 1}, {}, "mixes kinds of effort"),
    ],
    ids=range(11),
)
def test_what_could_be_other_joints_is_refused(tmp_path, description, columns, form, message):
    with pytest.raises(InputError, match=message):
        read_recording(log(tmp_path, columns, **form), robot=Robot.from_urdf(description))


def test_a_doosans_estimate_is_no_measurement(tmp_path):
    columns = {x: y for x, y in LOGS["Doosan"][0].items() if "motor" not in x}
    assert read_recording(log(tmp_path, columns)).efforts is None


def test_desired_positions_under_qd_are_not_taken_for_velocities(tmp_path):
    read = read_recording(log(tmp_path, PLAIN | {"qd{}": Q}), robot=arm(SIX))
    assert read.velocities is None
    assert "not the rate of the positions" in read.notes[-1]


@pytest.mark.parametrize(
    ("columns", "params", "efforts", "note"),
    [
        (RTDE_TORQUE, {}, TAU, "efforts are actual_current_as_torque_0"),
        (RTDE_TORQUE, {"effort_source": "current"}, TAU / 10, "efforts are actual_current_0"),
        (RTDE, CONSTANTS, TAU, "Turned its current into motor_torque"),
        (LOGS["Doosan"][0], CONSTANTS | {"effort_source": "current"}, TAU / 10, "into current"),
        (PLAIN | {"tau{} [mA]": 100 * TAU}, CONSTANTS, TAU, "Turned its current"),
    ],
)
def test_efforts_are_chosen_or_converted_to_fit_effort_source(
    tmp_path, columns, params, efforts, note
):
    robot = arm(UR, **params)
    read = read_recording(log(tmp_path, columns), robot=robot)
    assert_allclose(read.efforts, efforts[:, :6])
    assert note in " ".join(read.notes)
    assert read.check_effort_source(robot.parameters.effort_source) == []


@pytest.mark.parametrize("title", ["a.current", "a.effort [A]"])
def test_current_under_a_joints_name_stays_current_when_written(tmp_path, title):
    read = read_recording(log(tmp_path, {"time": TIMES, "a.position": 1.0, title: 2.0}))
    write_recording(tmp_path / "again.csv", read)
    again = read_recording(tmp_path / "again.csv")
    assert (again.effort_source, again.efforts[0, 0]) == ("current", 2.0)
    with pytest.warns(LossWarning, match="currents"):
        write_recording(tmp_path / "again.yaml", read)


def test_the_commands_take_a_urs_log_and_never_current_for_torque(tmp_path):
    file = example_urdf("ur5_robot.urdf")
    robot = Robot.from_urdf(file)
    effort = robot.inverse_dynamics(Q[:, :6], V[:, :6], -4 * Q[:, :6])
    path = log(tmp_path, RTDE | {"actual_current_{}": effort / 10}, bar=" ")
    refused = dynamics("validate", file, path)
    assert (refused.status, refused.err.count("\n")) == (2, 1)
    assert "Set effort_source: current, with each actuator's torque_constant" in refused.err
    with pytest.raises(InputError, match="Set effort_source: current"):
        validate(robot, [Run(read_recording(path, robot=robot))])
    assert "they are left out" in dynamics("report", file, path).err
    settings = [f"--set={name}={value}" for name, value in CONSTANTS.items()]
    settings.append(f"--set=joints={sorted(UR)}")
    assert dynamics("validate", file, path, *settings, "--json").json["rms_error"] < 0.05


def test_a_joint_sensor_read_as_motor_torque_gets_a_warning(tmp_path):
    read = read_recording(log(tmp_path, PLAIN | {"tau_J{}": TAU}))
    assert "Set effort_source: joint_sensor" in read.check_effort_source("motor_torque")[0]


def test_rostopics_rows_name_their_own_joints(tmp_path):
    arrays = ",".join(f"field.{x}{i}" for x in ("name", "position", "effort") for i in range(2))
    lines = [f"%time,field.header.seq,field.header.stamp,field.header.frame_id,{arrays}"]
    for step in range(4):
        start = f"{NANOSECONDS[step] + 5000},{step},{NANOSECONDS[step]},"
        state = f"b,a,{-step},{step}.5,7,8" if step % 2 else f"a,b,{step}.5,{-step},8,7"
        lines += [f"{start},{state}", f"{start},finger,0.04,0,0"]
    path = tmp_path / "echo.csv"
    path.write_text("\n".join([*lines, f"{start},a,b,1"]))
    read = read_recording(path, ["a", "b", "finger"])
    assert_allclose(read.times, TIMES[:4], atol=1e-6)
    assert_allclose(read.positions, [[step + 0.5, -step, 0.04] for step in range(4)])
    assert_allclose(read.efforts, [[8, 7, 0]] * 4)
    assert "Skipped 1 row" in read.notes[0]
