"""One HTML page that needs no network: text, tables and embedded plots.

Everything that is passed in is text and gets escaped, so a joint's name cannot become markup.
"""

import base64
import io
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

from dynamics_node.report.plots import add_legend, panel_figure
from dynamics_node.report.table import Table
from dynamics_node.text import PathLike, write_text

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
    """A page that is built from top to bottom. It opens with its verdict, and any remarks."""

    def __init__(
        self, title: str, verdict: str, *, good: bool, remarks: Iterable[str] = ()
    ) -> None:
        self._title = escape(title)
        self._parts: list[str | _Plot] = [
            f"<h1>{self._title}</h1>",
            f'<p class="verdict {"good" if good else "bad"}">{escape(verdict)}</p>',
        ]
        self.bullets(remarks)

    def heading(self, text: str) -> None:
        """Start a section."""
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        """Add a paragraph."""
        self._parts.append(f"<p>{escape(text)}</p>")

    def bullets(self, items: Iterable[str], heading: str = "") -> None:
        """Add a list, under a heading if one is given. An empty list adds neither."""
        if entries := "".join(f"<li>{escape(item)}</li>" for item in items):
            if heading:
                self.heading(heading)
            self._parts.append(f"<ul>{entries}</ul>")

    def table(self, table: Table) -> None:
        """Add a table."""
        classes = ["" if text else ' class="number"' for text in table.text_columns()]

        def line(tag: str, cells: Sequence[str]) -> str:
            pairs = zip(classes, map(escape, cells), strict=True)
            return f"<tr>{''.join(f'<{tag}{kind}>{cell}</{tag}>' for kind, cell in pairs)}</tr>"

        header, *rows = table.cells()
        body = "\n".join(line("td", row) for row in rows)
        self._parts.append(f"<table>{line('th', header)}\n{body}</table>")

    def figure(self, caption: str, figure: Any) -> None:
        """Add a Matplotlib figure. It is drawn when the page is written."""
        self._parts.append(_Plot(caption, figure))

    def panels(self, caption: str, titles: Sequence[str], y_label: str, **layout: Any) -> list[Any]:
        """Add a figure of :func:`panel_figure`, and return its axes to draw on.

        Lines with a label get one legend above the panels.
        """
        self.figure(caption, figure := panel_figure(titles, y_label, **layout))
        return list(figure.axes)

    def write(self, path: PathLike) -> None:
        """Write the page."""
        body = "\n".join(map(str, self._parts))
        write_text(
            path,
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{self._title}</title><style>{_STYLE}</style></head><body>\n{body}\n"
            "<footer>Written by dynamics_node, which is not a safety-rated system.</footer>"
            "</body></html>\n",
        )


class _Plot(NamedTuple):
    caption: str
    figure: Any

    def __str__(self) -> str:
        add_legend(self.figure)
        image = io.BytesIO()
        self.figure.savefig(image, format="png", dpi=110)
        source = "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
        return (
            f'<figure><img src="{source}" alt="{escape(self.caption)}">'
            f"<figcaption>{escape(self.caption)}</figcaption></figure>"
        )
