"""Adaptation on bare vendor arms: tracking, changing parts, drift, and the cost of a step."""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import ClosedLoop, Controller, Payload, Trajectory, Wrench
from support import vendor_arms as arms

NAMES = ("ur10", "xarm7", "z1")
ON = {"adaptation.enabled": True}
NOISY = {"simulation.position_noise": 1e-4, "simulation.velocity_noise": 0.01}


def unmodelled(name: str) -> dict[str, object]:
    """Return what adaptation has no term for: stiction, load friction and heavier links."""
    robot, plant = arms.bare(name), {"simulation.mass_scale": 1.05}
    for joint, peak in zip(robot.joints, robot.limits.peak_effort, strict=True):
        drive = {"stribeck_friction": 0.008 * peak, "friction_velocity": 0.002}
        plant[f"actuators.{joint}"] = drive | {"load_friction": 0.05}
    return plant


def figure(errors: ArrayLike) -> str:
    """Return RMS and largest error in mrad."""
    return f"{1e3 * np.sqrt(np.mean(np.square(errors))):.2f}/{1e3 * np.abs(errors).max():.2f}"


def mass_error(rig: ClosedLoop) -> str:
    """Return the learned mass's error in per cent of the true one."""
    return f"{100 * (rig.controller.robot.payload.mass / rig.plant.robot.payload.mass - 1):+.1f} %"


def tracking(name: str, moves: int) -> None:
    """Print the first move, the later ones, and those after a part was dropped and picked up."""
    rig = arms.rig(name, {"safety.max_tracking_error": 1.0})
    rig.run(0.5)
    print(name, "off:", figure([arms.move(rig, q) for q in arms.targets(name, 3)]))
    for label, plant in (("on", {}), ("noisy", NOISY), ("unmodelled", unmodelled(name))):
        rig = arms.rig(name, ON, plant)
        rig.run(0.5)
        errors = [arms.move(rig, target) for target in arms.targets(name, moves)]
        print(
            f"  {label}: first {figure(errors[0])}, from the fourth {figure(errors[3:])}, ", end=""
        )
        print(f"mass {mass_error(rig)}")
        if label == "noisy":
            targets = iter(arms.targets(name, 4, seed=1))
            for words, payload in (("dropped", Payload()), ("picked up", arms.part(name))):
                rig.plant.set_payload(payload)
                rig.run(0.5)
                first, second = (figure(arms.move(rig, next(targets))) for _ in range(2))
                print(f"    {words}: next move {first}, the one after {second}")
            print(f"    mass {mass_error(rig)}")


def drift(standing: float, creeping: float) -> None:
    """Print how far the values move at rest under pushes, and in a slow motion with noise."""
    rig = arms.rig("ur10", ON | {"simulation.rate": 250}, NOISY)
    for target in arms.targets("ur10", 4):
        arms.move(rig, target)
    rig.run(1.0)
    robot, rng = rig.controller.robot, np.random.default_rng(0)
    before = robot.learned.values
    for index in range(round(standing / 10)):
        rig.plant.wrenches = [Wrench(rng.uniform(-50, 50, 3))] * (index % 2)
        rig.run(10.0)
        rig.commands.clear()
    print(f"{standing:g} s at rest: changed by {np.abs(robot.learned.values - before).max():g}")
    rig.plant.wrenches = []
    for target in arms.targets("ur10", round(creeping / 15), seed=2):
        arms.move(rig, target, 15.0)
        rig.commands.clear()
    change = np.abs(robot.learned.values[10:] / before[10:] - 1).reshape(3, -1).max(axis=1)
    print(f"{creeping:g} s of 15 s moves: mass {mass_error(rig)}; drives by {change.round(3)}")
    print("  the next ordinary move:", figure(arms.move(rig, arms.targets("ur10", 1)[0], 2.0)))


def cost() -> None:
    """Print the time of a step in motion, on recorded states."""
    rig, target = arms.rig("xarm7", ON), arms.targets("xarm7", 1)[0]
    arms.move(rig, target, 3.0, rest=0.0)
    best = {}
    for adapts in (False, True) * 5:
        controller, times = Controller(arms.bare("xarm7", **{"adaptation.enabled": adapts})), []
        controller.enabled = True
        for index, command in enumerate(rig.commands):
            if index == 10:
                controller.follow(Trajectory(rig.robot.joints, [3.0], [target]))
            state, began = command.state, time.perf_counter()
            controller.step(1 + state.time, state.position, state.velocity)
            times.append(time.perf_counter() - began)
        best[adapts] = np.minimum(best.get(adapts, np.inf), times)
    off, on = (1e6 * best[adapts][20:] for adapts in (False, True))
    print(f"step, mean and p99 [µs]: off {off.mean():.0f}, {np.quantile(off, 0.99):.0f}; ", end="")
    print(f"on {on.mean():.0f}, {np.quantile(on, 0.99):.0f}; ratio {on.mean() / off.mean():.1f}")


def main(argv: Sequence[str] | None = None) -> None:
    """Print errors as RMS/largest, in mrad."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one arm, and a minute for an hour")
    quick = parser.parse_args(argv).quick
    for name in NAMES[: 1 if quick else None]:
        tracking(name, 4 if quick else 10)
    drift(*((60, 30) if quick else (3600, 600)))
    cost()


if __name__ == "__main__":
    main()
