"""Batch inverse dynamics beside Pinocchio's own, and how soon ``dynamics --help`` answers."""

import argparse
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pinocchio as pin

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Robot
from support.limbs import limbs_urdf
from support.robots import random_states


def interleaved(calls: Sequence[Callable[[], object]], rounds: int, clock: Callable) -> np.ndarray:
    """Return the time of each call in each round [s]."""
    times = np.empty((rounds, len(calls)))
    for row in times:
        for index, call in enumerate(calls):
            began = clock()
            call()
            row[index] = clock() - began
    return times


def medians(calls: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Return the median time of each call [s]."""
    return np.median(interleaved(calls, rounds, time.perf_counter), axis=0).tolist()


def main(argv: Sequence[str] | None = None) -> None:
    """Print each figure beside its baseline."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer samples and rounds")
    samples, rounds = (10_000, 5) if parser.parse_args(argv).quick else (100_000, 11)
    for joints in (7, 19, 43):
        xml = limbs_urdf(joints)
        robot = Robot.from_urdf(xml, {"actuators.all.armature": 0.1})
        states = random_states(robot, samples)
        pool = pin.ModelPool(pin.buildModelFromXML(xml), 1)
        bare = partial(pin.rneaInParallel, 1, pool, *(values.T for values in states))
        ours, theirs = medians([partial(robot.inverse_dynamics, *states), bare], rounds)
        print(
            f"inverse dynamics with friction, {joints} joints: {1e6 * ours / samples:.2f} us a "
            f"sample, {ours / theirs:.2f} of rneaInParallel"
        )
    commands = [[Path(sys.executable).with_name("dynamics"), "--help"], [sys.executable, "-c", ""]]
    run = partial(subprocess.run, check=True, capture_output=True)
    ours, bare = medians([partial(run, command) for command in commands], rounds)
    print(f"dynamics --help: {ours:.3f} s, {ours / bare:.2f} of starting Python")


if __name__ == "__main__":
    main()
