"""The look that all plots share: a grid of panels, one legend, and dashed limits."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from dynamics_node.errors import require

RED = "#b3261e"  # of limits and faults


def new_figure(height: float) -> Any:
    """Return an empty Matplotlib figure as wide as a page; ``height`` is in inches."""
    matplotlib = require("matplotlib.figure", "A report")
    return matplotlib.Figure(figsize=(10, height), layout="constrained")


def panel_figure(
    titles: Sequence[str],
    y_label: str,
    x_label: str = "time [s]",
    columns: int = 3,
    height: float = 0,
) -> Any:
    """Return a figure with one set of axes for each title, such as a joint's name."""
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = new_figure(height or (3.2 if columns == 1 else 2.2) * rows + 0.7)
    for index, title in enumerate(titles):
        axes = figure.add_subplot(rows, columns, index + 1)
        x = x_label if index >= len(titles) - columns else ""
        label_axes(axes, title, x, "" if index % columns else y_label)
    return figure


def label_axes(axes: Any, title: str, x_label: str, y_label: str) -> None:
    """Give axes their text and grid. A "$" in a user's name stays as it is."""
    axes.set_title(title, fontsize=10, parse_math=False)
    axes.set_xlabel(x_label, fontsize=9)
    axes.set_ylabel(y_label, fontsize=9, parse_math=False)
    axes.grid(alpha=0.3)
    axes.tick_params(labelsize=8)


def draw_limits(axes: Any, limits: Iterable[float], **style: Any) -> None:
    """Draw a dashed line at each limit that is finite."""
    for limit in filter(math.isfinite, limits):
        axes.axhline(limit, **{"color": RED, "ls": "--", "lw": 1, "label": "limit", **style})


def add_legend(figure: Any) -> None:
    """Put one legend for all labelled lines above the panels, unless the figure has one."""
    entries = {
        label: handle
        for axes in figure.axes
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if not entries or figure.legends or any(axes.get_legend() for axes in figure.axes):
        return
    fitting = 130 // (max(map(len, entries)) + 8)  # in characters, with each entry's line
    columns = max(min(len(entries), 6, fitting), 1)
    strip = (0.1 + 0.22 * math.ceil(len(entries) / columns)) / figure.get_figheight()
    figure.get_layout_engine().set(rect=(0, 0, 1, 1 - strip))
    legend = figure.legend(
        entries.values(), entries, loc="upper center", ncols=columns, frameon=False, fontsize=9
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
