"""Batches, derivatives and the plant beside Pinocchio in a Python loop; and the models drawn."""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pinocchio as pin

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from identifying.recordings import present
from library import interleaved

from dynamics_node import Plant, Robot, Run, identify, rollout
from dynamics_node.arrays import Array, rms
from dynamics_node.report.table import Table
from support import vendor_arms
from support.identification import altered, recorded, waves
from support.least_squares import unseen_error
from support.robots import own_robot, random_states

PARTS = ("speed", "recordings", "truth")
TERMS = ("viscous_friction", "coulomb_friction", "armature")
LOSSY = {"actuators.all": {"efficiency": 0.8, "stribeck_friction": 0.2}}


def tracking(robot: Robot, steps: int, noise: float) -> tuple[Array, Array]:
    """Return a start, and the commands with which computed torque follows sines from there.

    ``noise`` [rad/s] is that of the velocities which the feedback sees.
    """
    motion = np.array(waves(robot, 1e-3 * np.arange(steps), pace=0.5))
    plant, commands, random = Plant(robot), [], np.random.default_rng(0)
    plant.reset(motion[0, 0])
    for q, v, a in motion.swapaxes(0, 1):
        seen = plant.velocity + random.normal(0, noise, len(q))
        wanted = a + 400 * (q - plant.position) + 40 * (v - seen)
        commands.append(robot.inverse_dynamics(plant.position, v, wanted))
        plant.step(commands[-1])
    return motion[0, 0], np.array(commands)


def replay(plant: Plant, start: Array, commands: Array) -> None:
    """Step through the commands."""
    plant.reset(start)
    for command in commands:
        plant.step(command)


def ratios(robot: Robot, samples: int, rounds: int) -> dict[tuple[str, str], float]:
    """Return the time of each piece of work over that of its baseline."""
    state, model = random_states(robot, samples), robot.body.model
    data, plant = model.createData(), Plant(robot)

    def loop(function: Callable) -> None:
        for q, v, last in zip(*state, strict=True):
            function(model, data, q, v, last)

    start, commands = tracking(robot, samples, 0.0)
    noisy, rest = tracking(robot, samples, 0.002)[1], 0 * start
    shaking = robot.gravity_effort(start) + np.random.default_rng(0).normal(size=commands.shape)
    hundred = np.broadcast_to(commands[: samples // 100], (100, samples // 100, len(start)))
    inverse = "computeRNEADerivatives"
    work = {
        ("forward dynamics", "aba"): partial(robot.forward_dynamics, *state),
        ("inverse derivatives", inverse): partial(robot.inverse_dynamics_derivatives, *state),
        ("forward derivatives", "computeABADerivatives"): partial(
            robot.forward_dynamics_derivatives, *state
        ),
        ("Plant.step, tracking", "aba"): partial(replay, plant, start, commands),
        ("Plant.step, noisy feedback", "aba"): partial(replay, plant, start, noisy),
        ("Plant.step, 1 N m of noise at rest", "aba"): partial(replay, plant, start, shaking),
        ("a step of 100 rollouts", "aba"): partial(rollout, robot, start, rest, hundred),
    }
    found = {}
    for (name, baseline), call in work.items():
        calls = [call, partial(loop, getattr(pin, baseline))]
        ours, theirs = interleaved(calls, rounds, time.process_time).min(axis=0)
        found[name, baseline] = ours / theirs
    return found


def speed(quick: bool) -> None:
    """Time an xArm7: as its URDF has it, with rotors and friction, and with lossy gears too."""
    drives = vendor_arms.identified("xarm7")
    robots = [vendor_arms.bare("xarm7", **changes) for changes in ({}, drives, drives | LOSSY)]
    columns = [ratios(robot, *((200, 1) if quick else (5000, 7))) for robot in robots]
    rows = [(*key, *(column[key] for column in columns)) for key in columns[0]]
    print(Table(("work", "times", "bare URDF", "rotors and friction", "lossy gears"), rows))


def recordings(quick: bool) -> None:
    """Score the fit and its draws on each validation run, and time the drawing."""
    rows = []
    for name, case in present(quick):
        given, train, unseen = case.load()
        uncertainty = identify(given, [Run(train)], without=case.without).uncertainty
        clock, measure = [time.process_time()], (unseen, case.data.cutoff, case.data.dropped)
        draws = uncertainty.draw(1000)  # the first call also prepares the distribution
        clock.append(time.process_time())
        robots = [draws[index] for index in range(5 if quick else 100)]
        clock.append(time.process_time())
        fit, *errors = (
            unseen_error(x.measurable_effort_along, given, *measure)
            for x in (uncertainty.robot, *robots)
        )
        rates = [len(draws), len(robots)] / np.diff(clock)
        spread = np.median(draws.body_mass.std(axis=0) / draws.body_mass.mean(axis=0))
        rows.append((name, fit, *np.quantile(errors, [0.5, 0.95]), spread, *rates))
    headings = "set", "fit [N m]", "median draw", "95 %", "spread of masses", "arrays/s", "robots/s"
    print(Table(headings, rows))


def truth(quick: bool) -> None:
    """Count how often the truth lies within two standard deviations of the draws."""
    given, scores = own_robot("demo_arm"), defaultdict(list)
    for seed in range(1 if quick else 12):
        true = altered(given, seed)
        found = identify(given, [Run(recorded(true, 8, seed=seed))])
        draws = found.uncertainty.draw(5 if quick else 60)
        motion = waves(true, np.arange(0, 30, 0.1), seed=99)
        sliding, values = np.abs(motion[1]) > 0.05, defaultdict(list)
        for robot in (true, *draws):
            effort = robot.inverse_dynamics(*motion)
            values["masses"].append([robot.description.links[x].mass for x in draws.links])
            values["drive terms"].append(np.ravel([getattr(robot.drives, x) for x in TERMS]))
            values["efforts of another motion"].append(effort[sliding])
            values["the same, below 0.05 rad/s"].append(effort[~sliding])
        for name, (right, *drawn) in values.items():
            scores[name].extend((right - np.mean(drawn, axis=0)) / np.std(drawn, axis=0))
    rows = [(name, np.mean(np.abs(x) < 2), float(rms(np.array(x)))) for name, x in scores.items()]
    print(Table(("true values", "within two deviations", "RMS error in deviations"), rows))


def main(argv: Sequence[str] | None = None) -> None:
    """Print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, help="run one part")
    parser.add_argument("--quick", action="store_true", help="few samples, rounds and robots")
    arguments = parser.parse_args(argv)
    for part in [arguments.only] if arguments.only else PARTS:
        globals()[part](arguments.quick)


if __name__ == "__main__":
    main()
