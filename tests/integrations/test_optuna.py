import pickle
import subprocess
import sys

import numpy as np
import optuna
import pytest

from allelo.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)


def branching(trial):
    if trial.suggest_categorical("kind", ["tree", "line", None]) == "tree":
        return abs(trial.suggest_int("depth", 2, 40, step=2) - 14) + abs(
            trial.suggest_float("cut", 0, 1, step=0.1) - 0.3
        )
    if trial.suggest_int("degree", 1, 3) == 3:
        raise optuna.TrialPruned if trial.params["kind"] else ArithmeticError
    return 5


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_conditional_failed_pruned_and_enqueued_trials(n_jobs):
    study = optuna.create_study(sampler=Sampler(seed=0))
    study.enqueue_trial({"kind": "tree", "depth": 30, "cut": 0.9})
    study.optimize(branching, 70, n_jobs=n_jobs, catch=ArithmeticError)
    assert [trial.state.is_finished() for trial in study.trials] == [True] * 70
    assert study.best_value < study.trials[0].value
    if n_jobs == 1:  # with threads, their order decides the search
        assert study.best_params == pytest.approx({"kind": "tree", "depth": 14, "cut": 0.3})


def test_a_reloaded_study_goes_on_without_repeats(tmp_path):
    def objective(trial):
        return sum(trial.suggest_categorical(f"v{i}", [0, 1, 2]) for i in range(8))

    options = {"storage": f"sqlite:///{tmp_path / 'o.db'}", "study_name": "s"}
    first = optuna.create_study(direction="maximize", sampler=Sampler(seed=0), **options)
    first.optimize(objective, 20)
    again = optuna.load_study(sampler=pickle.loads(pickle.dumps(first.sampler)), **options)
    again.optimize(objective, 25)
    assert again.best_value == 16
    assert len({tuple(trial.params.values()) for trial in again.trials}) >= 42  # a few check for noise


def floats(trial):
    rate = trial.suggest_float("rate", 1e-6, 1, log=True)
    return (np.log10(rate) + 3) ** 2 + trial.suggest_float("x", -1, 1) ** 2 + abs(trial.suggest_int("k", 0, 20) - 6)


def test_floats_are_chosen_with_the_rest():
    class Counting(optuna.samplers.RandomSampler):
        def sample_independent(self, study, trial, *arguments):
            fallen_back.add(trial.number)
            return super().sample_independent(study, trial, *arguments)

    fallen_back = set()
    study = optuna.create_study(sampler=Sampler(seed=0, fallback=Counting(0)))
    study.optimize(floats, 60)
    assert fallen_back == {0}
    assert study.best_value < 0.05


def test_floats_go_to_the_fallback_of_a_method_that_takes_none():
    study = optuna.create_study(sampler=Sampler(seed=0, method="umda"))
    study.optimize(floats, 60)
    assert study.best_value < 2


def test_launches_that_share_a_seed_and_a_storage_try_different_points():
    def different_points(seeds):
        storage = optuna.storages.InMemoryStorage()
        optuna.create_study(storage=storage, study_name="s")
        launches = [optuna.load_study(storage=storage, study_name="s", sampler=Sampler(seed=seed)) for seed in seeds]
        for _ in range(5):
            trials = [study.ask() for study in launches]
            points = [[trial.suggest_categorical(f"v{i}", range(4)) for i in range(30)] for trial in trials]
            for study, trial, point in zip(launches, trials, points, strict=True):
                study.tell(trial, sum(point))
        return len({tuple(trial.params.values()) for trial in launches[0].trials})

    assert different_points([0] * 8) >= different_points(range(8)) - 2 >= 28  # a few trials check for noise


@pytest.mark.skipif(not hasattr(optuna.Trial, "set_constraint"), reason="needs Optuna 5")
def test_constraints_are_honoured():
    def objective(trial):
        x = [trial.suggest_int(f"v{i}", 0, 4) for i in range(6)]
        trial.set_constraint("load", sum(x) - 11)
        return -np.dot(x, np.arange(1, 7))

    study = optuna.create_study(sampler=Sampler(seed=0))
    study.optimize(objective, 60)
    assert sum(trial.constraints["load"] <= 0 for trial in study.trials) >= 25
    assert study.best_value <= -53  # the best is -56


def two_objectives(trial):
    x = [trial.suggest_float(f"x{i}", 0, 1) for i in range(3)]
    return x[0] + x[1] + x[2], 1 - x[0] + x[1] + x[2]


def test_several_objectives_are_searched():
    study = optuna.create_study(directions=["minimize"] * 2, sampler=Sampler(seed=0))
    study.optimize(two_objectives, 40)
    assert sum(sum(trial.values) < 1.1 for trial in study.best_trials) >= 8  # 1 in 800 random points is


def test_a_fallback_works_as_it_does_alone():
    def values(sampler):
        study = optuna.create_study(directions=["minimize"] * 2, sampler=sampler)
        study.optimize(two_objectives, 40)
        return [trial.values for trial in study.trials]

    alone, wrapped = (optuna.samplers.NSGAIISampler(population_size=8, seed=0) for _ in range(2))
    assert values(Sampler(fallback=wrapped)) == values(alone)


def test_importing_allelo_loads_no_integration():
    code = """
import pydoc, sys, allelo
from allelo import *
pydoc.render_doc(allelo)
print({'optuna', 'sklearn', 'matplotlib', 'distributed', 'pandas'} & set(sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_a_narrowed_range_and_a_second_study_of_one_name_are_followed():
    sampler = Sampler(seed=0)
    for best, high in [(20, 100), (80, 10)]:
        study = optuna.create_study(study_name="s", sampler=sampler)
        study.optimize(lambda trial, best=best: abs(trial.suggest_float("x", 0, 100) - best), 15)
        study.optimize(lambda trial, best=best, high=high: abs(trial.suggest_float("x", 0, high) - best), 12)
        assert min(abs(trial.params["x"] - min(best, high)) for trial in study.trials[15:]) < 0.3
