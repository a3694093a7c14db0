"""Proposed collision thresholds: false alarms and pushes in closed loop, real arms, and cost."""

import argparse
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Robot, Run, identify, propose_thresholds, read_recording
from support import thresholds, vendor_arms
from support.robots import SHARED

MEASURED = {"observer.effort": "measured"}
CASES = {
    "bare URDF": ("bare", {}),
    "rough model": ("rough", {}),
    "rough model, measured efforts": ("rough", MEASURED),
    "bare URDF, joint sensors": ("bare", MEASURED | {"effort_source": "joint_sensor"}),
}


def closed_loop(name: str, case: str, moves: int, poses: int) -> None:
    """Propose from some moves, make as many others, and push in recorded poses."""
    model, changes = CASES[case]
    loop = thresholds.rig(name, model, changes)
    targets = vendor_arms.targets(name, moves)
    found = propose_thresholds(loop.robot, [thresholds.free_run(loop, targets)])
    other = thresholds.guarded(name, model, found, changes)
    thresholds.free_run(other, vendor_arms.targets(name, moves, seed=1))
    shares = []
    for index, target in enumerate(targets[:poses]):
        levers = loop.robot.frame_jacobian(target)[:3]
        random = np.random.default_rng(index).normal(size=3)
        for direction in (found.sensitivity(target).hardest()[1], levers[:, index % 3], random):
            unit = direction / np.linalg.norm(direction)
            pushed = thresholds.guarded(name, model, found, changes)
            thresholds.free_run(pushed, [target])
            force = found.sensitivity(target).along(unit) * unit
            shares.append(np.inf if pushed.fault else thresholds.tripping_share(pushed, force))
    print(
        f"{name}, {case}: {found.median_force:.0f} N stated (worst {found.worst_force:.0f}); "
        f"alarm in {moves} other moves: {other.fault.kind if other.fault else 'none'}; "
        f"{np.isfinite(shares).sum()} of {len(shares)} pushes trip, at {min(shares):.2f} to "
        f"{max(shares):.2f} of the stated force; {len(found.warnings)} warnings",
        flush=True,
    )


def real(folder: Path, params: dict[str, str]) -> None:
    """Propose from the training run with the model fitted to it, and try the validation run."""
    robot = Robot.from_file(folder / "robot.urdf", params)
    train, unseen = (
        [Run(read_recording(folder / f"{part}.csv", robot=robot))]
        for part in ("train", "validation")
    )
    found = propose_thresholds(identify(robot, train).robot, train, validation=unseen)
    print(
        f"{folder.name}: {found.median_force:.0f} N stated (worst {found.worst_force:.0f}); "
        f"validation reaches {found.validation_usage:.0%} of a threshold"
    )


def cost(duration: float) -> None:
    """Time a long recording of seven joints at 1 kHz: one round trip, again and again."""
    loop = thresholds.rig("xarm7", "rough", MEASURED)
    trip = thresholds.free_run(loop, [*vendor_arms.targets("xarm7", 2), loop.plant.position])
    count = round(duration / loop.plant.period)
    tables = {
        name: np.resize(getattr(trip.recording, name), (count, 7))
        for name in ("positions", "velocities", "efforts")
    }
    long = replace(trip.recording, times=np.arange(count) * loop.plant.period, **tables)
    start = time.process_time()
    propose_thresholds(loop.robot, [Run(long)])
    print(f"{duration:g} s of 7 joints at 1 kHz: {time.process_time() - start:.1f} s of CPU")


def main() -> None:
    """Run all parts; the real arms only where their recordings are at hand."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    for name in ("ur10",) if quick else ("ur10", "xarm7", "z1"):
        for case in list(CASES)[: 1 if quick else None]:
            closed_loop(name, case, *((2, 1) if quick else (8, 2)))
    for name, params in {
        "kuka_lwr4": {"effort_source": "joint_sensor"},
        "staubli_tx40": {},
    }.items():
        if not quick and (folder := SHARED / "recordings" / name).exists():
            real(folder, params)
    cost(60 if quick else 3600)


if __name__ == "__main__":
    main()
