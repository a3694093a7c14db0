"""Efforts from an MJCF model by MuJoCo alone."""

import mujoco
import numpy as np


def mujoco_effort(model, robot, q, v, a):
    """Return MuJoCo's inverse dynamics for the robot's joints, with sliding friction.

    Its constraints are soft, so they are off: linear joint equalities are met exactly instead.
    """
    model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONSTRAINT)
    data, spread = mujoco.MjData(model), np.zeros((model.nv, len(q)))
    joints = [model.joint(_index(model, robot, name)) for name in robot.joints]
    for column, joint in enumerate(joints):
        spread[joint.dofadr[0], column], data.qpos[joint.qposadr[0]] = 1, q[column]
    known = {joint.id for joint in joints}
    on_joints = model.eq_active0 & (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT))
    for index in [*np.flatnonzero(on_joints)] * 3:
        y, x, (offset, ratio) = (
            model.eq_obj1id[index],
            model.eq_obj2id[index],
            model.eq_data[index, :2],
        )
        if y in known and x >= 0 and x not in known:
            y, x, offset, ratio = x, y, -offset / ratio, 1 / ratio
        if y not in known and (x < 0 or x in known):
            moved = (data.qpos - model.qpos0)[model.jnt_qposadr[x]] * (x >= 0)
            data.qpos[model.jnt_qposadr[y]] += offset + ratio * moved
            spread[model.jnt_dofadr[y]] = ratio * spread[model.jnt_dofadr[x]] * (x >= 0)
            known.add(y)
    data.qvel, data.qacc = spread @ v, spread @ a
    mujoco.mj_inverse(model, data)
    effort = data.qfrc_inverse + model.dof_frictionloss * np.tanh(data.qvel / 0.01)
    for tendon in np.flatnonzero(model.tendon_frictionloss):
        wraps = model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon])
        dry = model.tendon_frictionloss[tendon] * np.tanh(data.ten_velocity[tendon] / 0.01)
        effort[model.jnt_dofadr[model.wrap_objid[wraps]]] += model.wrap_prm[wraps] * dry
    return effort @ spread


def _index(model, robot, name):
    """Find a joint by its name; or by its place, where we had to name it."""
    index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_JOINT, name)
    movable = [x for x, joint in robot.description.joints.items() if joint.movable]
    return index if index >= 0 else np.flatnonzero(model.jnt_type > 1)[movable.index(name)]


def assert_agrees(model, robot, tolerance=1e-9):
    """Compare inverse dynamics in a few seeded states, in all of which every joint slides."""
    rng, count = np.random.default_rng(0), len(robot.joints)
    for _ in range(3):
        q, a = rng.uniform(-1, 1, count), rng.uniform(-3, 3, count)
        v = rng.choice([-1, 1], count) * rng.uniform(0.3, 1, count)
        theirs = mujoco_effort(model, robot, q, v, a)
        np.testing.assert_allclose(robot.inverse_dynamics(q, v, a), theirs, rtol=0, atol=tolerance)


def simulated_efforts(model, *states):
    """Return ``mj_inverse`` for rows of q, v and a, with MuJoCo's own friction but no stops."""
    bits = mujoco.mjtDisableBit
    model.opt.disableflags |= int(bits.mjDSBL_CONTACT) | int(bits.mjDSBL_LIMIT)
    data, efforts = mujoco.MjData(model), []
    for q, v, a in zip(*states, strict=True):
        data.qpos, data.qvel, data.qacc = q, v, a
        mujoco.mj_inverse(model, data)
        efforts.append(data.qfrc_inverse.copy())
    return np.array(efforts)
