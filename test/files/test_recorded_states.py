"""Joint states as drivers publish them, and what a controller adds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node.errors import InputError
from dynamics_node.files.bags import joint_states
from dynamics_node.files.recordings import read_recording
from support.bags import EPOCH, controller_state, joint_state, ramp, string, write_bag

STEP = 10**7  # [ns]
TIMES = np.arange(50) / 100
POSITIONS = TIMES[:, None] * [1, 2]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(joint_states, "_BLOCK", 16)

    def read(messages, *arguments):
        if not (tmp_path / "bag").exists():
            write_bag(tmp_path / "bag", sorted(messages, key=lambda message: message[1]))
        return read_recording(tmp_path / "bag", *arguments)

    return read


def published(step, *fields, topic="/joint_states", stamp=None, **named):
    time = EPOCH + round(step * STEP)
    return topic, time + 500_000, joint_state(time if stamp is None else stamp, *fields, **named)


@pytest.mark.parametrize("joints", [None, ["c", "a"]])
def test_every_layout_of_a_message_is_decoded(read, joints):
    rng = np.random.default_rng(0)
    names, values = np.array(["a", "bb", "c", "dddd"]), rng.normal(size=(200, 3, 4))
    messages = []
    for step, state in enumerate(values):
        order = rng.permutation(4) if step % 20 > 10 else np.arange(4)
        state[1:][rng.random(2) < 0.3] = np.nan
        arrays = [row[order] if np.isfinite(row).all() else () for row in state]
        style = {"frame": "x" * (step // 25), "little_endian": step % 7 > 0}
        messages.append(published(step, names[order].tolist(), *arrays, **style))
    recording = read(messages, joints)
    assert recording.notes == ()
    columns = [list(names).index(name) for name in recording.joint_names]
    assert len(columns) == len(joints or names)
    tables = [recording.positions, recording.velocities, recording.efforts]
    assert_array_equal(np.stack(tables, axis=1), values[:, :, columns])


@pytest.mark.parametrize(
    "stamp",
    [
        lambda _: 0,
        lambda _: EPOCH,
        lambda time: time // 10**8 * 10**8,
        lambda time: time % (2 * STEP),
    ],
    ids=["zero", "frozen", "coarse", "erratic"],
)
def test_useless_stamps_give_way_to_the_times_of_receipt(read, stamp):
    recording = read(ramp(50, stamp=stamp))
    assert_array_equal(recording.times, TIMES)
    assert_allclose(recording.positions, POSITIONS)
    assert "times of receipt" in recording.notes[0]


def test_good_stamps_win_over_receipt_even_if_each_message_comes_twice(read):
    recording = read(2 * ramp(50, stamp=lambda time: 3 * (time - EPOCH)))
    assert_allclose(recording.times, 3 * TIMES)
    assert recording.notes == ("Skipped 50 state(s) whose time repeats or is missing.",)


def test_unusable_states_are_dropped_and_counted(read):
    cut = published(4.5, "ab", [9, 9])
    bad = [
        published(-1, "ab", [9, 9], stamp=0),
        published(1.5, "ab", [9, np.nan]),
        published(2.5, "ab", [9]),
        (*cut[:2], (cut[2][0], cut[2][1][:-20])),
    ]
    recording = read(ramp(50) + bad)
    assert_array_equal(recording.times, TIMES)
    assert_allclose(recording.positions, POSITIONS)
    assert [note.split()[1] for note in recording.notes] == ["2", "1", "1"]


@pytest.mark.parametrize("stamp", [None, 0])
def test_a_second_publisher_of_zeros_is_seen_through(read, stamp):
    zeros = [published(step + 0.5, "ab", [0, 0], stamp=stamp) for step in range(100, 150)]
    recording = read(ramp(50, start=100) + zeros)
    assert_allclose(recording.positions, POSITIONS + np.array([1, 2]))
    (note,) = recording.notes
    assert "Skipped 50 states of zeros" in note


def test_efforts_that_are_all_nan_are_none(read):
    recording = read([published(step, "a", [0], [np.inf], [np.nan]) for step in range(3)])
    assert (recording.velocities, recording.efforts) == (None, None)


@pytest.mark.parametrize("stamp", [None, 0])
def test_a_gripper_in_messages_of_its_own_is_interpolated(read, stamp):
    steps = np.arange(-0.3, 30, 0.4)  # faster than the arm, and it stops early
    gripper = [published(step, ["grip"], [step], [], [1], stamp=stamp) for step in steps]
    recording = read(ramp(50) + gripper, ["a", "b", "grip"])
    assert_array_equal(recording.times, TIMES)
    assert_allclose(recording.positions[:, 2], np.minimum(np.arange(50), steps[-1]), atol=1e-9)
    assert_array_equal(recording.efforts[[0, 29, 35], 2], [1, 1, np.nan])
    assert "apart from the others: grip" in recording.notes[0]
    assert read([], ["b", "a"]).notes == ()


def test_a_missing_joint_is_named_beside_those_that_are_there(read):
    with pytest.raises(InputError, match="no positions of c; it names a, b"):
        read(ramp(5), ["a", "c"])


def test_namespaces_are_told_apart_by_joints_or_by_topic(read):
    messages = ramp(5, "/left/joint_states") + ramp(7, "/right/joint_states")
    messages += ramp(9, "/hand/joint_states", names=["grip"])
    with pytest.raises(InputError, match="/left/joint_states, /right/joint_states. Choose"):
        read(messages, ["a"])
    assert len(read([], ["grip"]).times) == 9
    assert len(read([], ["a"], "right").times) == 7
    assert len(read([], None, "/left/joint_states").times) == 5
    with pytest.raises(InputError, match="Choose among /hand/joint_states"):
        read([], None, "/middle")


def controlled(space, stamp=lambda time: time, offset=0):
    """Return 50 states, answered 1 ms later by a controller that is idle for the first 10."""
    messages = ramp(50, f"{space}/joint_states", stamp=stamp)
    node = f"{space}/arm_controller"
    for step in range(50):
        time = EPOCH + step * STEP
        command = joint_state(stamp(time), "ba", [-step, 0], [0, 0], [offset + step, 0])
        messages.append((f"{node}/effort", time + 10**6, command))
        if step % 5 == 0:
            extra = {"state": "waiting"} if step < 10 else {"compute_time": 2e-4}
            extra |= {"fault": "tracking", "message": "b lags"} if step >= 40 else {}
            state = controller_state(stamp(time), "ba", [step == 20, False], **extra)
            messages.append((f"{node}/state", time + 10**6, state))
    for step, mass in ((-500, 1), (-400, 2), (25, 3), (30, -1)):
        text = string(f"/**: {{ros__parameters: {{payload.mass: {mass}}}}}")
        messages.append((f"{node}/configuration", EPOCH + step * STEP + 500_000, text))
    return messages


@pytest.mark.parametrize("joints", [None, ["a", "b"]])
def test_a_controllers_topics_land_on_the_states_clock(read, joints):
    messages = controlled("/left", lambda time: time - EPOCH) + controlled("/right", offset=100)
    recording = read(messages, joints, "/left")
    assert_array_equal(recording.commands.times, TIMES[10:])
    assert_array_equal(recording.commands.values[:, 1], np.arange(10, 50))
    assert_array_equal(recording.references.values[:, 1], -np.arange(10, 50))
    assert np.argwhere(recording.saturated.values).tolist() == [[4, 1]]
    assert recording.compute_times.values.max() == 2e-4
    assert recording.faults == ((0.4, "tracking: b lags"),)
    held = [(time, parameters.payload.mass) for time, parameters in recording.configurations]
    assert_allclose(held, [(0, 2), (0.25, 3)])
    (note,) = recording.notes
    assert "Skipped a configuration" in note


def test_a_simulators_reset_leaves_a_gap_in_states_and_commands_alike(read):
    recording = read(controlled("", lambda time: (time - EPOCH) % (30 * STEP)))
    expected = np.concatenate([TIMES[:30], 1.29 + TIMES[:20]])
    assert_allclose(recording.times, expected)
    assert_allclose(recording.commands.times, expected[10:])
    assert "jumps back 1 time(s)" in recording.notes[0]


@pytest.mark.ros
def test_what_rclpy_serialises_is_decoded():
    serialization = pytest.importorskip("rclpy.serialization")
    from sensor_msgs.msg import JointState

    for length in range(1, 9):  # every alignment
        state = JointState(name=["a" * length, "b"], position=[1.0, 2.0], effort=[3.0, 4.0])
        state.header.stamp.nanosec = length
        stamps, (piece,) = joint_states.decode_states([serialization.serialize_message(state)])
        assert (stamps[0], piece.names) == (length, tuple(state.name))
        tables = {field: table.tolist() for field, table in piece.tables.items()}
        assert tables == {"positions": [[1, 2]], "efforts": [[3, 4]]}
