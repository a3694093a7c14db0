"""The speed and the effort of motors in a transmission, which hold beside those of the joints."""

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.model.regions import Region
from dynamics_node.model.robot import Robot
from dynamics_node.motion.curve import Point
from dynamics_node.motion.limits.base import Cause, Envelope, Limit, MagnitudeLimit, Peak
from dynamics_node.motion.limits.kinematic import Velocity, longest_fade, path_speed
from dynamics_node.motion.limits.peak_effort import PeakEffort, effort_cause, stop_by_effort
from dynamics_node.motion.limits.samples import CheckedMotion, Samples, StopStart


class MotorLimit(MagnitudeLimit):
    """The motors' side of a :class:`Region`, under the same kind as the joints' side."""

    at_motor = True

    def __init__(self, robot: Robot, region: Region) -> None:
        super().__init__(robot)
        self.region, self.bound = region, region.motors


class MotorVelocity(MotorLimit):
    """|T v| <= the motor's max_velocity."""

    kind, unit, sentence = Velocity.kind, Velocity.unit, Velocity.sentence
    exponent = Velocity.exponent
    constraint = Limit.constraint
    bounds_stop_along = False
    kinematic = True

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot, robot.allowed.velocity)

    def value(self, samples: Samples) -> Array:
        """Return each motor's velocity."""
        return samples.drive_velocity

    def envelope(self) -> Envelope:
        """Return speeds that all joints may have at once."""
        return Envelope(velocity=self.region.box)

    def top_speed(self, _q: Array, tangent: Array, speed: Array) -> Array:
        """Lower the speed to where the first motor reaches its limit."""
        if not self.active:
            return speed
        return np.minimum(speed, path_speed(self.robot.drives.drive_velocity(tangent), self.bound))

    @staticmethod
    def longest_stop(robot: Robot, state: Point) -> float:
        """Return the T at which a fading acceleration takes a motor to its limit."""
        if not robot.drives.couples:
            return np.inf
        v, a = map(robot.drives.drive_velocity, state[1:])
        return longest_fade(v, a, robot.limits.motor_velocity)


class MotorEffort(MotorLimit):
    """|T^-T effort| <= the motor's peak_effort."""

    kind, sentence = PeakEffort.kind, PeakEffort.sentence

    def __init__(self, robot: Robot) -> None:
        super().__init__(robot, robot.allowed.effort)

    def value(self, samples: Samples) -> Array:
        """Return each motor's effort."""
        return samples.drive_effort

    def cause(self, motion: CheckedMotion, peak: Peak) -> Cause:
        """Return the largest term."""
        return effort_cause(motion, peak)

    def envelope(self) -> Envelope:
        """Return efforts that all joints may take at once."""
        return Envelope(effort=self.region.box)

    @staticmethod
    def shortest_stop(robot: Robot, start: StopStart) -> Array | None:
        """Return the T whose peak effort fits in what the other terms leave of each motor."""
        if not robot.drives.couples:
            return None
        return stop_by_effort(start.at_drives(robot.drives), robot.limits.motor_effort)


CLASSES = (MotorVelocity, MotorEffort)
