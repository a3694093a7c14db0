"""The controller around MuJoCo, with what makes contact hard: delay, noise, friction and pushes."""

from collections import deque
from types import SimpleNamespace

import numpy as np

from dynamics_node.control.controller import Controller
from dynamics_node.model.poses import displaced
from support.mujoco_robot import MujocoRobot
from support.robots import DEMO_HOME, FR3_ARM, FR3_HOME, own_robot, shared_robot

PERIOD = 0.001
FRICTIONLESS = {"actuators.all.viscous_friction": 0, "actuators.all.coulomb_friction": 0}


def beside(pose, *step):
    """Return a pose that is shifted by x, y, z and turned by rx, ry, rz; the rest are zero."""
    return displaced(pose, np.pad(step, (0, 6 - len(step))).astype(float))


def demo_rig(changes=(), start=DEMO_HOME, **plant):
    return Rig(own_robot("demo_arm", **dict(changes)), start, **plant)


def fr3_rig(changes=(), start=FR3_HOME, **plant):
    drives = {"armature": 0.1, "max_effort_rate": 1000.0}
    robot = shared_robot("fr3_hand", joints=FR3_ARM, actuators={"all": drives})
    return Rig(robot.with_parameters(dict(changes)), start, **plant)


class Rig:
    """A closed loop at 1 kHz whose commands act 2 ms late.

    Attributes:
        force: [N] on ``pushed``, at its origin, in root axes; set it at any time.
        joint_push: Efforts on the joints, likewise.
        wall: A function from the tool's position to a further force on it.
    """

    def __init__(
        self, robot, start, *, noise=0.0, mass_scale=1.0, friction_scale=1.0, seed=0, model=None
    ):
        """``noise`` is the velocity's standard deviation; that of position is 1/200 of it.

        ``model`` is what the controller believes; by default, ``robot``.
        """
        self.robot = robot = robot.with_parameters({"start_enabled": True})
        self.controller = Controller((model or robot).with_parameters({"start_enabled": True}))
        self.interaction = self.controller.interaction
        self.plant = plant = MujocoRobot(
            _with_tool(robot), robot.joints, armature=robot.drives.armature, mass_scale=mass_scale
        )
        # MuJoCo's own friction: implicit damping, and dry friction that sticks.
        plant.model.opt.integrator = plant.mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        plant.model.opt.disableflags = plant.mujoco.mjtDisableBit.mjDSBL_LIMIT
        plant.model.dof_damping[plant.dofs] = friction_scale * robot.drives.viscous_friction
        plant.model.dof_frictionloss[plant.dofs] = friction_scale * robot.drives.coulomb_friction
        plant.model.dof_solimp[:, :2], plant.model.dof_solref[:, 0] = 0.9999, 0.004
        plant.place(np.array(start, dtype=float))
        self.force, self.pushed, self.joint_push = np.zeros(3), robot.tool_frame, 0.0
        self.wall = lambda _: 0.0
        self.time, self._noise, self._rng = 0.0, noise, np.random.default_rng(seed)
        self._queue, self._applied = deque(), np.full(len(robot.joints), np.nan)
        self.home = self.pose
        self.run(0.01)

    @property
    def pose(self):
        """The tool's pose by MuJoCo's kinematics."""
        self.plant.mujoco.mj_kinematics(self.plant.model, self.plant.data)
        body, pose = self.plant.data.body(self.robot.tool_frame), np.eye(4)
        pose[:3, :3], pose[:3, 3] = body.xmat.reshape(3, 3), body.xpos
        return pose

    @property
    def fault(self):
        fault = self.controller.supervisor.fault
        return fault.kind if fault else ""

    def set(self, changes):
        self.controller.set_parameters(self.controller.robot.parameters.updated(changes))

    def run(self, duration, until=lambda: False, drive=lambda command: command.effort):
        """Return time, q, v, effort, pose and place (the tool's position) of every period."""
        plant, rows = self.plant, []
        for _ in range(round(duration / PERIOD)):
            q, v, pose = plant.position, plant.velocity, self.pose
            errors = self._noise * self._rng.normal(size=(2, len(q)))
            seen = q + errors[0] / 200, v + errors[1], self._applied
            command = self.controller.step(1 + self.time, *seen)
            rows.append((self.time, q, v, command.effort, pose, pose[:3, 3]))
            self._queue.extend([command] * (1 if self._queue else 3))
            command = self._queue.popleft()
            self._applied = drive(command) + self.robot.compensated_effort(q, v)
            plant.step(self._applied + self._pushes(pose) + self.joint_push)
            self.time += PERIOD
            if until():
                break
        names = ("time", "q", "v", "effort", "pose", "place")
        columns = map(np.array, zip(*rows, strict=True))
        return SimpleNamespace(**dict(zip(names, columns, strict=True)))

    def _pushes(self, pose):
        mujoco, model, data = self.plant.mujoco, self.plant.model, self.plant.data
        force, effort = self.force + self.wall(pose[:3, 3]), np.zeros(model.nv)
        if force.any():
            body = data.body(self.pushed)
            mujoco.mj_comPos(model, data)
            mujoco.mj_applyFT(model, data, force, np.zeros(3), body.xpos, body.id, effort)
        return effort[self.plant.dofs]


def _with_tool(robot):
    """Return the URDF with the ``tool`` parameters as one more link."""
    tool, xml = robot.parameters.tool, robot.description.xml
    if not tool.mass:
        return xml
    (x, y, z), (ixx, iyy, izz) = tool.center_of_mass, tool.inertia
    return xml.replace(
        "</robot>",
        f"""<link name="carried"><inertial><origin xyz="{x} {y} {z}"/><mass value="{tool.mass}"/>
        <inertia ixx="{ixx}" iyy="{iyy}" izz="{izz}" ixy="0" ixz="0" iyz="0"/></inertial></link>
        <joint name="carrier" type="fixed">
          <parent link="{robot.tool_frame}"/><child link="carried"/>
        </joint></robot>""",
    )
