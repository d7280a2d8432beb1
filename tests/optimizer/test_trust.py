"""A lucky or stale value is never the answer, and a failure that was not the point's fault is not final."""

import math

import numpy as np
import pytest

import allelo
from allelo import problems

WEIGHTS = np.arange(1, 21)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["rare", "late"])
def test_a_lucky_value_does_not_reach_the_target(kind, seed, recorded):
    rng = np.random.default_rng(seed)

    def noise():
        is_off = rng.random() < 0.05 if kind == "rare" else len(objective.calls) > 50
        return is_off * rng.normal(0, 8)

    objective = recorded(lambda x: 10 + x.sum() + noise())
    result = allelo.minimize(objective, [2] * 20, target=7, budget=400, seed=seed, method="pyramid")
    assert result.stop_reason == "budget"


def test_the_last_call_repeats_a_new_best_point(recorded):
    objective = recorded(lambda x: -99 if len(objective.calls) == 97 else x.sum())
    result = allelo.minimize(objective, [9] * 20, budget=100, seed=0, method="pyramid")
    assert objective.calls[-1] == objective.calls[96]
    assert "noisy" in result.message


def test_a_papers_method_says_that_its_target_was_seen_once():
    problem = problems.noisy(problems.onemax(20), 5)
    result = allelo.maximize(problem, problem.space, method=allelo.UMDA(20, 5), target=20, budget=9999, seed=0)
    assert result.history["value"].argmax() == result.nfev - 1
    assert "seen once" in result.message


@pytest.mark.parametrize("method", ["auto", "pyramid", "regression", "umda", "pbil", "cga", "ecga"])
def test_noise_is_noticed_and_one_superb_value_is_not_the_answer(method):
    rng, calls = np.random.default_rng(0), []

    def objective(x):
        calls.append((x, -500 if len(calls) == 1 else x.sum() + rng.normal() / 2))
        return calls[-1][1]

    noisy = None if method in ("auto", "pyramid") else True
    result = allelo.minimize(objective, [3] * 40, method=method, budget=1500, seed=0, noisy=noisy, target=-100)
    repeats = [value for x, value in calls if (x == result.x).all()][-result.repeats :]
    assert len(calls) == result.nfev == 1500
    assert result.x.sum() <= 10
    assert result.repeats >= 30
    assert (result.fun, result.spread) == pytest.approx((np.mean(repeats), np.std(repeats, ddof=1)))
    assert all(value >= result.fun for _, value in result.top())


def test_under_noise_a_target_needs_a_mean():
    problem = problems.noisy(problems.onemax(30), 2)
    result = allelo.maximize(problem, problem.space, target=28, budget=20_000, seed=0)
    assert (result.stop_reason, result.repeats > 1) == ("target", True)
    assert result.x.sum() >= 27


def test_a_target_out_of_reach_is_not_claimed_under_noise():
    problem = problems.noisy(problems.onemax(6, 4), 5)
    runs = (
        allelo.maximize(problem, problem.space, target=9, budget=400, seed=seed, method="regression")
        for seed in range(8)
    )
    assert {result.stop_reason for result in runs} == {"budget"}


def test_a_small_noisy_space_is_not_taken_for_exhausted():
    problem = problems.noisy(problems.value_sum(1, 5), 0.5)
    assert allelo.maximize(problem, problem.space, budget=100, seed=0).repeats > 1
    plain = allelo.maximize(np.sum, [5], budget=100, seed=0)
    assert (plain.stop_reason, plain.nfev) == ("exhausted", 6)


def test_known_replicates_are_judged_by_their_mean():
    result = allelo.Optimizer([9], known=[([0], -5), ([0], 50), ([1], 1), ([1], 2)]).result
    assert (result.x[0], result.fun, result.repeats) == (1, 1.5, 2)
    assert "noisy" in result.message


