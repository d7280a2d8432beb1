"""Section 6 of Ben Jedidia, Doerr and Krejca: r-LeadingOnes. The r-PBIL and the r-cGA go beyond the paper."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from allelo import problems, theory
from allelo.arrays import Floats
from allelo.lab.drift import follow, frequency_table
from allelo.lab.experiments.experiment import BEYOND, Cell, Claim, Experiment, curves, product, slope
from allelo.lab.runs import repeat
from allelo.methods.cga import CompactGA
from allelo.methods.pbil import PBIL
from allelo.methods.umda import UMDA
from allelo.optimizer.result import Result

RUN = ["n", "r", "s", "run"]


def trajectory(n: int, r: int, s: int, run: int, seed: int) -> pd.DataFrame:
    """The frequencies of 0 under Theorem 6.1's parameters, for as many iterations as Lemma 6.2 covers."""
    selected, population, bound, _ = theory.leading_ones_guarantee(n, r, s)
    iterations = max(bound, math.ceil(n * (1 + math.log(r, 2 * s)) - 1e-9))
    rows = [np.full(n, 1 / r)]
    sampled = [False]

    def see(state: Result, frequencies: Floats) -> None:
        rows.append(frequencies)
        sampled.append(state.fun == n)

    follow(problems.leading_ones(n, r), UMDA(population, selected), iterations, 0, seed, see)
    table = frequency_table(rows).rename(columns={"variable": "position"})
    return table.assign(position=table["position"] + 1, sampled=np.repeat(sampled, n), bound=bound)


def guaranteed_cells(full: bool) -> list[Cell]:
    shapes = [(16, 2, 1), (24, 2, 1), (32, 2, 1), (16, 4, 1), (24, 4, 1), (32, 4, 1), (32, 8, 1), (32, 4, 2)]
    shapes += [(48, 2, 1), (48, 4, 1), (48, 8, 1), (64, 2, 1), (64, 4, 1), (64, 8, 1)] * full
    return [cell for n, r, s in shapes for cell in product(trajectory, n=[n], r=[r], s=[s], run=range(2 + full))]


def _milestones(table: pd.DataFrame) -> pd.DataFrame:
    """A row a run."""
    runs = []
    for _, rows in table.groupby(RUN):
        n, r, s, bound = (int(rows[key].iloc[0]) for key in ("n", "r", "s", "bound"))
        p = rows["frequency"].to_numpy().reshape(-1, n)
        done = np.logical_and.accumulate(p >= 1 - 1 / n - 1e-9, axis=1)  # this position and all before it
        reached = np.where(done.any(axis=0), done.argmax(axis=0), len(p))
        critical = np.minimum([0, *reached[:-1]], len(p) - 1)
        allowed = np.ceil(np.log(1 / p[critical, range(n)]) / math.log(2 * s))
        stays = all(done[reached[i] :, i].all() for i in range(n))
        run = {"n": n, "r": r, "s": s, "bound": bound}
        run["converged"] = len(p) - np.logical_and.accumulate(done[::-1, -1]).sum()  # from then on, to the end
        run["sampled"] = rows["iteration"][rows["sampled"]].min()
        run["lowest"] = p.min() * 2 * r
        run["prompt"] = stays and (reached - critical <= allowed).all()
        runs.append(run)
    return pd.DataFrame(runs)


