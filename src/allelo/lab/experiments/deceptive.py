"""Section 5.1 of Ben Jedidia, Doerr and Krejca: what drift costs the UMDA on deceptive leading blocks.

The paper's conditions are on the population λ, and hide their constants. The selection pressure λ/μ is ours.
"""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from allelo import problems
from allelo.lab import plots
from allelo.lab.experiments.experiment import Cell, Claim, Experiment, curves, span
from allelo.lab.runs import repeat
from allelo.lab.statistics import expected_running_time
from allelo.methods.umda import UMDA

PRESSURE = 12


def deceptive(n: int, population: int, runs: int, seed: int) -> pd.DataFrame:
    method = UMDA(population, population // PRESSURE)
    budget = max(100 * n**2, 2 * population * n)
    return repeat(problems.deceptive_leading_blocks(n), method, runs, seed=seed, budget=budget).drop(columns="seed")


def cells(full: bool) -> list[Cell]:
    """Populations below n, and multiples of n ln n."""
    return [
        Cell(deceptive, {"n": n, "population": PRESSURE * selected, "runs": 20 if full else 8})
        for n in ([50, 100, 150] if full else [50, 100])
        for selected in [
            *(mu for mu in (2, 4, 8) if PRESSURE * mu < n),
            *(math.ceil(2**power * n * math.log(n) / PRESSURE) for power in range(7)),
        ]
    ]


def claims(table: pd.DataFrame) -> Iterator[Claim]:
    n = table["n"].max()
    small = expected_running_time(table[(table["n"] == n) & (table["population"] < n)], "population")
    first = small.iloc[0]
    last = small.iloc[-1]
    text = "Section 5.1: with λ between ln n and n, the run time is exponential in λ (tested: it grows faster than λ)"
    times = [f"{row.ert / 1e6:.2g}" if row.solved else f"over {row.low / 1e6:.2g}" for row in small.itertuples()]
    measured = ", ".join(f"{time} at λ = {size}" for time, size in zip(times, small["population"], strict=True))
    held = last["low"] / first["ert"] > last["population"] / first["population"]
    yield Claim(text, f"expected millions of evaluations at n = {n}: {measured}", held)

    multiple = (table["population"] / (table["n"] * np.log(table["n"]))).round()
    failing = multiple[~table["solved"]].max()
    large = table[multiple > failing]
    text = "Section 5.1: with λ ≥ c n ln n for some constant c, the run time is O(λ n) (tested: at most λ n)"
    if large.empty:
        yield Claim(text, f"runs still fail at c = {failing:.0f}", False)
        return
    shares = large["evaluations"] / (large["population"] * large["n"])
    measured = f"runs fail up to c = {failing:.0f}; all {len(large)} above it take {span(shares)} λ n"
    yield Claim(text, measured, shares.max() <= 1)


def draw(table: pd.DataFrame, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    style = {"xscale": "log", "xlabel": f"population λ (μ = λ/{PRESSURE})"}
    curves(left, table, "population", "solved", "n", "n = {}", ylabel="share of runs solved", **style)
    plots.expected_running_time(table.assign(n="n = " + table["n"].astype(str)), "population", "n", right)
    right.set(**style, ylabel="expected evaluations")
    right.legend().remove()  # the figure has one for both panels


EXPERIMENTS = [Experiment("deceptive-blocks", cells, claims, draw)]
