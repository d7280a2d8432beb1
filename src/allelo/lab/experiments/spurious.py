"""Figures 1 to 5 of Radetic and Pelikan: what spurious dependencies cost."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from allelo import theory
from allelo.lab.experiments.experiment import Cell, Claim, Experiment, curves, grid, slope
from allelo.lab.experiments.onemax import fixed, learned

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPLACEMENTS = ["full", "elitist", "restricted"]
SIZES = [60, 120, 180, 240, 300]
K = "size of the spurious groups, k"


def _fixed(full: bool, replacement: str, n: int, k: int, groups: int) -> list[Cell]:
    k, groups = (k, groups) if k > 1 and groups else (1, n)  # so that figures share the cells without groups
    return grid(fixed, replacement=[replacement], n=[n], k=[k], groups=[groups], bisection=range(10 if full else 4))


def learned_cells(full: bool) -> list[Cell]:
    return grid(learned, replacement=REPLACEMENTS, n=SIZES if full else SIZES[:3], bisection=range(10 if full else 2))


def uniform_cells(full: bool) -> list[Cell]:
    """The reduced grid leaves out the cells where restricted replacement stalls for minutes."""
    shapes = [(how, n, k) for how in REPLACEMENTS for n in (SIZES if full else [60, 120, 300]) for k in range(1, 6)]
    shapes = [(how, n, k) for how, n, k in shapes if full or how != "restricted" or n * (k - 1) <= 600]
    return [cell for how, n, k in shapes for cell in _fixed(full, how, n, k, n // k)]


def largest_cells(full: bool) -> list[Cell]:
    return [cell for cell in uniform_cells(full) if cell.settings["n"] == 300]


def paired_cells(full: bool) -> list[Cell]:
    counts = range(0, 151, 25 if full else 50)
    return [cell for how in REPLACEMENTS for pairs in counts for cell in _fixed(full, how, 300, 2, pairs)]


def figure1_claims(table: pd.DataFrame) -> Iterator[Claim]:
    exponents = [slope(rows["n"], rows["linked_groups"]) for _, rows in table.groupby("replacement")]
    held = max(abs(np.subtract(exponents, 1))) <= 0.3
    yield Claim("ECGA's spurious groups grow about linearly in n", f"exponents {_span(exponents)}", held)
    yield Claim("They hold close to two bits", _span(table["linked_size"]), table["linked_size"].max() < 2.25)
    trend = min(slope(rows["n"], rows["size"]) for _, rows in table.groupby("replacement"))
    measured = f"{_span(table['size'])}; exponent at least {trend:.2f}"
    yield Claim(
        "The mean group size lies between 1 and 2 and grows with n", measured, table["size"].max() < 2 and trend > 0
    )


def draw_figure1(table: pd.DataFrame, figure: "Figure") -> None:
    labels = {"linked_groups": "spurious groups", "linked_size": "their mean size", "size": "mean size of all groups"}
    for axes, (column, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        curves(axes, table, "n", column, "replacement", xlabel="bits, n", ylabel=label)


def _with_ratios(table: pd.DataFrame) -> pd.DataFrame:
    base = table["population"].where(table["k"] == 1).groupby([table["replacement"], table["n"]]).transform("mean")
    return table.assign(ratio=table["population"] / base)


def _models(k: int) -> dict[str, tuple[float, float]]:
    """Population and ratio at 300 bits. The success rule allows one wrong group, so the risk is one in their number."""
    return {
        "gambler's ruin": (theory.onemax_ruin(300, k, k / 300), theory.decision_ratio(k)),
        "initial supply": (theory.onemax_supply(300, k), theory.supply_ratio(300, k)),
    }


def figure2_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = _with_ratios(table).groupby(["replacement", "k"], as_index=False)[["population", "ratio"]].mean()
    ruin, supply = (
        np.exp(abs(np.log(means["population"] / [_models(k)[name][0] for k in means["k"]])).mean())
        for name in _models(1)
    )
    measured = f"off by a factor of {ruin:.2f} against {supply:.2f}"
    yield Claim("Gambler's ruin fits the population better than initial supply", measured, ruin < supply)
    shares = [row.ratio / theory.decision_ratio(row.k) for row in means.query("k > 1").itertuples()]
    yield Claim("Eq. (7), as 2^(k-1), bounds its growth", f"{_span(shares)} of it", max(shares) <= 1)


def draw_figure2(table: pd.DataFrame, figure: "Figure") -> None:
    labels = {"population": "population (n = 300)", "ratio": "population over that at k = 1"}
    for side, (axes, (column, label)) in enumerate(zip(figure.subplots(1, 2), labels.items(), strict=True)):
        curves(axes, _with_ratios(table), "k", column, "replacement", yscale="log", xlabel=K, ylabel=label)
        for name, style in zip(_models(1), ["k--", "k:"], strict=True):
            axes.plot(range(1, 6), [_models(k)[name][side] for k in range(1, 6)], style, label=name)


def figure3_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = table.groupby(["replacement", "n", "k"], as_index=False)["population"].mean()
    lines = [rows for _, rows in means.groupby(["replacement", "n"]) if len(rows) > 2]
    factors = [np.exp(np.polyfit(rows["k"], np.log(rows["population"]), 1)[0]) for rows in lines]
    fit = min(np.corrcoef(rows["k"], np.log(rows["population"]))[0, 1] ** 2 for rows in lines)
    measured = f"{_span(factors)} times a bit; R² at least {fit:.2f}"
    yield Claim("The population grows exponentially in k", measured, fit > 0.95 and min(factors) > 1.2)
    wide = means.pivot(index=["n", "k"], columns="replacement", values="population")
    elitist, restricted = ((wide[how] / wide["full"]).mean() for how in REPLACEMENTS[1:])
    measured = f"{elitist:.2f} and {restricted:.2f} of full replacement's"
    yield Claim("Elitist replacement needs less, and restricted least", measured, restricted < elitist < 1)


def _panels(table: pd.DataFrame, figure: "Figure", column: str) -> None:
    for axes, (how, rows) in zip(
        figure.subplots(1, 3, sharey=True), table.groupby("replacement", sort=False), strict=True
    ):
        curves(axes, rows, "k", column, "n", "n = {}", yscale="log", xlabel=K, title=f"{how} replacement")
    figure.axes[0].set_ylabel(column)


def figure4_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = table.groupby(["replacement", "n", "k"])["generations"].mean()
    growth = means / means.groupby(["replacement", "n"]).transform("first")
    plain = means.drop("restricted")
    shares = plain / [theory.convergence_time(n) for n in plain.index.get_level_values("n")]
    yield Claim("Without niching, eq. (8) bounds the generations", f"{_span(shares)} of it", shares.max() <= 1)
    steady = growth.drop("restricted")
    yield Claim(
        "Without niching, they barely depend on k", f"{_span(steady)} of those at k = 1", abs(steady - 1).max() < 0.2
    )
    most = growth["restricted"].max()
    yield Claim("Under restricted replacement they blow up", f"up to {most:,.1f} times those at k = 1", most > 2)


def draw_figure4(table: pd.DataFrame, figure: "Figure") -> None:
    _panels(table, figure, "generations")
    for axes in figure.axes:
        for colour, n in enumerate(table["n"].unique()):
            axes.axhline(theory.convergence_time(n), color=f"C{colour}", linestyle=":", linewidth=1)
    figure.axes[0].plot([], "k:", label="eq. (8)")


def _with_pairs(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(pairs=table["groups"].where(table["k"] == 2, 0))


def figure5_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for how, rows in _with_pairs(table).groupby("replacement", sort=False):
        means = rows.groupby("pairs")["population"].mean()
        rises, highest = np.polyfit(rows["pairs"], rows["population"], 1)[0] > 0, means.max() / means.iloc[-1]
        measured = f"from {means.iloc[0]:.0f} to {means.iloc[-1]:.0f}; at most {highest:.2f} of the last"
        yield Claim(
            f"With {how} replacement, the population rises to that of 150 pairs", measured, rises and highest < 1.15
        )


def draw_figure5(table: pd.DataFrame, figure: "Figure") -> None:
    for axes, column in zip(figure.subplots(1, 3), ["population", "generations", "evaluations"], strict=True):
        curves(
            axes, _with_pairs(table), "pairs", column, "replacement", xlabel="spurious pairs (n = 300)", ylabel=column
        )


def _span(values: "pd.Series[float] | list[float]") -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


EXPERIMENTS = [
    Experiment("figure-1", learned_cells, figure1_claims, draw_figure1),
    Experiment("figure-2", largest_cells, figure2_claims, draw_figure2),
    Experiment("figure-3", uniform_cells, figure3_claims, lambda table, figure: _panels(table, figure, "population")),
    Experiment("figure-4", uniform_cells, figure4_claims, draw_figure4),
    Experiment("figure-5", paired_cells, figure5_claims, draw_figure5),
]
