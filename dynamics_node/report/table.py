"""One table, for the terminal and for a page."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dynamics_node.text import format_cell


class Table(NamedTuple):
    """Text and numbers under titles. It prints as aligned columns, with "-" for unknown numbers."""

    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def from_columns(cls, columns: Mapping[str, Iterable[Any]]) -> "Table":
        """Return a table of equally long columns, given by title."""
        values = (x.tolist() if isinstance(x, np.ndarray) else x for x in columns.values())
        return cls(list(columns), list(zip(*values, strict=True)))

    @classmethod
    def from_records(cls, records: Iterable[Mapping[str, Any]]) -> "Table":
        """Return a table of one or more rows, each with its cells by title."""
        rows = list(records)
        return cls(list(rows[0]), [list(row.values()) for row in rows])

    def without_unknown(self) -> "Table":
        """Return the table without the columns that hold nothing but NaN."""
        columns = zip(self.header, zip(*self.rows, strict=True), self.text_columns(), strict=True)
        return self.from_columns(
            {title: cells for title, cells, text in columns if text or not np.isnan(cells).all()}
        )

    def text_columns(self) -> list[bool]:
        """Tell for each column whether it is text, which aligns left. Numbers align right."""
        return [all(isinstance(row[i], str) for row in self.rows) for i in range(len(self.header))]

    def cells(self) -> list[list[str]]:
        """Return the header and then each row, as text."""
        return [[format_cell(cell) for cell in row] for row in (self.header, *self.rows)]

    def __str__(self) -> str:
        cells = self.cells()
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        sides = ["<" if text else ">" for text in self.text_columns()]
        line = "  ".join(f"{{:{side}{width}}}" for side, width in zip(sides, widths, strict=True))
        return "\n".join(line.format(*row).rstrip() for row in cells)