def guaranteed_claims(table: pd.DataFrame) -> Iterator[Claim]:
    runs = _milestones(table)
    for text, column in [("every frequency of 0 reaches 1 - 1/n", "converged"), ("the optimum is sampled", "sampled")]:
        share = (runs[column] / runs["bound"]).max(skipna=False)
        yield Claim(
            f"Theorem 6.1: {text} within the bound", f"at most {share:.2f} of it in {len(runs)} runs", share <= 1
        )
    lowest = runs["lowest"].min()
    yield Claim("Lemma 6.2: no frequency of 0 falls to 1/(2r)", f"the lowest was {lowest:.2f} times that", lowest > 1)
    prompt = runs["prompt"]
    text = "Lemma 6.4: a critical frequency reaches the border in time and stays"
    yield Claim(text, f"in {prompt.sum()} of {len(runs)} runs", bool(prompt.all()))
    by_n = runs.query("r == 4 and s == 1")
    by_r = runs.query("n == 32 and s == 1")
    exponent = slope(by_n["n"], by_n["converged"])
    yield Claim(
        f"{BEYOND} the iterations grow linearly in n, like the bound",
        f"exponent {exponent:.2f}",
        abs(exponent - 1) <= 0.2,
    )
    first, second = np.diff(by_r.groupby("r")["converged"].mean())  # equal if logarithmic, 1 to 2 if linear
    measured = f"doubling r adds {first:.1f}, then {second:.1f}"
    text = f"{BEYOND} the iterations grow logarithmically in r, like the bound"
    yield Claim(text, measured, second < math.sqrt(2) * first)


def draw_guaranteed(table: pd.DataFrame, figure: Figure) -> None:
    heat, by_n, by_r = figure.subplots(1, 3)
    one = table.query("n == 32 and r == 4 and s == 1 and run == 0 and iteration <= 34")
    picture = heat.pcolormesh(range(35), range(1, 33), one["frequency"].to_numpy().reshape(-1, 32).T, vmin=0, vmax=1)
    figure.colorbar(picture, label="frequency of 0")
    heat.set(xlabel="iteration", ylabel="position", title="n = 32, r = 4")
    runs = _milestones(table).query("s == 1")
    curves(by_n, runs, "n", "converged", "r", "r = {}", xlabel="n", ylabel="iterations to converge", ylim=(0, None))
    runs = runs.query("n == 32")
    by_r.plot(runs["r"], runs["bound"], "k--", label="Theorem 6.1")
    by_r.plot(runs["r"], runs["converged"], "ko-", markersize=4, label="measured")
    by_r.set(xscale="log", xlabel="r", title="n = 32", ylim=(0, None), xticks=[2, 4, 8], xticklabels=[2, 4, 8])
    by_r.minorticks_off()


def relatives(method: str, n: int, r: int, runs: int, seed: int) -> pd.DataFrame:
    """Sizes that keep drift low for the length of a run."""
    settings = PBIL(8 * n * r, n * r, 0.25) if method == "r-PBIL" else CompactGA(4 * n * r * math.log(2 * r))
    return repeat(problems.leading_ones(n, r), settings, runs, seed=seed, budget=10**8).drop(columns="seed")


def relatives_cells(full: bool) -> list[Cell]:
    sizes = [16, 32, 64, 128] if full else [16, 32, 64]
    return product(relatives, method=["r-PBIL", "r-cGA"], n=sizes, r=[2, 4, 8], runs=[30 if full else 8])


def relatives_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for method, rows in table.groupby("method", sort=False):
        exponents = [slope(same["n"], same["evaluations"]) for _, same in rows.groupby("r")]
        text = f"{BEYOND} with a size linear in n, the {method}"
        yield Claim(f"{text} solves r-LeadingOnes", f"{rows['solved'].mean():.0%} solved", bool(rows["solved"].all()))
        measured = f"exponents {min(exponents):.2f} to {max(exponents):.2f}"
        yield Claim(f"{text} needs about n² evaluations", measured, max(abs(np.subtract(exponents, 2))) <= 0.4)


def draw_relatives(table: pd.DataFrame, figure: Figure) -> None:
    for axes, (method, rows) in zip(
        figure.subplots(1, 2, sharey=True), table.groupby("method", sort=False), strict=True
    ):
        curves(axes, rows, "n", "evaluations", "r", "r = {}", xscale="log", yscale="log", xlabel="n", title=method)
    figure.axes[0].set_ylabel("evaluations on r-LeadingOnes")


EXPERIMENTS = [
    Experiment("leading-ones", guaranteed_cells, guaranteed_claims, draw_guaranteed),
    Experiment("leading-ones-relatives", relatives_cells, relatives_claims, draw_relatives),
]
