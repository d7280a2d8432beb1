"""What every method promises, through every way of evaluating in one process."""

import math
import pickle
import random
import tracemalloc

import numba
import numpy as np
import pandas as pd
import pytest

import allelo
from allelo.methods import BY_NAME, Auto
from allelo.methods.default.settings import Settings
from allelo.trials import archive

pytestmark = pytest.mark.filterwarnings("ignore:CompactGA is 2 points wide")
SIZES = [3, 2, 5, 4] * 4


def bumpy(x):
    return float((x[:-1] * x[1:] % 3).sum() + 0.25 * x.sum())


compiled = numba.njit(bumpy)


def with_all_engines_in_play(method):
    """The default's surrogate would take most of a run of this length, and milliseconds for each call."""
    return Auto(Settings(reach=150)) if method == "auto" else method


def asked(direction, objective, batch_size, **options):
    optimizer = allelo.Optimizer(SIZES, direction, **options)
    while trials := optimizer.ask(batch_size):
        for trial in trials:
            optimizer.tell(trial, objective(trial.x))
    return optimizer.result


@pytest.mark.parametrize(
    ("method", "cache"),
    [(name, cache) for name in BY_NAME if name != "screening" for cache in {True, not BY_NAME[name]().generational}],
)
@pytest.mark.parametrize("batch_size", [1, 2, 7])
def test_all_four_interfaces_visit_the_same_points(method, batch_size, cache):
    method = with_all_engines_in_play(method)
    options = {"method": method, "budget": 900, "seed": 3, "batch_size": batch_size, "cache": cache}
    plain = allelo.maximize(bumpy, SIZES, **options)
    others = [
        allelo.maximize(compiled, SIZES, **options),
        allelo.maximize(lambda rows: [bumpy(x) for x in rows], SIZES, vectorized=True, **options),
        asked("maximize", bumpy, **options),
    ]
    for other in others:
        assert np.array_equal(other.history, plain.history)


def test_direction_and_unit_do_not_matter(method, recorded):
    method = with_all_engines_in_play(method)
    up, down = recorded(bumpy), recorded(lambda x: -bumpy(x) * 2.0**-40)
    high = allelo.maximize(up, SIZES, method=method, budget=700, seed=0)
    low = allelo.minimize(down, SIZES, method=method, budget=700, seed=0)
    assert up.calls == down.calls
    assert low.fun == -high.fun * 2.0**-40 == low.history["value"].min()


@pytest.mark.parametrize("moment", [0, 32])
def test_the_best_point_is_kept_wherever_it_was_seen(method, moment, recorded):
    objective = recorded(lambda x: -7 if len(objective.calls) == moment + 1 else x.sum())
    result = allelo.minimize(objective, [4] * 20, method=method, budget=33, seed=0, noisy=False)
    assert (tuple(result.x), result.fun) == (objective.calls[moment], -7)


@pytest.mark.parametrize("run", [allelo.minimize, allelo.maximize])
def test_failures_rank_last_and_are_avoided(method, run, recorded):
    weights = np.random.default_rng(0).normal(size=40)
    objective = recorded(lambda x: math.nan if x[0] else weights @ x)
    result = run(objective, [2] * 40, method=method, budget=500, seed=0)
    assert result.x[0] == 0
    assert np.mean([x[0] for x in objective.calls]) < 0.4


def test_special_values(method):
    values = iter([math.nan, 3, math.inf, 2])
    assert allelo.minimize(lambda x: next(values), [9] * 9, method=method, budget=4).fun == 2
    nothing = allelo.minimize(lambda x: math.nan, [9] * 9, method=method, budget=300)
    assert (nothing.success, nothing.x, nothing.top(3)) == (False, None, [])
    assert "No evaluation succeeded" in repr(nothing)
    endless = allelo.minimize(lambda x: -math.inf if x[0] else x.sum(), [2] * 20, method=method, budget=300, seed=0)
    assert endless.fun == -math.inf


@pytest.mark.parametrize("value", [None, "3", [1, 2]])
@pytest.mark.parametrize("vectorized", [False, True])
def test_a_value_that_is_no_number_is_a_clear_error(value, vectorized):
    with pytest.raises((TypeError, ValueError), match=r"objective.*one (number|value)"):
        allelo.minimize(lambda x: [value] * len(x) if vectorized else value, [2] * 5, budget=5, vectorized=vectorized)


@pytest.mark.parametrize("journalled", [False, True])
@pytest.mark.parametrize("vectorized", [False, True])
def test_named_outcomes_are_pointed_to_optimize(journalled, vectorized, tmp_path):
    def objective(x):
        return [{"value": 1.0}] * len(x) if vectorized else {"value": 1.0}

    journal = tmp_path / "run.db" if journalled else None
    with pytest.raises(TypeError, match="for named outcomes, use optimize"):
        allelo.minimize(objective, [2] * 5, budget=5, vectorized=vectorized, journal=journal)


def test_a_batch_of_the_wrong_length_is_a_clear_error():
    with pytest.raises(ValueError, match="each of its 4 points, not 3"):
        allelo.minimize(lambda rows: rows[1:, 0], [9] * 5, budget=9, batch_size=4, vectorized=True)


