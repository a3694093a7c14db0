"""What the black box costs: a cycle's row, and the loop's longest answers while it saves."""

import argparse
import os
import sys
import tempfile
import time
import timeit
from dataclasses import replace
from pathlib import Path

import numpy as np
from loop import DRIVES, Driver

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from support.limbs import limbs_urdf
from support.ros import Ros

# isort: split
from std_srvs.srv import Trigger

from dynamics_node import ClosedLoop, Robot
from dynamics_node.control.safety.black_box import BlackBox


def row_cost() -> float:
    """Return the time to keep one cycle of seven joints [s]."""
    loop = ClosedLoop(Robot.from_urdf(limbs_urdf(7), DRIVES))
    loop.run(0.1)
    box, first = BlackBox(loop.controller), loop.controller.command
    commands = [replace(first, state=replace(first.state, time=i / 1e3)) for i in range(20_000)]

    def record() -> None:
        for command in commands:
            box.record(command, 0.0)

    return min(timeit.repeat(record, number=1, repeat=5)) / len(commands)


def while_saving(rounds: int, priority: int) -> None:
    """Print round trips at 1 kHz, in turns without a snapshot and while one is being saved."""
    with tempfile.TemporaryDirectory() as home, Ros(quiet=True) as ros:
        ros.environment["ROS_HOME"] = home
        driver = Driver(ros, "ours")
        client = ros.node.create_client(Trigger, "torque_controller/snapshot")
        ros.spin_until(client.service_is_ready)
        for pid in (os.getpid(), driver.process.pid) if priority else ():
            for thread in Path(f"/proc/{pid}/task").iterdir():
                os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(priority))
        driver.run(5000)
        idle, saving, delays = [], [], []
        for count in range(rounds):
            client.call_async(Trigger.Request())
            began, trips = time.monotonic(), []
            while len(files := list(Path(home).glob("*/*/black_box_*"))) == count:
                trips.extend(driver.run(100))
            delays.append(time.monotonic() - began)
            saving.append([*trips, *driver.run(100)])
            idle.append(driver.run(len(saving[-1])))
        size = max(file.stat().st_size for file in files)
    print(f"A snapshot takes {size / 1e6:.1f} MB, and {np.median(delays):.1f} s to appear.")
    print("State to command [ms]: median, 99 %, 99.9 %, median of each turn's longest, longest")
    for name, turns in (("idle", idle), ("saving", saving)):
        usual, longest = np.concatenate(turns), [max(turn) for turn in turns]
        figures = [*np.quantile(usual, [0.5, 0.99, 0.999]), np.median(longest), max(longest)]
        print(f"{name:8}", *(f"{1e3 * figure:6.2f}" for figure in figures))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--priority", type=int, default=0, help="SCHED_FIFO, for node and robot")
    arguments = parser.parse_args()
    print(f"Keeping a cycle takes {1e6 * row_cost():.1f} µs.")
    while_saving(1 if arguments.quick else 6, arguments.priority)
