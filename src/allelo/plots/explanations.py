"""What mattered."""

import math
from typing import Any

import numpy as np
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from scipy.sparse import csgraph, csr_array

from allelo import checks
from allelo.explain import Explanation
from allelo.figures import new_figure
from allelo.optimizer.result import Result
from allelo.plots.axes import MOST_NAMES, name_rows, new_axes, say, short

MOST_BARS = 16
MOST_PANELS = 12
MATTERS = 0.01  # the least share of the variance for a variable to get a panel


def importance(result: Result | Explanation, axes: Axes | None = None) -> Axes:
    """The most important variables.

    Args:
        result: A result, or the explanation of one of its outcomes.
        axes: Where to draw.
    """
    axes = new_axes(axes)
    shares = list(_explained(result).importance.items())[:MOST_NAMES]
    axes.barh(range(len(shares)), [100 * share for _, share in shares])
    name_rows(axes, [name for name, _ in shares])
    axes.set(xlabel="share of the explained variance (%)", xlim=(0, None), ylim=(len(shares) - 0.4, -0.6))
    return axes


def effects(result: Result | Explanation, variables: Any = None, figure: Figure | None = None) -> Figure:
    """How far each value lies above the mean: a curve along a number, and bars for choices.

    Args:
        result: A result, or the explanation of one of its outcomes.
        variables: The name of a variable, or a list of names. By default, those that matter.
        figure: The Matplotlib figure to fill with a panel for each variable. By default, a new one.
    """
    explanation = _explained(result)
    if variables is None:
        variables = [name for name, share in explanation.importance.items() if share >= MATTERS][:MOST_PANELS]
    names = variables if isinstance(variables, list) else [variables]
    for name in names:
        if name not in explanation.importance:
            raise ValueError(f"there is no variable {name!r}{checks.suggestion(name, explanation.importance)}")
    columns = min(len(names), 3) or 1
    rows = math.ceil(len(names) / columns) or 1
    figure = figure or new_figure(shown=True)
    figure.set_size_inches(4 * columns, 3 * rows)
    if not names or not explanation.effects:
        say(figure.subplots(), "The data cannot tell what matters")
        return figure
    panels = [figure.add_subplot(rows, columns, k + 1) for k in range(len(names))]
    for axes, name in zip(panels, names, strict=True):
        axes.sharey(panels[0])
        axes.axhline(0, color="0.7", linewidth=0.8)
        if name in explanation.scales and len(explanation.effects[name]) > 2:
            _curve(axes, explanation.effects[name], explanation.scales[name])
        else:
            _bars(axes, explanation.effects[name])
        axes.set_title(f"{short(name)} ({explanation.importance[name]:.0%})", fontsize="medium", parse_math=False)
    figure.supylabel("difference from the mean", fontsize="medium")
    return figure


def interactions(result: Result | Explanation, axes: Axes | None = None) -> Axes:
    """The strongest interactions as a graph: solid if proved, dashed if statistical, and wider if stronger.

    Args:
        result: A result, or the explanation of one of its outcomes.
        axes: Where to draw.
    """
    axes = new_axes(axes)
    explanation = _explained(result)
    names: dict[Any, None] = {}
    for pair in explanation.interactions:
        names |= dict.fromkeys(pair) if len(names.keys() | set(pair)) <= MOST_NAMES else {}
    if not names:
        return say(axes, "No interaction was found")
    pairs = {pair: share for pair, share in explanation.interactions.items() if names.keys() >= set(pair)}
    order = _linked_together(list(names), list(pairs))
    place = dict(zip(order, np.exp(2j * np.pi * np.arange(len(order)) / len(order)), strict=True))
    for (a, b), share in pairs.items():
        style = "C0-" if explanation.evidence[a, b] == "proved" else "C1--"
        ends = np.array([place[a], place[b]])
        axes.plot(ends.real, ends.imag, style, linewidth=0.7 + 3 * share / (max(pairs.values()) or 1))
    for name, z in place.items():
        axes.plot(z.real, z.imag, "ko", markersize=4)
        side: Any = {"ha": "left" if z.real >= 0 else "right", "va": "center", "rotation_mode": "anchor"}
        angle = np.angle(z if z.real >= 0 else -z, deg=True)
        axes.text(1.06 * z.real, 1.06 * z.imag, short(name), rotation=angle, fontsize="small", parse_math=False, **side)
    title = f"{len(pairs)} of {len(explanation.interactions):,} interactions (solid: proved; dashed: statistical)"
    axes.set_title(title, fontsize="medium")
    axes.set(aspect="equal", xlim=(-1.9, 1.9), ylim=(-1.9, 1.9))
    axes.set_axis_off()
    return axes


def _curve(axes: Axes, pairs: list[tuple[Any, float]], scale: str) -> None:
    values, heights = np.array([pair for pair in sorted(pairs) if not math.isnan(pair[1])], float).reshape(-1, 2).T
    axes.plot(values, heights, marker="o" if len(values) <= MOST_NAMES else "", markersize=4)
    axes.set_xscale(scale)


def _bars(axes: Axes, pairs: list[tuple[Any, float]]) -> None:
    tried = [pair for pair in pairs if not math.isnan(pair[1])]
    if len(tried) > MOST_BARS:
        axes.set_xlabel(f"the {MOST_BARS} most extreme of {len(tried):,} values", fontsize="small")
        tried.sort(key=lambda pair: pair[1])
        tried[MOST_BARS // 2 : -MOST_BARS // 2] = []
    labels = [short(value) or '""' for value, _ in tried]
    slant: Any = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len("  ".join(labels)) > 36 else {}
    axes.bar(range(len(tried)), [height for _, height in tried])
    axes.set_xticks(range(len(tried)), labels, fontsize="small", parse_math=False, **slant)


def _linked_together(names: list[Any], pairs: list[tuple[Any, Any]]) -> list[Any]:
    rows, columns = np.array([[names.index(name) for name in pair] for pair in pairs]).T
    graph = csr_array((np.ones(len(pairs)), (rows, columns)), shape=(len(names),) * 2)
    return [names[k] for k in csgraph.reverse_cuthill_mckee(graph)]


def _explained(result: Result | Explanation) -> Explanation:
    return result if isinstance(result, Explanation) else result.explain()
