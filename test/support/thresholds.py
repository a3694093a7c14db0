"""Free runs and pushes on vendors' arms, for judging proposed collision thresholds."""

import numpy as np

from dynamics_node import Recording, Run, Wrench
from dynamics_node.motion.recording import Series
from support import vendor_arms

PUSH = 1.2  # times the stated force


def rig(name, model, changes=None):
    """Return a loop whose plant has rotors, friction, delay and noise.

    The ``model`` is "bare", without any of them, or "rough", with 80 % of the rotors and friction.
    """
    peak = vendor_arms.bare(name).limits.peak_effort
    rough = vendor_arms.identified(
        name, rotors=0.8 * vendor_arms.ROTORS, friction=0.8 * vendor_arms.DRY_FRICTION, loaded=False
    )
    values = {"bare": {}, "rough": rough}[model] | (changes or {})
    values["safety.max_tracking_error"] = 1.0  # a bare model follows poorly
    noise = {"simulation.effort_noise": 0.002 * peak}
    return vendor_arms.rig(name, values, noise, loaded=False)


def free_run(loop, targets, duration=1.5):
    """Move through the targets; return what a bag of that would hold."""
    first = len(loop.commands)
    for target in targets:
        loop.move_to(target, duration)
        loop.run(duration + 0.1)
        if loop.fault:
            break
    commands = loop.commands[first:]
    times, q, v, efforts = (
        np.array([getattr(command.state, name) for command in commands])
        for name in ("time", "position", "velocity", "effort")
    )
    times -= times[0]
    sent = Series(times, loop.efforts[first:])
    return Run(Recording("the run", loop.robot.joints, times, q, v, efforts, sent))


def guarded(name, model, found, changes=None):
    """Return a new loop that stops at the thresholds which were ``found``."""
    stop = {"observer.collision_reaction": "stop"}
    return rig(name, model, (changes or {}) | found.parameters | stop)


def tripping_share(loop, force, rise=1.0):
    """Raise a push on the tool to PUSH times ``force``; return the share that trips, or inf."""
    period, share = loop.plant.period, 0.0
    for step in range(round(1.3 * rise / period)):
        share = PUSH * min(step * period / rise, 1.0)
        loop.plant.wrenches = (Wrench(force=share * force),)
        loop.step()
        if loop.fault:
            return share if loop.fault.kind == "collision" else np.inf
    return np.inf
