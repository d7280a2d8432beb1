"""How far the default gets within a budget, beside hill climbing: python benchmarks/budgets.py [--runs 8]

Each cell is the default's mean gap to the optimum over hill climbing's. Needs: pip install ".[bench]"
"""

import argparse
from contextlib import suppress

import joblib
import numpy as np
from evaluations import CASES
from peers import SOLVERS, Stop

BUDGETS = [300, 1000, 3000, 10_000]
HARD = ["Trap-4 64×2", "NK-4 50×2", "NK-3 32×4", "HIFF 64×2", "Product of NK-3 36×3", "Assignment 36×6"]
HARD += ["Deceptive blocks 30×2", "PBO 20, Ising 64", "PBO 23, queens 49"]


def gap(problem, solver, budget, seed):
    values, best = {}, -np.inf

    def f(x):
        nonlocal best
        if len(values) >= budget or best >= problem.optimum - 1e-6:
            raise Stop
        best = max(best, value := values.setdefault(x.tobytes(), problem(x)))
        return value

    with suppress(Stop):
        solver(f, list(problem.space), budget, seed)
    return 0 if best >= problem.optimum - 1e-6 else problem.optimum - best


def row(case, runs):
    problem, cells = CASES[case][0](), []
    for budget in BUDGETS:
        ours, theirs = (
            np.mean([gap(problem, SOLVERS[name], budget, seed) for seed in range(runs)])
            for name in ("allelo", "hill climbing")
        )
        cells.append(f"{ours / theirs:.2f}" if theirs else "worse" if ours else "level")
    return f"| {case} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8)
    runs = parser.parse_args().runs
    print("| problem |", " | ".join(f"{budget:,}" for budget in BUDGETS), "|\n|---|" + "--:|" * len(BUDGETS))
    print(*joblib.Parallel(-1)(joblib.delayed(row)(case, runs) for case in HARD), sep="\n")


if __name__ == "__main__":
    main()
