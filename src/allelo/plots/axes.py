"""What all plots share. Users' names and values are drawn as plain text, never as formulas."""

from typing import Any

lazy from matplotlib.axes import Axes

from allelo.figures import new_figure

MOST_NAMES = 25
MOST_DOTS = 3000


def new_axes(axes: Axes | None) -> Axes:
    return axes or new_figure(shown=True).subplots()


def name_rows(axes: Axes, names: list[Any]) -> None:
    rows = range(0, len(names), -(-len(names) // MOST_NAMES))
    axes.set_yticks(rows, [short(names[row]) for row in rows], fontsize="small", parse_math=False)


def short(name: Any) -> str:
    text = " ".join((f"{name:.4g}" if isinstance(name, float) else str(name)).split())
    return text if len(text) <= 24 else f"{text[:12]}…{text[-11:]}"


def say(axes: Axes, message: str) -> Axes:
    axes.text(0.5, 0.5, message, ha="center", transform=axes.transAxes)
    axes.set_axis_off()
    return axes
