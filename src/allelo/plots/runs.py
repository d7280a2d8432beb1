"""How a run went."""

import numpy as np
lazy from matplotlib.axes import Axes

from allelo.arrays import Bools, Codes, Floats
from allelo.optimizer.result import Result
from allelo.plots.axes import MOST_DOTS, name_rows, new_axes, say, short
from allelo.plots.fronts import within_limits

WINDOWS = 50
NEAR = 0.1  # of a continuous variable's range: a value this near to the best point's counts as the same


def progress(result: Result, axes: Axes | None = None, outcome: str | None = None) -> Axes:
    """Each value, and the best so far among those that meet the limits.

    Args:
        result, axes: What to draw, and where.
        outcome: By default, the first objective.
    """
    axes = new_axes(axes)
    outcome = outcome or result.goal.objectives[0]
    _, values, numbers = result.evaluations(outcome)
    values = np.where(np.isfinite(values), values, np.nan)
    numbers = np.maximum.accumulate(numbers)  # a known result stands at the call before it
    shown = slice(None, None, len(values) // MOST_DOTS + 1)
    axes.plot(numbers[shown], values[shown], ".", color="0.6", markersize=4, label="evaluations")
    if outcome in result.goal.objectives:
        sign = result.goal.sign(outcome)
        best = sign * np.fmax.accumulate(np.where(within_limits(result), sign * values, np.nan))
        axes.plot(numbers, best, drawstyle="steps-post", label="best single value" if result.noisy else "best so far")
    if result.repeats > 1 and outcome in result.outcomes:
        axes.axhline(result.outcomes[outcome], color="C1", label="the answer's mean")
    axes.set_xlabel("evaluation")
    axes.set_ylabel(short(outcome), parse_math=False)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)
    return axes


def frequencies(result: Result, axes: Axes | None = None) -> Axes:
    """How often each variable had its value in the best point, over time.

    For the papers' methods, a dot marks each cell inside the band that drift alone explains: two standard deviations.

    Args:
        result, axes: What to draw, and where.
    """
    axes = new_axes(axes)
    points, _, numbers = result.evaluations()
    points = points[numbers > 0]
    numbers = numbers[numbers > 0]
    if not len(points):
        return say(axes, "No evaluations yet")
    edges = np.linspace(0, len(points), min(WINDOWS, len(points) // 10 + 1) + 1).astype(int)
    shares = (np.add.reduceat(_like_the_best(result, points), edges[:-1], dtype=np.int32) / np.diff(edges)[:, None]).T
    times = np.append(numbers[edges[:-1]] - 1, numbers[-1])
    n = len(result.space)
    picture = axes.pcolormesh(times, np.arange(n + 1) - 0.5, shares, vmin=0, vmax=1, rasterized=True)
    axes.figure.colorbar(picture, ax=axes, label="frequency of the best point's value")
    if result.drift:
        even = 1 / result.space.sizes[:, None]
        middles = (times[1:] + times[:-1]) / 2
        band = 2 * np.sqrt(even * (1 - even) * (_drifted(result.drift, middles) + 1 / np.diff(edges)))
        rows, columns = np.nonzero(abs(shares - even) <= band)
        axes.plot(middles[columns], rows, "w.", markersize=min(2.5, 120 / n), markeredgewidth=0, rasterized=True)
        axes.set_title("Dots: within the band that drift alone explains", fontsize="medium")
    name_rows(axes, list(result.space.names))
    axes.set(xlabel="evaluation", ylim=(n - 0.5, -0.5))
    return axes


def _like_the_best(result: Result, points: Codes) -> Bools:
    space = result.space
    alike = points == result.codes
    if not space.discrete:
        alike |= space.continuous & (abs(space.positions(points) - space.positions(result.codes[None])) <= NEAR)
    return np.asarray(alike)


def _drifted(restarts: list[tuple[int, float]], calls: Floats) -> Floats:
    """The share of its greatest variance that a neutral frequency has reached."""
    begun, ticks = np.array(restarts).T
    latest = np.maximum(np.searchsorted(begun, calls, "right") - 1, 0)
    return np.asarray(1 - np.exp(-ticks[latest] * np.maximum(calls - begun[latest], 0)))
