"""How far verdicts can be trusted, and what a check costs.

python benchmarks/verdicts.py [--quick] [--only accuracy|speed]
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Trajectory
from dynamics_node.analysis.feasibility import check
from dynamics_node.report.table import Table
from support.mujoco_robot import MujocoRobot
from support.robots import CONFIG, DEMO_HOME, own_robot
from support.verdicts import KINDS, Trial, trial

ROBOTS = ("one_link", "two_link", "demo_arm")
ALLOWED = 1e-3  # by which the dense evaluation may contradict a "feasible"


def campaign(count: int) -> Iterator[Trial]:
    """Yield seeded trials. Braking costs the dense evaluation most, so only some check it."""
    models = [((CONFIG / f"{name}.urdf").read_text(), own_robot(name).joints) for name in ROBOTS]
    for seed in range(count):
        yield trial(*models[seed % len(models)], seed, braking=seed % 25 == 0)


def accuracy(trials: Sequence[Trial]) -> bool:
    """Print how verdicts compare with the dense evaluation, and tell whether all hold."""
    truth = np.array([max(item.usage.values()) for item in trials])
    passed = np.array([item.verdict.feasible for item in trials])
    contradicted = int((passed & (truth > 1 + ALLOWED)).sum())
    print(f"{len(trials)} trajectories on {', '.join(ROBOTS)}: {passed.sum()} feasible")
    print(f"dense grid over the check's, at least: {min(item.density for item in trials):.0f}")
    print(f"'feasible' contradicted by more than {ALLOWED:.1%}: {contradicted}")
    print(f"highest dense usage among the feasible: {truth[passed].max():.6f}")
    print(f"lowest dense usage among the infeasible: {truth[~passed].min():.6f}")
    print(f"energy, largest error: {max(abs(item.energy_error) for item in trials):.4%}")
    errors: dict[str, list[float]] = {kind: [] for kind in KINDS}
    for item in trials:
        for (_, kind), error in item.errors().items():
            errors[kind].append(100 * error)
    rows = [[kind, len(x), max(0.0, -min(x)), max(0.0, *x)] for kind, x in errors.items()]
    print(Table(["limit", "margins", "most under [%]", "most over [%]"], rows))
    return not contradicted


def speed(samples: int, repeats: int) -> None:
    """Print the check's CPU time beside that of a bare ``mj_inverse`` loop."""
    robot = own_robot("demo_arm")
    times, rates = np.arange(samples) * 1e-3, np.array([1.0, 1.3, 1.7, 2.0, 2.3, 3.0])
    sine, cosine = np.sin(np.outer(times, rates)) / 2, np.cos(np.outer(times, rates)) / 2
    q, v, a = DEMO_HOME + sine, rates * cosine, -(rates**2) * sine
    long = Trajectory(robot.joints, times, q, v, a)
    short = Trajectory(robot.joints, np.array([0, 1.5]), q[[0, 600]], 0 * v[:2], 0 * a[:2])
    plant = MujocoRobot((CONFIG / "demo_arm.urdf").read_text(), robot.joints)
    model, data, inverse = plant.model, plant.data, plant.mujoco.mj_inverse

    def loop() -> None:
        position, velocity, acceleration = data.qpos, data.qvel, data.qacc
        for position[:], velocity[:], acceleration[:] in zip(q, v, a, strict=True):
            inverse(model, data)

    basic = ("position", "velocity", "peak_effort")
    runs: dict[str, Callable[[], object]] = {
        f"mj_inverse loop, {samples:,} samples": loop,
        "position, velocity, effort and energy of those": lambda: check(robot, long, limits=basic),
        "all nine limits of those": lambda: check(robot, long),
        "position, velocity, effort and energy of one move": lambda: check(
            robot, short, limits=basic
        ),
        "all nine limits of one move": lambda: check(robot, short),
    }
    best = dict.fromkeys(runs, np.inf)
    for _ in range(repeats):  # in turns, so that a busy moment hits all alike
        for name, run in runs.items():
            start = time.process_time()
            run()
            best[name] = min(best[name], time.process_time() - start)
    baseline = next(iter(best.values()))
    rows = [[name, 1e3 * seconds, seconds / baseline] for name, seconds in best.items()]
    print(Table(["demo_arm", "CPU [ms]", "over the loop"], rows))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the campaign and the timings. The exit status is 1 if a verdict is contradicted."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="30 trajectories, 20,000 samples")
    parser.add_argument("--only", choices=("accuracy", "speed"))
    arguments = parser.parse_args(argv)
    sound = arguments.only == "speed" or accuracy([*campaign(30 if arguments.quick else 1000)])
    if arguments.only != "accuracy":
        speed(*((20_000, 2) if arguments.quick else (100_000, 5)))
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
