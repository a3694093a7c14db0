"""Whatever a file holds, a reader gives a result or a DynamicsError, and warns of nothing.

For a longer campaign: DYNAMICS_NODE_FUZZ_ROUNDS=20000 pytest --timeout=0 test/files/test_fuzz.py
"""

import os
import random
import re
from contextlib import suppress

import numpy as np
import pytest

from dynamics_node import Robot
from dynamics_node.errors import DynamicsError
from dynamics_node.files.recordings import read_recording, write_recording
from dynamics_node.files.trajectories import read_trajectory, write_trajectory
from dynamics_node.motion.recording import Recording, Series
from dynamics_node.motion.trajectory import Trajectory
from dynamics_node.parameters import load_parameters
from support import bags
from support.robots import CONFIG

pytestmark = pytest.mark.filterwarnings("error")

ROUNDS = int(os.environ.get("DYNAMICS_NODE_FUZZ_ROUNDS", "150"))
WORDS = [
    *b"nan .nan inf -1 0 1e308 -1e308 1e-320 null true ~ [] {} [[1]] {a:1} '...' --- &a *a".split(),
    *b"!!binary !!set !!int !!bool !!float !!timestamp !degrees <<: 2001-02-30".split(),
    *b", ; : ? - # \" ' [ ] { } < > / = 0x 1,5 time points position ${x} <xacro:a/> &#0;".split(),
    *(b"", b" ", b"\t", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xff" * 4, b"9" * 400, "²é".encode()),
]
LIMITS = """\
joint_limits:
  elbow: {has_velocity_limits: true, max_velocity: 2.5, has_effort_limits: true, max_effort: 9}
  shoulder:
    has_position_limits: true
    min_position: -1.0
    max_position: !degrees 90
"""
STATE = "header:\n  stamp: {{sec: {0}, nanosec: 5}}\nname: [a, b]\nposition: [{0}, 7]\n---\n"
PLOTJUGGLER = "__time,/s/header/stamp,/s/a/position,/s/b/position,/s/b/effort,/t/x\n" + "".join(
    f"{n}.1,{n}.0,{n},,,\n{n}.2,{n}.1,,1.5,2,\n{n}.3,,,,,3\n" for n in range(5)
)


def mutated(content, rng, binary):
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(content) + 1)
        end, choice = start + rng.randrange(20), rng.random()
        if binary and choice < 0.9:  # most of a .db3 file is empty
            start = rng.choice([found.start() for found in re.finditer(rb"[^\0]|$", content)])
            word = rng.choice([rng.randbytes(1), rng.randbytes(4), b"\xff" * 8, bytes(8)])
            content = content[:start] + word + content[start + len(word) :]
        elif choice < 0.6 and (words := list(re.finditer(rb"[-\w.]+", content))):
            word = rng.choice(words)
            odd = rng.choice(WORDS)
            new = rng.choice([odd, odd, odd + b" " + word[0], rng.choice(words)[0]])
            content = content[: word.start()] + new + content[word.end() :]
        elif choice < 0.8:
            content = content[:start] + rng.choice(WORDS) + content[rng.choice([start, end]) :]
        elif choice < 0.95:
            lines = content.split(b"\n")
            lines[rng.randrange(len(lines))] = rng.choice([b"", rng.choice(lines)])
            content = b"\n".join(lines)
        else:
            content = content[:start]
    return content


def motion(path):
    """Read it both ways, and check what Recording promises."""
    with suppress(DynamicsError):
        read_trajectory(path)
    recording = read_recording(path)
    assert recording.times[0] == 0
    assert (np.diff(recording.times) > 0).all()
    assert recording.positions.shape == (len(recording.times), len(recording.joint_names))
    assert np.isfinite(recording.positions).all()


def sample(path):
    """Write a clean file, and return what reads it."""
    times, tables = np.arange(12) / 4, np.random.default_rng(0).normal(size=(4, 12, 2)).round(2)
    texts = {"joint_limits.yaml": LIMITS, "plotjuggler.csv": PLOTJUGGLER}
    texts["states.yaml"] = "".join(STATE.format(second) for second in range(4))
    texts["robot.urdf"] = (CONFIG / "two_link.urdf").read_text()
    texts["params.yaml"] = (CONFIG / "demo_arm.yaml").read_text()[:620].rpartition("\n")[0]
    if path.name in texts:
        path.write_text(texts[path.name])
    elif path.stem == "trajectory":
        write_trajectory(path, Trajectory(("a", "b"), times[:4], *tables[:, :4]))
    elif path.suffix == ".csv":
        write_recording(
            path, Recording("", ("a", "b"), times, *tables[:3], Series(times, tables[3]))
        )
    else:
        messages = bags.ramp(12) + bags.ramp(4, "/torque_controller/effort")
        for topic, message in (
            ("state", bags.controller_state(bags.EPOCH, "ab", [True, False])),
            ("configuration", bags.string("/**: {ros__parameters: {payload.mass: 1}}")),
        ):
            messages.append((f"/torque_controller/{topic}", bags.EPOCH, message))
        folder = bags.write_bag(path.parent / "bag", messages, sqlite=path.suffix == ".db3")
        next(folder.glob(f"*{path.suffix}")).rename(path)
    return {
        "robot.urdf": lambda path: Robot.from_urdf(path).warnings,
        "params.yaml": load_parameters,
        "joint_limits.yaml": lambda path: Robot.from_urdf(
            CONFIG / "two_link.urdf", {"joint_limits_file": str(path)}
        ),
    }.get(path.name, motion)


@pytest.mark.parametrize(
    "name",
    [
        *("robot.urdf", "params.yaml", "joint_limits.yaml", "states.yaml", "plotjuggler.csv"),
        *(f"trajectory.{extension}" for extension in ("csv", "yaml", "json", "mcap")),
        *(f"recording.{extension}" for extension in ("csv", "mcap", "db3")),
    ],
)
def test_only_our_errors_come_out(tmp_path, name):
    path = tmp_path / name
    read = sample(path)
    read(path)
    clean, binary = path.read_bytes(), path.suffix in (".mcap", ".db3")
    rounds, refused = ROUNDS // (8 if binary else 1), 0
    for seed in range(rounds):
        path.write_bytes(mutated(clean, random.Random(seed), binary))
        try:
            read(path)
        except DynamicsError:
            refused += 1
        except Exception as error:
            raise AssertionError(f"seed {seed} left {path}") from error
    assert refused < rounds, "the mutations are too coarse to get far into the reader"
