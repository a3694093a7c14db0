"""Plans shaped like MoveIt's: how many run, how near their path, and how much time is left.

The baseline is the plain curve through the same points. "Left" is what remains of MoveIt's
1.1 T + 0.5 s after the CPU time of the check and the motion; in closed loop, after the goal has
succeeded with a tolerance of 0.01 rad. The plants have rotors, friction, delay and noise.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Robot, Trajectory, check, retime
from dynamics_node.analysis.admission import Admission, Start
from dynamics_node.analysis.feasibility.smoothing import DECIDING
from dynamics_node.control.execution.dispatch import Dispatcher
from dynamics_node.control.execution.goal import Goal, Status
from dynamics_node.errors import NoSolutionError
from dynamics_node.motion.curve import Point
from dynamics_node.motion.sampled_plan import preload
from dynamics_node.report.table import Table
from support import planners, vendor_arms
from support.robots import FR3_ARM, FR3_HOME, shared_robot
from support.three_ways import WAYS
from support.trajectory_controller import PERIOD

Planner = Callable[[Robot, np.ndarray, float], planners.Plan]

VENDORS = ("ur10", "xarm7", "gen3")
SCALINGS = (1.0, 0.9, 0.5, 0.1)
ACCELERATION = {"actuators.all.max_acceleration": 5.0}  # [rad/s^2]
FR3_ACCELERATION = (15.0, 7.5, 10.0, 12.5, 15.0, 20.0, 20.0)


def arms() -> Iterator[tuple[str, Robot, np.ndarray]]:
    """Yield each arm's name, model and first pose."""
    fr3 = shared_robot("fr3_hand", joints=FR3_ARM)
    yield "fr3", fr3.with_limits(acceleration=FR3_ACCELERATION, effort_rate=1000.0), FR3_HOME
    for name in VENDORS:
        yield name, vendor_arms.bare(name, **ACCELERATION), np.array(vendor_arms.ARMS[name].home)


def plans(
    planner: Planner, robot: Robot, home: np.ndarray, scaling: float, count: int
) -> Iterator[planners.Plan]:
    """Yield plans through two to six waypoints, a third of them short."""
    for seed in range(count):
        poses = planners.waypoints(robot, home, 2 + seed % 5, seed, 0.7 if seed % 3 else 0.2)
        yield planner(robot, poses, scaling)


def offline(planner: Planner, count: int) -> Table:
    """Return what the controller's admission makes of the plans."""
    rows = []
    for name, robot, home in arms():
        for scaling in SCALINGS:
            plain, found = 0, []
            for trajectory, path in plans(planner, robot, home, scaling, count):
                plain += check(robot, trajectory.curve(), limits=DECIDING).feasible
                began, start = time.process_time(), Start(Point.at_rest(home))
                try:
                    curve = Admission(robot, trajectory).admit(start, 0 * home).curve
                except NoSolutionError as error:
                    print(f"{name} at {scaling}: {error}", file=sys.stderr)
                    continue
                spent = time.process_time() - began
                times = np.linspace(0, 1, 2000)
                off = [
                    planners.off_path(x.sample(times * x.end).position, path)
                    for x in (curve, trajectory.curve())
                ]
                left = planners.allowed(trajectory) - curve.end - spent
                found.append([*off, curve.end - trajectory.times[-1], spent, -left])
            worst = np.round(1e3 * np.max(found, axis=0) * [1, 1, 1, 1, -1], 1)
            rows.append([name, scaling, count, plain, len(found), *worst])
    header = ["arm", "scaling", "plans", "plain fits", "accepted", "off path [mrad]", "plain's"]
    return Table([*header, "longer [ms]", "check [ms]", "left [ms]"], rows)


