"""Streams, pause and resume against a real controller_manager."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from support import paths, streams
from support.launching import launch_pytest
from support.managed import MARKS, managed_arm, simulated
from support.scenarios import RATE

# isort: split
from sensor_msgs.msg import JointState

pytestmark = MARKS


@launch_pytest.fixture
def one_way(session, way):
    return session.describe(simulated(session, way))


@pytest.mark.parametrize("way", ["guarded"])
@pytest.mark.launch(fixture=one_way)
def test_a_leader_arm_is_followed(session, way):
    arm = managed_arm(session, way)
    wave = streams.wave(arm.await_ready())
    targets = session.publisher(f"{arm.node}/joint_target", JointState)
    began, due, samples = arm.state()[0], 0.0, []
    while due < 6.0:
        stamp, position, _ = arm.state()
        samples.append((stamp - began, position))
        if stamp - began >= due:
            last, due = wave(stamp - began)[0], due + 0.02
            targets.publish(JointState(name=arm.joints, position=last))
    lag, error = streams.lag_and_error(wave, *map(np.array, zip(*samples, strict=True)), since=2.0)
    print(f"FIGURE {way} stream at 50 Hz: {1e3 * lag:.0f} ms, {1e3 * error:.2f} mrad RMS")
    assert lag < 0.07 + 4 / RATE
    assert error < 5 / RATE
    assert_allclose(arm.await_rest(), last, atol=0.005)


@pytest.mark.parametrize("way", ["guarded", "relay"])
@pytest.mark.launch(fixture=one_way)
def test_a_trajectory_is_paused_and_resumed_on_its_path(session, way):
    arm = managed_arm(session, way)
    arm.await_ready()
    curve, message = arm.swing(3.0)
    start, goal = curve.sample([0.0, curve.end]).position
    arm.send(message)
    arm.await_motion(0.3)
    assert arm.trigger("pause").success
    seen = [arm.watch(1.0)[1]]
    assert np.abs(arm.await_rest() - goal).max() > 0.3
    arm.await_status("Paused")
    assert arm.trigger("resume").success
    seen.append(arm.watch(3.0)[1])
    off = paths.furthest(np.vstack(seen), np.linspace(start, goal, 100))
    print(f"FIGURE {way} pause: {1e3 * off:.2f} mrad off the path")
    assert off < 0.01
    assert_allclose(arm.await_rest(), goal, atol=0.005)
