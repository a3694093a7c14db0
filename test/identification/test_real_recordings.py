"""Other people's recordings of real arms, scored on a motion that the fit has not seen."""

import pytest

from dynamics_node import Robot, Run, read_recording
from support.identification import quick_fit
from support.least_squares import least_squares_error, unseen_error
from support.robots import shared


def errors(name, cutoff, dropped, **parameters):
    names = ("robot.urdf", "train.csv", "validation.csv")
    urdf, *paths = (shared(f"recordings/{name}/{file}") for file in names)
    robot = Robot.from_file(urdf, parameters)
    train, unseen = (read_recording(path, robot.joints) for path in paths)
    found = quick_fit(robot, [Run(train)]).robot
    plain = least_squares_error(robot, train, unseen, cutoff, dropped)
    return found, unseen_error(found.measurable_effort_along, found, unseen, cutoff, dropped), plain


@pytest.mark.parametrize("source", ["motor_torque", "joint_sensor"])
def test_a_kuka_lwr(source):
    _, ours, plain = errors("kuka_lwr4", 5, 0.25, effort_source=source)
    assert (ours < 0.42, plain) == (True, pytest.approx(1.37, rel=0.01))


def test_a_staubli_whose_coupled_wrist_nobody_declared():
    found, ours, plain = errors("staubli_tx40", 20, 0.1)
    assert [(x.joints, x.matrix) for x in found.drives.transmissions] == [
        (("joint_5", "joint_6"), (1, 0, 1, 1))
    ]
    assert (ours < 2.0, plain) == (True, pytest.approx(4.43, rel=0.01))
