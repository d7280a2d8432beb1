"""allelo's own time an evaluation, by method, shape and interface: python benchmarks/overheads.py [METHOD ...]

Each cell has microseconds an evaluation in a short run, then in one ten times as long.
"""

import sys
import tempfile
import time

import numba
import numpy as np

import allelo


@numba.njit
def rugged(x):
    """Cheap, with no optimum in reach and no small terms, so that no method runs out of work."""
    total = 0
    for i in range(len(x)):
        total += x[i] * (i % 7 + 1)
    return np.sin(total) + total / len(x)


@numba.njit
def rugged_rows(rows):
    return np.array([rugged(x) for x in rows])


def ask_and_tell(sizes, **options):
    optimizer = allelo.Optimizer(sizes, **options)
    while trials := optimizer.ask():
        optimizer.tell(trials[0], rugged(trials[0].x))
    return optimizer.result


def named(sizes, **options):
    space = {f"x{i}": [*range(size)] for i, size in enumerate(sizes)}
    return allelo.minimize(lambda x: rugged(np.fromiter(x.values(), int)), space, **options)


def journalled(sizes, **options):
    with tempfile.TemporaryDirectory() as folder:
        return allelo.minimize(rugged, sizes, journal=f"{folder}/run.db", **options)


INTERFACES = {
    "compiled": lambda sizes, **options: allelo.minimize(rugged, sizes, **options),
    "plain": lambda sizes, **options: allelo.minimize(lambda x: rugged(x), sizes, **options),
    "batch": lambda sizes, **options: allelo.minimize(rugged_rows, sizes, vectorized=True, **options),
    "named": named,
    "ask/tell": ask_and_tell,
    "journal": journalled,
}
SHAPES = [(10, 20), (10, 1000), (1000, 2), (1000, 20), (10_000, 2)]


def microseconds(run, sizes, method, budget):
    began = time.perf_counter()
    calls = run(sizes, method=method, budget=budget, seed=0).nfev
    return (time.perf_counter() - began) / calls * 1e6


def main():
    print("| method | shape |", " | ".join(INTERFACES), "|\n|---|---|" + "--:|" * len(INTERFACES))
    for method in sys.argv[1:] or ["auto", "pyramid", "umda", "cga", "ecga"]:
        for n, r in SHAPES:
            if method == "ecga" and n >= 1000:
                continue  # learning its groups is quadratic
            cells = []
            for run in INTERFACES.values():
                run([r] * 30, method=method, budget=50)
                cells.append(" / ".join(f"{microseconds(run, [r] * n, method, budget):,.1f}" for budget in (400, 4000)))
            print(f"| {method} | {n:,} × {r:,} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
