"""What an experiment is, and what they all draw and judge with."""

import itertools
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from allelo.lab.runs import Row, summarize

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "os^Dv<>"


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
    draw: Callable[[pd.DataFrame, "Figure"], None]


def grid(measure: Callable[..., pd.DataFrame], **axes: Iterable[Any]) -> list[Cell]:
    return [Cell(measure, dict(zip(axes, values, strict=True))) for values in itertools.product(*axes.values())]


def slope(x: Any, y: Any) -> float:
    """The exponent of a power law."""
    return float(np.polyfit(np.log(np.asarray(x, float)), np.log(np.asarray(y, float)), 1)[0])


def curves(axes: "Axes", table: pd.DataFrame, x: str, y: str, by: str, label: str = "{}", **style: Any) -> None:
    """A line for each value of `by`: means with 95% intervals."""
    for marker, (key, rows) in zip(itertools.cycle(MARKERS), table.groupby(by, sort=False), strict=False):
        means = summarize(rows, y, x).sort_values(x)
        errors = (means[["low", "high"]].to_numpy().T - means["mean"].to_numpy()).__abs__()
        axes.errorbar(means[x], means["mean"], errors, marker=marker, markersize=4, capsize=2, label=label.format(key))
    axes.set(**style)
    if table[x].nunique() <= 9:
        axes.set_xticks(ticks := sorted(set(table[x])), [f"{tick:g}" for tick in ticks])
        axes.set_xticks([], minor=True)
