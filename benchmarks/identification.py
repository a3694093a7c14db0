"""Identification: real recordings, calibration, made-up robots, the tutorial, and an hour.

All fits have default settings. Those of real recordings, the tutorial and the hour run through the
`dynamics` command, and are judged from what it writes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from identifying.calibration import calibration
from identifying.command import run, written
from identifying.recordings import recordings

from dynamics_node import Robot, Run, identify
from dynamics_node.report.table import Table
from support.identification import altered, effort_size, model_error, odd_robot, recorded, waves
from support.robots import CONFIG, FR3_ARM, SHARED, own_robot

MOST_MEMORY = 2e9  # [bytes]
PARTS = ("recordings", "calibration", "robots", "tutorial", "hour")


def robots(_: Path, quick: bool) -> bool:
    """Fit made-up recordings of altered robots, and compare with the truth on another motion."""
    demo = own_robot("demo_arm")
    cases = {
        "tree, mimic, prismatic": (odd_robot(), {}),
        "demo arm": (demo, {}),
        "slow": (demo, {"pace": 0.15, "duration": 60}),
        "fast": (demo, {"pace": 5, "duration": 4, "rate": 1000}),
        "noise of 30 %": (demo, {"noise": 0.3}),
        "joint sensors": (demo.with_parameters({"effort_source": "joint_sensor"}), {}),
        "current": (demo.with_parameters({"effort_source": "current"}), {}),
    }
    for name, values in (
        ("ur5e", {}),
        ("fr3_hand", {"joints": FR3_ARM}),
        ("gen3_robotiq_2f85", {}),
    ):
        if (path := SHARED / f"robots/{name}.urdf").exists():
            cases[name] = Robot.from_urdf(path, values), {}
    rows = []
    for name, (robot, options) in list(cases.items())[: 2 if quick else None]:
        truth = altered(robot)
        models = robot, identify(robot, [Run(recorded(truth, **options))]).robot
        before, after = (model_error(model, truth, options.get("pace", 1)) for model in models)
        rows.append((name, before, after, after / before))
    print(Table(("robot", "URDF [N m]", "identified", "ratio"), rows))
    return all(row[3] < 0.1 for row in rows)


def tutorial(scratch: Path, quick: bool) -> bool:
    """Excite, record, identify and run again; then find a payload with the identified model."""
    given = CONFIG / "demo_arm.urdf", "--params", CONFIG / "tutorial.yaml"
    better = scratch / "model/robot.urdf", "--params", scratch / "model/params.yaml"
    motion, test = scratch / "excite.csv", scratch / "test.csv"
    ranges = "--range", "shoulder=-1:1"
    run("excite", *given, *ranges, "--output", motion, *("--cycles", 1) * quick)
    run("excite", *given, *ranges, "--output", test, "--cycles", 1, "--seed", 1, "--speed", 0.35)
    run("simulate", *given, motion, "--output", scratch / "run.csv")
    run("identify", *given, scratch / "run.csv", "--output", scratch / "model")
    before, after = (
        1e3 * run("simulate", *model, test)["runs"][0]["overall_error"] for model in (given, better)
    )
    print(
        f"RMS tracking error: {before:.3g} mrad, then {after:.3g}: {before / after:.3g} times less."
    )
    center, rows = [0.03, -0.02, 0.1], []
    for seed in range(1, 2 if quick else 4):
        plant = "payload.mass=2", f"payload.center_of_mass={center}", f"simulation.seed={seed}"
        loaded = scratch / "loaded.csv"
        run("simulate", *better, test, *(f"--plant={item}" for item in plant), "--output", loaded)
        found = run("identify", *better, loaded, "--fit", "payload")["payload"]
        distance = np.linalg.norm(np.subtract(found["center_of_mass"], center))
        rows.append((seed, found["mass"], 50 * abs(found["mass"] - 2), 1e3 * float(distance)))
    print(Table(("noise seed", "payload [kg]", "off by [%]", "centre off by [mm]"), rows))
    return before >= 10 * after and all(row[2] <= 2 and row[3] <= 3 for row in rows)


def hour(scratch: Path, quick: bool) -> bool:
    """Identify from an hour at 1 kHz, with velocities, in a process of its own."""
    robot, minutes = own_robot("demo_arm"), 2 if quick else 60
    truth, rng, path = altered(robot), np.random.default_rng(0), scratch / "hour.csv"
    noise = 0.02 * effort_size(truth)
    fields = ("position", "velocity", "effort")
    with path.open("w") as file:
        print("time", *(f"{j}.{f}" for f in fields for j in robot.joints), sep=",", file=file)
        for minute in range(minutes):
            times = 60 * minute + np.arange(60_000) / 1000
            q, v, a = waves(truth, times)
            effort = truth.inverse_dynamics(q, v, a) + noise * rng.normal(size=q.shape)
            np.savetxt(file, np.column_stack([times, q, v, effort]), "%.8g", ",")
    words = ["identify", CONFIG / "demo_arm.urdf", path, "--params", CONFIG / "demo_arm.yaml"]
    code = (
        "import json, resource, sys; from dynamics_node.cli.main import main; "
        "status = main(sys.argv[1:]); used = resource.getrusage(resource.RUSAGE_SELF); "
        "print(json.dumps([status, used.ru_maxrss * 1024, used.ru_utime + used.ru_stime]))"
    )
    command = [sys.executable, "-c", code, *map(str, words), "--output", str(scratch / "hour")]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=3600)
    status, memory, seconds = json.loads(output.stdout.splitlines()[-1])
    if status:
        raise SystemExit(output.stderr)
    ratio = model_error(written(scratch / "hour"), truth) / model_error(robot, truth)
    print(
        f"{minutes} minutes at 1 kHz: {memory / 1e9:.2f} GB at most, {memory / MOST_MEMORY:.2f} of "
        f"the limit, in {seconds:.0f} s of CPU; the error is {ratio:.2g} of the URDF's."
    )
    return memory <= MOST_MEMORY


def main(argv: list[str] | None = None) -> int:
    """Run the parts. The status is 1 if one misses its target."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a little of each part")
    parser.add_argument("--only", choices=PARTS, action="append", help="run this part alone")
    arguments = parser.parse_args(argv)
    parts = dict(zip(PARTS, (recordings, calibration, robots, tutorial, hour), strict=True))
    met = True
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.only or PARTS:
            met &= parts[name](Path(scratch), arguments.quick)
            print(flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
