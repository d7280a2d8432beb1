"""Section 5 of Ben Jedidia, Doerr and Krejca: genetic drift. The r-PBIL and the r-cGA go beyond the paper."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
lazy from matplotlib.figure import Figure

from allelo import problems, theory
from allelo.lab.drift import drift_times, trajectories
from allelo.lab.experiments.experiment import BEYOND, Cell, Claim, Experiment, product, slope
from allelo.methods.cga import CompactGA
from allelo.methods.method import Method
from allelo.methods.pbil import PBIL
from allelo.methods.umda import UMDA

R = 4  # values of a variable
RATE = 0.25  # of the r-PBIL


def without_margins(method: str, size: int) -> Method:
    if method == "r-cGA":
        return CompactGA(size, margins=False)
    return UMDA(2 * size, size, margins=False) if method == "r-UMDA" else PBIL(2 * size, size, RATE, margins=False)


def moments(method: str, size: int, variables: int, seed: int) -> pd.DataFrame:
    table = trajectories(problems.neutral(variables, R), without_margins(method, size), 100, seed=seed)
    paths = table["frequency"].to_numpy().reshape(101, variables)
    pulls = np.diff(paths, axis=0, append=np.nan) * np.sign(paths - 1 / R)  # the next step, away from 1/r
    columns = {"mean": paths.mean(axis=1), "variance": paths.var(axis=1), "pull": pulls.mean(axis=1)}
    return pd.DataFrame({"iteration": range(101), **columns, "pull_variance": pulls.var(axis=1)})


def martingale_cells(full: bool) -> list[Cell]:
    sizes = {"r-UMDA": 50, "r-PBIL": 10, "r-cGA": 32}
    return [Cell(moments, {"method": m, "size": s, "variables": 50_000 if full else 5000}) for m, s in sizes.items()]


def martingale_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for method, rows in table[table["iteration"] > 0].groupby("method", sort=False):
        shift = (abs(rows["mean"] - 1 / R) / np.sqrt(rows["variance"] / rows["variables"])).max()
        pull = abs(rows["pull"].sum()) / np.sqrt((rows["pull_variance"] / rows["variables"]).sum())
        measured = f"mean within {shift:.1f} standard errors of 1/r; pull {pull:.1f} from 0"
        source = "Lemma 5.1:" if method == "r-UMDA" else BEYOND
        yield Claim(f"{source} neutral frequencies of the {method} are martingales", measured, max(shift, pull) < 4)
    last = table[table["method"] == "r-UMDA"].iloc[-1]
    exact = theory.neutral_variance(int(last["size"]), int(last["iteration"]), R)
    measured = f"{last['variance']:.4f} against {exact:.4f}"
    text = f"{BEYOND} for the r-UMDA, their variance is (1/r)(1-1/r)(1-(1-1/μ)^T)"
    yield Claim(text, measured, abs(last["variance"] / exact - 1) < 0.1)


def draw_martingale(table: pd.DataFrame, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    for method, rows in table.groupby("method", sort=False):
        half = 1.96 * np.sqrt(rows["variance"] / rows["variables"])
        label = f"{method}, size {rows['size'].iloc[0]}"
        left.plot(rows["iteration"], rows["mean"], label=label)
        left.fill_between(rows["iteration"], rows["mean"] - half, rows["mean"] + half, alpha=0.2)
        right.plot(rows["iteration"], rows["variance"])
    left.axhline(1 / R, color="k", linestyle="--", label="theory")
    right.plot([theory.neutral_variance(int(table["size"].iloc[0]), t, R) for t in range(101)], "k--")
    left.set(xlabel="iteration", ylabel="mean of a neutral frequency (r = 4)", ylim=(0.2, 0.3))
    right.set(xlabel="iteration", ylabel="its variance")


def exits(method: str, r: int, size: int, variables: int, seed: int) -> pd.DataFrame:
    scale = size**2 / 2 if method == "r-cGA" else size / (RATE**2 if method == "r-PBIL" else 1)
    iterations = int(scale / r) + 9
    times = drift_times(problems.neutral(variables, r), without_margins(method, size), iterations, seed=seed)["time"]
    median = float(times.fillna(np.inf).median())
    ends = np.unique(np.geomspace(1, 2 * median, 14).astype(int))
    return pd.DataFrame(
        {"median": median, "scale": scale / r, "iterations": ends, "left": [(times <= t).mean() for t in ends]}
    )


def exit_cells(full: bool) -> list[Cell]:
    common = {"r": [2, 4, 8, 16], "variables": [10_000 if full else 1000]}
    sizes = {"r-UMDA": [500, 1000, 2000, 4000], "r-PBIL": [50, 100, 200, 400], "r-cGA": [32, 64, 96, 128]}
    return [cell for method in sizes for cell in product(exits, method=[method], size=sizes[method], **common)]


def _bounds(rows: pd.DataFrame) -> list[float]:
    return [theory.drift_bound(*row) for row in rows[["size", "iterations", "r"]].itertuples(index=False)]


def exit_claims(table: pd.DataFrame) -> Iterator[Claim]:
    umda = table[table["method"] == "r-UMDA"]
    telling = (umda["left"] / _bounds(umda))[np.less(_bounds(umda), 1)]
    measured = f"at most {telling.max():.2f} of the bound, at {len(telling)} points where it is below 1"
    yield Claim("Theorem 5.3: the chance to leave 1/r ± 1/(2r) is within the bound", measured, telling.max() <= 1)
    for method, law in {"r-UMDA": "μ/r", "r-PBIL": "μ/(ρ²r)", "r-cGA": "K²/r"}.items():
        rows = table[table["method"] == method].drop_duplicates(["r", "size"])
        exponent = slope(rows["scale"], rows["median"])
        yield Claim(
            f"{BEYOND} the {method}'s drift time grows as {law}", f"exponent {exponent:.2f}", abs(exponent - 1) <= 0.2
        )


def draw_exits(table: pd.DataFrame, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    for r, rows in table[(table["method"] == "r-UMDA") & (table["size"] == 2000)].groupby("r"):
        (line,) = left.plot(
            rows["iterations"], rows["left"].where(rows["left"] > 0), "o-", markersize=3, label=f"r = {r}"
        )
        left.plot(rows["iterations"], _bounds(rows), "--", color=line.get_color())
    left.set(xscale="log", yscale="log", ylim=(1e-4, 1.5), xlabel="iterations", ylabel="chance to have drifted")
    left.set_title("r-UMDA, μ = 2,000 (dashed: Theorem 5.3)")
    for marker, colour, (method, rows) in zip(
        "os^", ["k", "C4", "C5"], table.groupby("method", sort=False), strict=True
    ):
        right.plot(rows["scale"], rows["median"], marker, color=colour, fillstyle="none", label=method)
    right.set(xscale="log", yscale="log", xlabel="μ/r, μ/(ρ²r) or K²/(2r)", ylabel="median drift time")


def endings(kind: str, size: int, runs: int, seed: int) -> pd.DataFrame:
    problem = problems.neutral(12, R) if kind == "neutral" else problems.leading_ones(12, R)
    table = trajectories(problem, without_margins("r-UMDA", size), 10, runs, seed=seed)
    paths = table[table["variable"] == 5].groupby("run")["frequency"]
    return pd.DataFrame({"final": paths.last(), "fell": paths.min() <= 1 / (2 * R)})


def preference_claims(table: pd.DataFrame) -> Iterator[Claim]:
    for size, rows in table.groupby("size"):
        neutral, preferred = (rows[rows["kind"] == kind] for kind in ("neutral", "weakly preferred"))
        gap = max((preferred["final"] <= x).mean() - (neutral["final"] <= x).mean() for x in rows["final"])
        slack = np.sqrt(np.log(1000) / len(neutral))  # a one-sided Kolmogorov-Smirnov test at 0.001
        measured = f"its distribution function is at most {gap:.3f} above (chance allows {slack:.3f})"
        yield Claim(
            f"Theorem 5.4: weak preference dominates neutrality (μ = {size}, iteration 10)", measured, gap <= slack
        )
    size = int(table["size"].max())  # where the bound is below 1
    fell = table[(table["size"] == size) & (table["kind"] != "neutral")]["fell"].mean()
    bound = theory.drift_bound(size, 10, R)
    text = "Theorem 5.5: the chance that a weakly preferred frequency falls to 1/(2r) is within the bound"
    yield Claim(text, f"{fell:.4f} against a bound of {bound:.3f}", fell <= bound)


def draw_preference(table: pd.DataFrame, figure: Figure) -> None:
    for axes, (size, both) in zip(figure.subplots(1, 2, sharey=True), table.groupby("size"), strict=True):
        for kind, rows in both.groupby("kind"):
            axes.ecdf(rows["final"], label=kind)
        axes.set(xlabel="frequency after 10 iterations", title=f"r-UMDA, r = 4, μ = {size:,}")
    figure.axes[0].set_ylabel("share of runs at or below")


def preference_cells(full: bool) -> list[Cell]:
    return product(endings, kind=["neutral", "weakly preferred"], size=[40, 1000], runs=[5000 if full else 500])


EXPERIMENTS = [
    Experiment("martingale", martingale_cells, martingale_claims, draw_martingale),
    Experiment("drift", exit_cells, exit_claims, draw_exits),
    Experiment("weak-preference", preference_cells, preference_claims, draw_preference),
]
