"""Jerk, deceleration and approach speed in retimed plans, stops and streams; and stops at large."""

import argparse
import itertools
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import check, retime
from dynamics_node.analysis.feasibility import SINGLE_PASS
from dynamics_node.control.references.reference import Reference
from dynamics_node.control.references.source import CurveSource
from dynamics_node.control.ros2_control.braking_tail import BrakingTail
from dynamics_node.errors import NotReadyError
from dynamics_node.motion.pace import Pace
from dynamics_node.motion.pace_change import PaceChange, stop_along
from dynamics_node.motion.stopping import stop_from
from dynamics_node.steps import at_once
from support import motion_limits, paths, planners, streams, vendor_arms
from support.moves import link, move
from support.robots import own_robot

NAMES = tuple(vendor_arms.ARMS)
BIG_JOINTS = ("base_yaw", "shoulder", "elbow")
STOPS: dict[str, Callable[..., Any]] = {
    "along the path": stop_along,
    "straight": lambda robot, curve, moment: stop_from(robot, curve.sample(moment)),
}


def show(label: str, usages: list[dict[str, float]]) -> None:
    """Print the worst of some dense measures."""
    cells = (f"{kind} {share:.4f}" for kind, share in motion_limits.worst(usages).items())
    print(f"{label}, {len(usages)}:", ", ".join(cells), flush=True)


def s_curves(quick: bool) -> None:
    """Compare retimed moves with the closed form, and check that form's own samples."""
    ratios, added = [], []
    for bounds in itertools.product([0.5, 1.5, 5], [2, 10], [50] if quick else [5, 50, 500, 5000]):
        names = ("max_velocity", "max_acceleration", "max_jerk")
        robot = link(level=True, **dict(zip(names, bounds, strict=True)))
        ratios.append(retime(robot, move(0, 1, 1)).times[-1] / planners.s_curve(*bounds).x[-1])
        for step in (0.1, 0.01, 0.001):
            plan = planners.jerk_limited(robot, [0.0], [1.0], step).trajectory
            verdict = check(robot, plan)
            added.append(verdict.duration - plan.times[-1] if verdict.feasible else np.inf)
    print(f"Retimed over closed form, {len(ratios)}: {np.median(ratios):.4f}, {max(ratios):.4f}")
    print(f"Sampled S-curves, {len(added)}: pass at most {max(added):.3f} s longer")


def plans(names: tuple[str, ...], seeds: int, count: int) -> None:
    """Retime paths that touch the position limits, and stop and slow them at random moments."""
    found: dict[str, list[dict[str, float]]] = {}
    costs = []
    for (index, name), seed in itertools.product(enumerate(names), range(seeds)):
        robot, rng = motion_limits.arm(name, 10 * index + seed), np.random.default_rng(seed)
        path = paths.untimed(robot, motion_limits.poses(robot, rng, 2 + seed % 3))
        curve = retime(robot, path).curve()
        curves = [("Retimed", curve)]
        (reference := Reference(robot)).follow(CurveSource(curve, 0.0))
        for moment in rng.uniform(0, curve.end, count):
            curves += [(f"Stops {how}", stop(robot, curve, moment)) for how, stop in STOPS.items()]
            began = time.process_time()
            tail = at_once(BrakingTail.plan(robot, reference, moment))
            costs.append(time.process_time() - began)
            before, after = rng.permutation([rng.choice([0.0, 0.5]), 1.0])
            change = PaceChange(robot, curve, Pace.steady(before, moment), after or 0.3).motion()
            curves += [("Tails", motion_limits.tail_curve(tail)), ("Overrides", change)]
        for label, own in curves:
            found.setdefault(label, []).append(motion_limits.usage_of(robot, own))
    for label, usages in found.items():
        show(label, usages)
    print("A tail takes {:.1f} ms, at most {:.1f}".format(*1e3 * np.percentile(costs, [50, 100])))


def live(names: tuple[str, ...], seeds: int) -> None:
    """Send hostile streams, twists and pose targets to a simulated arm."""
    senders = {
        "Streams": ("computed_torque", lambda rig, rng: streams.hostile(rig, rng, 8.0)),
        "Jogs": ("computed_torque", lambda rig, rng: motion_limits.jog_about(rig, rng, 5)),
        "Poses": ("operational_space", lambda rig, rng: motion_limits.aim_about(rig, rng, 5)),
    }
    for label, (mode, send) in senders.items():
        usages, faults = [], 0
        for (index, name), seed in itertools.product(enumerate(names), range(seeds)):
            rig = motion_limits.rig(name, 10 * index + seed, mode=mode, **{"simulation.rate": 250})
            with suppress(NotReadyError):
                send(rig, np.random.default_rng(seed))
                rig.run(2.0)
            usages.append(motion_limits.usage_in(rig))
            faults += bool(rig.fault)
        show(f"{label} with {faults} faults", usages)


def other_stops(names: tuple[str, ...], seeds: int, count: int) -> None:
    """Judge stops by the check, on arms without those three kinds."""
    rates = own_robot("demo_arm", **{f"actuators.{x}.max_effort_rate": 400.0 for x in BIG_JOINTS})
    robots = {
        "acceleration": own_robot("demo_arm", **{"actuators.all.max_acceleration": 5.0}),
        "payload": own_robot(
            "demo_arm", **{"payload.mass": 3.0, "actuators.all.max_acceleration": 500.0}
        ),
        "effort rate": rates,
        "effort rate, little friction": rates.with_parameters(
            {f"actuators.{x}.coulomb_friction": 0.5 for x in BIG_JOINTS}
        ),
    }
    robots |= {x: vendor_arms.bare(x, **{"actuators.all.max_acceleration": 8.0}) for x in names}
    for label, robot in robots.items():
        over: dict[str, list[Any]] = {how: [] for how in STOPS}
        for seed in range(seeds):
            rng = np.random.default_rng(seed)
            path = paths.trajectory_along(robot, paths.random_path(robot, rng))
            curve = retime(robot, path).curve().slowed(1 + 0.1 * (seed % 2))
            for moment, how in itertools.product(rng.uniform(0, curve.end, count), STOPS):
                stop, cold = STOPS[how](robot, curve, moment), np.full(curve.width, 25.0)
                over[how].append(
                    check(robot, stop, limits=SINGLE_PASS, temperature=cold).violations
                )
        for how, each in over.items():
            items = sorted(itertools.chain(*each), key=lambda item: item.usage)
            worst = {item.limit: round(item.usage, 4) for item in items}
            print(f"{label}, {how}: {sum(map(bool, each))} of {len(each)} over", worst, flush=True)


def main() -> None:
    """Print the largest share of each limit that is used."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one arm, and few runs")
    quick = parser.parse_args().quick
    names, seeds, count = (NAMES[:1], 1, 3) if quick else (NAMES, 6, 50)
    s_curves(quick)
    plans(names, seeds, count)
    live(names, (seeds + 1) // 2)
    other_stops(names, seeds, count)


if __name__ == "__main__":
    main()
