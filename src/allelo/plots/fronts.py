"""The trade-off between outcomes."""

import textwrap
from collections.abc import Sequence

import numpy as np
lazy from matplotlib.axes import Axes

from allelo.arrays import Bools, Floats
from allelo.optimizer.result import Result
from allelo.plots.axes import MOST_DOTS, new_axes, say, short

MOST_NUMBERED = 15
LOG_RATIO = 30  # of the largest value to the smallest, from which an axis is logarithmic


def front(
    result: Result, axes: Axes | None = None, outcomes: Sequence[str] | None = None, settings: bool = True
) -> Axes:
    """The front, the dominated points and the limits. Points of the front are numbered as in `result.front`, from 1.

    Args:
        result, axes: What to draw, and where.
        outcomes: The names of the two outcomes to draw. By default, the first two that are optimised or limited.
        settings: Whether to list beside the plot the settings in which the numbered points differ.
    """
    names = list(result.goal.names[:2] if outcomes is None else outcomes)
    if len(names) != 2:
        raise ValueError('a front is drawn over two outcomes; name them, as in outcomes=["size", "seconds"]')
    is_new = axes is None
    axes = new_axes(axes)
    values = np.column_stack([result.evaluations(name)[1] for name in names])
    measured = np.isfinite(values).all(axis=1)
    if not measured.any():
        return say(axes, "No evaluation has succeeded yet")
    met = within_limits(result)
    _dots(axes, values[measured & met], ".", "0.65", "single calls" if result.noisy else "dominated")
    _dots(axes, values[measured & ~met], "x", "C3", "misses a limit")
    _limits(axes, result, names)
    numbered = _front(axes, result, names)
    axes.set_xlabel(_label(result, names[0]), parse_math=False)
    axes.set_ylabel(_label(result, names[1]), parse_math=False)
    axes.set(xscale=_scale(values[measured, 0]), yscale=_scale(values[measured, 1]))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, frameon=False, fontsize="small")
    if settings and numbered:
        if is_new:
            axes.figure.set_size_inches(11, 5)  # type: ignore[union-attr]
        text = _settings(result, numbered)
        axes.text(1.03, 1, text, transform=axes.transAxes, va="top", fontsize="x-small", parse_math=False)
    return axes


def within_limits(result: Result) -> Bools:
    """Which of `result.evaluations()` meet every limit."""
    met = np.ones(len(result.evaluations()[1]), bool)
    for name, sign, bound in result.goal.columns[len(result.goal.objectives) :]:
        met &= sign * (result.evaluations(name)[1] - bound) >= 0
    return met


def _label(result: Result, name: str) -> str:
    better = "higher" if result.goal.sign(name) > 0 else "lower"
    return f"{short(name)} ({better} is better)" if name in result.goal.objectives else short(name)


def _scale(values: Floats) -> str:
    return "log" if 0 < LOG_RATIO * values.min() < values.max() else "linear"


def _dots(axes: Axes, values: Floats, marker: str, colour: str, label: str) -> None:
    if len(values):
        shown = values[:: len(values) // MOST_DOTS + 1]
        axes.plot(*shown.T, marker, color=colour, markersize=4, label=label, rasterized=True)


def _limits(axes: Axes, result: Result, names: list[str]) -> None:
    label = "limit"
    for name, _, bound in result.goal.columns[len(result.goal.objectives) :]:
        if name in names:
            draw = axes.axvline if name == names[0] else axes.axhline
            draw(bound, color="C3", linestyle="--", linewidth=1, label=label)
            label = ""


def _front(axes: Axes, result: Result, names: list[str]) -> list[int]:
    """Draw it, and give the places of the points that got a number."""
    if not result.estimates:
        return []
    means = np.array([[each.outcomes.get(name, np.nan) for name in names] for each in result.estimates], float)
    spreads = np.nan_to_num([[each.spreads.get(name, 0) for name in names] for each in result.estimates])
    label = "front" if len(result.goal.objectives) > 1 else "best"
    axes.plot(*means.T, "o", color="C0", markersize=5, label=label + " (mean ± deviation)" * result.noisy, zorder=3)
    if spreads.any():
        axes.errorbar(means[:, 0], means[:, 1], spreads[:, 1], spreads[:, 0], "none", ecolor="C0", elinewidth=1)
    numbered: list[int] = np.unique(np.linspace(0, len(means) - 1, MOST_NUMBERED).round().astype(int)).tolist()
    for k in numbered:
        axes.annotate(str(k + 1), tuple(means[k]), (4, 4), textcoords="offset points", color="C0", fontsize="small")
    return numbered


def _settings(result: Result, numbered: list[int]) -> str:
    named = [result.space.by_name(result.estimates[k].row) for k in numbered]
    shared = {name for name in named[0] if len(named) > 1 and len({repr(x.get(name)) for x in named}) == 1}
    lines = []
    for k, x in zip(numbered, named, strict=True):
        text = ", ".join(f"{short(name)}={short(value)}" for name, value in x.items() if name not in shared)
        lines.append(textwrap.fill(f"{k + 1}: {text}", 80, subsequent_indent="     ", max_lines=2, placeholder=" …"))
    return "\n".join(lines)
