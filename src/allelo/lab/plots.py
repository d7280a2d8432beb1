"""Pictures of tables and models. Each draws on the given Matplotlib axes, or on new ones, and returns them."""

from collections.abc import Hashable, Iterable
from itertools import combinations, cycle
from typing import Any

import numpy as np
import pandas as pd
lazy from matplotlib.axes import Axes

from allelo import checks
from allelo.lab import statistics
from allelo.lab.linkage import linked_pairs
from allelo.lab.runs import Row
from allelo.lab.statistics import Keys
from allelo.plots.axes import new_axes

MARKERS = "os^Dv<>"
MOST_NAMES = 64


def ecdf(table: pd.DataFrame, by: Keys | None = None, axes: Axes | None = None) -> Axes:
    """The share of runs that is solved within so many evaluations. A curve ends where its longest run did.

    Args:
        table: A table of `repeat` or `grid`.
        by: The columns that tell the curves apart. By default, the method if the table has several.
    """
    axes = new_axes(axes)
    keys = _keys(table, by)
    for key, steps in statistics.groups(statistics.ecdf(table, keys), keys):
        evaluations = steps["evaluations"].tolist()
        axes.step([evaluations[0], *evaluations], [0, *steps["share"]], ".-", where="post", label=_label(key))
    axes.set(xscale="log", ylim=(-0.02, 1.02), xlabel="evaluations", ylabel="share of runs solved")
    return _with_legend(axes, keys)


def expected_running_time(
    table: pd.DataFrame, x: str = "problem", by: Keys | None = None, axes: Axes | None = None
) -> Axes:
    """Expected running times with 95% intervals. A cross on the top edge means that no run was solved.

    Args:
        table: A table of `grid`.
        x: The column along the horizontal axis.
        by: As for `ecdf`.
    """
    axes = new_axes(axes)
    keys = [key for key in _keys(table, by) if key != x]
    numeric = x in table and pd.api.types.is_numeric_dtype(table[x])
    times = statistics.expected_running_time(table, [*keys, x])
    top = 2 * times[["ert", "high"]].replace(np.inf, np.nan).max(axis=None)  # where unbounded intervals end
    for marker, (key, rows) in zip(cycle(MARKERS), statistics.groups(times, keys), strict=False):
        rows = rows.sort_values(x) if numeric else rows.assign(**{x: [_plain(name) for name in rows[x]]})
        solved = rows["solved"] > 0
        (line,) = axes.plot(rows[x], rows["ert"].where(solved), marker + "-" * numeric, label=_label(key))
        bars = rows[solved]
        axes.vlines(bars[x], bars["low"], bars["high"].clip(upper=top), color=line.get_color())
        edge: Any = {"transform": axes.get_xaxis_transform(), "clip_on": False, "color": line.get_color()}
        axes.plot(rows[x][~solved], np.ones((~solved).sum()), "x", in_layout=False, **edge)
    axes.set_yscale("log")
    axes.set_ylim(top=top if times["solved"].any() else None)
    axes.set(xmargin=0.1, xlabel=_plain(x), ylabel="expected running time (evaluations)")
    return _with_legend(axes, keys)


def generations(table: pd.DataFrame, column: str = "entropy", axes: Axes | None = None) -> Axes:
    """One column over the iterations, with a line for each run.

    Args:
        table: A table of `generations` or `dependencies`.
        column: Such as "mean", "entropy", "diversity" or "spurious".
    """
    axes = new_axes(axes)
    for _, rows in statistics.groups(table, "run", "iteration", column):
        axes.plot(rows["iteration"], rows[column], color="C0", alpha=0.6)
    axes.set(xlabel="iteration", ylabel=_plain(column))
    return axes


def network(model: Any, truth: Iterable[Iterable[Hashable]] | None = None, axes: Axes | None = None) -> Axes:
    """A model's variables on a circle, with an arrow from each parent to its child, or lines within each group.

    Args:
        model: A result's `model`.
        truth: The true groups, such as `problem.groups`. An edge that is in none of them is dashed and orange.
    """
    checks.has("model", model, "groups")
    axes = new_axes(axes)
    names = getattr(model, "names", None) or sorted({name for group in model.groups for name in group}, key=str)
    place = dict(zip(names, np.exp(2j * np.pi * np.arange(len(names)) / len(names)), strict=True))
    directed = hasattr(model, "parents")
    if directed:
        edges = [(parent, child) for child, parents in model.parents.items() for parent in parents]
    else:
        edges = [pair for group in model.groups for pair in combinations(group, 2)]
    true = None if truth is None else linked_pairs(truth)
    for edge in edges:
        spurious = true is not None and frozenset(edge) not in true
        start, end = ((place[name].real, place[name].imag) for name in edge)
        bend = -0.3 * np.sign((place[edge[1]] / place[edge[0]]).imag)  # towards the centre
        style = {"color": "C1", "linestyle": "--"} if spurious else {"color": "C0"}
        arrow = {"arrowstyle": "-|>" if directed else "-", "connectionstyle": f"arc3,rad={bend}", **style}
        axes.annotate("", end, start, arrowprops=arrow)
    for name, z in place.items():
        axes.plot(z.real, z.imag, "ko", markersize=3)
        if len(names) <= MOST_NAMES:
            axes.text(1.13 * z.real, 1.13 * z.imag, _plain(name), ha="center", va="center", fontsize="small")
    axes.set(aspect="equal", xlim=(-1.3, 1.3), ylim=(-1.3, 1.3))
    axes.set_axis_off()
    return axes


def _keys(table: pd.DataFrame, by: Keys | None) -> list[str]:
    if by is None:
        return ["method"] if "method" in table else []
    return [by] if isinstance(by, str) else list(by)


def _label(key: Row) -> str:
    return ", ".join(map(_plain, key.values()))


def _plain(name: Any) -> str:
    """Between dollar signs, Matplotlib would read a formula."""
    return str(name).replace("$", r"\$")


def _with_legend(axes: Axes, keys: list[str]) -> Axes:
    if keys:
        axes.legend(frameon=False)
    return axes
