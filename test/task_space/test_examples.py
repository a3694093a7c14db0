"""The examples of docs/touch.md run, draw, and print what they promise."""

import re
import subprocess
import sys

import pytest

from support.robots import ROOT


def run(name, tmp_path):
    picture = tmp_path / "picture.png"
    command = [sys.executable, ROOT / "examples" / f"{name}.py", picture]
    output = subprocess.check_output(command, text=True, timeout=250)
    assert picture.stat().st_size > 5000
    return output


def numbers(pattern, output):
    return [float(number) for number in re.findall(pattern, output)]


def test_operational_space(tmp_path):
    speed, left = numbers(r"[\d.]*\d", run("operational_space", tmp_path))
    assert speed == pytest.approx(0.25)
    assert left <= 0.1


def test_cartesian_impedance(tmp_path):
    assert numbers(r"-?\d+", run("cartesian_impedance", tmp_path)) == [-5, 20, -10, 10]


def test_assist(tmp_path):
    least, more, most = numbers(r"(\d+) mm", run("assist", tmp_path))
    assert 0 < least < more < most
