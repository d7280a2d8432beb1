"""allelo's time beside tuned NumPy's and pateda's, on one core: python benchmarks/kernels.py [--learning]"""

import subprocess
import sys
import timeit
from functools import partial
from pathlib import Path

import numba
import numpy as np
from pateda.learning.boa import LearnBOA
from pateda.learning.mimic import LearnMIMIC
from pateda.learning.tree import LearnTreeModel

import allelo
from allelo.methods.boa import learn_network
from allelo.methods.mimic import learn_chain
from allelo.methods.tree_eda import learn_tree
from allelo.models.bayesian_network import BayesianNetwork
from allelo.models.marginal_product import MarginalProduct

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from oracles import plain_groups, trap_winners

RNG = np.random.default_rng(0)


def ends(x):
    return x[..., 0] + 0.5 * x[..., -1]


compiled_ends = numba.njit(lambda x: x[0] + 0.5 * x[-1])
compiled_sum = numba.njit(lambda x: x.sum())


def restricted(p, n, r):
    lower = 1 / ((r - 1) * n)
    above = np.minimum(np.maximum(p, lower), 1 - 1 / n) - lower
    return above * ((1 - lower * r) / above.sum(axis=0)) + lower


def numpy_umda(n, r, generations):
    p = np.full((r, n), 1 / r)
    for _ in range(generations):
        draws, points = RNG.random((1000, n), np.float32), np.zeros((1000, n), np.uint8)
        for edge in np.ascontiguousarray(p.cumsum(axis=0)[:-1], np.float32):
            points += draws >= edge
        best = points[np.argpartition(ends(points), -200)[-200:]]
        counts = np.bincount((best + np.arange(0, n * r, r)).ravel(), minlength=n * r)
        p = restricted(counts.reshape(n, r).T / 200, n, r)


def numpy_cga(n, r, size, steps):
    p, columns = np.full((r, n), 1 / r), np.arange(n)
    for draws in RNG.random((steps, 2, 1, n)):
        a, b = (draws >= p[:-1].cumsum(axis=0)).sum(axis=1)
        winner, loser = (a, b) if a.sum() > b.sum() else (b, a)
        p[winner, columns] += 1 / size
        p[loser, columns] -= 1 / size
        p = restricted(p, n, r)


def numpy_restricted(n, size, k, generations):
    points = RNG.integers(2, size=(size, n), dtype=np.uint8)
    values, window = points.sum(axis=1), size // 20
    for _ in range(generations):
        pairs = np.concatenate([RNG.permutation(size), RNG.permutation(size)]).reshape(size, 2)
        selected = points[pairs[np.arange(size), values[pairs].argmax(axis=1)]].reshape(size, -1, k)
        children = selected[RNG.integers(size, size=(size, n // k)), np.arange(n // k)].reshape(size, n)
        windows = RNG.random((size, size), np.float32).argpartition(window)[:, :window]
        for child, value, rows in zip(children, children.sum(axis=1), windows, strict=True):
            rival = rows[(points[rows] ^ child).sum(axis=1).argmin()]
            if value > values[rival]:
                points[rival], values[rival] = child, value


def compare(name, ours, baseline):
    mine, theirs = (min(timeit.repeat(run, number=1, repeat=5)) for run in (ours, baseline))
    print(f"{name:58}{mine * 1e3:9.1f} ms {theirs * 1e3:9.1f} ms {theirs / mine:7.2f}x", flush=True)


def python(code):
    return partial(subprocess.run, [sys.executable, "-c", code], check=True)


def fit_and_draw(model, selected):
    """allelo works out a network's conditional distributions when it samples, so one point is drawn too."""
    model.fit(selected)
    model.sample(RNG, 1)


def learning():
    """The same models from the same 1,000 selected points. Both BOAs add parents greedily under the BIC, up to 3."""
    learners = {
        "BOA": (partial(learn_network, max_parents=3, penalty=1.0), LearnBOA(max_parents=3, score_metric="bic")),
        "Tree": (learn_tree, LearnTreeModel()),
        "MIMIC": (learn_chain, LearnMIMIC()),
    }
    for n, r, k in [(100, 2, 4), (50, 4, 2)]:
        sizes = np.full(n, r)
        selected = np.hstack([trap_winners(RNG, 1000, k, r, k) for _ in range(n // k)])
        for name, (ours, theirs) in learners.items():
            compare(
                f"Learning {name} {n} x {r}, beside pateda",
                partial(fit_and_draw, BayesianNetwork(sizes, ours), selected),
                partial(theirs.learn, 0, n, sizes, selected.astype(int), np.zeros(len(selected))),
            )


def main():
    print(f"{'':58}{'allelo':>12} {'baseline':>12}")
    learning()
    if "--learning" in sys.argv:
        return
    for n, r in [(100, 2), (1000, 2), (1000, 8), (300, 20)]:
        generations = 60_000 // n
        run = partial(allelo.maximize, space=[r] * n, method=allelo.UMDA(1000, 200), budget=1000 * generations)
        baseline = partial(numpy_umda, n, r, generations)
        compare(f"r-UMDA {n} x {r}, batch objective", partial(run, ends, vectorized=True), baseline)
        compare(f"r-UMDA {n} x {r}, compiled objective", partial(run, compiled_ends), baseline)
    for size in (200, 2000):
        run = partial(allelo.maximize, compiled_sum, [4] * 100, method=allelo.CompactGA(size), budget=60_000)
        compare(f"r-cGA 100 x 4, K = {size}", run, partial(numpy_cga, 100, 4, size, 30_000))
    for n, r, k in [(300, 2, 5), (100, 4, 2)]:
        random = RNG.integers(r, size=(2000, n), dtype=np.uint8)
        blocks = np.hstack([trap_winners(RNG, 2000, k, r, k) for _ in range(n // k)])
        for kind, selected in [("random", random), ("traps", blocks)]:
            fit = partial(MarginalProduct(np.full(n, r)).fit, selected)
            compare(f"Marginal product model {n} x {r}, {kind}", fit, partial(plain_groups, selected, [r] * n))
    for k in (2, 5):
        method = allelo.ECGA(200, 2, "restricted", groups=np.arange(300).reshape(-1, k).tolist())
        run = partial(allelo.maximize, compiled_sum, [2] * 300, method=method, budget=200 * 500)
        compare(f"Restricted replacement, groups of {k}", run, partial(numpy_restricted, 300, 200, k, 500))
    start = python("import allelo; allelo.minimize(sum, [4] * 20, budget=100)")
    compare("A new process and 100 evaluations, beside import numba", start, python("import numba"))


if __name__ == "__main__":
    main()
