"""Streamed targets and the speed override on vendor arms: lag, error, limits and the path."""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import retime
from dynamics_node.errors import NotReadyError
from support import paths, streams
from support import vendor_arms as arms

NAMES = ("ur10", "xarm7", "z1")
RATE = {"simulation.rate": 500}
SENDERS = {
    "steady": {},
    "jitter, 5 % lost": {"jitter": 0.4, "loss": 0.05},
    "jitter, 10 % lost, stamps, velocities": {
        "jitter": 0.4,
        "loss": 0.1,
        "stamped": True,
        "velocities": True,
    },
}


def limited(name: str) -> dict[str, float]:
    """Return the limits that a URDF lacks. The effort rate is near an FR3's, for its size."""
    robot = arms.bare(name)
    peaks = zip(robot.joints, robot.limits.peak_effort, strict=True)
    rates = {f"actuators.{joint}.max_effort_rate": 12 * peak for joint, peak in peaks}
    return rates | {"actuators.all.max_acceleration": 8.0}


def wave(name: str, model: dict[str, Any], rate: int, duration: float, **sender: Any) -> Any:
    """Return the plant's lag and its worst joint's RMS error; infinite after a fault."""
    rig, signal = arms.rig(name, RATE | model), streams.wave(np.array(arms.ARMS[name].home))
    try:
        sent = streams.send(rig, signal, rate, duration, seed=NAMES.index(name), **sender)
    except NotReadyError:
        return np.inf, np.inf
    return streams.lag_and_error(signal, *sent, since=3.0)


def usage(rig: Any) -> float:
    """Return the most that the reference used of any limit on motion or effort."""
    q, v, a = rig.references
    used = paths.usage(rig.robot, np.arange(len(q)) * rig.plant.period, q, v, a)
    return float(max(used.values()))


def hostile(name: str, seed: int) -> tuple[float, float, bool]:
    """Return the usage, how far the reference passed a position limit, and if there was a fault."""
    changes = RATE | arms.identified(name) | {"stream.approach_speed": 9.0}
    rig = arms.rig(name, changes | (limited(name) if seed % 2 else {}))
    try:
        streams.hostile(rig, np.random.default_rng(seed), 10.0)
        rig.run(2.0)
    except NotReadyError:
        pass
    q, limits = rig.references[0], rig.robot.limits
    return usage(rig), max((q - limits.upper).max(), (limits.lower - q).max()), bool(rig.fault)


def overridden(name: str, seed: int) -> tuple[float, float, float, float]:
    """Run a fastest plan while the speed is changed at random.

    Returns:
        The usage, how far reference and plant left the path [rad], and the longest pause took [s].
    """
    rig, rng = (
        arms.rig(name, RATE | arms.identified(name) | limited(name)),
        np.random.default_rng(seed),
    )
    rig.run(0.3)
    points = np.vstack([rig.commands[-1].reference.position, arms.targets(name, 4, seed)])
    plan = retime(rig.robot, paths.untimed(rig.robot, points), scale=0.9 if seed % 2 else 1.0)
    rig.controller.follow(plan)
    seen, longest = [], 0.0
    while seen == [] or rig.phase == "tracking":
        seen += rig.run(rng.uniform(0.02, 0.5), lambda: rig.plant.position)
        rig.retune(speed_scale=float(scale := rng.choice([0.0, 0.3, 0.7, 1.0, 1.0])))
        began = rig.time
        while not scale and rig.commands[-1].reference.velocity.any() and not rig.fault:
            seen += rig.run(rig.plant.period, lambda: rig.plant.position)
        longest = max(longest, rig.time - began)
    assert rig.fault is None, rig.fault
    path = plan.curve().sample(np.linspace(0, plan.times[-1], 50_000)).position
    off = [paths.furthest(np.array(x)[::3], path) for x in (rig.references[0, 160:], seen)]
    return usage(rig), *off, longest


def main() -> None:
    """Print the worst over the arms."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one arm, and short runs")
    quick = parser.parse_args().quick
    names, duration, seeds = (NAMES[:1], 5.0, 1) if quick else (NAMES, 15.0, 6)
    print("A wave of 0.3 rad at 2 rad/s: lag [ms] / RMS error without it [mrad]")
    cases = [(f"identified, {label}", arms.identified, how) for label, how in SENDERS.items()]
    lossy = SENDERS["jitter, 5 % lost"]
    cases += [
        ("bare and adapting, jitter, 5 % lost", lambda _: {"adaptation.enabled": True}, lossy),
        ("bare, jitter, 5 % lost", lambda _: {"safety.max_tracking_error": 1.0}, lossy),
    ]
    for label, model, sender in cases:
        cells = []
        for rate in (10, 50, 250):
            runs = [wave(name, model(name), rate, duration, **sender) for name in names]
            cells.append("{} Hz {:.0f} / {:.2f}".format(rate, *1e3 * np.max(runs, axis=0)))
        print(f"{label:50}", *cells, sep="   ", flush=True)
    runs = np.array([hostile(name, seed) for name in names for seed in range(seeds)])
    print(
        f"Hostile streams, {len(runs)} runs: at most {runs[:, 0].max():.3f} of a limit, "
        f"{runs[:, 1].max():.1e} rad past a position limit, {runs[:, 2].sum():.0f} faults"
    )
    runs = np.array([overridden(name, seed) for name in names for seed in range(seeds)])
    used, reference, plant, pause = runs.max(axis=0)
    print(
        f"Overrides, {len(runs)} fastest plans: at most {used:.4f} of a limit; off the path by "
        f"{1e3 * reference:.4f} mrad, the plant by {1e3 * plant:.2f}; longest pause {pause:.2f} s"
    )


if __name__ == "__main__":
    main()
