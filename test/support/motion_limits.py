"""Arms with limits on jerk, deceleration and approach speed, and a dense measure of their use."""

import numpy as np

from dynamics_node.model.poses import displaced
from dynamics_node.motion.curve import Curve
from support import paths, tool_streams, vendor_arms
from support.rig import Rig


def arm(name, seed):
    """Return a vendor's arm with seeded limits, of which any may be the one that binds."""
    rng, robot = np.random.default_rng(seed), vendor_arms.bare(name, **vendor_arms.identified(name))
    values, home = vendor_arms.identified(name), vendor_arms.ARMS[name].home
    for index, joint in enumerate(robot.joints):
        acceleration = rng.uniform(3, 10)
        own = {
            "min_position": max(robot.limits.lower[index], home[index] - 0.7),
            "max_position": min(robot.limits.upper[index], home[index] + 0.7),
            "max_acceleration": acceleration,
            "max_deceleration": acceleration * 2.5 ** rng.uniform(-1, 1),
            "max_jerk": 10 ** rng.uniform(1.3, 3),
        }
        if rng.random() < 0.5:
            own["approach_gain"] = rng.choice([3.0, 20.0, 100.0])
        else:
            own["approach_deceleration"] = braking = rng.uniform(2, 8)
            own["approach_velocity_offset"] = offset = rng.uniform(0, 0.35)
            own["approach_lower"] = own["min_position"] - offset**2 / (2 * braking)
            own["approach_upper"] = own["max_position"] + offset**2 / (2 * braking)
        values |= {f"actuators.{joint}.{key}": float(value) for key, value in own.items()}
    return robot.with_parameters(values)


def usage(robot, times, q, v, a):
    """Return the largest share of each limit on motion that dense samples use.

    It shares no code with the check. The position's entry is 1 plus how far it is outside.
    """
    limits = robot.limits
    upper = np.where(np.isinf(limits.approach_upper), limits.upper, limits.approach_upper)
    lower = np.where(np.isinf(limits.approach_lower), limits.lower, limits.approach_lower)
    left = np.maximum(np.where(v > 0, upper - q, q - lower), 1e-9)
    by_braking = np.sqrt(2 * limits.approach_deceleration * left) - limits.approach_velocity_offset
    allowed = np.minimum(limits.approach_gain * (left + 1e-3), np.hypot(by_braking.clip(0), 1e-3))
    moving, slowing = np.abs(v) > 1e-5, (a * v < 0) & np.isfinite(limits.deceleration)
    shares = {
        "position": np.maximum(np.maximum(q - limits.upper, limits.lower - q), 0) + 1,
        "velocity": v / limits.velocity,
        "acceleration": a * (moving & ~slowing) / limits.acceleration,
        "deceleration": a * (moving & slowing) / limits.deceleration,
        "jerk": np.diff(a, axis=0) / np.diff(times)[:, None].clip(1e-7) / limits.jerk,
        "approach_velocity": v / allowed,
    }
    return {kind: float(np.abs(share).max()) for kind, share in shares.items()}


def usage_of(robot, curve):
    times = np.union1d(paths.dense_times(curve.breaks, 8), np.arange(curve.start, curve.end, 5e-4))
    times = times[times < curve.end]
    return usage(robot, times, *curve.sample(times))


def worst(usages):
    """Return the largest entry of each kind."""
    return {kind: max(item[kind] for item in usages) for kind in usages[0]}


def poses(robot, rng, count):
    """Return poses of which many a joint is on a position limit; shape (count, n)."""
    lower, upper = robot.limits.lower, robot.limits.upper
    return lower + (upper - lower) * rng.uniform(-0.2, 1.2, (count, len(lower))).clip(0, 1)


def rig(name, seed, **changes):
    """Return such an arm in charge of a plant with delay and noise."""
    robot = arm(name, seed).with_parameters({"stream.approach_speed": 9.0} | changes)
    return Rig(robot, np.array(vendor_arms.ARMS[name].home), plant=vendor_arms.IMPERFECTIONS)


def usage_in(rig):
    q, v, a = rig.references
    return usage(rig.robot, np.array([command.state.time for command in rig.commands]), q, v, a)


def jog_about(rig, rng, count, duration=1.5):
    """Jog at full speed, in random directions and into whatever is there."""
    for twist in rng.normal(size=(count, 6)) * np.repeat([0.5, 2.0], 3):
        tool_streams.jog(rig, twist, duration)


def aim_about(rig, rng, count, duration=1.5):
    """Give pose targets, many of them out of reach."""
    home = tool_streams.tool(rig)
    for shift in rng.normal(size=(count, 6)) * np.repeat([0.2, 0.7], 3):
        rig.controller.interaction.aim(displaced(home, shift))
        rig.run(duration)


def tail_curve(tail):
    """Return a braking tail as joint_trajectory_controller runs it."""
    return Curve.through(tail.times[1:].round(9), *tail.points[1:, :3].swapaxes(0, 1))