@pytest.mark.parametrize("method", [allelo.UMDA(40, 10), allelo.ECGA(40), "pbil"])
@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 40}, {"target": 5}, {"start": [[1] * 16]}, {"known": [([0] * 16, 0.0)]}]
)
def test_a_constraint_that_allows_all_changes_no_vectorized_run(method, options):
    def run(space):
        batches = []

        def objective(rows):
            batches.append(rows.tolist())
            return np.where(rows[:, 0] == 2, math.nan, rows.sum(axis=1))

        result = allelo.minimize(objective, space, method=method, budget=1010, seed=0, vectorized=True, **options)
        return batches, result.fun, result.nfev, result.nit, result.stop_reason

    assert run(SIZES) == run(allelo.Space(SIZES, [lambda x: True]))


@pytest.mark.parametrize("vectorized", [False, True])
def test_the_objective_may_keep_or_ruin_its_argument(method, vectorized):
    kept = []

    def run(act):
        def objective(x):
            value = x.sum(axis=-1)
            act(x)
            return value

        return allelo.maximize(objective, SIZES, method=method, budget=300, seed=0, vectorized=vectorized).history

    history = run(kept.append)
    assert np.array_equal(history, run(lambda x: x.fill(0)))
    assert np.array_equal(np.vstack(kept), pd.DataFrame(history).iloc[:, 2:])


@pytest.mark.parametrize(("constraints", "count"), [([], 6), ([lambda x: x[1] != 1], 4)])
def test_a_small_space_is_exhausted(method, constraints, count):
    space = allelo.Space([2, 3], constraints)
    result = allelo.maximize(np.sum, space, method=method, budget=50, cache=True, noisy=False, seed=0)
    assert (result.stop_reason, result.nfev, result.fun) == ("exhausted", count, 3)


@pytest.mark.parametrize("budget", [1, 7, 33])
@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("method", ["auto", allelo.UMDA(32, 8), allelo.CompactGA(32)])
def test_the_budget_is_spent_exactly(method, budget, vectorized):
    rows = []
    result = allelo.minimize(
        lambda x: rows.append(x) or x.sum(axis=-1), SIZES, method=method, budget=budget, vectorized=vectorized
    )
    assert len(np.vstack(rows)) == result.nfev == budget


def test_each_method_sizes_itself_to_a_target(method):
    result = allelo.minimize(lambda x: np.count_nonzero(x - 2), [5] * 30, method=method, target=0, budget=10**5, seed=0)
    assert (result.stop_reason, result.fun, result.history["value"][-1]) == ("target", 0, 0)


def test_a_time_limit_ends_the_run():
    assert allelo.maximize(compiled, [4] * 50, method="cga", time_limit=0.05).stop_reason == "time"


def test_the_callback_sees_each_generation_and_can_stop():
    seen = []
    method = allelo.UMDA(10, 3)
    result = allelo.maximize(bumpy, SIZES, method=method, budget=999, callback=lambda s: seen.append(s) or s.nit == 4)
    assert [(state.nit, state.nfev) for state in seen] == [(1, 10), (2, 20), (3, 30), (4, 40)]
    assert result.stop_reason == "callback"
    assert not np.array_equal(seen[0].model.marginals(), seen[3].model.marginals())


def test_the_callback_is_called_for_every_method_and_changes_nothing(method):
    method = with_all_engines_in_play(method)
    seen = []
    watched = allelo.maximize(bumpy, SIZES, method=method, budget=2000, seed=0, callback=lambda s: seen.append(s.nit))
    assert seen == sorted(set(seen))
    assert seen[-1] == watched.nit
    assert np.array_equal(watched.history, allelo.maximize(bumpy, SIZES, method=method, budget=2000, seed=0).history)


def test_trials_can_be_told_in_any_order_or_never(method):
    optimizer = allelo.Optimizer(SIZES, "maximize", method=method, seed=0)
    first = optimizer.ask(10)
    for trial in first[:2:-1]:
        optimizer.tell(trial, bumpy(trial.x))
    for trial in first[1:3] + optimizer.ask(5):
        optimizer.tell(trial, bumpy(trial.x))
    with pytest.raises(ValueError, match="told already"):
        optimizer.tell(first[1], 0)
    for _ in range(1500):
        (trial,) = optimizer.ask()
        optimizer.tell(trial, bumpy(trial.x))
    points, values, _ = optimizer.result.evaluations()
    assert values.tolist() == [bumpy(x) for x in points.astype(int)]
    assert len(values) == 1514
    assert optimizer.result.nit > 1


def test_start_points_come_first_and_known_results_steer(method, recorded):
    rng, objective = np.random.default_rng(0), recorded(np.sum)
    known = [(x, x.sum()) for x in (rng.random((30, 60)) < rng.uniform(0.5, 0.9, (30, 1))).astype(int)]
    options = {"method": method, "budget": 30, "seed": 0}
    result = allelo.maximize(objective, [2] * 60, start=[0] * 60, known=[*known, ([1] * 60, 60)], **options)
    assert objective.calls[0] == (0,) * 60
    assert (result.nfev, len(result.history), result.fun) == (30, 30, 60)
    assert np.mean(objective.calls[1:]) > 0.55 or method == "sig-cga"  # to which so few results are not significant


