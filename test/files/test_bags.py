"""Bags as they are passed around: bare, renamed, split, compressed or cut off."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader, StoragePlugin, Writer

from dynamics_node.errors import InputError, TooLargeError
from dynamics_node.files.bag_writer import BagWriter
from dynamics_node.files.recordings import read_recording
from dynamics_node.files.repair import samples
from dynamics_node.files.trajectories import read_trajectory
from support import bags
from support.bags import EPOCH, joint_trajectory, ramp, write_bag
from support.robots import shared

both_storages = pytest.mark.parametrize("sqlite", [False, True], ids=["mcap", "db3"])


def storage(folder):
    return next(path for path in folder.iterdir() if path.suffix != ".yaml")


def check_ramp(recording, count):
    assert_array_equal(recording.times, np.arange(count) / 100)
    assert_allclose(recording.positions, recording.times[:, None] * [1, 2])


def compressed(path, count, mode, plugin):
    writer = Writer(path, version=9, storage_plugin=StoragePlugin[plugin])
    writer.set_compression(CompressionMode[mode], CompressionFormat.ZSTD)
    with writer:
        topic = writer.add_connection("/joint_states", bags.JOINT_STATE, typestore=bags.store())
        for _, time, (_, data) in ramp(count):
            writer.write(topic, time, data)
    return path


def test_the_real_bags_are_read_as_they_are():
    folder = shared("recordings/ur10_bags")
    states = read_recording(folder / "ur10_exciting_trajectory.db3")
    assert (states.efforts.shape, states.notes) == ((3441, 6), ())
    assert_allclose(states.times, np.arange(3441) * 0.008, atol=2e-9)
    points = read_trajectory(folder / "ur10_exciting_trajectory.db3")
    assert_array_equal(points.velocities, states.velocities)
    trajectory = read_trajectory(folder / "validation")
    assert trajectory.accelerations.shape == (3441, 6)
    assert "names ros2.db3, which the folder lacks" in trajectory.notes[0]
    assert_array_equal(read_recording(folder / "validation").efforts, trajectory.efforts)


@both_storages
def test_any_part_of_a_bag_opens_it(tmp_path, sqlite):
    folder = write_bag(tmp_path / "bag", ramp(20), sqlite)
    bare = shutil.copy(storage(folder), tmp_path / "run #3 (50%?).bak")
    before = sorted(tmp_path.rglob("*"))
    for path in (folder, folder / "metadata.yaml", storage(folder), bare):
        recording = read_recording(path)
        check_ramp(recording, 20)
        assert recording.notes == ()
    assert sorted(tmp_path.rglob("*")) == before


@both_storages
def test_a_split_bag_is_joined_and_a_lost_part_is_named(tmp_path, sqlite):
    folder = tmp_path / "bag"
    folder.mkdir()
    names = []
    for part in range(11):
        file = storage(write_bag(tmp_path / f"bag_{part}", ramp(10, start=10 * part), sqlite))
        names.append(file.rename(folder / file.name).name)
    check_ramp(read_recording(folder), 110)
    metadata = f"rosbag2_bagfile_information:\n  relative_file_paths: {names}"
    (folder / "metadata.yaml").write_text(metadata)
    (folder / names[4]).unlink()
    lost, gap = read_recording(folder).notes
    assert f"names {names[4]}, which the folder lacks" in lost
    assert "1 gap(s), up to 0.11 s at 0.39 s" in gap


def test_a_folder_of_unrelated_files_is_not_joined(tmp_path):
    for name in ("monday", "friday"):
        storage(write_bag(tmp_path / name, ramp(5))).rename(tmp_path / f"{name}.mcap")
    with pytest.raises(InputError, match="several bags: friday.mcap, monday.mcap"):
        read_recording(tmp_path)


@pytest.mark.parametrize(
    ("mode", "plugin"),
    [("FILE", "MCAP"), ("FILE", "SQLITE3"), ("MESSAGE", "SQLITE3"), ("STORAGE", "MCAP")],
)
def test_a_compressed_bag_needs_no_metadata(tmp_path, mode, plugin):
    folder = compressed(tmp_path / "bag", 20, mode, plugin)
    check_ramp(read_recording(folder), 20)
    check_ramp(read_recording(storage(folder)), 20)


@pytest.mark.parametrize(
    ("mode", "plugin"),
    [("NONE", "MCAP"), ("NONE", "SQLITE3"), ("STORAGE", "MCAP"), ("FILE", "MCAP")],
)
def test_a_cut_off_bag_gives_what_came_before(tmp_path, mode, plugin):
    file = storage(compressed(tmp_path / "bag", 3000, mode, plugin))
    content = file.read_bytes()
    file.write_bytes(content[: int(len(content) * (0.3 if mode == "STORAGE" else 0.6))])
    recording = read_recording(file.parent)
    assert 500 < len(recording.times) < 3000
    check_ramp(recording, len(recording.times))
    assert recording.notes == (
        f"{file.name} is cut off or damaged; skipped whatever came after that point.",
    )
    file.write_bytes(content[:30])
    with pytest.raises(InputError, match="holds no messages"):
        read_recording(file.parent)


def test_messages_in_a_killed_recorders_journal_are_found(tmp_path):
    file = storage(write_bag(tmp_path / "bag", ramp(10), sqlite=True))
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        rows = [(time, data) for _, time, (_, data) in ramp(10, start=10)]
        database.executemany("INSERT INTO messages VALUES (NULL, 1, ?, ?)", rows)
        database.commit()
        shutil.copytree(file.parent, tmp_path / "killed")
    check_ramp(read_recording(tmp_path / "killed"), 20)


def test_a_trajectory_is_preferred_and_chosen_by_number(tmp_path):
    plans = [("/plan", EPOCH + n, joint_trajectory("a", [0, n], [[0], [1]])) for n in (1, 2, 3)]
    folder = write_bag(tmp_path / "bag", plans + ramp(5))
    last = read_trajectory(folder)
    assert last.times[1] == 3
    assert "the last of the 3 trajectories" in last.notes[0]
    assert read_trajectory(folder, "plan:2").times[1] == 2
    assert len(read_trajectory(folder, "/joint_states").times) == 5
    check_ramp(read_recording(folder), 5)
    with pytest.raises(InputError, match="Choose 1 to 3"):
        read_trajectory(folder, "/plan:4")


def test_states_as_a_trajectory_lose_foreign_joints_and_false_velocities(tmp_path):
    states = [("/js", n, bags.joint_state(n * 10**8, "ax", [n, 0], [0, 0])) for n in range(3)]
    trajectory = read_trajectory(write_bag(tmp_path / "bag", states), known=["a", "b"])
    assert (trajectory.joint_names, trajectory.velocities) == (("a",), None)
    assert_array_equal(trajectory.positions, [[0], [1], [2]])
    assert "does not have: x" in trajectory.notes[1]


def test_a_bag_without_motion_lists_its_topics(tmp_path):
    with pytest.raises(InputError, match="only /chatter"):
        read_recording(write_bag(tmp_path / "bag", [("/chatter", 1, bags.string("hi"))]))


def test_a_long_bag_is_refused_by_its_count(tmp_path, monkeypatch):
    monkeypatch.setattr(samples, "MAX_RECORDED_VALUES", 4500 * 8)
    with pytest.raises(TooLargeError, match="40,000 values"):
        read_recording(write_bag(tmp_path / "bag", ramp(5000)))


def test_the_writer_embeds_definitions_and_survives_an_interrupt(tmp_path):
    def record():
        with BagWriter(tmp_path / "bag", bags.DEFINITIONS) as bag:
            bag.add_topic("/state", bags.CONTROLLER_STATE, latched=True)
            bag.write("/state", 5, bags.controller_state(5, ["a"], [True])[1])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record()
    with Reader(tmp_path / "bag") as reader:
        (connection,) = reader.connections
        assert connection.msgcount == 1
        assert "bool[] saturated" in connection.msgdef.data
        assert "MSG: std_msgs/Header" in connection.msgdef.data
        assert connection.ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
    with pytest.raises(InputError, match="never overwrites"):
        record()
    with BagWriter(tmp_path / "other") as bag, pytest.raises(InputError, match="'definitions'"):
        bag.add_topic("/state", bags.CONTROLLER_STATE)


def from_rclpy(message):
    from rclpy.serialization import serialize_message

    package = type(message).__module__.partition(".")[0]
    return f"{package}/msg/{type(message).__name__}", serialize_message(message)


@pytest.mark.ros
@pytest.mark.parametrize("name", ["a", "abcde"])  # both alignments
@pytest.mark.parametrize("given", [[], ["velocities"], ["effort"], ["velocities", "effort"]])
def test_a_plan_from_rclpy_is_read_despite_its_spare_bytes(tmp_path, name, given):
    messages = pytest.importorskip("trajectory_msgs.msg")
    plan = messages.JointTrajectory(joint_names=[name])
    for second in range(20):
        point = messages.JointTrajectoryPoint(
            **{key: [second / 2] for key in ["positions", *given]}
        )
        point.time_from_start.sec = second
        plan.points.append(point)
    read = read_trajectory(write_bag(tmp_path / "bag", [("/plan", EPOCH, from_rclpy(plan))]))
    assert_array_equal(read.times, np.arange(20))
    assert_array_equal(read.positions[:, 0], np.arange(20) / 2)


@pytest.mark.ros
@pytest.mark.parametrize("name", ["a", "abcde"])
def test_states_from_rclpy_are_read_despite_their_spare_bytes(tmp_path, name):
    ours = pytest.importorskip("dynamics_node_interfaces.msg")
    from sensor_msgs.msg import JointState

    messages = []
    for step in range(3):
        state = JointState(name=[name], position=[step / 2])
        status = ours.ControllerState(joint_names=[name], saturated=[True], compute_time=1e-4)
        for topic, message in (("/joint_states", state), ("/torque_controller/state", status)):
            message.header.stamp.sec = step
            messages.append((topic, step * 10**9, from_rclpy(message)))
    read = read_recording(write_bag(tmp_path / "bag", messages))
    assert read.notes == ()
    assert read.positions[:, 0].tolist() == [0, 0.5, 1]
    assert read.compute_times.values[:, 0].tolist() == [1e-4] * 3


def test_a_plan_that_is_cut_off_or_miscounted_stays_damaged(tmp_path):
    kind, data = joint_trajectory("a", range(9), np.zeros((9, 1)))
    count = data.index((9).to_bytes(4, "little"))
    miscounted = data[:count] + b"\2" + data[count + 1 :]
    for index, damaged in enumerate([miscounted, *(data[:-cut] for cut in range(1, 40))]):
        folder = write_bag(tmp_path / str(index), [("/plan", EPOCH, (kind, damaged))])
        with pytest.raises(InputError, match="damaged message on /plan"):
            read_trajectory(folder)
