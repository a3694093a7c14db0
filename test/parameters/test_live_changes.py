"""The short cuts for parameters that change beside the loop give what the long way does."""

import numpy as np
import pytest

from dynamics_node import Controller
from dynamics_node.errors import ParameterError
from dynamics_node.parameters import Parameters, dump_parameters, load_parameters
from dynamics_node.parameters.file import RepeatedDump
from dynamics_node.steps import at_once
from support.robots import CONFIG, own_robot

BASE = load_parameters(CONFIG / "demo_arm.yaml").updated({"laws": ["own=a:B"], "law.k": 1.0})
CHANGES = [
    {"speed_scale": 1},
    {"speed_scale": 0.5, "mode": "own"},
    {"stream.approach_speed": 0.5},  # stating a default is a change
    {"safety.max_tracking_error": [0.1, 0.2], "safety.overspeed_factor": 2},
    {"kp": 100},
    {"law.other": ["a"]},
    {"law.k": True},
]


@pytest.mark.parametrize("changes", CHANGES)
def test_a_live_change_is_as_if_all_were_checked_again(changes):
    quick, whole = BASE.updated(changes), Parameters.from_values(BASE.changed_values() | changes)
    assert quick.actuators is BASE.actuators
    assert quick == whole
    assert dump_parameters(quick) == dump_parameters(whole)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"speed_scale": 2}, "at most 1"),
        ({"mode": "computed_tork"}, "computed_torque"),
        ({"speed_scal": 1}, "speed_scale"),
        ({"law.k": 1}, "names none"),
    ],
)
def test_a_live_change_is_checked(changes, words):
    with pytest.raises(ParameterError, match=words):
        Parameters().updated(changes)


def test_a_repeated_dump_writes_only_what_has_changed():
    dump = RepeatedDump()
    for parameters in (*map(BASE.updated, CHANGES), BASE):
        assert at_once(dump.steps(parameters)) == dump_parameters(parameters)
    assert len(list(dump.steps(BASE.updated({"speed_scale": 0.1})))) == 1


def test_prepared_gains_serve_only_their_own_parameters(monkeypatch):
    robot = own_robot("demo_arm")
    laws, solve, solved = Controller(robot).laws, np.linalg.eigvalsh, []
    stiff = robot.parameters.updated({"bandwidth": 300, "mode": "feedforward_pd"})
    expected = Controller(robot.with_parameters(stiff.changed_values())).laws
    monkeypatch.setattr(np.linalg, "eigvalsh", lambda x: solved.append(x) or solve(x))
    counts = [len(solved) for _ in laws.prepare(stiff)] + [len(solved)]
    assert np.diff(counts).max() == 1
    assert not laws.warning
    laws.update(stiff)
    assert len(solved) == counts[-1]
    assert laws.warning == expected.warning != ""
    np.testing.assert_equal(vars(laws.gains), vars(expected.gains))
    at_once(laws.prepare(stiff))
    laws.update(stiff.updated({"bandwidth": 10}))
    np.testing.assert_equal(laws.gains.kp, 100)
