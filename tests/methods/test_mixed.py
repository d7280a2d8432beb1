"""The engine for long runs on mixed spaces, on problems whose optimum is known by a formula."""

import numpy as np
import pytest

import allelo
from allelo import Integer, Limit, Real, Space, Sum
from allelo.methods.mixed.quadratic import fit

OPTIONS = {"method": "mixed", "seed": 0, "progress": False}


def reals(n, low=-5, high=5, **options):
    return {f"x{i}": Real(low, high, **options) for i in range(n)}


def vector(point):
    return np.array([value for name, value in point.items() if name[0] == "x"])


def ellipsoid(n, condition=1e3):
    """It is rotated, and no quadratic."""
    axes = np.linalg.qr(np.random.default_rng(n).normal(size=(n, n)))[0] * np.sqrt(condition ** np.linspace(0, 1, n))
    return lambda d: np.log1p(np.square(d @ axes).sum())


@pytest.mark.parametrize(("n", "budget"), [(1, 100), (2, 700), (3, 900), (8, 2500)])
def test_closes_in_on_a_smooth_optimum(n, budget):
    f = ellipsoid(n)
    result = allelo.minimize(lambda p: f(vector(p) - 1.234), reals(n), budget=budget, **OPTIONS)
    assert vector(result.x) == pytest.approx(1.234, abs=1e-5)


def test_closes_in_along_log_scales():
    f, space = ellipsoid(4), reals(4, 1e-9, 1, log=True)
    result = allelo.minimize(lambda p: f(np.log(vector(p) / 3e-7)), space, budget=1200, **OPTIONS)
    assert vector(result.x) == pytest.approx(3e-7, rel=2e-5)


def test_closes_in_at_bounds():
    f, best, outwards = ellipsoid(4), np.array([5, -5, 1, 2]), np.array([1, -1, 0, 0])
    result = allelo.minimize(lambda p: f(vector(p) - best) - outwards @ vector(p), reals(4), budget=2000, **OPTIONS)
    assert vector(result.x) == pytest.approx(best, abs=1e-5)


def test_closes_in_on_shares_that_add_up():
    f, best = ellipsoid(5, 100), np.array([0, 10, 15, 35, 40])
    space = Space(reals(5, 0, 100), [Sum(dict.fromkeys(reals(5), 1), at_least=100, at_most=100)])
    result = allelo.minimize(lambda p: f((vector(p) - best) / 50) + p["x0"] / 50, space, budget=2000, **OPTIONS)
    assert vector(result.x) == pytest.approx(best, abs=1e-4)


def test_finds_integers_that_interact_with_reals():
    f, best = ellipsoid(8), np.array([3, 11, 7, 0, 15, 9, 1.5, -2.5])
    space = reals(8) | {f"x{i}": Integer(0, 15) for i in range(6)}
    result = allelo.minimize(lambda p: np.expm1(f(vector(p) - best)), space, budget=800, **OPTIONS)
    assert vector(result.x) == pytest.approx(best, abs=1e-5)


def test_takes_about_one_evaluation_for_each_of_many_flags():
    weights = np.random.default_rng(0).uniform(0.1, 1, 200)
    space = {f"x{i}": [False, True] for i in range(200)} | {"rate": Real(0, 1)}
    result = allelo.minimize(lambda p: weights @ vector(p) + (p["rate"] - 0.3) ** 2, space, budget=300, **OPTIONS)
    assert result.fun < 1e-12


