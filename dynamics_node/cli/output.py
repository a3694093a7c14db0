"""What a verb gives back: progress and warnings on standard error, then text or JSON."""

import argparse
import itertools
import json
import math
import sys
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from dynamics_node.errors import InputError
from dynamics_node.text import PathLike, write_text


class Output:
    """The output of one run of a verb.

    Attributes:
        warnings: All that :meth:`warn` has printed, for the JSON document and the report.
    """

    def __init__(self, arguments: argparse.Namespace) -> None:
        self._arguments = arguments
        self._json_path = arguments.output if "json_output" in arguments else None
        self.warnings: list[str] = []

    def protect(self, *inputs: str | None) -> None:
        """Refuse an ``--output`` or ``--report`` that is an input, the URDF or the parameters."""
        if self._json_path and Path(self._json_path).suffix.lower() != ".json":
            raise InputError(f"The result is written as JSON. Name {self._json_path} with .json.")
        given = vars(self._arguments)
        self.protect_from(given.get("output"), given.get("report"), *inputs)
        if saved := given.get("save_adaptation"):
            self.protect_from(saved, None, *inputs)
            others = filter(None, (given.get("output"), given.get("report")))
            if Path(saved).resolve() in (Path(path).resolve() for path in others):
                raise InputError(f"Two outputs are both named {saved}. Give each its own path.")

    def protect_from(
        self, product: PathLike | None, report: PathLike | None, *inputs: str | None
    ) -> None:
        """Do as :meth:`protect` for other paths, such as those inside an ``--output`` folder."""
        outputs = [Path(path) for path in (product, report) if path]
        if len(outputs) == 2 and outputs[0].resolve() == outputs[1].resolve():
            raise InputError(f"--output and --report both name {outputs[0]}. Give two paths.")
        sources = [Path(x) for x in (self._arguments.urdf, self._arguments.params, *inputs) if x]
        for output, source in itertools.product(outputs, sources):
            if output.exists() and source.exists() and _overwrites(output, source):
                raise InputError(f"Writing {output} would overwrite an input. Choose another path.")

    def warn(self, *sentences: str | None) -> None:
        """Print warnings at once, and keep them. Empty ones are skipped."""
        for sentence in filter(None, sentences):
            self.warnings.append(sentence)
            progress(f"warning: {sentence}")

    def emit(self, document: Mapping[str, Any], *parts: object, sep: str = "\n") -> None:
        """Print the result: ``document`` and its warnings with ``--json``, else the ``parts``."""
        document = {**document, "warnings": document.get("warnings", self.warnings)}
        dumped = json.dumps(_plain(document), indent=2, allow_nan=False)
        if self._json_path:
            write_text(self._json_path, f"{dumped}\n")
        print(dumped if self._arguments.json else sep.join(map(str, parts)))


def progress(message: str) -> None:
    """Tell the user what is going on, on standard error."""
    print(message, file=sys.stderr, flush=True)


def _overwrites(output: Path, source: Path) -> bool:
    inside_bag = source.resolve() == output.resolve().parent and output.suffix != ".html"
    return output.samefile(source) or inside_bag


def _plain(value: Any) -> Any:
    """Return dataclasses and arrays as JSON values; a number that is not finite becomes null."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
