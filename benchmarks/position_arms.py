"""The position relay's effort watch: false alarms, collisions and payloads.

The simulated arms follow 40 ms late, and have rotors, friction, noise and link masses that their
URDFs lack. The real recordings have no collisions, so pushes are added to their efforts.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Payload, Robot
from dynamics_node.control.contact.weighing import Finding
from dynamics_node.errors import NoSolutionError
from dynamics_node.motion.recording import Recording
from dynamics_node.report.table import Table
from support import effort_watch as trials
from support import vendor_arms

KINDS = ("bare", "identified")
PUSHES = (10, 20, 30, 50, 70, 100, 150, 200, 300, 500)  # [N]


def false_alarms(name: str, kind: str, moves: int) -> dict:
    """Make moves of 0.6 to 2 s, or as fast as the check allows, and stop every fourth."""
    rig, stops, warnings = trials.arm_rig(name, kind), 0, 0
    durations = np.random.default_rng(0).uniform(0.6, 2.0, moves)
    for index, target in enumerate(vendor_arms.targets(name, moves)):
        for duration in durations[index] * 1.2 ** np.arange(9):
            try:
                rig.move_to(target, duration)
                break
            except NoSolutionError:
                continue
        rig.run(duration / 2)
        if index % 4 == 3:
            rig.relay.stop()
        rig.run(duration, until=lambda: rig.relay.reference.resting)
        rig.run(0.4)
        stops, warnings = stops + bool(rig.relay.abort), warnings + bool(rig.warning())
    return {"moves": moves, "false stops": stops, "false warnings": warnings}


def collisions(name: str, kind: str, count: int) -> dict:
    """Run into a wall in moves of 2 s; the figures are medians."""
    hits, named = [], 0
    for seed in range(count):
        rig = trials.arm_rig(name, kind)
        hits += filter(None, [trials.hit_wall(rig, vendor_arms.targets(name, 1, seed)[0], 2.0)])
        named += bool(rig.relay.abort and rig.relay.abort.kind == "collision")
    force, delay, travel, speed = np.median(hits, axis=0) if hits else [np.nan] * 4
    return {
        "walls": count,
        "braked": len(hits),
        "as a collision": named,
        "speed [m/s]": speed,
        "force [N]": force,
        "delay [ms]": 1e3 * delay,
        "travel [mm]": 1e3 * travel,
    }


def payloads(name: str, kind: str) -> dict:
    """Find the least undeclared part that shows at rest; drop a declared one in a level move."""
    part, least = vendor_arms.part(name), [np.nan, np.nan]
    for mass in 0.1 * 1.4 ** np.arange(15):
        rig = trials.arm_rig(name, kind)
        rig.plant.set_payload(Payload(mass, part.center_of_mass))
        rig.run(0.45)
        if (weighing := rig.relay.efforts.weighing) and weighing.finding is Finding.WEIGHT:
            least = [mass, weighing.extra]
            break
    rig = trials.arm_rig(name, kind)
    part = replace(part, mass=2 * part.mass)
    rig.relay.set_payload(part)
    rig.plant.set_payload(part)
    rig.move_to(rig.theirs.setpoint + np.eye(len(rig.theirs.setpoint))[0], 1.5)
    rig.run(0.7)
    rig.plant.set_payload(Payload())
    rig.run(1.5)
    dropped = rig.relay.abort.kind if rig.relay.abort else "unseen"
    later = "missing" if "part is missing" in rig.warning() else "unseen"
    return {
        "least part [kg]": least[0],
        "weighed as [kg]": least[1],
        "dropped [kg]": part.mass,
        "in motion": dropped,
        "at rest": later,
    }


def least_push(robot: Robot, recording: Recording, start: float) -> float:
    """Return the least push against the tool's motion, rising over 50 ms, that shows in 0.1 s."""
    times = recording.times - recording.times[0]
    rows = (times > start - 1.5) & (times < start + 0.1)
    tables = {
        key: getattr(recording, key) for key in ("times", "positions", "velocities", "efforts")
    }
    part = replace(recording, **{key: x if x is None else x[rows] for key, x in tables.items()})
    before, after = (
        robot.frame_pose(q)[:3, 3]
        for q in recording.positions[times.searchsorted([start, start + 0.05])]
    )
    against = (before - after) / np.linalg.norm(before - after)
    for force in PUSHES:

        def push(time: float, q: np.ndarray, force: float = force) -> np.ndarray:
            share = np.clip((time - 1.5) / 0.05, 0, 1)
            return share and share * force * against @ robot.frame_jacobian(q)[:3]

        if (trials.replay(robot, part, push)[0] > 1.5).any():
            return force
    return np.inf


def real(name: str, kind: str, count: int) -> dict:
    """Replay a recording that the model was not fitted to."""
    robot, recording = trials.recorded_arm(name, kind)
    faults, mismatches = trials.replay(robot, recording)
    duration = recording.times[-1] - recording.times[0]
    pushes = [least_push(robot, recording, x) for x in np.linspace(1.6, 0.6 * duration, count)]
    return {
        "duration [s]": duration,
        "false stops": int((np.diff(faults, prepend=-1.0) > 0.3).sum()),
        "false mismatches": int((np.diff(mismatches, prepend=-1.0) > 0.3).sum()),
        "least push, median [N]": float(np.median(pushes)),
        "worst [N]": float(max(pushes)),
    }


def main() -> int:
    """Print a table for each part."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one arm and a few moves")
    parser.add_argument("--only", help="one of alarms, collisions, payloads and recordings")
    arguments = parser.parse_args()
    quick = arguments.quick
    parts = {
        "alarms": (vendor_arms.ARMS, lambda *case: false_alarms(*case, 2 if quick else 16)),
        "collisions": (vendor_arms.ARMS, lambda *case: collisions(*case, 1 if quick else 5)),
        "payloads": (vendor_arms.ARMS, payloads),
        "recordings": (trials.RECORDINGS, lambda *case: real(*case, 1 if quick else 5)),
    }
    for title in [arguments.only] if arguments.only else parts:
        (names, measure), rows = parts[title], []
        for name in list(names)[: 1 if quick else None]:
            try:
                rows += [{"arm": name, "model": kind} | measure(name, kind) for kind in KINDS]
            except pytest.skip.Exception as absent:
                print(absent.msg)
        print(f"{title.capitalize()}\n{Table.from_records(rows) if rows else ''}\n", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
