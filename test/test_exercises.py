"""The exercises print what a student works out by hand."""

import re
import runpy

import numpy as np
import pytest

from support.robots import ROOT

INERTIA, DAMPING, MASS, CENTER, REACH, GRAVITY = 0.24, 0.08, 2.0, 0.3, 0.6, 9.81


def figures(name, capsys):
    runpy.run_path(ROOT / "examples/exercises" / f"{name}.py")
    return [float(number) for number in re.findall(r"\d+\.\d+", capsys.readouterr().out)]


def test_term_by_term(capsys):
    terms = [INERTIA * 3, DAMPING * 1.5, MASS * GRAVITY * CENTER * np.cos(np.radians(30))]
    assert figures("term_by_term", capsys) == pytest.approx([*terms, sum(terms)], abs=0.0005)


def test_pd_lags_by_the_acceleration_over_the_squared_bandwidth(capsys):
    lags = [2e3 / 20**2, 0, 2e3 / 50**2, 0]
    assert figures("pd_against_computed_torque", capsys) == pytest.approx(lags, abs=0.05)


def test_an_undeclared_payload_hangs_on_the_feedback_spring(capsys):
    sags = [1e3 * 0.5 * GRAVITY * REACH / (INERTIA * bandwidth**2) for bandwidth in (20, 40)]
    assert figures("wrong_payload", capsys) == pytest.approx([*sags, 0, 0], abs=0.1)