def test_tunes_the_best_branch_of_a_condition():
    f = ellipsoid(2, 100)
    space = Space({"kind": list("abc"), **reals(6)}, when={f"x{i}": {"kind": "abc"[i // 2]} for i in range(6)})
    result = allelo.minimize(lambda p: f(vector(p) - 1) + 3 * (p["kind"] != "b"), space, budget=2500, **OPTIONS)
    assert result.x == {"kind": "b", "x2": pytest.approx(1, abs=1e-5), "x3": pytest.approx(1, abs=1e-5)}


def test_restarts_out_of_a_wide_local_optimum():
    def f(p):
        return min(np.square(vector(p) + 2).sum() / 10, np.square(vector(p) - 3).sum() / 2 - 1)

    result = allelo.minimize(f, reals(2), budget=2000, start=[{"x0": -2, "x1": -2}], **OPTIONS)
    assert result.fun == pytest.approx(-1)


def test_goes_around_failures_and_forbidden_points():
    f, space = ellipsoid(3), Space(reals(3), [lambda p: p["x1"] + p["x2"] > 1.9])
    result = allelo.minimize(lambda p: np.nan if p["x0"] < 0.9 else f(vector(p) - 1), space, budget=1500, **OPTIONS)
    assert vector(result.x) == pytest.approx(1, abs=1e-5)


def test_follows_a_curved_limit():
    def measure(p):
        return {"sum": vector(p).sum(), "square": vector(p) @ vector(p)}

    limits = [Limit("square", at_most=3)]
    result = allelo.optimize(measure, reals(3), minimize="sum", limits=limits, budget=1500, **OPTIONS)
    assert vector(result.x) == pytest.approx(-1, abs=1e-3)


def test_averages_out_noise():
    rng = np.random.default_rng(0)
    result = allelo.minimize(lambda p: np.square(vector(p) - 1).sum() + rng.normal(), reals(5), budget=3000, **OPTIONS)
    assert np.square(vector(result.x) - 1).sum() < 0.3


def test_works_in_batches_without_a_budget_when_some_results_never_come():
    f, rng = ellipsoid(3), np.random.default_rng(0)
    optimizer = allelo.Optimizer(reals(3), method="mixed", seed=0)
    values = []
    for _ in range(300):
        for trial in rng.permutation(np.array([None, *optimizer.ask(8)], object)):
            if trial is not None and rng.random() > 0.01:
                values.append(f(vector(trial.x) - 1))
                optimizer.tell(trial, values[-1])
    assert min(values) < 1e-10


@pytest.mark.parametrize("space", [[3] * 5, {"x": Real(0, 1), "fixed": ["a"]}, {"x": range(500), "y": range(2)}])
def test_a_flat_objective_gets_new_points(space):
    assert allelo.minimize(lambda p: 0.0, space, budget=200, **OPTIONS).nfev == 200


def test_the_surrogate_recovers_a_quadratic_with_effects_of_choices():
    rng = np.random.default_rng(0)
    x, cells = rng.normal(size=(120, 4)), rng.integers(3, size=(120, 2)) + np.array([0, 3])
    matrix, effects = rng.normal(size=(4, 4)), rng.normal(size=6)
    values = ((x @ matrix + 1) * x).sum(axis=1) + effects[cells].sum(axis=1)
    model = fit(x[:60], cells[:60], values[:60], 6)
    assert model.predict(x[60:], cells[60:]) == pytest.approx(values[60:], abs=1e-5)


def test_the_step_size_does_not_run_away_where_failures_push_towards_the_bounds():
    rng = np.random.default_rng(0)

    def distance(p):
        return np.linalg.norm(vector(p) - np.repeat([0.1, 0.9], 5))

    def f(p):
        return distance(p) + 0.005 * rng.normal() if vector(p).sum() <= 2 else np.nan

    space = reals(10, 0, 1)
    options = OPTIONS | {"budget": 2000, "start": [dict.fromkeys(space, 0.15)]}
    found = [distance(allelo.minimize(f, space, **options | {"seed": seed}).x) for seed in range(5)]
    assert np.median(found) < 1.03 * np.sqrt(5 * 0.1**2 + 5 * 0.5**2)  # at five times 0 and five times 0.4


@pytest.mark.parametrize("best", [0.1, 0.5, 0.9])
def test_a_switch_is_tried_with_many_values_of_the_number_that_it_brings(best):
    """Each pays only near the number's best value."""
    switches = {f"on{i}": [False, True] for i in range(6)}
    space = Space(switches | reals(6, 0, 1), when={f"x{i}": {f"on{i}": [True]} for i in range(6)})
    result = allelo.minimize(lambda p: (30 * (vector(p) - best) ** 2 - 1).sum(), space, budget=1200, **OPTIONS)
    assert result.fun == pytest.approx(-6, abs=1e-3)
