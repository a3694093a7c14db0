"""What programs rely on stays as it is. Add to released.json; never edit what it has."""

import json

import pytest

from dynamics_node.parameters.declaration import KIND_NAMES, declarations
from dynamics_node.parameters.root import Parameters
from support.robots import ROOT
from support.surface import RELEASED, accepts, fields, flags, resolve, run_command


def test_messages_and_services_keep_their_fields():
    now = {name: fields(ROOT / "interfaces" / name) for name in RELEASED["interfaces"]}
    assert now == RELEASED["interfaces"]


def test_parameters_keep_their_names_and_kinds():
    now = {item.name: KIND_NAMES[item.kind] for item in declarations(Parameters)}
    assert RELEASED["parameters"].items() <= now.items()


def test_parameters_keep_their_defaults_and_stay_live():
    now = {item.name: item for item in declarations(Parameters)}
    defaults = {name: json.loads(json.dumps(now[name].default)) for name in RELEASED["defaults"]}
    assert defaults == RELEASED["defaults"]
    assert [name for name in RELEASED["live"].split() if not now[name].spec.live] == []


@pytest.mark.parametrize("verb", RELEASED["flags"])
def test_verbs_keep_their_flags(verb):
    assert set(RELEASED["flags"][verb].split()) <= flags(verb)


@pytest.mark.parametrize("line", RELEASED["commands"])
def test_commands_keep_their_exit_status_and_json_keys(line, tmp_path):
    released = RELEASED["commands"][line]
    status, keys = run_command(line, tmp_path)
    assert status == released["status"]
    assert set(released["keys"].split()) <= keys


def test_functions_and_methods_keep_their_paths_and_take_the_same_calls():
    signatures = RELEASED["signatures"]
    assert [name for name in signatures if not accepts(resolve(name), signatures[name])] == []


def test_errors_keep_their_codes():
    assert {name: resolve(name).code for name in RELEASED["errors"]} == RELEASED["errors"]


@pytest.mark.parametrize(
    ("function", "fits"),
    [
        (lambda a, b=(1, 2), *, c=0: 0, True),
        (lambda a, b=(1, 2), d=None, *, e=1, c=0: 0, True),
        (lambda a, b=(1, 2), c=0: 0, True),
        (lambda x, b=(1, 2), *, c=0: 0, False),
        (lambda a, b=(1, 3), *, c=0: 0, False),
        (lambda a, *, b=(1, 2), c=0: 0, False),
        (lambda a, b=(1, 2): 0, False),
        (lambda a, b=(1, 2), *, c=0, needed: 0, False),
    ],
)
def test_the_comparison_of_signatures_notices_a_break(function, fits):
    assert accepts(function, "a, b=(1, 2), *, c=0") == fits
