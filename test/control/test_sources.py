"""A new kind of reference needs only its own class: the loop, the guard and stopping take it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node.control.references.source import ReferenceSource
from dynamics_node.control.ros2_control.guard import Guard
from dynamics_node.errors import NotReadyError
from dynamics_node.motion.curve import Point
from support.rig import Rig
from support.robots import own_robot

START = np.array([0.3, -0.6])


class Wave(ReferenceSource):
    """0.2 (1 - cos 4 t) from the start, for ever."""

    def at(self, time):
        angle = np.full(2, 4 * (time - self.start))
        return Point(START + 0.2 * (1 - np.cos(angle)), 0.8 * np.sin(angle), 3.2 * np.cos(angle))


@pytest.fixture
def waving():
    rig = Rig(own_robot("two_link"), START)
    rig.controller.follow_source(Wave())
    rig.run(0.4)
    return rig


def test_the_loop_tracks_it(waving):
    assert waving.phase == "tracking"
    expected = START + 0.2 * (1 - np.cos(4 * 0.401))
    assert_allclose(waving.plant.position, expected, atol=1e-3)


def test_a_stop_continues_from_it(waving):
    waving.controller.stop()
    waving.run(0.5)
    assert waving.phase == "holding"
    assert np.abs(np.diff(waving.references[1], axis=0)).max() < 0.02
    assert np.abs(waving.plant.velocity).max() < 0.01


def test_a_guarded_message_looks_ahead_along_it(waving):
    guard = Guard(waving.controller, np.ones(2), np.ones(2))
    points = guard.points(waving.commands[-1])[1]
    assert_allclose(points[1, 0], START + 0.2 * (1 - np.cos(4 * 0.45)))
    assert not points[-1, 1].any()


def test_a_trajectory_takes_over_from_it(waving):
    waving.move_to(START, 1.0)
    waving.run(1.3)
    assert np.abs(np.diff(waving.references[1], axis=0)).max() < 0.01
    assert_allclose(waving.plant.position, START, atol=1e-3)


def test_the_supervisor_watches_it(waving):
    waving.plant.disturbance = np.array([-200.0, 0.0])
    waving.run(0.2)
    assert waving.fault
    with pytest.raises(NotReadyError, match="reset"):
        waving.controller.follow_source(Wave())