def closed_loop(planner: Planner, count: int) -> Table:
    """Return how plans at full speed end, with the true model, a learned one and the bare URDF."""
    rows = []
    for name in VENDORS:
        home = np.array(vendor_arms.ARMS[name].home)
        true = vendor_arms.truth(name, loaded=False)
        models = {"true": true, "learned": {"adaptation.enabled": True}, "bare": {}}
        for way, model in (*((x, "true") for x in WAYS), ("direct", "learned"), ("direct", "bare")):
            rate = {} if way == "direct" else {"simulation.rate": 1 / PERIOD}
            robot = vendor_arms.bare(name, **ACCELERATION, **models[model], **rate)
            ends, rig = [], None
            for trajectory, _ in plans(planner, robot, home, 1.0, count):
                if model != "learned" or rig is None or rig.fault:
                    rig = WAYS[way](robot, home, plant=true)
                if model == "learned":
                    for target in (*vendor_arms.targets(name, 0 if ends else 4), home):
                        vendor_arms.move(rig, target)
                ends.append(run_goal(rig, trajectory))
            left, error = np.transpose(ends)
            done = left > 0
            worst = (1e3 * left[done].min(), 1e3 * error[done].max()) if done.any() else ("-", "-")
            rows.append([name, way, model, count, int(done.sum()), *worst])
    return Table(["arm", "way", "model", "plans", "in time", "left [ms]", "error [mrad]"], rows)


def slowing(planner: Planner, count: int) -> Table:
    """Return how plans for too high an acceleration end with slow_down; efforts bind too."""
    rows = []
    for name in VENDORS:
        home, true = np.array(vendor_arms.ARMS[name].home), vendor_arms.truth(name, loaded=False)
        settings = {"actuators.all.max_acceleration": 15.0, "safety.when_infeasible": "slow_down"}
        robot, found = vendor_arms.bare(name, **settings, **true), []
        for trajectory, path in plans(planner, robot.with_limits(acceleration=20), home, 1, count):
            began = time.process_time()
            curve = Admission(robot, trajectory).admit(Start(Point.at_rest(home)), 0 * home).curve
            spent = time.process_time() - began
            fastest = retime(robot, Trajectory.from_curve(robot.joints, curve)).times[-1]
            off = planners.off_path(curve.sample(np.linspace(0, curve.end, 2000)).position, path)
            left, error = run_goal(WAYS["direct"](robot, home, plant=true), trajectory)
            found.append(
                [left > -np.inf, 1e3 * (curve.end - fastest), 1e3 * off, 1e3 * error, spent]
            )
        rows.append([name, count, int(np.sum(found, axis=0)[0]), *np.max(found, axis=0)[1:]])
    header = ["arm", "plans", "reached", "over retime [ms]", "off path [mrad]", "error [mrad]"]
    return Table([*header, "CPU [s]"], rows)


def run_goal(rig: Any, trajectory: Trajectory) -> tuple[float, float]:
    """Return the time left [s], minus infinity if the goal fails, and the last error [rad]."""
    rig.run(0.3)
    dispatcher = Dispatcher(rig.robot, rig.controller)
    tolerance = [(name, 0.01, 0.0) for name in rig.robot.joints]
    began, started = time.process_time(), rig.time
    try:
        goal = Goal(dispatcher, trajectory, goal_tolerance=tolerance)
    except NoSolutionError as error:
        print(error, file=sys.stderr)
        return -np.inf, np.inf
    spent = time.process_time() - began
    while not (result := goal.judge(dispatcher.poll())):
        rig.run(0.02)
    left = planners.allowed(trajectory) - spent - (rig.time - started)
    error = np.abs(rig.plant.position - trajectory.positions[-1]).max()
    return left if result.status is Status.SUCCEEDED else -np.inf, error


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="1 plan for each row, not 20 and 5")
    quick = parser.parse_args().quick
    preload()
    print("Figures are the worst of each row.")
    print(offline(planners.time_optimal, 1 if quick else 20), end="\n\n")
    print(closed_loop(planners.time_optimal, 1 if quick else 5), end="\n\n")
    print(slowing(planners.time_optimal, 1 if quick else 5))


if __name__ == "__main__":
    main()
