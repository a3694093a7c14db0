"""YAML and JSON: written by hand, dumped by scripts, or saved from `ros2 topic echo`."""

import json

import pytest
import yaml
from numpy.testing import assert_array_equal

from dynamics_node.errors import InputError
from dynamics_node.files.recordings import read_recording
from dynamics_node.files.trajectories import read_trajectory

ECHO = """\
header:
  stamp:
    sec: 0
    nanosec: 0
  frame_id: ''
joint_names:
- a
- b
points:
- positions:
  - 0.0
  - 1.0e-05
  velocities: []
  accelerations: []
  effort: []
  time_from_start:
    sec: 0
    nanosec: 0
- positions:
  - 1.5
  - -2.0
  velocities: []
  accelerations: []
  effort: []
  time_from_start:
    sec: 1
    nanosec: 500000000
---
"""
MESSAGE = next(yaml.safe_load_all(ECHO))
SHORT = """\
joint_names: [a, b]
points:
- {positions: [0, 1e-5], velocities: &none []}
- {Positions: ["1.5", -2], velocities: *none, time_from_start: 1.5}
"""
STATE = """\
header:
  stamp: {{sec: 1750000000, nanosec: {0}00000000}}
name: [b, a]
position: [{0}, 7]
velocity: []
effort: [.nan, 2]
---
"""
SAME = {
    "echo": ECHO,
    "echo of a repeated message": ECHO + ECHO.replace("sec: 0", "sec: 9", 1),
    "a terminal": f"me@arm:~$ ros2 topic echo /t\nWARNING: topic [/t] is not published\n{ECHO}^C",
    "PowerShell": ECHO.replace("\n", "\r\n").encode("utf-16"),
    "ROS 1": ECHO.replace("nanosec", "nsecs").replace(" sec:", " secs:"),
    "UTF-16 without a mark": ECHO.encode("utf-16-be"),
    "a comment in Shift JIS": f"# 肘を曲げる。\n{ECHO}".encode("shift_jis"),
    "by hand": SHORT,
    "an anchor set again": SHORT.replace("*none", "&none []"),
    "a merge key": SHORT.replace("- {pos", "- &first {pos").replace(
        "velocities: *none", "<<: *first"
    ),
    "JSON": json.dumps(MESSAGE),
    "JSON with a comment": "// planned\n" + json.dumps(MESSAGE, indent=2).replace("[]\n", "[],\n"),
    "an action's goal": json.dumps({"trajectory": MESSAGE}),
    "a MoveIt plan": yaml.dump(
        {"trajectory": [{"joint_trajectory": MESSAGE, "multi_dof": {"points": []}}]}
    ),
}


def saved(tmp_path, content):
    path = tmp_path / "saved.txt"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize("kind", SAME)
def test_a_variant_gives_the_same_trajectory(tmp_path, kind):
    read = read_trajectory(saved(tmp_path, SAME[kind]))
    assert (read.joint_names, read.velocities, read.notes) == (("a", "b"), None, ())
    assert_array_equal(read.times, [0, 1.5])
    assert_array_equal(read.positions, [[0, 1e-5], [1.5, -2]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ECHO.replace("---", "- '...'\n---"), "--full-length"),
        (ECHO.replace("- -2.0", "- '...'"), "--full-length"),
        (ECHO + ECHO.replace("1.5", "1.6"), "2 trajectories that differ"),
        (ECHO.replace("---", "") * 2, "twice"),
        (ECHO.replace("velocities", "velocity"), "Did you mean 'velocities'"),
        (ECHO.replace("nanosec: 5", "ms: 5"), "'sec' and 'nanosec'"),
        (ECHO.replace("1.5", "1,5"), "'1,5' in 'positions'.*decimal point"),
        (SHORT.replace('"1.5"', "1,5"), "Point 1 has 3 positions for 2 joints"),
        (SHORT + "- {positions: [0, 0]}", "point 2, has no time_from_start"),
        (SHORT.replace("joint_names", "joints"), "no list of names as 'joint_names'"),
        ("points: " + "[" * 10**5, "nested too deeply|nesting depth"),
        ("points:\n" + "- " * 10**5, "nested too deeply"),
        (SHORT.replace("*none", "*other"), "line 4, .*undefined alias 'other'"),
        ("position: [1]", "neither a JointTrajectory"),
    ],
    ids=lambda value: value[:20],
)
def test_what_is_incomplete_or_ambiguous_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_trajectory(saved(tmp_path, content))


def test_a_path_without_times_is_untimed(tmp_path):
    assert read_trajectory(saved(tmp_path, SHORT.replace(", time_from_start: 1.5", ""))).untimed


def test_echoed_joint_states_are_a_recording(tmp_path):
    lost = "A message was lost!!!\n\ttotal count change:1\n\ttotal count: 1---\n"
    text = STATE.format(1) + lost + STATE.format(2) + STATE.format(4) + "header:\n  stamp:"
    read = read_recording(saved(tmp_path, text), ["a", "b"])
    assert_array_equal(read.times, [0, 0.1, 0.3])
    assert_array_equal(read.positions, [[7, 1], [7, 2], [7, 4]])
    assert_array_equal(read.efforts, [[2, float("nan")]] * 3)
    assert read.notes == ("Skipped the last message, which is cut off.",)
