"""One HTML page that needs no network: text, tables and embedded plots.

Everything that is passed in is text and gets escaped, so a joint's name cannot become markup.
"""

import base64
import io
import math
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from dynamics_node.errors import require
from dynamics_node.text import PathLike, format_cell, write_text

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 1100px; margin: 2em auto; padding: 0 1em; }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d8dde4; }
table { border-collapse: collapse; display: block; overflow-x: auto; margin: 1em 0; }
th, td { padding: .25em .8em; border-bottom: 1px solid #e4e8ee; text-align: left; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
.verdict { font-size: 1.2em; padding: .7em 1em; border-left: 6px solid; }
.good { background: #e7f5ec; border-color: #1a7f45; }
.bad { background: #fdecea; border-color: #b3261e; }
figure { margin: 1em 0; }
figcaption, footer { color: #5a6573; font-size: .9em; }
footer { margin-top: 3em; }
img { max-width: 100%; }
"""


class Page:
    """A page that is built from top to bottom."""

    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def verdict(self, text: str, *, good: bool) -> None:
        """Add the sentence that the reader came for."""
        self._parts.append(f'<p class="verdict {"good" if good else "bad"}">{escape(text)}</p>')

    def heading(self, text: str) -> None:
        """Start a section."""
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def bullets(self, items: Iterable[str]) -> None:
        """Add a list, unless it is empty."""
        if entries := "".join(f"<li>{escape(item)}</li>" for item in items):
            self._parts.append(f"<ul>{entries}</ul>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Add a table of text and numbers."""
        rows = list(rows)
        classes = [
            "" if all(isinstance(row[index], str) for row in rows) else ' class="number"'
            for index in range(len(header))
        ]

        def line(tag: str, cells: Sequence[Any]) -> str:
            inner = "".join(
                f"<{tag}{kind}>{escape(format_cell(cell))}</{tag}>"
                for kind, cell in zip(classes, cells, strict=True)
            )
            return f"<tr>{inner}</tr>"

        body = "\n".join(line("td", row) for row in rows)
        self._parts.append(f"<table>{line('th', header)}\n{body}</table>")

    def figure(self, figure: Any, caption: str) -> None:
        """Add a Matplotlib figure."""
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=110)
        source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
        self._parts.append(
            f'<figure><img src="{source}" alt="{escape(caption)}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )

    def write(self, path: PathLike) -> None:
        """Write the page."""
        body = "\n".join(self._parts)
        write_text(
            path,
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{_STYLE}</style></head><body>\n{body}\n"
            "<footer>Written by dynamics_node, which is not a safety-rated system.</footer>"
            "</body></html>\n",
        )


def panels(
    titles: Sequence[str], x_label: str, y_label: str, *, columns: int = 3
) -> tuple[Any, list[Any]]:
    """Return a figure and one set of axes for each title, such as a joint's name."""
    matplotlib = require("matplotlib.figure", "A report")
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    height = (3.2 if columns == 1 else 2.2) * rows + 0.7
    figure = matplotlib.Figure(figsize=(10, height), layout="constrained")
    all_axes = []
    for index, title in enumerate(titles):
        axes = figure.add_subplot(rows, columns, index + 1)
        axes.set_title(title, fontsize=10, parse_math=False)
        axes.grid(alpha=0.3)
        axes.tick_params(labelsize=8)
        if index % columns == 0:
            axes.set_ylabel(y_label, fontsize=9)
        if index >= len(titles) - columns:
            axes.set_xlabel(x_label, fontsize=9)
        all_axes.append(axes)
    return figure, all_axes


def add_legend(figure: Any) -> None:
    """Put one legend for all labelled lines above the panels."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    fitting = 130 // (max(map(len, entries)) + 8)  # in characters, with each entry's line
    columns = max(min(len(entries), 6, fitting), 1)
    strip = (0.1 + 0.22 * math.ceil(len(entries) / columns)) / figure.get_figheight()
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - strip))
    legend = figure.legend(
        entries.values(), entries, loc="upper center", ncols=columns, frameon=False, fontsize=9
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
