"""Evaluations to the optimum, beside the peers: python benchmarks/evaluations.py [--runs 7] [--seconds 1.5]

Prints a Markdown table and draws evaluations.png. Needs: pip install ".[bench]"
"""

import argparse
import itertools
import math
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import ioh
import joblib
import numpy as np
from matplotlib.figure import Figure
from peers import SOLVERS, Stop
from scipy.linalg import block_diag
from scipy.optimize import milp

from allelo import problems


def pbo(function, n, optimum=None):
    problem = problems.IOH(ioh.get_problem(function, 2 - (optimum is not None), n, ioh.ProblemClass.PBO))
    problem.optimum = optimum or problem.optimum
    return problem


def built_in(make, *arguments):
    return lambda: problems.shuffled(make(*arguments))


class Problem(NamedTuple):
    space: list[int]
    optimum: float
    formula: Callable

    def __call__(self, x):
        return self.formula(x)


def product(inner):
    return Problem(inner.space, math.exp(4), lambda x: math.exp(4 * inner(x) / inner.optimum))


def table(n, r):
    """Like measurements: main effects, weaker pairs and frozen noise, skewed. The target is the fifth best."""
    rng, grid = np.random.default_rng(n), np.zeros([r] * n)
    for size, spread in {1: 1, 2: 0.6 / math.sqrt(n), n: 0.3}.items():
        for scope in itertools.combinations(range(n), size):
            grid = grid + rng.normal(0, spread, [r if i in scope else 1 for i in range(n)])
    grid = np.exp(grid / grid.std())
    return Problem([r] * n, np.sort(grid, axis=None)[-5], lambda x: grid[tuple(x)])


def assignment(jobs, agents):
    """Overload costs 3 a unit. The target is 1% under the best assignment that has none."""
    rng, every = np.random.default_rng(1), np.arange(jobs)
    profit, load = rng.integers(15, 26, (agents, jobs)), rng.integers(5, 26, (agents, jobs))
    capacity = load.sum(axis=1) * 0.8 // agents
    rules = [(np.tile(np.eye(jobs), agents), 1, 1), (block_diag(*load), 0, capacity)]
    best = -milp(-profit.ravel(), constraints=rules, integrality=1, bounds=(0, 1)).fun

    def formula(x):
        return profit[x, every].sum() - 3 * np.maximum(np.bincount(x, load[x, every], agents) - capacity, 0).sum()

    return Problem([agents] * jobs, 0.99 * best, formula)


CASES = {  # name: problem, standard deviation of the noise
    "OneMax 80×5": (built_in(problems.onemax, 80, 5), 0),
    "LeadingOnes 40×3": (built_in(problems.leading_ones, 40, 3), 0),
    "Trap-4 64×2": (built_in(problems.trap, 64, 4), 0),
    "Trap-3 30×3": (built_in(problems.trap, 30, 3, 3), 0),
    "NK-4 50×2": (built_in(problems.nk_chain, 50, 4), 0),
    "NK-2 8×6": (built_in(problems.nk_chain, 8, 2, 6), 0),
    "NK-3 32×4": (built_in(problems.nk_chain, 32, 3, 4), 0),
    "Table 4×12": (lambda: table(4, 12), 0),
    "Table 9×3": (lambda: table(9, 3), 0),
    "HIFF 64×2": (built_in(problems.hiff, 64), 0),
    "Product of NK-3 36×3": (lambda: product(problems.shuffled(problems.nk_chain(36, 3, 3))), 0),
    "Assignment 36×6": (lambda: assignment(36, 6), 0),
    "Deceptive blocks 30×2": (built_in(problems.deceptive_leading_blocks, 30), 0),
    "Jump-2 40×2": (built_in(problems.jump, 40, 2), 0),
    "Noisy OneMax 50×3": (built_in(problems.onemax, 50, 3), 4),
    "PBO 4, dummies 100": (lambda: pbo(4, 100, 50), 0),
    "PBO 6, neutrality 90": (lambda: pbo(6, 90, 30), 0),
    "PBO 9, ruggedness 50": (lambda: pbo(9, 50), 0),
    "PBO 14, LO epistasis 32": (lambda: pbo(14, 32, 32), 0),
    "PBO 20, Ising 64": (lambda: pbo(20, 64), 0),
    "PBO 23, queens 49": (lambda: pbo(23, 49, 7), 0),
}


def count(problem, sigma, solver, seed, seconds):
    """Calls until the optimum is first tried. Without noise, a repeated point is free."""
    rng, values, calls, deadline = np.random.default_rng([seed, 7]), {}, 0, time.monotonic() + seconds
    solved = False

    def f(x):
        nonlocal calls, solved
        if solved or time.monotonic() > deadline:
            raise Stop
        if (key := x.tobytes()) not in values:
            values[key] = problem(x)
        calls, solved = calls + 1, values[key] >= problem.optimum - 1e-6
        return values[key] + sigma * rng.standard_normal() if sigma else values[key]

    with suppress(Stop):
        solver(f, list(problem.space), 10**6, seed)
    return (calls if sigma else len(values)) if solved else math.inf


def medians(case, runs, seconds):
    (build, sigma), row = CASES[case], {}
    problem = build()
    for name, solver in SOLVERS.items():
        count(problem, sigma, solver, runs, 0.1)  # imports and compiles
        counts = []
        while len(counts) < runs and counts.count(math.inf) <= runs // 2:
            counts.append(count(problem, sigma, solver, len(counts), seconds))
        row[name] = statistics.median(counts)
    return row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1.5, help="a run that takes longer counts as a miss")
    args = parser.parse_args()
    rows = joblib.Parallel(-1)(joblib.delayed(medians)(case, args.runs, args.seconds) for case in CASES)
    print("| problem |", " | ".join(SOLVERS), "| best peer / allelo |\n|---|" + "--:|" * (len(SOLVERS) + 1))
    for case, row in zip(CASES, rows, strict=True):
        ratio = min(value for name, value in row.items() if "allelo" not in name) / row["allelo"]
        cells = [f"{value:,.0f}" if value < math.inf else "" for value in row.values()]
        print(f"| {case} |", " | ".join(cells), f"| {ratio:.{1 + (ratio < 1)}f} |" if math.isfinite(ratio) else "| |")
    figure = Figure(figsize=(8, 6.5), layout="constrained")
    axes = figure.subplots()
    for marker, name in zip("o+s^Dvx", SOLVERS, strict=True):
        axes.plot(
            [row[name] for row in rows],
            list(CASES),
            marker,
            fillstyle="full" if name == "allelo" else "none",
            label=name,
        )
    axes.set(xscale="log", xlabel="median evaluations to the optimum", ylim=(len(CASES), -1))
    axes.grid(axis="y", color="0.9")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig("evaluations.png", dpi=110)


if __name__ == "__main__":
    main()