def test_noise_that_starts_late_is_noticed(recorded):
    rng = np.random.default_rng(0)
    objective = recorded(lambda x: np.sin(x @ np.arange(30)) + (len(objective.calls) > 1500) * rng.normal())
    result = allelo.maximize(objective, [2] * 30, budget=6000, seed=0)
    assert (result.nfev, result.noisy) == (6000, True)


@pytest.mark.parametrize("calls", [30, 200])
def test_a_noisy_run_that_was_stopped_loads_as_noisy(calls, path, recorded):
    rng = np.random.default_rng(0)
    objective = recorded(lambda x: x.sum() + rng.normal(0, 5) if len(objective.calls) <= calls else 1 / 0)
    with pytest.raises(ZeroDivisionError) as raised:
        allelo.minimize(objective, [3] * 20, budget=999, journal=path, seed=0, method="pyramid")
    loaded = allelo.load(path)
    assert "noisy" in loaded.message
    assert (loaded.fun, loaded.repeats) == (raised.value.result.fun, raised.value.result.repeats)
    assert loaded.repeats > 1 or "only once" in loaded.message


@pytest.mark.parametrize("first_budget", [12, 60])
@pytest.mark.parametrize("sigma", [0, 0.1])
def test_a_changed_objective_is_noticed_and_its_old_values_are_not_reported(first_budget, sigma, path):
    rng = np.random.default_rng(0)
    options = {"space": [2] * 20, "journal": path, "seed": 0, "method": "pyramid"}
    allelo.minimize(lambda x: WEIGHTS @ x + sigma * rng.normal(), budget=first_budget * (5 if sigma else 1), **options)
    result = allelo.minimize(lambda x: 1000 - WEIGHTS @ x + sigma * rng.normal(), budget=700, **options)
    for each in (result, allelo.load(path)):
        assert each.fun == pytest.approx(1000 - WEIGHTS @ each.x, abs=3 * sigma)
        assert "objective has changed" in each.message
        assert each.nfev == 700


def test_a_best_point_that_mostly_fails_says_how_often(recorded):
    def cost(x):
        return x[0] if x[0] or objective.calls.count((0,)) % 10 == 1 else math.nan

    objective = recorded(cost)
    result = allelo.minimize(objective, [30], budget=99, start=[0], seed=0)
    calls = objective.calls.count((0,))
    assert calls >= 10
    assert f"failed in {np.isnan(result.history['value']).sum()} of {calls} calls" in result.message


@pytest.mark.parametrize("options", [{}, {"noisy": False}, {"method": "umda"}, {"batch_size": 8}, {"budget": 12}])
def test_an_outage_stops_the_run_and_its_calls_are_given_back(options, path, recorded):
    def licensed(x):
        if len(objective.calls) > 5:
            raise ConnectionError("no licence")
        return x.sum()

    objective, mended = recorded(licensed), recorded(np.sum)
    options = {"space": [4] * 12, "budget": 200, "journal": path, "catch": ConnectionError, "seed": 0} | options
    stopped = allelo.minimize(objective, **options)
    assert (stopped.stop_reason, stopped.success) == ("outage", False)
    assert "no licence" in stopped.message
    assert len(objective.calls) < 60
    assert allelo.minimize(mended, **options).nfev == options["budget"] == 5 + len(mended.calls)


def test_a_space_of_mostly_bad_points_is_no_outage():
    result = allelo.minimize(
        lambda x: math.nan if x.sum() % 8 else x[0], [8] * 6, budget=500, seed=0, method="annealing"
    )
    assert result.stop_reason == "budget"


def test_an_optimizer_goes_on_after_an_outage():
    optimizer, told = allelo.Optimizer([4] * 12, budget=50, seed=0, method="pyramid"), 0
    while trials := optimizer.ask():
        told += 1
        optimizer.tell(trials[0], math.nan if told > 5 else trials[0].x.sum())
    assert optimizer.result.stop_reason == "outage"
    while trials := optimizer.ask():
        optimizer.tell(trials[0], trials[0].x.sum())
    assert optimizer.result.stop_reason == "budget"


