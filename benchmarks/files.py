"""Reading a long recording, beside the plainest library call that reads the same file.

Each reading runs in a process of its own, so that its peak memory is its own. The files have 7
joints at 1 kHz with position, velocity and effort, and an hour of both takes 3 GB of scratch space.
"""

import argparse
import multiprocessing
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from dynamics_node.files.bag_writer import BagWriter
from dynamics_node.files.bags.message_types import JOINT_STATE, typestore
from dynamics_node.files.recordings import read_recording
from dynamics_node.report.table import Table

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.bags import joint_state

NAMES = [f"joint_{number}" for number in range(1, 8)]
SECOND = np.random.default_rng(0).normal(size=(1000, 3, 7))  # repeated; with all 17 digits


def write_csv(path: Path, seconds: int) -> None:
    """Write the recording as CSV."""
    titles = [f"{name}.{field}" for field in ("position", "velocity", "effort") for name in NAMES]
    rows = [",".join(map(repr, row.ravel().tolist())) for row in SECOND]
    with path.open("w") as file:
        file.write(",".join(["time", *titles]) + "\n")
        for second in range(seconds):
            file.writelines(f"{second}.{ms:03},{row}\n" for ms, row in enumerate(rows))


def write_bag(path: Path, seconds: int) -> None:
    """Write the recording as a bag, with the storage that its name says."""
    messages = [joint_state(ms * 10**6, NAMES, *state)[1] for ms, state in enumerate(SECOND)]
    with BagWriter(path, sqlite=path.name == "db3") as bag:
        bag.add_topic("/joint_states", JOINT_STATE)
        for second in range(seconds):
            head = messages[0][:4] + second.to_bytes(4, "little")
            for ms, data in enumerate(messages):
                bag.write("/joint_states", second * 10**9 + ms * 10**6, head + data[8:])


def ours(path: Path) -> int:
    """Read it as a recording."""
    return len(read_recording(path, NAMES).times)


def with_loadtxt(path: Path) -> int:
    """Read the bare numbers."""
    return len(np.loadtxt(path, delimiter=",", skiprows=1))


def with_rosbags(path: Path) -> int:
    """Decode each message, and keep none."""
    from rosbags.rosbag2 import Reader

    decode = typestore().deserialize_cdr
    with Reader(path) as reader:
        return sum(bool(decode(data, JOINT_STATE)) for _, _, data in reader.messages())


def measure(read: Callable[[Path], int], path: Path) -> tuple[int, float, float]:
    """Return the states read, the CPU time [s] and this process's peak memory [MB]."""
    start = time.process_time()
    count = read(path)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return count, time.process_time() - start, int(peak) * 1024 / 1e6


def main(argv: list[str] | None = None) -> int:
    """Print time and memory for each format."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="20 s instead of an hour")
    seconds = 20 if parser.parse_args(argv).quick else 3600
    numbers = seconds * 1000 * 22 * 8 / 1e6
    rows = []
    for name, write, baseline in (
        ("csv", write_csv, with_loadtxt),
        ("mcap", write_bag, with_rosbags),
        ("db3", write_bag, with_rosbags),
    ):
        context = multiprocessing.get_context("spawn")
        with tempfile.TemporaryDirectory() as folder, context.Pool(1, maxtasksperchild=1) as pool:
            write(path := Path(folder, name), seconds)
            count, cpu, peak = pool.apply(measure, (ours, path))
            expected, reference, _ = pool.apply(measure, (baseline, path))
        if count != expected:
            raise RuntimeError(f"Read {count} of {expected} states from {name}.")
        rows.append([name, cpu, cpu / reference, baseline.__name__[5:], peak, peak / numbers])
    print(f"{seconds} s of 7 joints at 1 kHz; the numbers alone take {numbers:.0f} MB.")
    print(Table(["format", "CPU [s]", "ratio", "to", "peak [MB]", "ratio to the numbers"], rows))
    return 0


if __name__ == "__main__":
    sys.exit(main())
