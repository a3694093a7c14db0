"""Behind a real controller_manager: tracking beside a stock controller, switching, and real time.

The plants are the bare vendor arms of the tests, with rotors, friction, a part and 2 ms of delay.
"""

import argparse
import gc
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

import numpy as np

if not find_spec("controller_manager_msgs"):
    print("Skipped: this needs ros2_control, and the project built with colcon beside it.")
    sys.exit(0)

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from dynamics_node import Robot
from dynamics_node.arrays import Array
from dynamics_node.control.ros2_control.downstream import WAYS
from dynamics_node.motion.curve import Curve, Point
from support import vendor_arms
from support.cell import OURS, Cell, trajectory_controller
from support.pid_tuning import DURATION, REST, tune
from support.robots import DEMO_HOME, own_robot
from support.ros import Ros

# isort: split
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory

RATE = 500  # [Hz], in lockstep by /clock
SWITCHING_RATE = 200  # [Hz]; a plant on rclpy's executor keeps no faster pace
REAL_TIME_RATES = (500, 1000)  # [Hz]
# The plant's delay, and the cycle that our message waits for the manager.
LOOP = {"command_delay": 0.004, "state_timeout": 1.0}
STOCK = "stock"
GAINS = ("p", "i", "d", "ff_velocity_scale")
BANDWIDTHS = (20.0, 60.0)  # [rad/s]: our default, and about the most that this delay allows us


def true_robot(name: str) -> Robot:
    """Return the arm as it truly is, at home."""
    if name == "demo_arm":
        loaded = {"payload.mass": 2.0, "payload.center_of_mass": [0, 0, 0.1]}
        return cast(Robot, own_robot(name, **loaded, **{"simulation.initial_positions": DEMO_HOME}))
    home = {"simulation.initial_positions": vendor_arms.ARMS[name].home}
    robot: Robot = vendor_arms.bare(name, **vendor_arms.truth(name), **home)
    return robot


@contextmanager
def cell_for(name: str, rate: int = RATE, *, lockstep: bool = True) -> Iterator[Any]:
    """Give a domain with this arm in it."""
    with Ros(quiet=True) as ros, tempfile.TemporaryDirectory() as folder:
        yield Cell(ros, Path(folder), true_robot(name), rate, lockstep=lockstep)


def stock_controller(robot: Robot, gains: Array) -> Any:
    """Return the parameters of a stock controller with these rows of p, i, d and feedforward."""
    columns = (dict(zip(GAINS, column, strict=True)) for column in gains.T.tolist())
    return trajectory_controller(
        robot, ["effort"], gains=dict(zip(robot.joints, columns, strict=True))
    )


def track(cell: Any, taker: str, name: str, moves: int) -> str:
    """Make the moves; return RMS and largest true error of the first, and from the fourth on."""
    here, errors, chatter = np.array(vendor_arms.ARMS[name].home), [], []
    cell.run(1.5)
    for there in vendor_arms.targets(name, moves):
        start = cell.send(taker, here, there, DURATION, REST)
        cycles = cell.run(REST + DURATION)
        times = np.array(cell.times[cycles]) - start
        curve = Curve.between(Point.at_rest(here), Point.at_rest(there), DURATION)
        error = curve.sample(times.clip(0, DURATION)).position - cell.positions[cycles]
        errors.append(1e3 * error[times >= 0])
        chatter.append(np.diff(cell.efforts[cycles], axis=0))
        here = there
    first, later = (
        f"{np.sqrt(np.mean(part**2)):.2f}/{np.abs(part).max():.2f}"
        for part in (errors[0], np.vstack(errors[3:]))
    )
    if cell.status and "Fault" in cell.status.message:
        return f"  {cell.status.message.partition(';')[0]}"
    return f"{first:>14}{later:>14}{np.vstack(chatter).std(axis=0).max():>10.2f}"


