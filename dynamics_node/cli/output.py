"""What a verb gives back: progress and warnings on standard error, then text or JSON."""

import argparse
import itertools
import json
import math
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from dynamics_node.errors import InputError, LossWarning
from dynamics_node.overwriting import note_input, plan_output, real_path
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
        """Refuse outputs that are one file, or an input: one of these, or any that is ever read."""
        if self._json_path and Path(self._json_path).suffix.lower() != ".json":
            raise InputError(f"The result is written as JSON. Name {self._json_path} with .json.")
        given = vars(self._arguments)
        note_input(*filter(None, (given.get("urdf"), given.get("params"), *inputs)))
        self.plan(*(given.get(name) for name in ("output", "report", "save_adaptation")))

    def plan(self, *paths: PathLike | None) -> None:
        """Do as :meth:`protect` for other outputs, such as those inside an ``--output`` folder."""
        outputs = [path for path in paths if path]
        for one, other in itertools.combinations(outputs, 2):
            if real_path(one) == real_path(other):
                raise InputError(f"Two outputs both name {other}. Give each its own path.")
        for path in outputs:
            plan_output(path)

    def warn(self, *sentences: str | None) -> None:
        """Print warnings at once, and keep them. Empty ones are skipped."""
        for sentence in filter(None, sentences):
            self.warnings.append(sentence)
            progress(f"warning: {sentence}")

    @contextmanager
    def warning_of_losses(self) -> Iterator[None]:
        """Within this block, :meth:`warn` of what a written file cannot hold."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", LossWarning)
            yield
        self.warn(*(str(item.message) for item in caught if item.category is LossWarning))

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
