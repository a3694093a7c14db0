"""Imports run one way, and only the nodes touch ROS."""

import ast
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

PACKAGE = "dynamics_node"
SOURCE = Path(__file__).resolve().parents[1] / PACKAGE

# Lowest first. "helpers" are the top-level modules, such as errors.py; "__init__" is the public
# API, which gathers the library.
LEVELS = (
    {"helpers"},
    {"parameters"},
    {"model", "motion"},
    {"analysis", "control", "identification", "simulation"},
    {"files", "report"},
    {"__init__"},
    {"cli", "nodes"},
    {"__main__"},
)
LEVEL = {layer: level for level, layers in enumerate(LEVELS) for layer in layers}
SIDEWAYS = {
    ("motion", "model"),
    ("control", "analysis"),
    ("identification", "analysis"),
    ("simulation", "analysis"),
    ("simulation", "control"),
    ("report", "files"),
}
# The offline commands must start where ROS is missing.
ONLY_LAZILY = {("cli", "nodes")}
ROS_PREFIXES = ("rclpy", "rosidl_", "rosbag2_py", "launch", "tf2_")
ROS_SUFFIXES = ("_msgs", "_srvs", "_interfaces")
SLOW_OR_OPTIONAL = ("matplotlib", "mujoco", "proxsuite", "rosbags", "toppra", "xacro")


def is_ros(module: str) -> bool:
    top = module.partition(".")[0]
    return top.startswith(ROS_PREFIXES) or top.endswith(ROS_SUFFIXES)


def layer_of(module: str) -> str:
    name = [*module.split("."), "__init__"][1]
    if name in LEVEL:
        return name
    is_helper = name == "__version__" or (SOURCE / f"{name}.py").is_file()
    return "helpers" if is_helper else "__init__"


def imports(node: ast.AST, package: list[str], lazy: bool = False) -> Iterator[tuple]:
    """Yield line, absolute name and laziness of each import, `import_module` calls included."""
    match node:
        case ast.Import():
            yield from ((node.lineno, alias.name, lazy) for alias in node.names)
        case ast.ImportFrom():
            base = package[: len(package) + 1 - node.level] if node.level else []
            for alias in node.names:
                yield node.lineno, ".".join(filter(None, [*base, node.module, alias.name])), lazy
        case ast.Call(
            func=ast.Name(id="import_module") | ast.Attribute(attr="import_module"),
            args=[ast.Constant(value=str(name))],
        ):
            yield node.lineno, name, lazy
        case ast.FunctionDef() | ast.If(test=ast.Name(id="TYPE_CHECKING")):
            lazy = True
    for child in ast.iter_child_nodes(node):
        yield from imports(child, package, lazy)


def violations(file: str, code: str) -> list[str]:
    """List the forbidden imports in `code`, taken as `file` below the package."""
    parts = [PACKAGE, *Path(file).with_suffix("").parts]
    importer = layer_of(".".join(parts))
    found = []
    for line, name, lazy in imports(ast.parse(code), parts[:-1]):
        if name.partition(".")[0] == PACKAGE:
            target = layer_of(name)
            allowed = (
                target == importer
                or LEVEL[target] < LEVEL[importer]
                or (importer, target) in SIDEWAYS
                or (lazy and (importer, target) in ONLY_LAZILY)
            )
        else:
            allowed = importer == "nodes" or not is_ros(name)
        if not allowed:
            found.append(f"{file}:{line}: {importer} may not import {name} here")
    return found


def test_every_subpackage_has_a_level():
    subpackages = {path.relative_to(SOURCE).parts[0] for path in SOURCE.glob("*/**/*.py")}
    assert subpackages
    assert subpackages <= set(LEVEL)


def test_imports_run_one_way():
    found = [
        violation
        for path in sorted(SOURCE.rglob("*.py"))
        for violation in violations(str(path.relative_to(SOURCE)), path.read_text("utf-8"))
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("file", "code", "allowed"),
    [
        ("control/law.py", "from dynamics_node.model import Robot", True),
        ("control/law.py", "from dynamics_node import resources", True),
        ("control/law.py", "from ..analysis import braking", True),
        ("nodes/server.py", "import rclpy.node", True),
        ("cli/demo.py", "def run():\n from dynamics_node.nodes import demo", True),
        ("cli/demo.py", "from dynamics_node.nodes import demo", False),
        ("cli/demo.py", "def run():\n import rclpy", False),
        ("nodes/server.py", "def run():\n import dynamics_node.cli", False),
        ("analysis/heat.py", "from ..control import law", False),
        ("model/__init__.py", "from .. import motion", False),
        ("model/robot.py", "from dynamics_node import Robot", False),
        ("model/robot.py", "importlib.import_module('dynamics_node.files')", False),
        ("files/bag.py", "from sensor_msgs.msg import JointState", False),
        ("resources.py", "from . import parameters", False),
        ("__init__.py", "from .nodes import server", False),
    ],
)
def test_the_check_tells_allowed_from_forbidden(file, code, allowed):
    assert len(violations(file, code)) == (0 if allowed else 1)


@pytest.mark.parametrize("module", [PACKAGE, f"{PACKAGE}.cli.main", f"{PACKAGE}.nodes.executables"])
def test_entry_points_load_without_ros_or_optional_libraries(module):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert module in loaded
    assert [name for name in loaded if is_ros(name) or name in SLOW_OR_OPTIONAL] == []
