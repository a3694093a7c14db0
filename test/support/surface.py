"""What a program sees of this package, in the terms of ``test/released.json``."""

import inspect
import json
import re
from importlib import import_module

from support.cli import dynamics
from support.robots import CONFIG, ROOT

RELEASED = json.loads((ROOT / "test/released.json").read_text(encoding="utf-8"))
STORED = ROOT / "test/released"

_OPTIONAL = re.compile(r"\*|.*=")


def resolve(name):
    """Return the object for "module:Class.member"."""
    module, _, path = name.partition(":")
    found = import_module(module)
    for part in path.split("."):
        found = getattr(found, part)
    return found


def signature(function):
    """Return the parameters as text. A default callback, or "all limits", stands as Ellipsis."""
    bare = []
    for item in inspect.signature(function).parameters.values():
        open_ended = item.name in ("progress", "limits") and item.default is not item.empty
        if item.name != "self":
            bare.append(
                item.replace(annotation=item.empty, default=... if open_ended else item.default)
            )
    return str(inspect.Signature(bare))[1:-1]


def accepts(function, released):
    """Tell whether every call that fits the ``released`` signature still means the same."""

    def split(text):
        words = re.split(r", (?=[*a-zA-Z_]\w*(?:=|,|$))", text) if text else []
        star = words.index("*") if "*" in words else len(words)
        return words[:star], words[star + 1 :]

    (old, old_named), (new, new_named) = split(released), split(signature(function))
    added = [*new[len(old) :], *(word for word in new_named if word not in old_named)]
    kept = new[: len(old)] == old and set(old_named) <= {*new, *new_named}
    return kept and all(map(_OPTIONAL.match, added))


def fields(path):
    """Return an interface without its comments, which its type hash leaves out too."""
    lines = (
        line.partition("#")[0].split() for line in path.read_text(encoding="utf-8").splitlines()
    )
    return "; ".join(" ".join(words) for words in lines if words)


def flags(verb):
    usage = dynamics(verb, "--help").out.partition("\n\n")[0]
    return set(re.findall(r"(?<=[\[ ])--[a-z-]+", usage))


def run_command(line, scratch):
    """Run a released command line; return its exit status and the keys of its JSON."""
    places = {"config": CONFIG, "stored": STORED, "scratch": scratch}
    outcome = dynamics(*(word.format(**places) for word in line.split()), "--json")
    return outcome.status, json_keys(outcome.json)


def json_keys(value, prefix=""):
    """Return the dotted path of every key; the entries of a list share theirs."""
    if isinstance(value, list):
        return set().union(*(json_keys(item, prefix) for item in value))
    if isinstance(value, dict):
        inner = (json_keys(item, f"{prefix}{key}.") for key, item in value.items())
        return {f"{prefix}{key}" for key in value}.union(*inner)
    return set()


def endpoints(probe, node):
    """Return the topics and services of a running node, each as "kind name type"."""
    if node not in probe.get_node_names():
        return set()
    queries = {
        "publishes": probe.get_publisher_names_and_types_by_node,
        "subscribes": probe.get_subscriber_names_and_types_by_node,
        "serves": probe.get_service_names_and_types_by_node,
    }
    return {
        f"{kind} {name} {types[0]}"
        for kind, query in queries.items()
        for name, types in query(node, "/")
        if not types[0].startswith(("rcl_interfaces/", "type_description_interfaces/"))
    }
