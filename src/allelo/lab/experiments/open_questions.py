"""Beyond the paper: the questions that Radetic and Pelikan leave open in their section 5. The claims are ours."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from allelo import problems
from allelo.lab import bisect, dependencies
from allelo.lab.experiments import onemax
from allelo.lab.experiments.experiment import BEYOND, Cell, Claim, Experiment, curves, growth, product, span
from allelo.lab.runs import JudgedRun
from allelo.lab.tasks import spawn
from allelo.methods.boa import BOA
from allelo.methods.ecga import ECGA

LEARNERS = {"ECGA": ECGA, "BOA": BOA}
FIXED_POPULATION = 500  # at which the penalties' models are compared
MOST_GENERATIONS = 3000  # of a run with a set window


def needless_parents(replacement: str, layout: str, n: int, parents: int, bisection: int, seed: int) -> pd.DataFrame:
    """OneMax under a fixed network. A bit's parents are those just before it, in a chain or within disjoint groups."""
    earliest = [max(i - parents, 0) if layout == "overlapping" else i - i % (parents + 1) for i in range(n)]
    network = {i: range(earliest[i], i) for i in range(n)}
    method = partial(BOA, tournament=2, replacement=replacement, network=network)
    return onemax.one_bisection(method, [1] * n, 5 * n, seed)


def parents_cells(full: bool) -> list[Cell]:
    axes = {"n": [120 if full else 60], "parents": range(5 if full else 4), "bisection": range(10 if full else 3)}
    return product(needless_parents, replacement=["full", "restricted"], layout=["overlapping", "disjoint"], **axes)


def parents_claims(table: pd.DataFrame) -> Iterator[Claim]:
    means = table.groupby(["replacement", "layout", "parents"])[["population", "generations"]].mean()
    chains = means.xs("overlapping", level="layout")
    fits = [growth(chains.loc[how].index, chains.loc[how, "population"]) for how in ("full", "restricted")]
    factors, qualities = zip(*fits, strict=True)
    text = f"{BEYOND} the population grows exponentially in the number of needless parents"
    measured = f"{span(factors)} times a parent; R² at least {min(qualities):.2f}"
    yield Claim(text, measured, min(qualities) > 0.95 and min(factors) > 1.2)

    ratios = (chains / means.xs("disjoint", level="layout")).drop(0, level="parents")["population"]
    text = f"{BEYOND} overlapping dependencies need a larger population than disjoint groups with the same tables"
    yield Claim(text, f"{span(ratios)} times as large", ratios.mean() > 1.1)

    slowdown = chains["generations"] / chains["generations"].groupby("replacement").transform("first")
    text = f"{BEYOND} without niching, the generations barely depend on the parents"
    yield Claim(text, f"{span(slowdown['full'])} of those with none", abs(slowdown["full"] - 1).max() < 0.2)
    most = slowdown["restricted"].max()
    yield Claim(f"{BEYOND} with niching, they grow", f"up to {most:.1f} times those with none", most > 1.2)


def draw_parents(table: pd.DataFrame, figure: Figure) -> None:
    table = table.assign(model=table["layout"] + ", " + table["replacement"])
    for axes, column in zip(figure.subplots(1, 2), ["population", "generations"], strict=True):
        curves(axes, table, "parents", column, "model", xlabel="needless parents of a bit", ylabel=column)
    figure.axes[0].set(yscale="log", title=f"OneMax, n = {table['n'].iloc[0]}")


def penalised(method: str, n: int, penalty: float, bisection: int, seed: int) -> pd.DataFrame:
    """On traps of 4: one bisection, and the errors of the first three models at a fixed population."""
    problem = problems.trap(n, 4)
    settings = partial(LEARNERS[method], tournament=8, replacement="full", penalty=penalty)
    models = dependencies(problem, settings(FIXED_POPULATION), seed=seed, budget=3 * FIXED_POPULATION, target=None)
    sized = bisect(problem, settings, generations=n, bisections=1, smallest=64, seed=seed)
    return sized.drop(columns="bisection").assign(**models[["spurious", "missing"]].mean())


def penalty_cells(full: bool) -> list[Cell]:
    penalties = [0.25, 0.5, 1, 2, 4, 8]
    bisections = range(10 if full else 4)
    return product(penalised, method=LEARNERS, n=[40 if full else 24], penalty=penalties, bisection=bisections)


