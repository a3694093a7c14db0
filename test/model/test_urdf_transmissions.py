"""Transmissions in URDF and ``<ros2_control>``, against transmission_interface's equations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dynamics_node import Robot
from support.robots import CONFIG

GEARS, REDUCTIONS = (50.0, -30.0), (2.0, 3.0)


def loaded(extra, params=None):
    text = (CONFIG / "two_link.urdf").read_text()
    return Robot.from_file(text.replace("</robot>", f"{extra}</robot>"), params)


def parts(template, order=(0, 1), gears=GEARS):
    named = [("joint", ("shoulder", "elbow"), REDUCTIONS), ("actuator", ("a", "b"), gears)]
    return "".join(
        template.format(tag=tag, name=names[index], role=f"{tag}{index + 1}", ratio=ratios[index])
        for tag, names, ratios in named
        for index in order
    )


def ros1(kind, **changes):
    part = (
        '<{tag} name="{name}"><role>{role}</role>'
        "<mechanicalReduction> {ratio} </mechanicalReduction></{tag}>"
    )
    head = f'<transmission name="wrist"><type>transmission_interface/{kind}</type>'
    return f"{head}{parts(part, **changes)}</transmission>"


def ros2(kind, **changes):
    part = (
        '<{tag} name="{name}" role="{role}">'
        "<mechanical_reduction>{ratio}</mechanical_reduction></{tag}>"
    )
    head = f'<transmission name="wrist"><plugin>transmission_interface/{kind}</plugin>'
    return f"<ros2_control>{head}{parts(part, **changes)}</transmission></ros2_control>"


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
@pytest.mark.parametrize("style", [ros1, ros2])
@pytest.mark.parametrize("kind", ["DifferentialTransmission", "FourBarLinkageTransmission"])
def test_joint_speeds_and_efforts_follow_from_the_actuators(kind, style, order):
    robot, (j1, j2) = loaded(style(kind, order=order)), REDUCTIONS
    speeds, torques = np.array([7.0, -2.0]), np.array([0.3, 0.8])
    (w1, w2), (t1, t2) = speeds / GEARS, torques * GEARS
    if kind == "DifferentialTransmission":
        v, effort = [(w1 + w2) / (2 * j1), (w1 - w2) / (2 * j2)], [j1 * (t1 + t2), j2 * (t1 - t2)]
    else:
        v, effort = [w1 / j1, (w2 - w1 / j1) / j2], [j1 * t1 + t2, j2 * t2]
    assert_allclose(robot.drives.drive_velocity(np.array(v)) * robot.drives.gear_ratio, speeds)
    assert_allclose(robot.drives.motor_torque(np.array(effort)), torques)
    assert not robot.not_modelled
    # "elbow" sorts before "shoulder", and ros2_control's classes go by that.
    assert any("is taken as joint1" in text for text in robot.warnings) == (style is ros2)


def test_both_styles_in_one_file_count_once_or_are_named():
    kind = "DifferentialTransmission"
    assert not loaded(ros1(kind) + ros2(kind)).not_modelled
    robot = loaded(ros1(kind, gears=(5, 5)) + ros2(kind))
    assert_allclose(robot.drives.gear_ratio, [50, 30])
    assert "shares 'shoulder'" in robot.not_modelled[0]


@pytest.mark.parametrize(
    ("xml", "reason"),
    [
        (ros2("Cable"), "its type 'Cable' is not known"),
        (ros1("DifferentialTransmission", gears=(0, 1)), "actuator 'a' has a reduction of zero"),
        (ros2("DifferentialTransmission", gears=("1,5", 1)), "decimal point"),
        (ros2("DifferentialTransmission", order=(0,)), "needs two <joint> elements, and has 1"),
        (ros1("DifferentialTransmission").replace("joint2", "joint1"), "both of its joints"),
        (
            (
                '<transmission name="wrist" type="pr2_mechanism_model/WristTransmission">'
                '<flexJoint name="shoulder"/><rollJoint name="elbow"/></transmission>'
            ),
            "WristTransmission' is not known",
        ),
    ],
)
def test_one_that_cannot_be_read_is_named_until_parameters_describe_it(xml, reason):
    robot = loaded(xml)
    assert not robot.drives.couples
    assert reason in robot.not_modelled[0]
    assert "`transmissions` parameters" in robot.description.unmodelled[0]
    cure = {"transmissions.wrist": {"joints": ["shoulder", "elbow"], "matrix": [1, 0, 1, 1]}}
    assert not robot.with_parameters(cure).not_modelled


def test_a_simple_reduction_changes_nothing_but_is_pointed_out():
    xml = (
        '<transmission name="t"><type>transmission_interface/SimpleTransmission</type>'
        '<joint name="elbow"/><actuator name="m"><mechanicalReduction>100</mechanicalReduction>'
        "</actuator></transmission>"
    )
    robot = loaded(xml, {"actuators.elbow.rotor_inertia": 0.02})
    assert_allclose(robot.drives.armature, [0, 0.02])
    assert "gears elbow by 100" in robot.warnings[-1]
    assert not robot.with_parameters({"actuators.elbow.gear_ratio": 1.0}).warnings
    assert not loaded(xml).warnings
