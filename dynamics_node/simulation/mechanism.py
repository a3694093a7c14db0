"""The equations of motion of the plant, and their integration."""

import math
from dataclasses import replace

import numpy as np

from dynamics_node.arrays import Array
from dynamics_node.errors import NoSolutionError, ParameterError
from dynamics_node.model.robot import Robot
from dynamics_node.model.tree import RigidBodyTree
from dynamics_node.parameters.root import per_joint
from dynamics_node.simulation.friction import MAX_ITERATIONS, make_friction
from dynamics_node.simulation.springs import Springs, implicit_weight

RUNAWAY_SPEED = 1e4  # [rad/s]; no joint survives it, and no step resolves it
_RIGID_GEAR_FREQUENCY = 2000.0  # [rad/s] of the teeth in contact, for backlash without elasticity


class Mechanism:
    """Links, motors, gears and a wall, moved by efforts at the motors.

    There is one coordinate for each joint, then one for the motor of each flexible joint. A step
    takes the rigid-body terms at its predicted middle, and solves by Newton's method for the one
    acceleration that fits friction and springs, which are too stiff to be explicit.

    Attributes:
        body: The rigid bodies.
        position: Of all coordinates. It is replaced by each step, never changed.
        velocity: Likewise.
        motors: Indexes the coordinates of the n motors.
        contact_force: What the wall pushed with in the last step [N].
    """

    def __init__(self, robot: Robot, body: RigidBodyTree, pose: Array, step: float) -> None:
        from scipy.linalg.lapack import dgesv  # a quarter of the overhead of numpy.linalg.solve

        self._solve = dgesv
        self.body = body
        self._robot, self._drives, self._step = robot, robot.drives, step
        settings, joints = robot.parameters.simulation, robot.joints
        self._count = count = len(joints)
        play = per_joint("simulation.backlash", settings.backlash, joints)
        stiffness = per_joint("simulation.joint_stiffness", settings.joint_stiffness, joints)
        ratio = per_joint("simulation.joint_damping_ratio", settings.joint_damping_ratio, joints)
        self._flexible = flexible = np.flatnonzero(play + stiffness)
        rotors = robot.drives.reflected_inertia()
        if bare := [joints[index] for index in flexible if not rotors[index, index]]:
            raise ParameterError(
                f"Backlash or elasticity parts the motor of '{bare[0]}' from its link, and that "
                f"motor has no inertia. Set actuators.{bare[0]}.armature."
            )
        size = count + len(flexible)
        motors = np.arange(count)
        motors[flexible] = np.arange(count, size)
        self.motors = motors if len(flexible) else slice(None)
        block = np.ix_(motors, motors)
        self._motor_entries = (block[0] * size + block[1]).ravel() if len(flexible) else slice(None)
        self._rotors = np.zeros((size, size))  # moves their inertia from link to motor
        self._rotors[block] = rotors
        self._rotors_in_link_rows = self._rotors[:count].copy()
        self._rotors[:count, :count] -= rotors
        mass = self._mass(pose)
        robot.require_inertia(mass[:count, :count])
        self._mobility = np.linalg.inv(mass).astype(np.float64)

        self._friction = friction = make_friction(robot.drives, step)
        sensed = robot.drives.sensed
        self._sensed = sensed and (sensed.reflected_inertia(), make_friction(sensed, step))
        self._ahead = friction.look_ahead(self._mobility[block], body.gravity(pose))
        self._precision = np.full(size, friction.precision.max())
        self._precision[motors] = friction.precision
        self._gears = self._gear_springs(play[flexible], stiffness[flexible], ratio[flexible])
        self._wall_normal = _wall_normal(robot)
        self._rest = np.zeros(count)
        self.place(pose)

    def set_body(self, body: RigidBodyTree) -> None:
        """Replace the rigid bodies, between two steps."""
        self.body = body

    def place(self, pose: Array) -> None:
        """Stand still with the motors at ``pose`` and the links sagging onto their gears."""
        self.position = np.concatenate([pose, pose[self._flexible]])
        if gears := self._gears:
            for _ in range(10):
                load = self.body.gravity(self.position[: self._count])[self._flexible]
                sag = load / gears.stiffness + np.sign(load.round(9)) * gears.slack_to
                self.position[self._flexible] = pose[self._flexible] - sag
        self.contact_force = 0.0
        self.halt()

    def halt(self) -> None:
        """Stop dead, with no friction left from the way here."""
        self._memory = self._last_memory = np.zeros(self._count)
        self.velocity = np.zeros(len(self.position))
        self._acceleration = np.zeros(len(self.position))
        self._links = (self._mass(self.position[: self._count]), self.holding_effort())

    def holding_effort(self) -> Array:
        """Return the weight on each joint, shape (n,)."""
        return self.body.gravity(self.position[: self._count])

    def sensor_effort(self) -> Array:
        """Return what joint sensors bore in the last step: the load, and the ``sensed`` terms."""
        load = self.gear_effort()
        if not self._sensed:
            return load
        (rotors, friction), drives = self._sensed, self._drives
        (a, memory), ahead = self._last_step(), self._ahead[: self._count]
        speeds = drives.drive_velocity(self.velocity[self.motors])
        speeds = speeds - (self._step - ahead) * drives.drive_velocity(a)
        losses = friction.linearised(speeds, ahead, drives.drive_effort(load), memory)[0]
        effort: Array = load + rotors.dot(a) + losses
        return effort

    def _last_step(self) -> tuple[Array, Array]:
        """Return the motors' acceleration in the last step, and the drives' memory before it."""
        return self._acceleration[self.motors], self._last_memory

    def gear_effort(self) -> Array:
        """Return what the gears passed to the links in the last step, shape (n,)."""
        mass, bias = self._links
        load: Array = self._link_rows(mass).dot(self._acceleration) + bias
        return load

    def advance(self, effort: Array, external: Array | None) -> None:
        """Take one step under efforts at the motors and from outside on the links, each (n,).

        Raises:
            NoSolutionError: If the motion has run away; the state is then left as it was.
        """
        step, count, v = self._step, self._count, self.velocity
        middle_v = v + step / 2 * self._acceleration
        middle_q = (self.position + step / 2 * v)[:count]
        mass = self._mass(middle_q)
        bias = self.body.effort(middle_q, middle_v[:count], self._rest)
        if external is not None:
            bias -= external
        if self._gears:
            net = np.concatenate([-bias, np.zeros(len(v) - count)])
            net[self.motors] += effort
        else:
            net = effort - bias
        a, bias = self._accelerate(mass, bias, net)
        velocity = v + step * a
        if not math.hypot(*velocity.tolist()) < RUNAWAY_SPEED:
            raise self._runaway(velocity)
        if self._drives.remembers:
            friction, self._last_memory = self._friction, self._memory
            speeds = friction.speeds(v[self.motors]) + self._ahead * friction.speeds(a[self.motors])
            self._memory = friction.memory_after(speeds, self._memory)
        self.position = self.position + step / 2 * (v + velocity)
        self.velocity, self._acceleration, self._links = velocity, a, (mass, bias)

    def _runaway(self, velocity: Array) -> NoSolutionError:
        speeds = np.nan_to_num(np.abs(velocity[self.motors]))
        return NoSolutionError(
            f"The simulated robot ran away at joint '{self._robot.joints[speeds.argmax()]}'. "
            "Lower the gains or the delay, or give the drives their armature and peak_effort."
        )

    def _accelerate(self, mass: Array, bias: Array, net: Array) -> tuple[Array, Array]:
        """Solve ``mass a + losses + springs = net``. Return a, and ``bias`` with the wall in."""
        friction, motors, ahead = self._friction, self.motors, self._ahead
        v, a, memory = self.velocity, self._acceleration, self._memory
        wall = None if self._wall_normal is None else self._wall(self._wall_normal)
        gears = self._gears
        gears = gears and replace(gears, stretch=gears.directions.dot(self.position))
        loaded, load, start = bias, None, friction.speeds(v[motors])
        for iteration in range(MAX_ITERATIONS):
            residual, matrix = mass.dot(a) - net, mass.copy()
            for springs in filter(None, (gears, wall)):
                force, slope = springs.linearised(v, a, self._step)
                effort = force.dot(springs.directions)
                residual += effort
                matrix += (springs.directions.T * slope).dot(springs.directions)
                if springs is wall:
                    loaded, self.contact_force = bias + effort[: self._count], -float(force[0])
            speeds = start + ahead * friction.speeds(a[motors])
            if self._drives.depends_on_load:
                links = self._link_rows(mass)
                load = self._drives.drive_effort(links.dot(a) + loaded)
                matrix[motors] += friction.load_slope(speeds, ahead, load, memory, links)
            losses, slope = friction.linearised(speeds, ahead, load, memory)
            residual[motors] += losses
            matrix.ravel()[self._motor_entries] += slope.ravel()
            change = self._solve(matrix, residual)[2]
            if math.hypot(*(change * self._precision).tolist()) < 1:
                return a - change, loaded
            drop = ahead * friction.speeds(change[motors])
            a = a - change * friction.stride(speeds, drop, iteration)
        return a, loaded

    def _link_rows(self, mass: Array) -> Array:
        """Return the links' rows of the mass matrix, without the rotors."""
        return mass[: self._count] - self._rotors_in_link_rows

    def _mass(self, pose: Array) -> Array:
        if not len(self._flexible):
            return self.body.mass_matrix(pose)
        mass = self._rotors.copy()
        mass[: self._count, : self._count] += self.body.mass_matrix(pose)
        return mass

    def _gear_springs(self, play: Array, stiffness: Array, ratio: Array) -> Springs | None:
        if not len(play):
            return None
        identity = np.eye(len(self._mobility))
        directions = identity[self._count :] - identity[self._flexible]
        mobility = (directions @ self._mobility @ directions.T).diagonal()
        rigid = stiffness == 0
        # Teeth must be stiff against all that the joint carries, not only against its neighbour.
        carried = self.body.mass_matrix(np.zeros(self._count)).diagonal()[self._flexible]
        stiffness = np.where(rigid, _RIGID_GEAR_FREQUENCY**2 * carried, stiffness)
        frequency = np.sqrt(stiffness * mobility)
        lead, weight = 2 * ratio / frequency, implicit_weight(self._step * frequency)
        return Springs(directions, 0 * play, stiffness, lead, -play / 2, play / 2, weight)

    def _wall(self, normal: Array) -> Springs:
        contact, pose = self._robot.parameters.simulation.contact, self.position[: self._count]
        frame = contact.frame or self._robot.tool_frame
        direction = np.zeros((1, len(self.position)))
        direction[0, : self._count] = normal.dot(self.body.frame_jacobian(pose, frame)[:3])
        gap = normal.dot(self.body.frame_pose(pose, frame)[:3, 3] - np.array(contact.point))
        frequency = np.sqrt(contact.stiffness * (direction @ self._mobility @ direction.T)[0])
        values = [gap, contact.stiffness, contact.damping / contact.stiffness, 0.0, np.inf]
        gaps, stiffness, lead, start, end = np.array(values)[:, None]
        weight = implicit_weight(self._step * frequency)
        return Springs(direction, gaps, stiffness, lead, start, end, weight)


def _wall_normal(robot: Robot) -> Array | None:
    contact = robot.parameters.simulation.contact
    if contact.point is None:
        return None
    if not (length := math.hypot(*contact.normal)):
        raise ParameterError(
            "Parameter 'simulation.contact.normal' is zero. Point it from the wall to free space."
        )
    return np.array([entry / length for entry in contact.normal])
