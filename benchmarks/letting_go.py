"""Bare vendor arms when states stop, when the process closes, and under a wrong payload."""

import argparse
import itertools
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Payload
from dynamics_node.control.execution.follower import FAULT_FADE
from dynamics_node.errors import InputError
from support import vendor_arms as arms

NAMES = ("ur10", "xarm7", "z1")
# Without adaptation, the bare wrist of a UR10 lags by more than the default allows.
SETTINGS = {"simulation.rate": 500, "safety.max_tracking_error": 1.0}
DURATION = 2.0  # [s] of a swing


def swinging(name: str, earlier: int, seed: int, share: float) -> Any:
    """Return an arm at this share of a swing of all joints, after ``earlier`` moves."""
    rig = arms.rig(name, SETTINGS)
    rig.run(0.5)
    *before, target = arms.targets(name, earlier + 1, seed)
    for pose in before:
        arms.move(rig, pose, DURATION)
    rig.move_to(target, DURATION)
    rig.run(share * DURATION)
    return rig


def coasting(*case: Any) -> tuple[float, float]:
    """Return the vertical axis's travel over that of ideal coasting, and any joint's excess."""
    rig, twin = swinging(*case), swinging(*case)
    for arm in (rig, twin):
        arm.deliver = lambda _: []
        while not arm.fault:
            arm.step()
    start, last, ideal = rig.plant.position, rig.commands[-1], twin.plant
    weight = ideal.robot.gravity_effort(last.state.position)
    for share in np.minimum(np.arange(0.0, 1.0, ideal.period) / FAULT_FADE, 1):
        ideal.step(weight + (last.effort - weight) * (1 - share**2 * (3 - 2 * share)))
    rig.run(1.0)
    ours, theirs = np.abs([rig.plant.position - start, ideal.position - start])
    return ours[0] / theirs[0], (ours - theirs).max()


def closing(*case: Any) -> tuple[float, float]:
    """Return the effort left beyond the weight, in dry frictions: on the vertical axis, on any."""
    rig = swinging(*case)
    rig.controller.close()
    while not rig.controller.settled:
        rig.step()
    while rig.controller.hold_open_loop(rig.plant.period):
        pass
    true, left = rig.plant.robot, rig.controller.command.effort
    push = np.abs(left - true.gravity_effort(rig.plant.position)) / true.drives.coulomb_friction
    return push[0], push.max()


def wrong_payload(mass: float, mode: str) -> str:
    """Return what becomes of an empty UR10 that is told of this mass."""
    rig = arms.rig("ur10", {"mode": mode}, loaded=False)
    start = rig.plant.position
    try:
        rig.controller.set_payload(Payload(mass, (0, 0, 0.1)))
    except InputError:
        return "refused"
    motion = np.abs(rig.run(2.0, lambda: (rig.plant.position - start, rig.plant.velocity)))
    travel, speed = motion.max(axis=(0, 2))
    return f"{rig.fault.kind if rig.fault else 'held'}, {travel:.2f} rad, {speed:.2f} rad/s"


def main() -> None:
    """Print median/largest of each figure."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds = 1 if parser.parse_args().quick else 3
    for measure, earlier in itertools.product((coasting, closing), (0, 2)):
        cases = itertools.product(NAMES, [earlier], range(seeds), (0.25, 0.5, 0.75))
        figures = np.array([measure(*case) for case in cases])
        columns = (f"{np.median(column):.2f}/{column.max():.2f}" for column in figures.T)
        print(f"{measure.__name__}, after {earlier} moves:", *columns, flush=True)
    for mode in ("computed_torque", "feedforward_pd", "gravity_compensation"):
        for mass in (5, 10, 20, 30, 500):
            print(f"{mode}, {mass} kg: {wrong_payload(mass, mode)}", flush=True)


if __name__ == "__main__":
    main()
