"""The sieve, annealing and the pyramid."""

import itertools

import numpy as np
import pytest

import allelo
from allelo import problems
from allelo.work.changes import count_tries, value_to_try


@pytest.mark.parametrize("method", ["sieve", "annealing", "pyramid"])
def test_ordered_variables_use_their_order(method):
    space = {"a": range(1000), "b": range(1000)}
    result = allelo.minimize(lambda x: np.hypot(x["a"] - 312, x["b"] - 777), space, method=method, budget=200, seed=0)
    assert result.fun < 8  # so many random points come this near once in 25 runs, or less


@pytest.mark.parametrize("method", ["pyramid", "annealing"])
def test_walkers_start_where_points_succeed(method):
    weights = np.random.default_rng(0).random(40)
    result = allelo.maximize(
        lambda x: weights @ x if x.sum() <= 4 else np.nan, [2] * 40, method=method, start=[0] * 40, budget=5000, seed=0
    )
    assert result.fun > 0.95 * np.sort(weights)[-4:].sum()


def test_the_sieve_gives_up_gains_that_fail_together():
    def objective(x):
        return np.nan if (x[::2] & x[1::2]).any() else x.sum()

    result = allelo.maximize(objective, [2] * 60, method="sieve", start=[0] * 60, budget=400, batch_size=8, seed=0)
    assert result.fun == 30


def test_the_sieve_spends_little_on_variables_that_make_no_difference():
    weights = 2 ** np.arange(10)
    result = allelo.maximize(lambda x: x[::100] @ weights, [2] * 1000, method="sieve", budget=150, seed=0)
    assert result.fun == weights.sum()  # one at a time, the last of the ten comes after about 900


def test_the_sieve_crosses_plateaus():
    def majorities(x):
        return (x.reshape(-1, 3).sum(axis=1) >= 2).sum()

    assert allelo.maximize(majorities, [2] * 90, method="sieve", start=[0] * 90, budget=300, seed=0).fun == 30


@pytest.mark.parametrize("seed", range(3))
def test_annealing_finds_the_best_assignment(seed):
    rng = np.random.default_rng(seed)
    profit = rng.integers(15, 26, (3, 11))
    load = rng.integers(5, 26, (3, 11))
    capacity = load.sum(axis=1) * 0.8 // 3

    def value(x):
        given = x[..., None, :] == np.arange(3)[:, None]
        overload = np.maximum((given * load).sum(axis=-1) - capacity, 0)
        return (given * profit).sum(axis=(-2, -1)) - 3 * overload.sum(axis=-1)

    best = value(np.indices([3] * 11, np.int8).reshape(11, -1).T).max()
    assert allelo.maximize(value, [3] * 11, method="annealing", budget=4000, seed=seed).fun == best


@pytest.mark.parametrize("unit", [2.0**300, 2.0**-300])
def test_annealing_visits_the_same_points_in_any_unit(unit):
    problem = problems.nk_chain(30, 3, 3)
    plain, scaled = (
        allelo.maximize(lambda x, k=k: k * problem(x), problem.space, method="annealing", budget=1500, seed=0)
        for k in (1, unit)
    )
    np.testing.assert_array_equal(plain.evaluations()[0], scaled.evaluations()[0])


def test_annealing_changes_many_neutral_variables_at_once():
    result = allelo.maximize(lambda x: x[:5].sum(), [2] * 100, method="annealing", budget=1500, seed=0)
    points = result.evaluations()[0][-300:]
    assert np.median((points[1:] != points[:-1]).sum(axis=1)) > 5


@pytest.mark.parametrize("size", [2, 7, 33, 34, 1000])
def test_a_pass_tries_distinct_other_values_and_favours_none(size):
    starts = (np.arange(size - 1) + 0.5) / (size - 1)
    passes = [[value_to_try(1, 1, size, False, k, start) for k in range(count_tries(size, False))] for start in starts]
    assert {len(set(values)) for values in passes} == {min(size - 1, 32)}
    for kth_values in zip(*passes, strict=True):
        assert sorted(kth_values) == [0, *range(2, size)]


@pytest.mark.parametrize(
    "space",
    [
        allelo.Space(dict.fromkeys(range(41), range(4))),
        allelo.Space({i: [0, 1, 2, 3] for i in range(41)}, when={i: {0: [i % 4]} for i in range(1, 41)}),
    ],
    ids=["ends of orders", "variables that do not exist"],
)
def test_annealing_under_noise_spends_few_calls_on_moves_that_change_nothing(space, recorded):
    rng = np.random.default_rng(0)
    costs = rng.normal(size=(41, 4))
    objective = recorded(lambda x: sum(costs[cell] for cell in x.items()) + 0.1 * rng.normal())
    allelo.minimize(objective, space, method="annealing", budget=1000, noisy=True, seed=0)
    assert np.mean([a == b for a, b in itertools.pairwise(objective.calls)]) < 0.25
