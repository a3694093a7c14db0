"""Trials of the position relay's effort watch: on vendors' arms, and on real recordings."""

import functools
from typing import NamedTuple

import numpy as np

from dynamics_node import Robot, Wrench, identify, read_recording
from dynamics_node.control.contact.effort_watch import EffortWatch
from dynamics_node.control.contact.weighing import Finding
from dynamics_node.control.state.filter import StateFilter
from dynamics_node.identification.samples import Run
from support import vendor_arms
from support.identification import altered, recorded
from support.position_arm import PositionRig
from support.robots import shared
from support.stand_ins import example_urdf

STOP = {"observer.collision_reaction": "stop"}
WALL = 5000.0  # [N/m], about a person's forearm
# By set: the recording to identify from, and the one to watch.
RECORDINGS = {
    "kuka_lwr4": ("train.csv", "validation.csv"),
    "staubli_tx40": ("train.csv", "validation.csv"),
    "ur10_bags": ("ur10_exciting_trajectory.db3", "validation"),
}


@functools.cache
def true_arm(name):
    """Return the arm with rotors, friction and noise, and links that are 5 % off its URDF."""
    links = altered(vendor_arms.bare(name), spread=0.05, drives=False)
    noise = {"simulation.effort_noise": 0.005 * links.limits.peak_effort}
    return links.with_parameters(vendor_arms.truth(name, loaded=False) | noise)


@functools.cache
def model(name, kind):
    """Return the "bare" URDF, or what is "identified" from a noisy recording of the true arm."""
    bare = vendor_arms.bare(name)
    return bare if kind == "bare" else identify(bare, [Run(recorded(true_arm(name)))]).robot


def arm_rig(name, kind, changes=STOP):
    home = np.array(vendor_arms.ARMS[name].home)
    return PositionRig(model(name, kind).with_parameters(changes), home, true_arm(name))


class Hit(NamedTuple):
    force: float  # [N] when the relay brakes
    delay: float  # [s] from the first touch until then
    travel: float  # [m] into the wall, in all
    speed: float  # [m/s] of the tool at the first touch


def hit_wall(rig, target, duration):
    """Put a wall across the tool's way at 40 % of a move; return None unless the relay brakes."""
    plant, relay = rig.plant, rig.relay
    rig.move_to(target, duration)
    rig.run(0.4 * duration + 0.09)
    velocity = plant.robot.frame_jacobian(plant.position)[:3] @ plant.velocity
    ahead, touched = velocity / np.linalg.norm(velocity), rig.time
    wall, depths, found = plant.robot.frame_pose(plant.position)[:3, 3], [], []

    def push():
        depths.append(max(ahead @ (plant.robot.frame_pose(plant.position)[:3, 3] - wall), 0.0))
        plant.wrenches = [Wrench(-WALL * depths[-1] * ahead)]
        if relay.abort and not found:
            found.extend([WALL * depths[-1], rig.time - touched])

    rig.each_cycle = push
    rig.run(duration, until=lambda: relay.reference.resting)
    rig.run(0.15)
    return Hit(*found, max(depths), np.linalg.norm(velocity)) if found else None


def recorded_arm(name, kind):
    """Return a model of a recorded arm, and a recording that it was not fitted to."""
    train, watched = (shared(f"recordings/{name}/{file}") for file in RECORDINGS[name])
    urdf = train.with_name("robot.urdf")
    sensor = {"effort_source": "joint_sensor"} if name == "kuka_lwr4" else {}
    robot = Robot.from_urdf(urdf if urdf.exists() else example_urdf("ur10_robot.urdf"), sensor)
    if kind == "identified":
        robot = identify(robot, [Run(read_recording(train, robot.joints))]).robot
    return robot, read_recording(watched, robot.joints)


def replay(robot, recording, external=lambda _time, _position: 0.0):
    """Return the times of the watch's faults and of its mismatches, at up to 500 Hz.

    ``external`` gives the joint efforts of a made-up push, which the drives then work against.
    """
    watch, states, faults, mismatches = EffortWatch(robot), StateFilter(robot), [], []
    every = max(round(0.002 / np.median(np.diff(recording.times))), 1)
    times, velocities = recording.times - recording.times[0], recording.velocities
    for row in range(0, len(times), every):
        time, position = times[row], recording.positions[row]
        velocity = np.full(len(position), np.nan) if velocities is None else velocities[row]
        effort = recording.efforts[row] - external(time, position)
        if states.accept(100 + time, 100 + time, position, velocity, effort):
            faults += [time] * bool(watch.update(states))
            fits = watch.weighing is None or watch.weighing.finding is Finding.NOTHING
            mismatches += [time] * (not fits)
    return np.array(faults), np.array(mismatches)