def tuned(name: str, trials: int, bandwidth: float) -> Array:
    """Return and print the stock controller's gains."""
    gains: Array = tune(true_robot(name), vendor_arms.targets(name, 2), RATE, trials, bandwidth)
    print(f"{name}: stock gains by joint, up to {bandwidth:g} rad/s")
    for label, row in zip(GAINS, gains, strict=True):
        print(f"  {label}: {', '.join(f'{value:g}' for value in row)}", flush=True)
    return gains


def compare(name: str, stock: dict[float, Array], moves: int) -> None:
    """Print the tracking of the stock controller, and of ours in the guarded way."""
    robot = vendor_arms.bare(name, **LOOP)
    print(f"{'RMS/largest [mrad]':36}{'first move':>14}{'fourth on':>14}{'N m/cycle':>10}")
    for bandwidth, gains in stock.items():
        with cell_for(name) as cell:
            cell.start_manager({STOCK: stock_controller(robot, gains)})
            cell.switch([STOCK])
            label = f"stock PID, up to {bandwidth:g} rad/s"
            print(f"{label:36}{track(cell, STOCK, name, moves)}", flush=True)
    for bandwidth in BANDWIDTHS:
        for learns in (False, True):
            model = robot.with_parameters({"bandwidth": bandwidth, "adaptation.enabled": learns})
            with cell_for(name) as cell:
                cell.start_manager({OURS: cell.downstream(model, "guarded")})
                cell.start_node(model, "guarded", **{"safety.check_holding_effort": learns})
                cell.enable()
                cell.switch([OURS])
                cell.await_status("Holding")
                label = f"guarded, {bandwidth:.0f} rad/s, adaptation {'on' if learns else 'off'}"
                print(f"{label:36}{track(cell, cell.node, name, moves)}", flush=True)


def switch_over(name: str, rounds: int) -> None:
    """Print how far the arm moves, and its effort steps, on a switch from a stock PID on efforts.

    It runs in real time, as a race decides. The model is exact, so that the sag of a wrong one does
    not hide the switch.
    """
    rate = SWITCHING_RATE
    loop = LOOP | {"command_delay": 3 / rate, "downstream.horizon": 0.1}
    robot = true_robot(name).with_parameters(loop)
    with cell_for(name, rate, lockstep=False) as cell:
        ours = cell.downstream(robot, "guarded")
        gains = {joint: pd | {"i": 4 * pd["p"]} for joint, pd in ours["gains"].items()}
        cell.start_manager({OURS: ours, STOCK: ours | {"gains": gains}})
        cell.start_node(robot, "guarded")
        cell.enable()
        cell.switch([STOCK])
        cell.run(8.0)  # Fast DDS stalls the manager in the first seconds
        for asap in (False, True):
            figures = []
            for _ in range(rounds):
                held = np.mean(cell.efforts[cell.run(1.0)][-50:], axis=0)
                first = len(cell.times) - 1
                cell.switch([OURS], [STOCK], asap=asap)
                cell.run(0.5)
                moved = np.abs(np.array(cell.positions[first:]) - cell.positions[first]).max()
                steps = np.abs(np.array(cell.efforts[first:]) - held).max(axis=1)
                gap = np.diff(cell.times[first:]) @ (steps[:-1] > np.abs(held).max() / 2)
                figures.append([1e3 * moved, steps.max(), 1e3 * gap])
                cell.switch([STOCK], [OURS])
            middle, most = np.median(figures, axis=0), np.max(figures, axis=0)
            print(
                f"{name}, activate_asap {asap}: {np.count_nonzero(figures, axis=0)[2]} of {rounds} "
                f"lose the effort; median/largest {middle[0]:.2f}/{most[0]:.2f} mrad, "
                f"{middle[1]:.1f}/{most[1]:.1f} N m for {middle[2]:.0f}/{most[2]:.0f} ms",
                flush=True,
            )


