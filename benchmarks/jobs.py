"""What real jobs cost: python benchmarks/jobs.py start|workers|journal|front|gcc|features"""

import logging
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import peers

import allelo
from allelo.executors.call import Failure
from allelo.ranking.front import Front
from allelo.study.file import load


def timed(function, *arguments, **options):
    began = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - began


def start():
    """Seconds for a new process, with an empty kernel cache and then with a full one: medians of five."""
    chain = "lambda x: numpy.sin(x[1:] @ x[:-1]) + x[::3].sum()"
    mixed = "{'rate': allelo.Real(1e-4, 1, log=True), 'depth': range(1, 20), 'kind': list('abc')}"
    scripts = {
        "import numba": "import numba",
        "200 calls, mixed": f"import allelo; allelo.minimize(lambda x: x['rate'] + x['depth'], {mixed}, budget=200)",
        "300 calls, 50 x 4": f"import allelo, numpy; allelo.minimize({chain}, [4] * 50, budget=300, seed=0)",
        "20,000 calls, 50 x 4": f"import allelo, numpy; allelo.minimize({chain}, [4] * 50, budget=20_000, seed=0)",
        "allelo ask": "import sys, allelo.cli; sys.argv[1:] = ['ask', '--count', '8']; allelo.cli.main()",
    }
    rounds = [[cold_and_warm(script) for script in scripts.values()] for _ in range(5)]
    for name, (cold, warm) in zip(scripts, np.median(rounds, axis=0), strict=True):
        print(f"{name:24} cold {cold:.2f} s, warm {warm:.2f} s")


def cold_and_warm(script):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "study.toml").write_text("[variables]\na = { real = [0, 1] }\nb = [1, 2, 3]")
        options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder, "capture_output": True}
        return [timed(subprocess.run, [sys.executable, "-c", script], check=True, **options) for _ in range(2)]


def front():
    """Microseconds to offer a point to a front of 10,000, in each fifth of a million calls."""
    rng = np.random.default_rng(0)
    for objectives in (2, 3):
        places = rng.dirichlet(np.ones(objectives), 10_000)
        kept, point = Front(objectives, np.zeros(1)), np.zeros(1)
        for gains in places.tolist():
            kept.add(point, gains)

        def offer(count, kept=kept, places=places, point=point):
            for gains in (places[rng.integers(len(places), size=count)] - 1e-9).tolist():
                kept.add(point, gains)

        print(f"{objectives} objectives:", *(f"{timed(offer, 200_000) * 5:.1f}" for _ in range(5)), flush=True)


def workers():
    """The share of the slots' time spent in calls that sleep 20 to 100 ms, once all slots have started."""
    import distributed

    def busy(method, slots, **where):
        with tempfile.NamedTemporaryFile() as log:
            path = log.name

            def objective(x):
                began = time.time()
                time.sleep(random.uniform(0.02, 0.1))
                with open(path, "a") as file:
                    print(began, time.time(), file=file)
                return float(x @ x[::-1])

            allelo.maximize(objective, [4] * 40, method=method, budget=80 * slots, seed=0, **where)
            spans = np.loadtxt(path)
        spans = np.maximum(spans, np.sort(spans[:, 0])[2 * slots])
        print(f"{method:8} {slots} slots: {np.diff(spans).sum() / np.ptp(spans) / slots:.0%} busy", flush=True)

    methods = ["auto", "pyramid", "umda", "ecga"]
    for method in methods:
        busy(method, 8, workers=8)
    with distributed.Client(
        n_workers=2, threads_per_worker=16, dashboard_address=None, silence_logs=logging.ERROR
    ) as client:
        for method in methods:
            busy(method, 32, executor=client)


def journal():
    import optuna

    optuna.logging.disable_default_handler()
    with tempfile.TemporaryDirectory() as folder:
        study = optuna.create_study(storage=f"sqlite:///{folder}/o.db", sampler=optuna.samplers.RandomSampler())
        theirs = timed(study.optimize, lambda t: sum(t.suggest_int(f"x{i}", 0, 3) for i in range(10)), 100) / 100
        print(f"Optuna on SQLite, 10 variables: {theirs * 1e6:,.0f} µs a trial")
        for method in ("umda", "auto"):
            path, space = f"{folder}/{method}.db", allelo.Space([4] * 30)
            options = {"method": method, "budget": 100_000, "journal": path, "seed": 0}
            first, again = (timed(allelo.maximize, lambda x: np.sin(x @ x[::-1]), space, **options) for _ in range(2))
            reading = timed(allelo.load, path)
            print(
                f"{method}: {first * 10:.0f} µs a trial; run {first:.1f} s, resume {again:.1f} s, read {reading:.1f} s"
            )


def gcc(runs=5):
    """The size of the example's code after 100, 250 and 500 builds, from -Os."""
    import joblib

    study = load(Path(__file__).parents[1] / "examples/gcc/study.toml")

    def run(solver, seed):
        sizes = {}

        def f(x):
            if len(sizes) >= 500:
                raise peers.Stop
            if (key := x.tobytes()) not in sizes:
                sizes[key] = 10**5
                with suppress(Failure):
                    sizes[key] = study.command(study.space.decode(x))
            return -sizes[key]

        with suppress(peers.Stop):
            solver(f, study.space.sizes.tolist(), 600, seed, start=[0] * len(study.space))
        return np.minimum.accumulate(list(sizes.values()))[[0, 99, 249, -1]]

    for name in ("allelo", "hill climbing", "Optuna TPE"):
        rows = joblib.Parallel(2, prefer="threads")(
            joblib.delayed(run)(peers.SOLVERS[name], seed) for seed in range(runs)
        )
        print(f"{name:14}", np.median(rows, axis=0), flush=True)


def features(splits=5):
    """Held-out accuracy. allelo gets as many fits as the selector in the row above it."""
    from sklearn import datasets, feature_selection, model_selection, preprocessing
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    from allelo.sklearn import FeatureSelector

    model = LinearDiscriminantAnalysis()
    synthetic = datasets.make_classification(500, 30, n_informative=6, n_redundant=4, random_state=0)
    for title, (X, y) in {"cancer": datasets.load_breast_cancer(return_X_y=True), "synthetic": synthetic}.items():
        X, n = preprocessing.scale(X), X.shape[1]
        selectors = {
            "SequentialFeatureSelector, 5": feature_selection.SequentialFeatureSelector(model, n_features_to_select=5),
            "FeatureSelector, at most 5": FeatureSelector(model, max_features=5, budget=5 * n - 10, random_state=0),
            "RFECV": feature_selection.RFECV(model),
            "FeatureSelector": FeatureSelector(model, budget=n, random_state=0),
        }
        for name, selector in selectors.items():
            scores = []
            for train, test in model_selection.StratifiedKFold(splits, shuffle=True, random_state=0).split(X, y):
                kept = X[:, selector.fit(X[train], y[train]).get_support()]
                scores.append([model.fit(kept[train], y[train]).score(kept[test], y[test]), kept.shape[1]])
            print(f"{title:10}{name:30}", np.mean(scores, axis=0).round(3), flush=True)


if __name__ == "__main__":
    {"start": start, "front": front, "workers": workers, "journal": journal, "gcc": gcc, "features": features}[
        sys.argv[1]
    ]()