def penalty_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for method, rows in table.groupby("method", sort=False):
        means = rows.groupby("penalty")[["spurious", "missing", "evaluations"]].mean()
        lightest = means.iloc[0]
        heaviest = means.iloc[-1]
        text = f"{BEYOND} a heavier penalty makes {method} trade spurious pairs for missing ones"
        measured = "; ".join(f"{kind} {lightest[kind]:.1f} to {heaviest[kind]:.1f}" for kind in ("spurious", "missing"))
        traded = heaviest["spurious"] < lightest["spurious"] and heaviest["missing"] > lightest["missing"]
        yield Claim(text, measured, traded)

        costs = means["evaluations"] / means["evaluations"].min()
        text = f"{BEYOND} both kinds of error cost {method} evaluations"
        measured = f"fewest at penalty {costs.idxmin():g}; {costs.iloc[0]:.1f} times as many at {costs.index[0]:g}"
        measured += f", and {costs.iloc[-1]:.1f} at {costs.index[-1]:g}"
        yield Claim(text, measured, min(costs.iloc[0], costs.iloc[-1]) > 1.2)


def draw_penalty(table: pd.DataFrame, figure: Figure) -> None:
    labels = {
        "spurious": f"spurious pairs (population {FIXED_POPULATION})",
        "missing": f"missing pairs (population {FIXED_POPULATION})",
        "evaluations": "evaluations (bisected population)",
    }
    for axes, (column, label) in zip(figure.subplots(1, 3), labels.items(), strict=True):
        curves(axes, table, "penalty", column, "method", xscale="log", xlabel="penalty", ylabel=label)
    figure.axes[1].set_title(f"traps of 4, n = {table['n'].iloc[0]}")


def windowed(n: int, k: int, population: int, window: int, runs: int, seed: int) -> pd.DataFrame:
    """OneMax with spurious groups of k under restricted replacement. The population does not change with the window."""
    groups = np.arange(n).reshape(-1, k).tolist()
    method = ECGA(population, tournament=2, replacement="restricted", groups=groups, window=window)
    success = onemax.success_rule([1] * n)  # the same for every k

    def one_run(seed: int) -> dict[str, object]:
        solved, row = JudgedRun(problems.onemax(n), seed).until_verdict(method, success, MOST_GENERATIONS)
        return {"solved": solved, "generations": row["iterations"] - 1}

    return pd.DataFrame(map(one_run, spawn(seed, runs)))


def window_cells(full: bool) -> list[Cell]:
    axes = {"population": [300, 600], "window": [1, 2, 4, 8, 16, 32], "runs": [50 if full else 12]}
    return product(windowed, n=[120], k=[1, 4], **axes)


def window_claims(table: pd.DataFrame) -> Iterator[Claim]:
    medians = _run_times(table).groupby(["k", "population", "window"])["generations"].median()
    plain = medians.loc[1]
    grouped = medians.loc[table["k"].max()]
    for name, times in {"with spurious groups": grouped, "even without them": plain}.items():
        by_window = times.groupby("window").mean()
        measured = f"from {by_window.iloc[0]:.0f} at a window of 1 to {by_window.iloc[-1]:.0f} at {by_window.index[-1]}"
        text = f"{BEYOND} the generations blow up with the window, {name}"
        yield Claim(text, measured, by_window.iloc[-1] > 5 * by_window.iloc[0])
    slowdown = (grouped / plain).groupby("window").mean()
    text = f"{BEYOND} at a fixed window, spurious groups add to the blow-up"
    measured = ", ".join(f"{ratio:.1f}" for ratio in slowdown) + " times the generations, from the least window up"
    yield Claim(text, measured, slowdown.iloc[-1] > 2 * slowdown.iloc[0])
    doubled = grouped.loc[table["population"].max()] / grouped.loc[table["population"].min()]
    text = f"{BEYOND} at a fixed window, a larger population changes little"
    yield Claim(
        text, f"twice the population takes {span(doubled)} times the generations", abs(np.log(doubled).mean()) < 0.2
    )


def _run_times(table: pd.DataFrame) -> pd.DataFrame:
    """A run that failed counts as taking the most generations, which leaves a median right or too low."""
    return table.assign(generations=table["generations"].where(table["solved"], MOST_GENERATIONS))


def draw_window(table: pd.DataFrame, figure: Figure) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (population, rows) in zip(panels, _run_times(table).groupby("population"), strict=True):
        for marker, (k, runs) in zip("os", rows.groupby("k"), strict=True):
            medians = runs.groupby("window")["generations"].median()
            (line,) = axes.plot(medians, marker + "-", markersize=4, label=f"groups of {k}")
            axes.plot(runs["window"], runs["generations"], ".", color=line.get_color(), alpha=0.3)
        axes.set(xscale="log", yscale="log", xlabel="window", title=f"OneMax, n = 120, population {population}")
        axes.set_xticks(medians.index, medians.index)
        axes.set_xticks([], minor=True)
    panels[0].set_ylabel("generations (runs and their median)")


EXPERIMENTS = [
    Experiment("beyond-parents", parents_cells, parents_claims, draw_parents),
    Experiment("beyond-penalty", penalty_cells, penalty_claims, draw_penalty),
    Experiment("beyond-window", window_cells, window_claims, draw_window),
]
