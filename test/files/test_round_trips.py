"""What is written reads back exactly, and nothing else is harmed."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from numpy.testing import assert_array_equal

from dynamics_node.errors import InputError
from dynamics_node.files.recordings import read_recording, write_recording
from dynamics_node.files.trajectories import read_trajectory, write_trajectory
from dynamics_node.motion.recording import Recording, Series
from dynamics_node.motion.trajectory import FIELDS, Trajectory
from dynamics_node.parameters import Parameters

EXTENSIONS = [".csv", ".yaml", ".json", ".mcap", ".db3", ""]
NAMES = ("arm/joint.1", "on", "010", 'é, "x"', "=1+1", "Elbow", "elbow")
RNG = np.random.default_rng(0)
TIMES = np.append(0, np.cumsum(RNG.integers(10**8, 2 * 10**8, 19))) / 1e9
TABLES = RNG.normal(size=(4, 20, 7)) * 10.0 ** RNG.integers(-20, 3, (4, 20, 7))
TABLES[:, 0, 0] = 1e-5


@pytest.mark.parametrize("extension", EXTENSIONS)
@pytest.mark.parametrize("fields", [1, 2, 4])
def test_a_trajectory_comes_back_bit_for_bit(tmp_path, extension, fields):
    written = Trajectory(NAMES, TIMES, *TABLES[:fields])
    write_trajectory(tmp_path / f"motion{extension}", written)
    read = read_trajectory(tmp_path / f"motion{extension}")
    assert (read.joint_names, read.notes) == (NAMES, ())
    for field in ("times", *FIELDS):
        assert_array_equal(getattr(read, field), getattr(written, field))
    assert [path.name for path in tmp_path.iterdir()] == [f"motion{extension}"]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_recording_comes_back_with_its_holes(tmp_path, extension):
    efforts = TABLES[2].copy()
    efforts[3, 1] = efforts[:, 4] = np.nan
    write_recording(
        tmp_path / f"run{extension}", Recording("", NAMES, TIMES, TABLES[0], None, efforts)
    )
    read = read_recording(tmp_path / f"run{extension}", NAMES[::-1])
    assert read.velocities is None
    assert_array_equal(read.times, TIMES)
    assert_array_equal(read.positions, TABLES[0][:, ::-1])
    assert_array_equal(read.efforts, efforts[:, ::-1])


@pytest.mark.parametrize("extension", [".csv", ".mcap"])
def test_commands_and_references_keep_their_own_times(tmp_path, extension):
    times = np.round(TIMES[:-1:2] + 0.01, 9)
    commands, references = Series(times, TABLES[1, :10]), Series(times, TABLES[2, :10])
    recording = Recording("", NAMES, TIMES, TABLES[0], commands=commands, references=references)
    carrying = Parameters.from_values({"payload.mass": 2})
    write_recording(
        tmp_path / f"run{extension}", replace(recording, configurations=((0, carrying),))
    )
    read = read_recording(tmp_path / f"run{extension}")
    assert read.notes == ()
    assert_array_equal(read.positions, TABLES[0])
    assert_array_equal(read.commands.times, times)
    assert_array_equal(read.commands.values, commands.values)
    assert_array_equal(read.references.values, references.values)
    assert read.configurations == (((0, carrying),) if extension == ".mcap" else ())


@pytest.mark.parametrize(("extension", "load"), [(".yaml", yaml.safe_load), (".json", json.loads)])
def test_other_parsers_see_a_joint_trajectory(tmp_path, extension, load):
    write_trajectory(tmp_path / f"motion{extension}", Trajectory(NAMES, TIMES, *TABLES))
    message = load((tmp_path / f"motion{extension}").read_text(encoding="utf-8"))
    assert message["joint_names"] == list(NAMES)
    assert [point["effort"] for point in message["points"]] == TABLES[3].tolist()
    stamp = message["points"][-1]["time_from_start"]
    assert stamp["sec"] * 10**9 + stamp["nanosec"] == round(TIMES[-1] * 1e9)


def test_a_name_cannot_become_a_formula(tmp_path):
    write_trajectory(tmp_path / "a.csv", Trajectory(("=1+1",), TIMES, TABLES[0][:, :1]))
    assert (tmp_path / "a.csv").read_text().startswith("time,'=1+1.position\n")


@pytest.mark.parametrize("name", ["old.mcap", "old.db3", "old", "old.xlsx"])
def test_a_bag_or_a_foreign_file_is_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("precious")
    with pytest.raises(InputError, match="never overwrites|Cannot tell which format"):
        write_trajectory(tmp_path / name, Trajectory(NAMES, TIMES, TABLES[0]))
    assert (tmp_path / name).read_text() == "precious"
