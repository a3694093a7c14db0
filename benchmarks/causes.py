"""Likely causes: faults planted into recordings, against those that `validate` names.

The simulated arms are vendors' URDFs, whose links are 10 to 30 % off and whose drives have
friction, offsets and rotors that the files lack. The baseline of each row is the row "nothing".
"""

import argparse
import itertools
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Robot
from dynamics_node.arrays import wrapped
from dynamics_node.files.recordings import read_recording
from dynamics_node.identification.causes import MISREADINGS
from dynamics_node.motion.recording import Recording
from dynamics_node.report.table import Table
from support import planted
from support.planted import Plant
from support.robots import SHARED
from support.stand_ins import example_urdf

KINDS = (*MISREADINGS, "encoder_offset", "coupling")
OFFSETS = (0.05, 0.1, 0.3, 1.0, 3.0)  # [rad]
SPREADS = (0.1, 0.2, 0.3)
RECORDINGS = {
    "kuka_lwr4": ("robot.urdf", "train.csv", "validation.csv"),
    "staubli_tx40": ("robot.urdf", "train.csv", "validation.csv"),
    "ur10_bags": ("", "ur10_exciting_trajectory.db3", "validation"),
}
PARTS = ("confusion", "offsets", "recordings")


def singles(robot: Robot, rng: np.random.Generator) -> dict[str, Plant]:
    """Return a fault of each sort, at random joints."""
    count = len(robot.joints)
    inner, joint = int(rng.integers(1, count - 1)), int(rng.integers(count))
    pair = sorted(rng.choice(count, 2, replace=False).tolist())
    wrist, yaw = (count - 2, count - 1), rng.uniform(0, 360)
    return {
        "nothing": Plant(),
        "payload": planted.payload(rng.uniform(0.05, 0.3)),
        "coupled motors": planted.coupling(wrist, [1, 0, 1, 1]),
        "differential's motors": planted.coupling((count - 3, count - 2), [1, 1, 1, -1], True),
        "garbage channel": planted.garbage(joint),
        "sign": planted.sign(joint),
        "all signs": planted.sign(*range(count)),
        "direction": planted.direction(inner),
        "position alone": planted.direction(inner, effort=1),
        "swapped joints": planted.swapped(*pair),
        "swapped efforts": planted.swapped(*pair, motion=False),
        "amperes": planted.current(1 / rng.uniform(5, 15, count)),
        "milliamperes": planted.current(1000 / rng.uniform(5, 15, count)),
        "percent": planted.current(planted.rated(robot)),
        "gravity removed": planted.weightless(),
        "wall": planted.mount(planted.tilted(90, yaw)),
        "ceiling": planted.mount(planted.tilted(180)),
        "tilt of 3 to 10°": planted.mount(planted.tilted(rng.uniform(3, 10), yaw)),
        "any tilt": planted.mount(planted.tilted(rng.uniform(10, 170), yaw)),
        "offset of 0.3 to 3": planted.offset(inner, rng.choice([-1, 1]) * rng.uniform(0.3, 3)),
        "offset near π": planted.offset(inner, np.pi + rng.uniform(-0.1, 0.1)),
    }


def cases(robot: Robot, rng: np.random.Generator, pairs: int) -> Iterator[tuple[str, str, Plant]]:
    """Yield each single fault and some pairs, with their row and their name."""
    first, second = singles(robot, rng), singles(robot, rng)
    yield from ((name, name, plant) for name, plant in first.items())
    # In this order, the second of a pair is planted on top of the first as a driver would.
    order = ["payload", "coupled motors", "wall", "ceiling", "offset of 0.3 to 3", "offset near π"]
    order += ["direction", "sign", "amperes", "swapped joints"]
    every = [
        (one, other)
        for one, other in itertools.combinations(order, 2)
        if not {x[0] for x in first[one].expected} & {x[0] for x in second[other].expected}
    ]
    for one, other in rng.permutation(every)[:pairs]:
        yield "two at once", f"{one} + {other}", first[one] + second[other]


class Tally:
    """The confusion matrix."""

    def __init__(self) -> None:
        self.rows: dict[str, Counter] = defaultdict(Counter)
        self.seconds: list[float] = []

    def add(self, row: str, case: str, robot: Robot, recording: Recording, plant: Plant) -> None:
        """Count what is named for one recording, and print it if any of that was not planted."""
        start = time.process_time()
        causes = planted.causes_of(robot, recording)
        named = planted.faults(robot, causes)
        self.seconds.append(time.process_time() - start)
        flips, true = (
            {j for kind, js in x if kind == "sign" for j in js} for x in (named, plant[0])
        )
        wrong = {x for x in named - plant.expected if x[0] != "sign"}
        self.rows[row].update({cause.kind for cause in causes})
        self.rows[row].update(tries=1, exact=named == plant.expected, wrong=bool(wrong))
        if flips - true:  # it may have said that the position could be the flipped one
            either = any(x.kind == "sign" and "direction" in x.alternatives for x in causes)
            self.rows[row]["either" if either else "flips"] += 1
        if wrong or flips - true:
            print(f"{case}: planted {sorted(plant.expected)}, named {sorted(named)}", flush=True)

    def report(self) -> bool:
        """Print the matrix, and return whether no sign was wrongly to be flipped."""
        columns = ("tries", "exact", "wrong", "flips", "either", *KINDS)
        header = ("planted", "tries", "just that", "another", "wrong sign", "or direction", *KINDS)
        print(Table(header, [(x, *(int(row[y]) for y in columns)) for x, row in self.rows.items()]))
        print(
            f"CPU: {np.median(self.seconds):.2f} s in the median, {max(self.seconds):.2f} at most."
        )
        return not any(row["flips"] for row in self.rows.values())


