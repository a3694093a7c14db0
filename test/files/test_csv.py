"""CSV as people and their tools save it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from dynamics_node.errors import InputError, TooLargeError
from dynamics_node.files.csv import motion, table
from dynamics_node.files.recordings import read_recording
from dynamics_node.files.repair import samples
from dynamics_node.files.trajectories import read_trajectory

HEADER = "time,a_1.position,b.position,a_1.effort,b.effort\n"
ROWS = "0,0.5,-1.25,10,1234.5\n0.25,0.75,-1e-3,20,2.5\n0.5,1,2,30,-3.5\n"
CLEAN = HEADER + ROWS
EUROPEAN = HEADER.replace(",", ";") + ROWS.replace(",", ";").replace(".", ",")
VALUES = np.loadtxt(ROWS.splitlines(), delimiter=",")


def each_row(change):
    return "".join(change(line.split(",")) + "\n" for line in CLEAN.splitlines())


def quoted_with_commas(cells):
    return ",".join(cell if "time" in cells else f'"{cell}"'.replace(".", ",") for cell in cells)


SAME = {
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "Windows code page": ("Prüfung 3\n" + CLEAN).encode("cp1252"),
    "CR": CLEAN.replace("\n", "\r"),
    "CR CR LF": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.rstrip(),
    "decimal commas": EUROPEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": each_row(quoted_with_commas),
    "thousands": EUROPEAN.replace("1234,5", "1.234,5"),
    "titles": "Run 7, joint position\n2025-01-02,3\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n"),
    "comments": "# " + CLEAN.replace("0.5,1,", "# half way, at last\n0.5,1,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "header again": CLEAN.replace("0.5,1,", HEADER + "0.5,1,"),
    "upper case": HEADER.upper() + ROWS,
    "mixed case": HEADER.replace("b.effort", "B.Effort") + ROWS,
    "underscores": HEADER.replace(".", "_") + ROWS,
    "column order": each_row(lambda cells: ",".join(cells[::-1])),
    "padding": each_row(" , ".join),
    "aligned by spaces": each_row(lambda cells: "".join(cell.rjust(15) for cell in cells)),
    "trailing delimiters": CLEAN.replace("\n", ",,\n"),
    "an index column": each_row(lambda cells: ",".join(["" if "time" in cells else "7", *cells])),
    "a column of text": HEADER.replace("\n", ",remark\n") + ROWS.replace("\n", ',"two\nlines"\n'),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "SI units": HEADER.replace("time", "Time (s)").replace("position", "position [rad]") + ROWS,
    "a row of units": HEADER + "s,rad,rad,N m,N m\n" + ROWS,
    "a row of dashes": HEADER + "-,-,-,-,-\n" + ROWS,
    "PlotJuggler": "__" + HEADER.replace(",", ",/joint_states/").replace(".", "/") + ROWS,
}


def saved(tmp_path, content):
    path = tmp_path / "file.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("block", [2**20, 100])
@pytest.mark.parametrize("kind", SAME)
def test_a_variant_gives_the_clean_result(tmp_path, monkeypatch, kind, block):
    monkeypatch.setattr(table, "_BLOCK", block)
    path = saved(tmp_path, SAME[kind])
    read = read_recording(path, ["a_1", "b"])
    assert_array_equal(np.column_stack([read.times, read.positions, read.efforts]), VALUES)
    trajectory = read_trajectory(path)
    assert_array_equal(trajectory.times, VALUES[:, 0])
    assert_array_equal(np.sort(trajectory.positions), np.sort(VALUES[:, 1:3]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + ROWS.replace(".", ","), "line 2, has 8 cells.*semicolons"),
        (EUROPEAN.replace(";20;", ";2.000;"), "'0,5' in line 2 and '2.000' in line 3"),
        (CLEAN.replace("0.75", "#DIV/0!"), "line 3, has '#DIV/0!' under 'a_1.position'"),
        (CLEAN.replace("0.75,", ""), "line 3, has fewer cells"),
        (CLEAN.replace("b.position", "a_1.position"), "both 'a_1.position' and 'a_1.position'"),
        (CLEAN.replace("b.position", "b.position [ticks]"), "the unit 'ticks'"),
        (CLEAN.replace("a_1.position,b.position", "position[0],position[1]"), "numbered"),
        (ROWS, "no header"),
        (HEADER, "no points|no joint states"),
        ("", "is empty"),
        (b"PK\x03\x04", "Save it as CSV"),
        (b"#ROSBAG V2.0\n", "rosbags-convert"),
        ("<robot/>", "not CSV, YAML, JSON or a bag"),
    ],
)
@pytest.mark.parametrize("read", [read_trajectory, read_recording])
def test_what_is_ambiguous_is_refused_with_its_cause(tmp_path, read, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


@pytest.mark.parametrize(
    ("content", "message", "note"),
    [
        (CLEAN.replace("0.75", ""), "line 3, has no finite number under 'a_1.position'", "lack a"),
        (CLEAN + "0.75,1.", "line 5, has fewer cells", "Skipped line 5"),
        (CLEAN.replace("b.effort", "b.velocity"), "no velocity column for a_1", ""),
    ],
)
def test_a_recording_may_have_holes_and_a_trajectory_may_not(tmp_path, content, message, note):
    with pytest.raises(InputError, match=message):
        read_trajectory(saved(tmp_path, content))
    assert note in " ".join(read_recording(saved(tmp_path, content)).notes)


@pytest.mark.parametrize("content", ["a.position\n1\n2\n", "time,a.position\n0,1\n0,2\n"])
def test_a_path_without_times_is_untimed_and_no_recording(tmp_path, content):
    assert read_trajectory(saved(tmp_path, content)).untimed
    with pytest.raises(InputError, match="no recording"):
        read_recording(saved(tmp_path, content))


def test_named_units_are_converted_and_other_columns_are_named(tmp_path):
    read = read_trajectory(saved(tmp_path, "time_ms,a.position [deg],a.velocty\n0,0,0\n500,90,0\n"))
    assert_allclose([read.times[1], read.positions[1, 0]], [0.5, np.pi / 2])
    assert read.notes == (
        "Converted to SI units: time_ms, a.position [deg].",
        "Ignored columns: a.velocty.",
    )


def test_plotjugglers_sparse_export_of_two_robots(tmp_path):
    lines = [
        "__time,/imu/x,/l/joint_states/header/stamp,/l/joint_states/arm/j/position,/r/js/k/position"
    ]
    for step in range(4):
        lines += [f"{9 + step}.{step},,{1e9 + step / 4},{step},", f"{9 + step}.9,7,,,{-step}"]
    path = saved(tmp_path, "\n".join(lines))
    left = read_recording(path)
    assert (left.joint_names, left.notes) == (("arm/j",), ())
    assert_array_equal(left.times, [0, 0.25, 0.5, 0.75])
    for right in (read_recording(path, ["k"]), read_trajectory(path, topic="/r")):
        assert_array_equal(right.positions[:, 0], [0, -1, -2, -3])


@pytest.mark.parametrize(
    ("times", "expected", "note"),
    [
        ([0, 1, 1, 2], [0, 1, 2], "time repeats"),
        ([0, 2, 1, 3], [0, 1, 2, 3], "Sorted"),
        (range(30, -1, -1), range(31), "Sorted"),
        ([*range(20), 50], [*range(20), 50], "1 gap(s), up to 31 s at 19 s"),
        ([*range(5, 25), *range(15)], range(35), "jumps back 1 time(s)"),
    ],
)
def test_recorded_times_come_out_rising(tmp_path, times, expected, note):
    read = read_recording(saved(tmp_path, "t,a.pos\n" + "".join(f"{t},{t}\n" for t in times)))
    assert_array_equal(read.times, list(expected))
    assert_array_equal(read.positions[:, 0], list(times) if "back" in note else list(expected))
    assert note in " ".join(read.notes)


def test_long_files_are_parsed_the_same_in_every_block(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_BLOCK", 500)
    values = np.random.default_rng(0).normal(size=(300, 5))
    values[:, 0], values[::7, 3:] = np.arange(300), np.nan
    text = "\n".join(";".join(map(repr, row)) for row in values.tolist())
    text = HEADER.replace(",", ";") + text.replace(".", ",").replace("nan", "")
    assert_array_equal(read_recording(saved(tmp_path, text)).efforts, values[:, 3:])
    with pytest.raises(InputError, match="'1.500' in line 302"):
        read_recording(saved(tmp_path, text + "\n300;1.500;0;0;0"))


def test_size_limits_refuse_before_the_rows_are_parsed(tmp_path, monkeypatch):
    path = saved(tmp_path, CLEAN + ROWS * 1000 + "not,even,read,at,all\n")
    monkeypatch.setattr(table, "_BLOCK", 100)
    monkeypatch.setattr(motion, "MAX_POINTS", 1000)
    monkeypatch.setattr(samples, "MAX_RECORDED_VALUES", 10_000)
    for read in (read_trajectory, read_recording):
        with pytest.raises(TooLargeError):
            read(path)
    with pytest.raises(TooLargeError, match="A line of"):
        read_recording(saved(tmp_path, "1," * 2**20))


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
)
@pytest.mark.parametrize("shift", range(3))
def test_a_long_file_keeps_its_names_wherever_the_sample_of_its_encoding_ends(
    tmp_path, encoding, shift
):
    rows = "".join(f"{row},1.5,{'€' * 2000}\n" for row in range(40))
    text = f"time,épaule.position,remark\n{' ' * shift}{rows}"
    read = read_trajectory(saved(tmp_path, text.encode(encoding)))
    assert read.joint_names == ("épaule",)
    assert_array_equal(read.times, np.arange(40))