def test_added_results_are_all_kept_and_never_asked_for():
    optimizer = allelo.Optimizer([10, 10], budget=10, noisy=False)
    for k in range(90):
        optimizer.add(divmod(k, 10), k)
    assert sorted(trial.x.tolist() for trial in optimizer.ask(10)) == [[9, k] for k in range(10)]


def test_a_result_pickles_small_and_whole(method):
    result = allelo.maximize(bumpy, allelo.Space(SIZES, [lambda x: True]), method=method, budget=50)
    data = pickle.dumps(result)
    assert len(data) < 100_000
    assert np.array_equal(pickle.loads(data).history, result.history)


def test_top_lists_different_points_in_order():
    result = allelo.minimize(lambda x: x["a"] + x["b"] / 10, {"a": range(3), "b": [5, 1]}, method="umda", budget=200)
    assert result.top(3) == [({"a": 0, "b": 1}, 0.1), ({"a": 0, "b": 5}, 0.5), ({"a": 1, "b": 1}, 1.1)]
    assert list(pd.DataFrame(result.history)) == ["evaluation", "value", "a", "b"]


def test_old_points_leave_the_archive_but_the_best_stay(method, monkeypatch, recorded):
    monkeypatch.setattr(archive, "MOST_POINTS", 64)
    weights = np.random.default_rng(0).normal(size=30)
    objective = recorded(lambda x: np.sin(weights @ x * 50))
    result = allelo.maximize(objective, [3] * 30, method=method, budget=1000, seed=0, cache=True)
    assert result.history["evaluation"].tolist() == list(range(937, 1001))
    assert "last 64" in result.message
    truth = sorted({np.sin(weights @ x * 50) for x in objective.calls})[::-1]
    assert [value for _, value in result.top(20)] == pytest.approx(truth[:20])


def test_many_variables_need_no_square_table(method):
    allelo.maximize(np.sum, [2] * 50, method=method, budget=3000)
    budget = 700 if method == "ecga" else 1000  # it learns its groups once
    tracemalloc.start()
    result = allelo.maximize(lambda x: np.sin(x.sum()), [2] * 10_000, method=method, budget=budget, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.nfev == budget
    assert peak < 10_000**2


@numba.njit
def raising(x):
    if x[0] == 1:
        raise KeyError("no such part")
    return x.sum()


@pytest.mark.parametrize("objective", [raising, raising.py_func])
def test_an_exception_propagates_with_the_result_unless_caught(objective):
    with pytest.raises(KeyError, match="no such part") as raised:
        allelo.maximize(objective, [3] * 9, budget=500, start=[0] * 9, seed=0)
    assert raised.value.result.nfev >= 1
    assert allelo.maximize(objective, [3] * 9, budget=150, catch=KeyError, seed=0).fun == 18


def test_global_random_state_is_untouched_and_the_seed_repeats_a_run(method):
    states = random.getstate(), np.random.get_state()[1].tolist()
    first = allelo.maximize(bumpy, SIZES, method=method, budget=200)
    assert states == (random.getstate(), np.random.get_state()[1].tolist())
    again = allelo.maximize(bumpy, SIZES, method=method, budget=200, seed=first.seed)
    assert np.array_equal(first.history, again.history)


@pytest.mark.parametrize(
    "bad",
    [
        *[{"budget": value} for value in (0, 2.5, True, None)],
        *[{"seed": -1}, {"target": math.nan}, {"time_limit": 0}, {"batch_size": 0}, {"method": "udma"}],
        *[{"callback": 3}, {"catch": "KeyError"}, {"start": [9, 9]}, {"known": [3]}, {"noisy": "yes"}, {"bugdet": 3}],
    ],
)
def test_a_bad_argument_is_named_before_any_call(bad):
    with pytest.raises((TypeError, ValueError), match=next(iter(bad))):
        allelo.minimize(pytest.fail, [2, 2], **{"budget": 5} | bad)


@pytest.mark.parametrize(
    ("build", "word"),
    [
        (lambda: allelo.UMDA(10, 11), "selected"),
        (lambda: allelo.UMDA(10**12), "population"),
        (lambda: allelo.PBIL(rate=2), "rate"),
        (lambda: allelo.UMDA(margins=0.4), "margins"),
        (lambda: allelo.CompactGA(10, margins=False), "multiple"),
    ],
)
def test_bad_settings_are_named_before_any_call(build, word):
    with pytest.raises(ValueError, match=word):
        allelo.minimize(pytest.fail, [3] * 5, method=build(), budget=5, start=[0] * 5)


@pytest.mark.parametrize("options", [{}, {"vectorized": True}, {"workers": 2}])
def test_a_run_without_a_success_says_why(options):
    result = allelo.minimize(lambda x: {}["typo"], {"k": [1, 2]}, budget=2, catch=KeyError, **options)
    assert result.message.endswith("No evaluation succeeded. The last failure: KeyError: 'typo'")
