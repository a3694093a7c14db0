"""What the fit of torque constants needs first: a guess of each, and the shape of the weight."""

from dataclasses import replace

import numpy as np

from dynamics_node.arrays import rms
from dynamics_node.errors import InputError, ParameterError
from dynamics_node.identification.fitting.bodies import Body, as_payload, pseudo_inertia, reach
from dynamics_node.identification.fitting.estimator import Estimator
from dynamics_node.identification.samples import Samples
from dynamics_node.identification.scores import link_effort
from dynamics_node.model.description.base import Link
from dynamics_node.model.robot import Robot


def has_known_mass(robot: Robot, samples: Samples) -> bool:
    """Tell whether the samples are of current, and with payloads of different masses."""
    masses = {samples.payloads[index].mass for index in set(samples.carried)}
    return robot.parameters.effort_source == "current" and len(masses) > 1


def first_guess(robot: Robot, samples: Samples) -> Robot:
    """Return a robot in which every drive has a torque constant.

    Raises:
        InputError: If the samples cannot show torque constants.
    """
    if robot.parameters.effort_source != "current":
        raise ParameterError(
            "Torque constants are fitted to motor current. Set effort_source: current."
        )
    if not has_known_mass(robot, samples):
        raise InputError(
            "Torque constants need a run without and a run with a known payload, and these all "
            "carry the same. Set payload.mass and .center_of_mass, and give that run as --loaded."
        )
    unknown = np.isnan(robot.drives.torque_constant)
    hidden = unknown & ~(samples.moved & samples.measured_drives)
    if names := ", ".join(np.array(robot.joints)[hidden]):
        raise InputError(
            f"These recordings cannot show the torque_constant of {names}, which stands still or "
            "has no working effort channel. State it, or leave that out of 'joints'."
        )
    # The modelled effort over the current is right to within the friction that the model lacks.
    load = rms(robot.drives.drive_effort(samples.evaluate(robot, link_effort))) * samples.usable
    current = rms(samples.reported)
    ratio = np.divide(load, current, out=np.zeros(len(load)), where=current > 0)
    ratio = np.maximum(ratio, max(0.3 * ratio[load.argmax()], 1e-6)) / robot.drives.gear_ratio
    return robot.with_parameters(
        {f"actuators.{robot.joints[j]}.torque_constant": ratio[j] for j in np.flatnonzero(unknown)}
    )


def with_weight_placed(estimator: Estimator) -> tuple[Samples, list[str]]:
    """Fit the centre and inertia of a weight of which only the mass is stated, and say so."""
    robot, samples = estimator.robot, estimator.samples
    index = int(np.argmax([payload.mass for payload in samples.payloads]))
    weight = samples.payloads[index]
    if any(weight.center_of_mass) or any(weight.inertia):
        return samples, []
    frame = weight.frame or robot.tool_frame
    body = Body.near(frame, pseudo_inertia(Link.of(weight)), 0.0, 0.15 * reach(robot))
    both = Estimator(robot, samples, [*estimator.bodies, body], estimator.terms, estimator.optional)
    both.regressor[:, samples.carried != index, -10:] = 0.0
    both.regressor[..., -1] = 0.0  # the last unknown is the mass, which is known
    pseudo = body.changed(both.fit().bodies[-1])
    found = as_payload(pseudo * weight.mass / pseudo[3, 3], frame)
    payloads = (*samples.payloads[:index], found, *samples.payloads[index + 1 :])
    center = ", ".join(f"{x:.3f}" for x in found.center_of_mass)
    note = (
        f"The weight has no center_of_mass, so it was fitted too: [{center}] m in {frame}. The "
        "wrist's torque constants are no better than that. State it if you know it."
    )
    return replace(samples, payloads=payloads), [note]
