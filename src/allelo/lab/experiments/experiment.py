"""What an experiment is, and what they all draw and judge with."""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from allelo.lab.plots import MARKERS
from allelo.lab.runs import Row
from allelo.lab.statistics import mean_with_interval

BEYOND = "Beyond the paper:"  # starts a claim that is ours


class Cell(NamedTuple):
    """The unit that is run, saved and shared between experiments."""

    measure: Callable[..., pd.DataFrame]
    settings: Row

    @property
    def name(self) -> str:
        return "-".join([self.measure.__name__, *(f"{key}={value}" for key, value in self.settings.items())])

    def run(self) -> pd.DataFrame:
        table = self.measure(**self.settings, seed=zlib.crc32(self.name.encode()))
        return pd.concat([pd.DataFrame(self.settings, index=table.index), table], axis=1)


class Claim(NamedTuple):
    text: str
    measured: str
    held: bool | np.bool_


class Experiment(NamedTuple):
    name: str
    cells: Callable[[bool], list[Cell]]  # at the papers' scale, or reduced
    claims: Callable[[pd.DataFrame], Iterator[Claim]]
    draw: Callable[[pd.DataFrame, Figure], None]


def product(measure: Callable[..., pd.DataFrame], **axes: Iterable[Any]) -> list[Cell]:
    """A cell for each combination of settings."""
    return [Cell(measure, dict(zip(axes, values, strict=True))) for values in itertools.product(*axes.values())]


def slope(x: Any, y: Any) -> float:
    """The exponent of a power law."""
    return float(np.polyfit(np.log(np.asarray(x, float)), np.log(np.asarray(y, float)), 1)[0])


def growth(x: Any, y: Any) -> tuple[float, float]:
    """The factor of an exponential for each step of x, and the fit's R²."""
    fit = stats.linregress(x, np.log(y))
    return float(np.exp(fit.slope)), float(fit.rvalue**2)


def span(values: Iterable[float]) -> str:
    values = list(values)
    return f"{min(values):.2f} to {max(values):.2f}"


def curves(axes: Axes, table: pd.DataFrame, x: str, y: str, by: str, label: str = "{}", **style: Any) -> None:
    """A line for each value of `by`: means with 95% intervals."""
    for marker, (key, rows) in zip(itertools.cycle(MARKERS), table.groupby(by, sort=False), strict=False):
        means = pd.DataFrame([{x: at, **mean_with_interval(values.dropna())} for at, values in rows.groupby(x)[y]])
        errors = abs(means[["low", "high"]].to_numpy().T - means["mean"].to_numpy())
        axes.errorbar(means[x], means["mean"], errors, marker=marker, markersize=4, capsize=2, label=label.format(key))
    axes.set(**style)
    if table[x].nunique() <= 9:
        ticks = sorted(set(table[x]))
        axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
