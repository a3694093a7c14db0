"""Faults of the set-up, planted into recordings of arms that differ from their URDFs."""

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dynamics_node import Payload
from dynamics_node.identification.causes import likely_causes
from dynamics_node.identification.fitting.bodies import moving_mass
from dynamics_node.identification.samples import Run, prepare
from support import vendor_arms
from support.identification import altered, effort_size, recorded
from support.robots import FR3_ARM, shared_robot

_SHARED = {"ur5e": "ur5e", "fr3": "fr3_hand", "xarm6": "xarm6_gripper"}
ARMS = (*_SHARED, *vendor_arms.ARMS)


@functools.cache
def arm(name):
    """Return a vendor's arm as its URDF has it, with a gripper's joints locked."""
    if name not in _SHARED:
        return vendor_arms.bare(name)
    whole = shared_robot(_SHARED[name])
    return whole.with_parameters({"joints": FR3_ARM if name == "fr3" else whole.joints[:6]})


class Plant(NamedTuple):
    """What is wrong: with the true robot, and then with its recording.

    ``expected`` is the set of (kind, joint indices) that should be named.
    """

    expected: frozenset = frozenset()
    changes: tuple = ()  # functions from the true robot to another
    edits: tuple = ()  # functions from positions, efforts and the true robot to the first two

    def __add__(self, other):
        return Plant(self.expected | other.expected, *map(tuple.__add__, self[1:], other[1:]))

    def edited(self, recording, truth):
        q, effort = recording.positions, recording.efforts
        for edit in self.edits:
            q, effort = edit(q, effort, truth)
        return replace(recording, positions=q, velocities=None, efforts=effort)

    def recording(self, robot, seed=0, spread=0.2, **options):
        """Record an arm whose links are off by ``spread``, with drives that its URDF lacks."""
        truth = altered(robot, seed, spread)
        for change in self.changes:
            truth = change(truth)
        return self.edited(recorded(truth, seed=seed, **{"rate": 100} | options), truth)


def _edit(kind, joints, edit):
    return Plant(frozenset([(kind, tuple(joints))] if kind else []), edits=(edit,))


def _with(table, joints, values):
    table = table.copy()
    table[:, list(joints)] = values
    return table


def offset(joint, size):
    return _edit("encoder_offset", [joint], lambda q, x, _: (q + size * np.eye(len(q.T))[joint], x))


def sign(*joints):
    return _edit("sign", joints, lambda q, x, _: (q, _with(x, joints, -x[:, joints])))


def direction(joint, effort=-1):
    def edit(q, x, _):
        return _with(q, [joint], -q[:, [joint]]), _with(x, [joint], effort * x[:, [joint]])

    return _edit("direction", [joint], edit)


def swapped(*pair, motion=True):
    def edit(q, x, _):
        return _with(q, pair, q[:, pair[::-1]]) if motion else q, _with(x, pair, x[:, pair[::-1]])

    return _edit("swapped", pair, edit)


def current(factors):
    return _edit("current", [], lambda q, x, _: (q, x * factors))


def weightless():
    return _edit("gravity", [], lambda q, x, truth: (q, x - truth.gravity_effort(q)))


def garbage(joint):
    """A channel of noise, which nothing has marked as unusable."""

    def edit(q, x, _):
        return q, _with(x, [joint], np.random.default_rng(0).normal(size=(len(q), 1)))

    return _edit("", [], edit)


def tilted(tilt, yaw=0.0):
    """Return gravity ``tilt`` degrees from straight down, towards ``yaw``."""
    tilt, yaw = np.radians([tilt, yaw])
    return 9.81 * np.array([np.sin(tilt) * np.cos(yaw), np.sin(tilt) * np.sin(yaw), -np.cos(tilt)])


def mount(gravity):
    values = {"gravity": list(gravity)}
    return Plant(frozenset([("mount", ())]), (lambda truth: truth.with_parameters(values),))


def payload(share):
    """An undeclared part, of this share of the arm's mass."""

    def change(truth):
        mass = share * moving_mass(truth)
        return truth.with_payload(Payload(mass, (0.02, 0.01, 0.06), mass * np.full(3, 0.002)))

    return Plant(changes=(change,))


def coupling(pair, matrix, at_motors=False):
    """Two motors that turn with two joints. The driver may report their own efforts."""

    def change(truth):
        item = {"joints": [truth.joints[joint] for joint in pair], "matrix": list(matrix)}
        return truth.with_parameters({"transmissions.wrist": item})

    edits = (lambda q, x, truth: (q, truth.drives.drive_effort(x)),) * at_motors
    return Plant(changes=(change,), edits=edits)


def rated(robot):
    """Return the factors from N m to percent of a rated effort."""
    return 100 / (3 * effort_size(robot))


def causes_of(robot, recording):
    return likely_causes(robot, prepare(robot, [Run(recording)]))


def faults(robot, causes):
    """Return those causes that are faults of the set-up, as in ``Plant.expected``."""
    rest = ("friction", "masses", "payload", "coupling")
    return {
        (x.kind, tuple(map(robot.joints.index, x.joints))) for x in causes if x.kind not in rest
    }
