"""What the verbs share: arguments, loading the robot, and printing."""

import argparse
import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from dynamics_node.errors import InputError
from dynamics_node.model.robot import Robot
from dynamics_node.parameters import Parameters, load_parameters
from dynamics_node.text import format_cell, parse_yaml, write_text


def add_robot_arguments(parser: argparse.ArgumentParser, *, optional: bool = False) -> None:
    """Add the URDF, the parameter options and ``--json``. Call it before adding inputs."""
    parser.add_argument(
        "urdf",
        metavar="ROBOT.urdf",
        nargs="?" if optional else None,
        help="URDF or xacro file, or package://...",
    )
    parser.add_argument("--params", metavar="FILE", help="the ROS 2 parameter file")
    parser.add_argument("--node", default="", help="whose section of that file, if they differ")
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help="override one parameter, such as payload.mass=2; may be repeated",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_json_output(parser: argparse.ArgumentParser) -> None:
    """Add ``--output`` for a verb whose only product is the document that :func:`emit` prints."""
    parser.add_argument("--output", metavar="FILE.json", help="also write the JSON document there")
    parser.set_defaults(json_output=True)


def load_robot(arguments: argparse.Namespace, node: str = "") -> Robot:
    """Return the robot that the arguments describe; ``node`` overrides ``--node``."""
    parameters = Parameters()
    if arguments.params:
        parameters = load_parameters(arguments.params, node or arguments.node)
    return Robot.from_file(arguments.urdf, parameters.updated(parse_settings(arguments.set)))


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Return NAME=VALUE words by name, with each value read as YAML."""
    values = {}
    for setting in settings:
        name, value = split_setting(setting)
        values[name] = parse_yaml(value, f"The value of '{name}'")
    return values


def split_setting(setting: str) -> tuple[str, str]:
    """Return the two sides of NAME=VALUE, or of NAME:=VALUE as ROS writes it."""
    name, equals, value = setting.partition("=")
    if not equals:
        raise InputError(f"Write '{setting}' as NAME=VALUE, such as payload.mass=2.")
    return name.removesuffix(":").strip(), value.strip()


def protect_inputs(arguments: argparse.Namespace, *inputs: str | None) -> None:
    """Refuse an ``--output`` or ``--report`` that is an input, the URDF or the parameter file."""
    outputs = [Path(path) for key in ("output", "report") if (path := vars(arguments).get(key))]
    if (path := _json_output(arguments)) and Path(path).suffix.lower() != ".json":
        raise InputError(f"The result is written as JSON. Name {path} with .json.")
    if len(outputs) == 2 and outputs[0].resolve() == outputs[1].resolve():
        raise InputError(f"--output and --report both name {outputs[0]}. Give two paths.")
    sources = [Path(path) for path in (arguments.urdf, arguments.params, *inputs) if path]
    for output in filter(Path.exists, outputs):
        for source in filter(Path.exists, sources):
            inside_bag = source.resolve() == output.resolve().parent and output.suffix != ".html"
            if output.samefile(source) or inside_bag:
                raise InputError(f"Writing {output} would overwrite an input. Choose another path.")


def progress(message: str) -> None:
    """Tell the user what is going on, on standard error."""
    print(message, file=sys.stderr, flush=True)


def warn(sentences: Iterable[str]) -> None:
    """Print warnings on standard error."""
    for sentence in sentences:
        progress(f"warning: {sentence}")


def emit(arguments: argparse.Namespace, document: Any, text: str) -> None:
    """Print the result: ``document`` with ``--json``, else ``text``."""
    dumped = json.dumps(plain(document), indent=2, allow_nan=False)
    if path := _json_output(arguments):
        write_text(path, f"{dumped}\n")
    print(dumped if arguments.json else text)


def _json_output(arguments: argparse.Namespace) -> str | None:
    return arguments.output if "json_output" in arguments else None


def plain(value: Any) -> Any:
    """Return dataclasses and arrays as JSON values; a number that is not finite becomes null."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return aligned columns: text to the left, numbers to the right, "-" for unknown ones."""
    rows = list(rows)
    cells = [list(header), *([format_cell(cell) for cell in row] for row in rows)]
    columns = [
        (max(len(row[index]) for row in cells), all(isinstance(row[index], str) for row in rows))
        for index in range(len(header))
    ]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if is_text else cell.rjust(width)
            for cell, (width, is_text) in zip(row, columns, strict=True)
        ).rstrip()
        for row in cells
    )
