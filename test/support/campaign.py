"""One seeded run of the demo arm under random faults; the benchmarks run a thousand."""

from dataclasses import dataclass

import numpy as np

from dynamics_node import Wrench
from dynamics_node.errors import NoSolutionError, NotReadyError
from support.rig import Rig
from support.robots import DEMO_HOME, own_robot

RATE = 500.0  # [Hz]
TROUBLE, CALM = 1.6, 1.4  # [s] with faults, and after them
ARM = own_robot("demo_arm", **{"simulation.rate": RATE})


@dataclass
class Outcome:
    finite: bool
    effort: float  # the largest command, over its limit
    rate: float  # the largest change between commands, over what the limit allows in their time
    distance: float  # [rad] from the final reference
    speed: float  # [rad/s] at the end
    fault: str


def spoil(message, rng):
    """Return what arrives in place of a good message."""
    n = len(message.names)
    one = np.arange(n) == rng.integers(n)
    order = rng.permutation(n)
    nan, zeros = np.full(n, np.nan), np.zeros(n)
    choices = [
        [message._replace(position=np.where(one, np.nan, message.position))],
        [message._replace(position=np.where(one, np.inf, message.position))],
        [message._replace(position=message.position[:-1])],
        [message._replace(position=message.position + one * rng.uniform(-3, 3))],
        [message._replace(position=message.position + one * 1e300)],
        [message._replace(velocity=nan)],
        [message._replace(velocity=zeros[:0], effort=nan)],
        [message._replace(velocity=message.velocity + one * rng.uniform(-1e3, 1e3))],
        [message._replace(stamp=0.0)],
        [message._replace(stamp=message.stamp + rng.uniform(-100, 100))],
        [message, message],
        [message, message._replace(position=zeros, velocity=zeros)],
        [message._replace(names=("other",) * n)],
        [
            type(message)(
                message.stamp,
                tuple(np.array(message.names)[order]),
                *(x[order] for x in message[2:]),
            )
        ],
    ]
    return choices[rng.integers(len(choices))]


def run_with_faults(seed, *, integral=True):
    rng = np.random.default_rng(seed)
    robot = ARM.with_parameters({"integral": integral, "payload.mass": rng.uniform(0, 2)})
    plant = {"payload.mass": rng.uniform(0, 3), "simulation.delay": 0.002}
    rig = Rig(robot, DEMO_HOME + rng.uniform(-0.4, 0.4, 6), plant=plant)
    rig.run(0.02)
    began, bad_share = rig.time, rng.uniform(0, 0.05)
    dropouts = [(start, start + rng.uniform(0, 0.05)) for start in np.arange(0.1, TROUBLE, 0.3)]
    dropouts = [span for span in dropouts if rng.random() < 0.5]

    def deliver(message):
        if any(start <= rig.time - began < end for start, end in dropouts):
            return []
        return spoil(message, rng) if rng.random() < bad_share else [message]

    def move():
        try:
            rig.move_to(DEMO_HOME + rng.uniform(-0.5, 0.5, 6), rng.uniform(0.7, 1.0))
        except (NoSolutionError, NotReadyError):  # infeasible, or a fault has latched
            rig.controller.stop()

    def push():
        rig.plant.wrenches = [Wrench(rng.uniform(-30, 30, 3))]

    def let_go():
        rig.plant.wrenches = []

    pushed = rng.uniform(0, TROUBLE - 0.3)
    second = [move, rig.controller.stop, let_go][rng.integers(3)]
    events = [(0.0, move), (rng.uniform(0.1, 0.6), second), (pushed, push)]
    events += [(pushed + rng.uniform(0.02, 0.3), let_go), (TROUBLE, let_go)]
    rig.deliver = deliver
    for moment, action in sorted(events, key=lambda event: event[0]):
        rig.run(began + moment - rig.time)
        action()
    rig.deliver = lambda message: [message]
    rig.run(CALM)

    efforts, limits = rig.efforts, robot.limits
    intervals = np.diff([command.state.time for command in rig.commands])[:, None]
    return Outcome(
        finite=bool(np.isfinite(efforts).all()),
        effort=np.abs(efforts / limits.peak_effort).max(),
        rate=(np.abs(np.diff(efforts, axis=0)) / (limits.effort_rate * intervals + 1e-6)).max(),
        distance=np.abs(rig.commands[-1].reference.position - rig.plant.position).max(),
        speed=np.abs(rig.plant.velocity).max(),
        fault=rig.fault.kind if rig.fault else "",
    )
