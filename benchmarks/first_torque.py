"""The first torque on bare vendor arms at random poses: mistakes caught, and false alarms."""

import argparse
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node.errors import NotReadyError
from support import vendor_arms
from support.conventions import Miswired

MISTAKES = ("doubled gravity", "missing gravity", "reversed", "too strong", "too weak")
STRICT = {"safety.check_first_move": True}
# What a rightly declared arm may have besides: changes to the model, and to the plant.
VARIANTS: list[tuple[dict[str, Any], dict[str, Any]]] = [
    ({}, {}),
    ({"integral": True}, {}),
    ({"adaptation.enabled": True}, {}),
    ({"hardware_compensation.friction": True}, {}),
    ({"mode": "feedforward_pd"}, {}),
    ({"effort_source": "joint_sensor"}, {}),
    ({"hardware_compensation.gravity": True}, {}),
    ({"simulation.rate": 125, "bandwidth": 10}, {}),
    (
        {"simulation.rate": 1000},
        {"simulation.velocity_noise": 0.01, "simulation.effort_noise": 0.5},
    ),
    ({}, {"actuators.all.load_friction": 0.1}),
    ({}, {"simulation.delay": 0.008}),
    ({}, {"simulation.mass_scale": 1.1}),
    ({}, {"simulation.backlash": 0.001, "simulation.joint_stiffness": 10000}),
]


def arm_for(name: str, seed: int, mistake: str = "", **options: Any) -> Any:
    """Return an enabled arm near home; with an odd seed, it reports no efforts."""
    start = vendor_arms.targets(name, 1, seed)[0]
    arm = Miswired(name, mistake, efforts=seed % 2 == 0, start=start, **options)
    arm.controller.enable()
    return arm


def mistakes(label: str, cases: list[tuple[str, int, str]], **changes: bool) -> None:
    """Print the median and the worst of time, travel and speed, until caught and in all."""
    rows, resting = [], 0
    for name, seed, mistake in cases:
        arm = arm_for(name, seed, mistake, changes=changes)
        arm.run(0.6)
        if arm.fault is None:  # a joint that carries no weight shows nothing until it is to move
            arm.move_to(vendor_arms.ARMS[name].home, 1.5)
        arm.run(1.5)
        resting += np.abs(arm.plant.velocity).max() < 0.05
        if arm.caught:
            # On that move, the other joints travel by right.
            joints = arm.gain < 0 if mistake.startswith("joint") else slice(None)
            extents = np.array([arm.extent(arm.caught, joints), arm.extent(None, joints)])
            rows.append([1e3 * arm.caught * arm.plant.period, *(extents * [1e3, 1]).flat])
    pairs = zip(np.median(rows, axis=0), np.max(rows, axis=0), strict=True)
    figures = "".join(f"{f'{middle:.3g}/{most:.3g}':>13}" for middle, most in pairs)
    print(f"{label:16}{len(rows):4}/{len(cases):<3}{resting:5}{figures}", flush=True)


def false_alarms(poses: int) -> None:
    """Print how many rightly declared arms fault by this check, holding and on a first move."""
    cases = list(itertools.product(vendor_arms.ARMS, range(poses), VARIANTS))
    alarms = 0
    for name, seed, (changes, plant) in cases:
        arm = arm_for(name, seed, changes=changes | STRICT, plant=plant)
        arm.run(0.7)
        try:
            vendor_arms.move(arm, np.array(vendor_arms.ARMS[name].home), 1.0, 0.1)
        except NotReadyError:  # a fault has latched already
            arm.run(0.1)
        if arm.caught:
            alarms += 1
            print(f"  {name}, pose {seed}, {changes | plant}: {arm.fault.message}")
    print(f"False alarms: {alarms} of {len(cases)}")


def main() -> None:
    """Run it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    poses = 2 if parser.parse_args().quick else 6
    false_alarms(poses)
    units = ("ms", "mrad", "rad/s", "mrad in all", "rad/s in all")
    print(f"{'caught':>23}  rest" + "".join(f"{unit:>13}" for unit in units))
    for mistake in MISTAKES:
        mistakes(mistake, list(itertools.product(vendor_arms.ARMS, range(poses), [mistake])))
    singles = [
        (name, seed, f"joint {joint + 1}")
        for name, arm in vendor_arms.ARMS.items()
        for seed, joint in itertools.product(range(2), range(len(arm.home)))
    ]
    mistakes("any one joint", singles)
    mistakes("check_first_move", singles, **STRICT)


if __name__ == "__main__":
    main()
