"""Adaptation and a wrong payload in torque_controller, on a bare vendor arm."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Payload, Plant, Robot
from support import vendor_arms as arms
from support.lockstep import PATIENT, Lockstep
from support.ros import LATCHED, Ros

# isort: split
from dynamics_node_interfaces.msg import LearnedModel, PayloadState
from dynamics_node_interfaces.srv import SetPayload

from dynamics_node.nodes.common.messages import fill

pytestmark = pytest.mark.ros

ROBOT, HOME = arms.bare("ur10"), np.array(arms.ARMS["ur10"].home)


def start(ros, loaded, **changes):
    urdf = str(arms.urdf("ur10"))
    ros.start("torque_controller", urdf=urdf, start_enabled=True, **PATIENT, **changes)
    true = arms.truth("ur10", loaded=loaded) | {"simulation.initial_positions": HOME}
    return Lockstep(ros, Plant(ROBOT.with_parameters(true)), ROBOT.joints)


def test_the_user_watches_freezes_saves_and_resets_what_is_learned(tmp_path):
    with Ros() as ros:
        seen = ros.listen("torque_controller/adaptation", LearnedModel)
        loop = start(
            ros, True, **{"adaptation.enabled": True, "adaptation.directory": str(tmp_path)}
        )
        assert "Nothing has been learned" in loop.trigger("save_adaptation").message
        for target in arms.targets("ur10", 2):
            loop.move_to(target, 1.2)
            errors = loop.run_until_state("holding")
        assert np.abs(errors[300:]).max() < 1e-3
        assert ros.set_parameters("torque_controller", **{"adaptation.frozen": True}).successful
        loop.run(400)
        assert {"waiting", "learning", "frozen"} <= {message.status for message in seen}
        assert seen[-1].payload.mass == pytest.approx(3.0, rel=0.03)
        assert_allclose(seen[-1].armature, loop.plant.robot.drives.armature, rtol=0.05)

        first, second = (Path(loop.trigger("save_adaptation").message) for _ in range(2))
        assert first != second
        assert first.read_text() == second.read_text()
        saved = Robot.from_file(arms.urdf("ur10"), first)
        assert saved.payload.mass == pytest.approx(seen[-1].payload.mass)
        assert_allclose(saved.drives.coulomb_friction, seen[-1].coulomb_friction, rtol=1e-4)

        assert loop.trigger("reset_adaptation").success
        loop.run_until(lambda: seen[-1].payload.mass == 0)


def test_a_wrong_payload_is_refused_or_taken_back_on_every_node():
    def set_payload(mass):
        request = fill(SetPayload.Request(), payload=Payload(mass, (0, 0, 0.1)))
        return ros.call("torque_controller/set_payload", SetPayload, request)

    with Ros() as ros:
        shared = ros.listen("payload", PayloadState, LATCHED)
        loop = start(ros, False, mode="feedforward_pd")
        loop.run(20)
        refused = set_payload(500.0)
        assert not refused.success
        assert "cannot carry" in refused.message
        accepted = set_payload(20.0)
        assert accepted.success
        loop.run_until_state("fault")
        assert loop.states[-1].fault == "wrong_payload"
        loop.run_until(lambda: shared[-1].revision > accepted.revision)
        assert shared[-1].payload.mass == 0
