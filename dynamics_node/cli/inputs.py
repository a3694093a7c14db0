"""Trajectories and recordings as arguments of a verb."""

import argparse
from dataclasses import replace

from dynamics_node.files.names import match_names
from dynamics_node.files.recordings import read_recording
from dynamics_node.files.trajectories import read_trajectory
from dynamics_node.files.units import unit_warnings
from dynamics_node.model.robot import Robot
from dynamics_node.motion.recording import Recording
from dynamics_node.motion.trajectory import Trajectory


def add_trajectory_argument(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    """Add ``trajectory`` and ``--topic``."""
    parser.add_argument(
        "trajectory",
        metavar="TRAJECTORY",
        nargs="?" if optional else None,
        help="a CSV, YAML or JSON file, or a bag",
    )
    add_topic_argument(parser)


def add_topic_argument(parser: argparse.ArgumentParser) -> None:
    """Add ``--topic``, which :func:`load_recording` heeds."""
    parser.add_argument("--topic", default="", help="the topic or namespace to read from a bag")


def load_trajectory(
    arguments: argparse.Namespace, robot: Robot, *, fill: bool = True
) -> Trajectory:
    """Return the trajectory in the robot's joint order. The caller prints its ``notes``.

    Without ``fill`` it has just the joints that the file names, in the file's order.
    """
    read = read_trajectory(arguments.trajectory, arguments.topic, known=robot.description.joints)
    names = match_names(read.joint_names, robot.description.joints)
    named = replace(read, joint_names=names)
    whole = named.for_robot(robot)
    doubts = unit_warnings(robot, whole.times, whole.positions, whole.velocities)
    trajectory = whole if fill else named
    return replace(trajectory, notes=(*trajectory.notes, *doubts))


def load_recording(path: str, arguments: argparse.Namespace, robot: Robot) -> Recording:
    """Return the recording of the robot's joints. The caller prints its ``notes``."""
    recording = read_recording(path, robot.joints, getattr(arguments, "topic", ""))
    doubts = unit_warnings(robot, recording.times, recording.positions, recording.velocities)
    return replace(recording, notes=(*recording.notes, *doubts))
