"""Named outcomes, limits and several objectives."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import allelo
from allelo import Limit
from allelo.trials import archive

SPACE = {"a": range(6), "b": range(6), "c": ["x", "y", None]}


def measure(x):
    size = x["a"] + 2 * (x["c"] == "x")
    return {"size": size, "speed": x["a"] * 2 - abs(x["b"] - 2), "memory": x["a"] + x["b"], "log": [x["c"]]}


def dominates(a, b):
    return a != b and all(p <= q for p, q in zip(a, b, strict=True))


def brute_force_front(costs):
    return {point for point, cost in costs.items() if not any(dominates(other, cost) for other in costs.values())}


@pytest.mark.parametrize("options", [{}, {"vectorized": True}, {"batch_size": 4}, {"method": "umda"}])
def test_every_outcome_is_kept(options, tmp_path):
    objective = (lambda rows: [*map(measure, rows)]) if "vectorized" in options else measure
    result = allelo.optimize(objective, SPACE, minimize="size", budget=40, seed=0, journal=tmp_path / "a.db", **options)
    for each in (result, allelo.load(tmp_path / "a.db"), pickle.loads(pickle.dumps(result))):
        assert (each.fun, each.outcomes) == (0, measure(each.x))
        for row in each.history:
            assert {name: row[name] for name in each.outcomes} == measure(row)


def test_a_vectorized_objective_may_give_a_column_for_each_outcome():
    result = allelo.optimize(
        lambda rows: {"sum": rows.sum(axis=1), "first": rows[:, 0]}, [3] * 3, maximize="sum", budget=30, vectorized=True
    )
    assert result.outcomes == {"sum": 6, "first": 2}


def test_a_misspelt_outcome_is_named_and_the_call_is_not_lost(tmp_path, recorded):
    objective, options = recorded(measure), {"budget": 1, "journal": tmp_path / "a.db"}
    with pytest.raises(ValueError, match=r"'sise' is missing.*did you mean 'size'") as raised:
        allelo.optimize(objective, SPACE, minimize="sise", **options)
    assert raised.value.result.history["memory"].tolist() == [measure(objective.calls[0])["memory"]]
    assert allelo.optimize(pytest.fail, SPACE, minimize="size", **options).x == objective.calls[0]


def test_a_trial_stays_pending_if_its_outcome_is_missing():
    optimizer = allelo.Optimizer(SPACE, minimize="size")
    (trial,) = optimizer.ask()
    with pytest.raises(ValueError, match="'size'"):
        optimizer.tell(trial, {"Size": 3})
    optimizer.tell(trial, {"size": 3})
    assert optimizer.result.fun == 3


@pytest.mark.parametrize("form", ["history", "frame"])
def test_known_takes_a_history_or_a_frame(form):
    space = allelo.Space(SPACE | {"r": allelo.Real(0, 1)}, when={"r": {"c": ["x"]}, "b": {"c": ["x", None]}})
    first = allelo.optimize(lambda x: measure({"b": 0} | x), space, minimize="size", budget=15, seed=0)
    known = first.history if form == "history" else pd.DataFrame(first.history)
    again = allelo.Optimizer(space, minimize="size", known=known).result
    assert (again.x, again.outcomes, again.nfev) == (first.x, first.outcomes, 0)
    np.testing.assert_array_equal(again.evaluations()[0], first.evaluations()[0])


def test_known_names_a_missing_column():
    with pytest.raises(ValueError, match="no column 'b'"):
        allelo.Optimizer({"a": [1], "b": [1]}, known=pd.DataFrame({"a": [1], "value": [2]}))


@pytest.mark.parametrize("objectives", [2, 3])
def test_the_front_is_exact_also_after_points_have_left_the_history(objectives, monkeypatch, recorded):
    monkeypatch.setattr(archive, "MOST_POINTS", 32)
    tables = np.random.default_rng(objectives).integers(4, size=(4, 7, 3))

    def costs(x):
        return tables[:, np.arange(7), x].sum(axis=1).tolist()

    objective, names = recorded(lambda x: dict(zip("pqrs", costs(x), strict=True))), list("pqr"[:objectives])
    result = allelo.optimize(objective, [3] * 7, minimize=names, limits=[Limit("s", at_most=11)], budget=150, seed=0)
    feasible = {x: costs(x)[:objectives] for x in objective.calls if costs(x)[3] <= 11}
    assert sorted(tuple(x) for x, _ in result.front) == sorted(brute_force_front(feasible))
    assert all(list(outcomes.values()) == costs(x) for x, outcomes in result.front)


def test_the_answer_among_several_objectives_is_balanced():
    known = [({"k": k}, {"cost": cost, "gain": gain}) for k, (cost, gain) in enumerate([(0, 0), (4, 700), (9, 1000)])]
    result = allelo.Optimizer({"k": range(3)}, minimize="cost", maximize="gain", known=known).result
    assert (result.x, result.fun) == ({"k": 1}, (4, 700))


def test_no_unit_of_an_outcome_changes_the_search(recorded):
    def calls(unit):
        objective = recorded(lambda x: measure(x) | {name: measure(x)[name] * unit for name in ("speed", "memory")})
        limits = [Limit("memory", at_most=6 * unit)]
        allelo.optimize(objective, SPACE, minimize="size", maximize="speed", limits=limits, budget=30, seed=0)
        return objective.calls

    assert calls(1) == calls(2.0**30)


@pytest.mark.parametrize("method", ["auto", "pyramid", "umda"])
def test_the_miss_of_a_limit_guides_the_search(method):
    """One random point in a billion meets it."""
    weights, budget = np.arange(1, 41), 300 if method == "auto" else 3000
    result = allelo.optimize(
        lambda x: {"gain": weights @ x, "load": x.sum()},
        [2] * 40,
        maximize="gain",
        limits=[Limit("load", at_most=2)],
        budget=budget,
        method=method,
        seed=0,
    )
    assert result.success
    assert result.x.sum() <= 2


def test_where_no_point_meets_the_limits_the_message_gives_the_nearest_miss():
    result = allelo.optimize(measure, SPACE, maximize="speed", limits=[Limit("memory", at_most=-1)], budget=60, seed=0)
    assert (result.success, result.x, result.front) == (False, None, [])
    assert "memory = 0, where the limit is at most -1" in result.message


def test_nan_fails_a_point_only_in_an_outcome_that_is_used():
    def objective(x):
        return {"size": x[0], "memory": math.nan if x[0] == 0 else 1, "other": math.nan}

    assert allelo.optimize(objective, [5], minimize="size", limits=[Limit("memory", at_most=2)], budget=9).fun == 1


@pytest.mark.parametrize("seed", range(3))
def test_under_noise_the_front_is_made_of_repeated_points(seed, recorded):
    rng = np.random.default_rng(seed)
    objective = recorded(
        lambda x: {name: measure(x)[name] + rng.normal(0, 0.5) for name in ("size", "speed", "memory")}
    )
    limits = [Limit("memory", at_most=5.5)]
    result = allelo.optimize(objective, SPACE, minimize="size", maximize="speed", limits=limits, budget=200, seed=seed)
    assert len(result.front) >= 3
    for (x, outcomes), estimate in zip(result.front, result.estimates, strict=True):
        assert objective.calls.count(x) >= estimate.repeats >= 2
        assert outcomes["memory"] <= 5.5
        assert outcomes["speed"] == pytest.approx(measure(x)["speed"], abs=1.5)
        assert 0 < estimate.spreads["speed"] < 2


def test_a_study_may_change_its_objectives_and_keep_its_results(tmp_path):
    options = {"space": SPACE, "budget": 25, "journal": tmp_path / "a.db"}
    history = allelo.optimize(measure, minimize="size", **options).history
    result = allelo.optimize(pytest.fail, maximize="speed", limits=[Limit("memory", at_most=7)], **options)
    assert result.fun == history["speed"][history["memory"] <= 7].max()


def test_each_outcome_can_be_explained():
    points = (dict(zip(SPACE, values, strict=True)) for values in itertools.product(*SPACE.values()))
    result = allelo.Optimizer(SPACE, minimize=["size", "memory"], known=[(x, measure(x)) for x in points]).result
    assert result.explain("size").importance["b"] == pytest.approx(0, abs=0.01)
    assert result.explain("memory").importance["b"] == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"minimize": ["size", "memory"], "target": 3}, "target"),
        ({"minimize": ["size", "memory"], "method": "umda"}, "UMDA"),
        ({"minimize": "size", "maximize": "size"}, "'size' is named twice"),
        ({}, "minimize"),
        ({"minimize": "size", "limits": [("memory", 3)]}, "limits"),
        ({"minimize": "size", "limits": [Limit("m", at_most=1), Limit("m", at_least=2)]}, "'m' is impossible"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused_by_name(options, words):
    with pytest.raises((TypeError, ValueError), match=words):
        allelo.optimize(pytest.fail, SPACE, budget=9, **options)


def test_under_noise_a_limit_does_not_make_the_value_lucky():
    rng, options = np.random.default_rng(0), {"limits": [Limit("m", at_most=9)], "budget": 200, "method": "pyramid"}
    runs = [
        allelo.optimize(lambda x: {"y": rng.normal(), "m": 1}, [9] * 5, minimize="y", seed=seed, **options)
        for seed in range(20)
    ]
    assert np.mean([result.fun for result in runs]) == pytest.approx(0, abs=0.25)


def test_slight_noise_leaves_a_wide_front():
    rng = np.random.default_rng(0)
    result = allelo.optimize(
        lambda x: {"u": x[0], "v": 30 - x[0] + rng.normal(0, 1e-3)}, [30], minimize=["u", "v"], budget=100, seed=0
    )
    assert len(result.front) >= 18


def test_a_noisy_front_says_how_many_points_it_had_no_calls_to_confirm():
    rng = np.random.default_rng(0)

    def all_on_the_front(x):
        return {"u": x[0] + rng.normal(0, 0.01), "v": rng.normal(0, 0.01) - x[0]}

    options = {"minimize": ["u", "v"], "noisy": True, "seed": 0}
    short = allelo.optimize(all_on_the_front, [20], budget=60, **options)
    assert f"no calls to repeat them: {20 - len(short.front)}." in short.message
    long = allelo.optimize(all_on_the_front, [20], budget=200, **options)
    assert len(long.front) == 20
    assert "no calls to repeat" not in long.message


def test_every_kind_of_number_is_kept_as_a_plain_one():
    outcomes = {"a": np.longdouble(1.5), "b": np.float32([2]), "c": np.longdouble([1, 2])}
    result = allelo.optimize(lambda x: outcomes, [3, 3], minimize="a", budget=3)
    assert result.outcomes == {"a": 1.5, "b": 2, "c": [1, 2]}