def in_real_time(way: str, rate: int, moves: int) -> str:
    """Return the demo arm's tracking with an exact model, and the cycles that were missed.

    A cycle is *lost* if the plant got no message of the manager for it, and *stale* if no new
    command of ours came during it. Both are counted in the plant's process, over all moves.
    """
    loop = {"command_delay": 3 / rate, "state_timeout": 1.0}
    loop["safety.check_first_torque"] = False  # the plant lags while it waits for the switch
    robot = true_robot("demo_arm").with_parameters(loop)
    with cell_for("demo_arm", rate, lockstep=False) as cell:
        cell.start_manager({OURS: cell.downstream(robot, way)})
        cell.start_node(robot, way, **{"black_box.directory": str(cell.folder)})
        if way == "relay":
            cell.ros.spin_until(lambda: "Ready" in cell.process.output)
        else:
            cell.enable()
        cell.switch([OURS], asap=False)
        kind, topic = JointTrajectory, f"{OURS}/joint_trajectory"
        if way == "direct":
            kind, topic = Float64MultiArray, f"{OURS}/commands"
        ours = cell.ros.node.create_subscription(
            kind, topic, lambda _: None, qos_profile_sensor_data, raw=True
        )
        here, errors, gaps, counts = DEMO_HOME, [], [], []
        cell.race(5.0, ours)  # Fast DDS stalls the manager in the first seconds
        gc.disable()
        for index in range(moves):
            there = DEMO_HOME if index % 2 else DEMO_HOME - np.linspace(1.0, 0.5, len(here))
            start = cell.send(cell.node, here, there, 2.0, lead=0.5)
            cell.race(start - cell.time, ours)
            cycles, fresh = cell.race(2.0, ours)
            times = np.array(cell.times[cycles]) - start
            curve = Curve.between(Point.at_rest(here), Point.at_rest(there), 2.0)
            errors.append(1e3 * (curve.sample(times).position - cell.positions[cycles]))
            gaps.append(np.diff(times))
            counts.append(fresh)
            here = there
        gc.enable()
        cell.await_status("")
        if "Fault" in cell.status.message:
            return f"  {cell.status.message.partition(';')[0]}"
    error, gap, count = np.vstack(errors), np.concatenate(gaps), np.concatenate(counts)
    tracking = f"{np.sqrt(np.mean(error**2)):.2f}/{np.abs(error).max():.2f}"
    lost = 1 - len(gap) / (gap.sum() * rate)
    longest = np.diff(np.flatnonzero([1, *count, 1])).max() - 1
    stale = "" if way == "relay" else f"{np.mean(count == 0):9.2%}{longest:10}"
    return f"{tracking:>20}{lost:9.2%}{1e3 * gap.max():18.1f}{stale}"


def main() -> None:
    """Run it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument(
        "--arms", nargs="+", default=["ur10", "xarm7"], choices=list(vendor_arms.ARMS)
    )
    parser.add_argument("--only", choices=["tracking", "switch", "real_time"])
    parser.add_argument("--ways", nargs="+", default=WAYS, choices=WAYS, help="in real time")
    arguments = parser.parse_args()
    quick = arguments.quick
    for name in arguments.arms:
        if arguments.only in (None, "tracking"):
            limits = (*BANDWIDTHS, np.inf)
            stock = {limit: tuned(name, 10 if quick else 150, limit) for limit in limits}
            compare(name, stock, 4 if quick else 6)
    if arguments.only in (None, "switch"):
        for name in ("demo_arm", arguments.arms[0]):
            switch_over(name, 2 if quick else 30)
    if arguments.only in (None, "real_time"):
        print("way        Hz  RMS/largest [mrad]     lost  longest gap [ms]    stale  in a row")
        for rate in REAL_TIME_RATES:
            for way in arguments.ways:
                print(f"{way:8}{rate:5}{in_real_time(way, rate, 2 if quick else 4)}", flush=True)


if __name__ == "__main__":
    main()
