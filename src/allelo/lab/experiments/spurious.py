"""Figures 1 to 5 of Radetic and Pelikan: what spurious dependencies cost."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy import stats
lazy from matplotlib.figure import Figure

from allelo import theory
from allelo.lab.experiments.experiment import Cell, Claim, Experiment, curves, growth, product, slope, span
from allelo.lab.experiments.onemax import fixed, learned

REPLACEMENTS = ["full", "elitist", "restricted"]
SIZES = [60, 120, 180, 240, 300]
ACCURATE = 2  # the factor within which we call an estimate accurate; the paper names none
SIGNIFICANT = 0.01
K = "size of the spurious groups, k"


def _fixed(full: bool, replacement: str, n: int, k: int, groups: int) -> list[Cell]:
    if k == 1 or not groups:  # so that figures share the cells without groups
        k = 1
        groups = n
    return product(fixed, replacement=[replacement], n=[n], k=[k], groups=[groups], bisection=range(10 if full else 4))


def learned_cells(full: bool) -> list[Cell]:
    return product(
        learned, replacement=REPLACEMENTS, n=SIZES if full else SIZES[:3], bisection=range(10 if full else 2)
    )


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
    yield Claim("ECGA's spurious groups grow about linearly in n", f"exponents {span(exponents)}", held)
    yield Claim("They hold close to two bits", span(table["linked_size"]), table["linked_size"].max() < 2.25)
    trend = min(slope(rows["n"], rows["size"]) for _, rows in table.groupby("replacement"))
    measured = f"{span(table['size'])}; exponent at least {trend:.2f}"
    held = table["size"].max() < 2 and trend > 0
    yield Claim("The mean group size lies between 1 and 2 and grows with n", measured, held)


def draw_figure1(table: pd.DataFrame, figure: Figure) -> None:
    labels = {"linked_groups": "spurious groups", "linked_size": "their mean size", "size": "mean size of all groups"}
    for axes, (column, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        curves(axes, table, "n", column, "replacement", xlabel="bits, n", ylabel=label)


def _with_ratios(table: pd.DataFrame) -> pd.DataFrame:
    base = table["population"].where(table["k"] == 1).groupby([table["replacement"], table["n"]]).transform("mean")
    return table.assign(ratio=table["population"] / base)


# The paper gives no risk α. Eq. (7) needs one that is the same for all k, but the success rule allows one wrong group.
MODELS: dict[str, Callable[[int], float]] = {
    "gambler's ruin, α = 1/n": lambda k: theory.onemax_ruin(300, k, 1 / 300),
    "gambler's ruin, α = k/n": lambda k: theory.onemax_ruin(300, k, k / 300),
    "initial supply": lambda k: theory.onemax_supply(300, k),
}


def figure2_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = _with_ratios(table).groupby(["replacement", "k"], as_index=False)[["population", "ratio"]].mean()
    errors = {name: abs(np.log(means["population"] / means["k"].map(model))) for name, model in MODELS.items()}
    *ruin, supply = (np.exp(error.mean()) for error in errors.values())
    measured = f"off by a mean factor of {ruin[0]:.2f} (α = 1/n) or {ruin[1]:.2f} (α = k/n), against {supply:.2f}"
    yield Claim("Gambler's ruin matches the population more closely than initial supply", measured, max(ruin) < supply)
    for name, model in list(MODELS.items())[:2]:
        shares = (means["ratio"] * model(1) / means["k"].map(model))[means["k"] > 1]
        text = f"The theory estimates its growth accurately (tested: {name}, within a factor of {ACCURATE})"
        held = shares.between(1 / ACCURATE, ACCURATE).all()
        yield Claim(text, f"the growth is {span(shares)} of the estimate", held)


def draw_figure2(table: pd.DataFrame, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    table = _with_ratios(table)
    curves(left, table, "k", "population", "replacement", yscale="log", xlabel=K, ylabel="population (n = 300)")
    curves(right, table, "k", "ratio", "replacement", yscale="log", xlabel=K, ylabel="population over that at k = 1")
    for (name, model), style in zip(MODELS.items(), ["k--", "k-.", "k:"], strict=True):
        estimates = np.array([model(k) for k in range(1, 6)])
        left.plot(range(1, 6), estimates, style, label=name)
        right.plot(range(1, 6), estimates / estimates[0], style)


def figure3_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = table.groupby(["replacement", "n", "k"], as_index=False)["population"].mean()
    lines = [(how, rows) for (how, _), rows in means.groupby(["replacement", "n"]) if len(rows) > 2]
    fits = pd.DataFrame(
        [(how, *growth(rows["k"], rows["population"])) for how, rows in lines], columns=["how", "factor", "quality"]
    )
    measured = f"{span(fits['factor'])} times a bit; R² at least {fits['quality'].min():.2f}"
    held = fits["quality"].min() > 0.95 and fits["factor"].min() > 1.2
    yield Claim("The population grows about exponentially in k", measured, held)
    wide = means.pivot(index=["n", "k"], columns="replacement", values="population")
    elitist, restricted = ((wide[how] / wide["full"]).mean() for how in REPLACEMENTS[1:])
    measured = f"{elitist:.2f} and {restricted:.2f} of full replacement's"
    yield Claim("Elitist replacement needs less, and restricted least", measured, restricted < elitist < 1)
    factors = fits.groupby("how")["factor"].mean()
    text = "The relative increase is similar under each replacement (tested: within a tenth)"
    yield Claim(text, f"{span(factors)} times a bit", factors.max() < 1.1 * factors.min())


def _panels(table: pd.DataFrame, figure: Figure, column: str) -> None:
    for axes, (how, rows) in zip(
        figure.subplots(1, 3, sharey=True), table.groupby("replacement", sort=False), strict=True
    ):
        curves(axes, rows, "k", column, "n", "n = {}", yscale="log", xlabel=K, title=f"{how} replacement")
    figure.axes[0].set_ylabel(column)


def figure4_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = table.groupby(["replacement", "n", "k"])["generations"].mean()
    relative = means / means.groupby(["replacement", "n"]).transform("first")
    plain = means.drop("restricted")
    shares = plain / [theory.convergence_time(n) for n in plain.index.get_level_values("n")]
    yield Claim("Without niching, eq. (8) bounds the generations", f"{span(shares)} of it", shares.max() <= 1)
    steady = relative.drop("restricted")
    text = "Without niching, k does not affect them strongly"
    yield Claim(text, f"{span(steady)} of those at k = 1", abs(steady - 1).max() < 0.2)
    for how in REPLACEMENTS[:2]:
        rows = table[table["replacement"] == how]
        logs = np.log(rows["generations"])
        trend = stats.linregress(rows["k"], logs - logs.groupby(rows["n"]).transform("mean"), alternative="less")
        measured = f"{np.expm1(trend.slope):+.1%} a bit, p = {trend.pvalue:.1g}"
        held = trend.pvalue < SIGNIFICANT and trend.slope > -0.05
        yield Claim(f"With {how} replacement, they decrease slightly with k", measured, held)
    most = relative["restricted"].max()
    text = "With restricted replacement, they grow substantially"
    yield Claim(text, f"up to {most:,.1f} times those at k = 1", most > 2)
    for n, rows in table[table["replacement"] == "restricted"].groupby("n"):
        if rows["k"].nunique() > 2:  # faster than exponential means that the logarithm bends upwards
            (bend, *_), covariance = np.polyfit(rows["k"], np.log(rows["generations"]), 2, cov=True)
            p = stats.t.sf(bend / np.sqrt(covariance[0, 0]), len(rows) - 3)
            steps = ", ".join(f"{step + 1:.1f}" for step in means["restricted", n].pct_change().dropna())
            text = f"With restricted replacement, they grow faster than exponentially in k (n = {n})"
            yield Claim(text, f"each further bit multiplies them by {steps}; p = {p:.1g}", p < SIGNIFICANT)


def draw_figure4(table: pd.DataFrame, figure: Figure) -> None:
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
        rises = np.polyfit(rows["pairs"], rows["population"], 1)[0] > 0
        highest = means.max() / means.iloc[-1]
        measured = f"from {means.iloc[0]:.0f} to {means.iloc[-1]:.0f}; at most {highest:.2f} of the last"
        text = f"With {how} replacement, the population rises to that of 150 pairs"
        yield Claim(text, measured, rises and highest < 1.15)
    means = _with_pairs(table).groupby(["replacement", "pairs"])["generations"].mean()
    relative = means / means.groupby("replacement").transform("first")
    steady = relative.drop("restricted")
    text = "Without niching, the pairs do not affect the generations strongly"
    yield Claim(text, f"{span(steady)} of those with none", abs(steady - 1).max() < 0.2)
    most = relative["restricted"].max()
    yield Claim("With restricted replacement, they do", f"up to {most:.1f} times those with none", most > 1.2)


def draw_figure5(table: pd.DataFrame, figure: Figure) -> None:
    for axes, column in zip(figure.subplots(1, 3), ["population", "generations", "evaluations"], strict=True):
        curves(
            axes, _with_pairs(table), "pairs", column, "replacement", xlabel="spurious pairs (n = 300)", ylabel=column
        )


EXPERIMENTS = [
    Experiment("figure-1", learned_cells, figure1_claims, draw_figure1),
    Experiment("figure-2", largest_cells, figure2_claims, draw_figure2),
    Experiment("figure-3", uniform_cells, figure3_claims, lambda table, figure: _panels(table, figure, "population")),
    Experiment("figure-4", uniform_cells, figure4_claims, draw_figure4),
    Experiment("figure-5", paired_cells, figure5_claims, draw_figure5),
]