def test_spare_calls_retry_failures_and_the_message_counts_the_rest(recorded):
    objective = recorded(lambda x: math.nan if x[0] == 9 or objective.calls.count((0,)) == x[0] + 1 == 1 else x[0])
    result = allelo.minimize(objective, [30], budget=99, seed=0)
    assert (result.fun, result.stop_reason) == (0, "exhausted")
    assert "1 of them failed" in result.message


def test_a_failed_start_point_is_tried_again_on_a_resume(path):
    options = {"space": [50] * 3, "start": [0, 0, 0], "journal": path, "seed": 0}
    allelo.minimize(lambda x: x.sum() or math.nan, budget=5, **options)
    assert allelo.minimize(np.sum, budget=7, **options).fun == 0


def test_every_point_under_a_tight_constraint_is_found():
    space = allelo.Space({"a": range(1, 1025), "b": range(1, 1025)}, [lambda x: 1024 % (x["a"] * x["b"]) == 0])
    result = allelo.maximize(lambda x: x["a"] - x["b"], space, budget=99, noisy=False, seed=0, method="pyramid")
    assert (result.stop_reason, result.nfev) == ("exhausted", 66)


def test_points_under_a_cap_on_the_mean_are_found():
    layers = {f"layer{i}": [2, 3, 4, 8] for i in range(48)}
    space = allelo.Space(layers, [lambda x: sum(x.values()) / 48 <= 2.5])
    assert allelo.maximize(lambda x: sum(x.values()), space, budget=30, seed=0).nfev == 30


def test_giving_up_is_not_called_exhausted():
    result = allelo.minimize(pytest.fail, allelo.Space([9] * 40, [lambda x: False]), budget=9, method="pyramid")
    assert result.stop_reason == "stalled"
    assert "start" in result.message
    assert "Sum" in result.message


def test_raising_the_budget_by_one_goes_on_searching(path, recorded):
    objective = recorded(np.sum)
    for budget in range(5, 30):
        allelo.minimize(objective, [30] * 3, budget=budget, journal=path, seed=0, method="pyramid")
    assert len(set(objective.calls)) >= 22


@pytest.mark.parametrize("failure", [math.nan, math.inf])
@pytest.mark.parametrize("options", [{"batch_size": 32}, {"noisy": False, "budget": 45}, {}])
def test_an_outage_near_the_end_is_given_back_too(failure, options, path, recorded):
    objective, mended = recorded(lambda x: failure if len(objective.calls) > 33 else x.sum()), recorded(np.sum)
    options = {"space": [9] * 9, "budget": 64, "journal": path, "seed": 0, "method": "pyramid"} | options
    assert allelo.minimize(objective, **options).stop_reason == allelo.load(path).stop_reason == "outage"
    assert allelo.minimize(mended, **options).nfev == 33 + len(mended.calls) == options["budget"]


def test_an_objective_that_fails_at_random_is_no_outage():
    rng = np.random.default_rng(0)
    runs = (
        allelo.minimize(
            lambda x: math.nan if rng.random() < 0.6 else x.sum(), [9] * 9, budget=100, seed=seed, method="pyramid"
        )
        for seed in range(20)
    )
    assert {result.stop_reason for result in runs} == {"budget"}


def test_a_target_is_checked_again_when_the_budget_is_raised(path):
    options = {"space": [9] * 4, "journal": path, "seed": 0, "target": 3, "method": "pyramid"}
    assert allelo.minimize(np.sum, budget=99, **options).stop_reason == "target"
    assert allelo.minimize(lambda x: x.sum() + 100, budget=150, **options).fun >= 100


def test_a_walk_of_the_space_ends_at_the_time_limit():
    space = allelo.Space([4096, 4096], [lambda x: False])
    assert allelo.minimize(pytest.fail, space, time_limit=0.2, method="pyramid").stop_reason == "time"
