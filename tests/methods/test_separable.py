"""One objective under limits in long runs, against dynamic programming, brute force and formulas."""

import itertools
from statistics import median

import numpy as np
import pytest

import allelo
from allelo import Integer, Limit, Real, Space, Sum
from allelo.methods.separable.effects import Moves
from allelo.methods.separable.knapsack import best_shares

CAPACITY = 300


class Knapsack:
    """One item of each group goes in. Heavy ones tend to be worth more, so the limit binds."""

    def __init__(self, seed, groups=25, items=4):
        rng = np.random.default_rng(seed)
        self.space = [items] * groups
        self.weights = rng.integers(1, 40, (groups, items))
        self.values = self.weights + rng.uniform(0, 15, (groups, items))
        best = {0: 0.0}  # by weight
        for weights, values in zip(self.weights, self.values, strict=True):
            pairs = [(held + weights[k], best[held] + values[k]) for held in best for k in range(items)]
            best = dict(sorted(pair for pair in pairs if pair[0] <= CAPACITY))
        self.optimum = max(best.values())

    def __call__(self, x):
        cells = np.arange(len(x)), x
        return {"value": self.values[cells].sum(), "weight": self.weights[cells].sum()}

    def loss(self, objective=None, **options):
        limits = [Limit("weight", at_most=CAPACITY)]
        result = allelo.optimize(objective or self, self.space, maximize="value", limits=limits, seed=0, **options)
        return 1 - self(result.x)["value"] / self.optimum


def solve(measure, space, budget, method="separable", **options):
    """Minimise the first of two numbers, and keep the second at or under 0."""
    named = lambda point: dict(zip("fg", measure(point), strict=True))  # noqa: E731
    limits = [Limit("g", at_most=0)]
    return allelo.optimize(named, space, minimize="f", limits=limits, method=method, budget=budget, seed=0, **options)


def on_a_sphere(point):
    x = np.array([value for name, value in point.items() if name[0] == "x"])
    return x.sum(), x @ x - len(x)


def reals(n):
    return {f"x{i}": Real(-5, 5) for i in range(n)}


@pytest.mark.parametrize("radius", [2, 7])
def test_a_combination_of_whole_moves_is_mostly_that_of_brute_force(radius):
    rng = np.random.default_rng(0)
    lengths, slacks = np.tile([0.0, 1, 1], 7), np.array([0.1, 0])
    combinations = np.array(list(itertools.product(range(3), repeat=7))) + 3 * np.arange(7)
    best = 0
    for _ in range(100):
        effects = rng.normal(size=(21, 3)) * lengths[:, None] * [1e-9, 1, 1e9]
        totals = effects[combinations].sum(axis=1)
        allowed = (totals[:, 1:] + slacks >= 0).all(axis=1) & (lengths[combinations].sum(axis=1) <= radius)
        moves = Moves(np.arange(7).repeat(3), lengths, lengths, effects)
        taken = np.flatnonzero(best_shares(rng, moves, np.ones(21, bool), slacks, radius)).tolist()
        assert [move // 3 for move in taken] == list(range(7))
        best += taken == combinations[allowed][totals[allowed, 0].argmax()].tolist()
    assert best >= 85


@pytest.mark.parametrize("seed", range(3))
def test_one_pass_all_but_solves_a_knapsack(seed):
    assert 0 <= Knapsack(seed).loss(method="separable", budget=90) + 1e-12 < 0.002


def test_a_long_run_of_the_default_solves_a_knapsack():
    knapsack = Knapsack(3)
    assert knapsack.loss(budget=100_000, target=knapsack.optimum - 1e-9) == pytest.approx(0)


def test_annealing_keeps_its_temperature_beside_a_limit():
    assert median(Knapsack(seed).loss(method="annealing", budget=3000) for seed in range(3)) < 0.04


def test_regression_finds_the_price_of_a_limit_under_noise():
    knapsack, rng = Knapsack(0), np.random.default_rng(0)
    noisy = lambda x: {name: value + 10 * rng.normal() for name, value in knapsack(x).items()}  # noqa: E731
    assert abs(knapsack.loss(noisy, method="regression", budget=3000)) < 0.05


@pytest.mark.parametrize(("method", "budget"), [("separable", 500), ("auto", 3000)])
def test_closes_in_along_a_curved_limit(method, budget):
    result = solve(on_a_sphere, reals(8), budget, method, target=-8 + 1e-6)
    assert result.stop_reason == "target"


def test_no_unit_changes_the_search():
    histories = [
        solve(lambda p, k=k: np.multiply(on_a_sphere(p), k), reals(3), 40).history for k in (1, [2**90, 2**-90])
    ]
    assert histories[0]["x0"].tolist() == histories[1]["x0"].tolist()


@pytest.mark.parametrize("batch_size", [1, 6])
def test_takes_every_kind_of_variable_with_rules_and_failures(batch_size):
    variables = reals(2) | {"kind": list("abc"), "n": Integer(1, 10**6, log=True), "m": range(10), "fixed": [1]}
    space = Space(variables, when={"n": {"kind": ["b"]}}, constraints=[Sum({"m": 1}, at_most=6)])

    def measure(point):
        f, g = on_a_sphere(point)
        bonus = 3 - np.log10(point["n"] / 1000) ** 2 if point["kind"] == "b" else 0
        return np.nan if point["kind"] == "c" else f - bonus - point["m"], g

    assert solve(measure, space, 700, batch_size=batch_size).fun == pytest.approx(-2 - 3 - 6, abs=1e-3)


@pytest.mark.parametrize("outcomes", [(np.nan, 0), (1, 1), (1, -1), (np.inf, -1), (-1e308, -np.inf)])
@pytest.mark.parametrize("space", [reals(2), [3] * 6])
def test_spends_its_budget_when_nothing_can_be_learned(outcomes, space):
    assert solve(lambda _: outcomes, space, 18, noisy=False).nfev == 18


def test_closes_in_on_wide_integers():
    space = {name: Integer(-(10**8), 10**8) for name in "ab"}
    assert solve(lambda p: (p["a"] + p["b"], p["a"] ** 2 + p["b"] ** 2 - 200), space, 300).fun == -20


def test_under_noise_an_infinite_miss_is_not_taken_for_room():
    rng = np.random.default_rng(0)
    result = solve(lambda x: (x.sum() + rng.normal(), np.inf if x.sum() < 8 else -1), [4] * 8, 1000, "umda", noisy=True)
    assert result.x.sum() == 8
