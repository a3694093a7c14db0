"""One seeded run of a bare vendor arm under random faults; the benchmarks run a thousand."""

import functools
import itertools
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from dynamics_node import DynamicsError, Payload, Wrench
from dynamics_node.control.adaptation.export import learned_parameters
from support import vendor_arms
from support.campaign import spoil
from support.three_ways import WAYS
from support.trajectory_controller import PERIOD

CASES = list(itertools.product(vendor_arms.ARMS, WAYS, (False, True)))
TROUBLE, CALM = 1.6, 1.8  # [s] with faults, and after them
FALL = 0.15  # [m] of the tool below all that was planned
THROW = 1.2  # of a velocity limit
STRAY, RESTLESS = 0.5, 0.1  # [rad] outside all that was planned; [rad/s] at the end


@dataclass
class Outcome:
    case: tuple  # the arm, the way, and whether it adapts
    event: str
    fault: str
    drop: float  # [m]
    speed: float  # the largest, over its limit
    stray: float  # [rad]
    final_speed: float  # [rad/s]

    @property
    def failures(self):
        found = {
            "fall": self.drop > FALL,
            "throw": self.speed > THROW,
            "runaway": self.stray > STRAY or self.final_speed > RESTLESS,
        }
        return [name for name, happened in found.items() if happened]


@functools.cache
def _taught(name):
    """Return the model that adaptation saves after two moves; the relay learns nothing itself."""
    rig = vendor_arms.rig(name, {"adaptation.enabled": True})
    for target in vendor_arms.targets(name, 2):
        vendor_arms.move(rig, target)
    saved = learned_parameters(rig.controller.robot)[0].changed_values()
    return vendor_arms.bare(name, **saved | {"adaptation.enabled": False})


def run_with_faults(seed):
    """Make a move, another under bad messages, a push and one grave event, and come to rest."""
    rng = np.random.default_rng(seed)
    name, way, adapts = case = CASES[seed % len(CASES)]
    robot = vendor_arms.bare(name, **{"adaptation.enabled": adapts})
    robot = _taught(name) if adapts and way == "relay" else robot
    robot = robot.with_parameters({"simulation.rate": 1 / PERIOD})
    home, part = np.array(vendor_arms.ARMS[name].home), vendor_arms.part(name)
    true = vendor_arms.truth(
        name, rotors=rng.uniform(0.005, 0.015), friction=rng.uniform(0.01, 0.03)
    )
    rig = WAYS[way](robot, home, plant=true | {"simulation.seed": seed})
    poses = [home, *vendor_arms.targets(name, 3, seed)]
    states = []

    def run(duration):
        states.extend(rig.run(duration, lambda: (rig.plant.position, rig.plant.velocity)))

    def move(index):
        rig.move_to(poses[index], rng.uniform(1.6, 2.2))

    def push(force):
        rig.plant.wrenches = [Wrench(force)]

    def silence():
        dropouts.append((rig.time - began, rig.time - began + rng.uniform(0.11, 0.2)))

    def wrong_payload():
        rig.controller.set_payload(Payload(part.mass * rng.uniform(3, 12), (0, 0, 0.1)))

    def deliver(message):
        if any(start <= rig.time - began < end for start, end in dropouts):
            return []
        return spoil(message, rng) if rng.random() < bad_share else [message]

    grave = {
        "new goal": lambda: move(3),
        "stop": rig.controller.stop,
        "close": rig.controller.close,
        "silence": silence,
        "wrong payload": wrong_payload,
        "part lost": lambda: rig.plant.set_payload(Payload()),
    }
    if way != "direct":  # there, nothing can make it safe
        grave["kill"] = lambda: setattr(rig, "alive", False)
    event = list(grave)[rng.integers(len(grave))]
    run(0.3)
    with suppress(DynamicsError):
        move(1)
    run(2.3)
    began, bad_share = rig.time, rng.uniform(0, 0.05)
    starts = [start for start in np.arange(0.1, TROUBLE, 0.3) if rng.random() < 0.5]
    dropouts = [(start, start + rng.uniform(0, 0.05)) for start in starts]
    pushed, force = rng.uniform(0, TROUBLE - 0.3), 10 * part.mass * rng.uniform(-1, 1, 3)
    events = [(0.0, lambda: move(2)), (rng.uniform(0.1, 1.3), grave[event])]
    events += [
        (pushed, lambda: push(force)),
        (pushed + rng.uniform(0.02, 0.3), lambda: push(0 * force)),
    ]
    rig.deliver = deliver
    for moment, action in sorted(events, key=lambda item: item[0]):
        run(began + moment - rig.time)
        with suppress(DynamicsError):  # refused, or a fault has latched
            action()
    run(began + TROUBLE - rig.time)
    rig.deliver = lambda message: [message]
    run(2.0 * (event == "new goal") + CALM)
    return Outcome(
        case, event, rig.fault.kind if rig.fault else "", *_measures(robot, poses, states)
    )


def _measures(robot, poses, states):
    def heights(positions):
        return [robot.frame_pose(q)[2, 3] for q in positions]

    q, v = np.array(states).swapaxes(0, 1)
    # A new goal in motion takes the arm anywhere between the last three poses.
    between = np.random.default_rng(0).dirichlet([0.3] * 3, 100) @ poses[1:]
    planned = np.vstack([*(np.linspace(*pair, 20) for pair in itertools.pairwise(poses)), between])
    outside = np.maximum(q - planned.max(axis=0), planned.min(axis=0) - q)
    return (
        min(heights(planned)) - min(heights(q[::10])),
        np.abs(v / robot.limits.velocity).max(),
        outside.max(),
        np.abs(v[-100:]).max(),
    )