def confusion(quick: bool) -> bool:
    """Plant each fault, and pairs, into each arm. Every third is slow, and has joint sensors."""
    tally = Tally()
    for seed, name in enumerate(planted.ARMS[:1] if quick else planted.ARMS * 2):
        sensors = seed % 3 == 2
        robot = planted.arm(name)
        robot = robot.with_parameters({"effort_source": "joint_sensor"}) if sensors else robot
        options = {"pace": 0.3, "duration": 30, "rate": 50} if sensors else {}
        every = cases(robot, np.random.default_rng(seed), 8)
        for row, case, plant in itertools.islice(every, 0, None, 8 if quick else 1):
            recording = plant.recording(robot, seed, SPREADS[seed // 2 % 3], **options)
            tally.add(row, f"{name}, seed {seed}, {case}", robot, recording, plant)
    return tally.report()


def offset_row(robot: Robot, record: Callable, sizes: tuple) -> tuple[list[str], int]:
    """Return for each size how often the joint is found, and how many others were named."""
    cells, wrong = [], 0
    for size in sizes:
        errors, joints = [], range(1, len(robot.joints) - 1)
        for joint in joints:
            plant = planted.offset(joint, true := size * (-1) ** joint)
            causes = planted.causes_of(robot, record(plant, joint))
            wrong += bool(planted.faults(robot, causes) - plant.expected)
            key = f"actuators.{robot.joints[joint]}.encoder_offset"
            errors += [
                abs(wrapped(x.parameters[key] - true)) for x in causes if key in x.parameters
            ]
        cells.append(
            f"{len(errors)}/{len(joints)}" + f" ±{max(errors, default=0):.2f}" * bool(errors)
        )
    return cells, wrong


def offsets(quick: bool) -> bool:
    """Plant offsets at each joint but the first and last. Cells: found, and the worst error."""
    rows, sizes = [], OFFSETS[2:3] if quick else OFFSETS
    for index, name in enumerate(planted.ARMS[:1] if quick else planted.ARMS):
        robot = planted.arm(name)

        def record(plant: Plant, joint: int, robot: Robot = robot, index: int = index) -> Recording:
            return plant.recording(robot, 100 + 10 * index + joint, SPREADS[(index + joint) % 3])

        cells, wrong = offset_row(robot, record, sizes)
        rows.append((name, *cells, wrong))
    print(Table(("arm", *(f"{size:g} rad" for size in sizes), "another named"), rows))
    return not any(row[-1] for row in rows)


def recordings(quick: bool) -> bool:
    """Plant faults into real recordings; a mount, by stating the wrong gravity."""
    tally, rows, sizes = Tally(), [], OFFSETS[2:3] if quick else OFFSETS
    for seed, (name, (urdf, *files)) in enumerate(list(RECORDINGS.items())[: 1 if quick else None]):
        if not (folder := SHARED / "recordings" / name).exists():
            print(f"{name} is absent; see DYNAMICS_NODE_TEST_DATA.")
            continue
        robot = Robot.from_urdf(folder / urdf if urdf else example_urdf("ur10_robot.urdf"))
        real = [read_recording(folder / file, robot.joints) for file in files]
        for recording in real[: 1 if quick else None]:
            plant_into(tally, name, robot, recording, np.random.default_rng(seed), quick)
        cells, wrong = offset_row(robot, lambda x, _, run=real[0]: x.edited(run, None), sizes)
        rows.append((name, *cells, wrong))
    print(Table(("recording", *(f"{size:g} rad" for size in sizes), "another named"), rows))
    return not rows or tally.report()


def plant_into(
    tally: Tally, name: str, robot: Robot, real: Recording, rng: np.random.Generator, quick: bool
) -> None:
    """Count each single fault that can be planted after the fact."""
    for row, plant in list(singles(robot, rng).items())[:: 8 if quick else 1]:
        if plant.expected == {("mount", ())}:
            stated = plant.changes[0](robot)
            tally.add(row, f"{name}, {row}", stated, real, plant)
        elif not plant.changes:
            tally.add(row, f"{name}, {row}", robot, plant.edited(real, robot), plant)


def main(argv: list[str] | None = None) -> int:
    """Run the parts. The status is 1 if one gives wrong advice."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a little of each part")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone")
    arguments = parser.parse_args(argv)
    parts = dict(zip(PARTS, (confusion, offsets, recordings), strict=True))
    met = True
    for name in arguments.only or PARTS:
        met &= parts[name](arguments.quick)
        print(flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
