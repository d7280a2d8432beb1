"""Regression on groups of variables."""

import numpy as np
import pytest

import allelo
from allelo import problems
from allelo.kernels.cells import SMALL, subtract, tally
from allelo.methods.regression.group_effects import GroupEffects


@pytest.mark.parametrize("size", [1, 2, SMALL, SMALL + 1, 50])
def test_sums_over_cells_match_numpy(size):
    rng, (sums, counts) = np.random.default_rng(0), np.ones((2, size))
    cells, values = rng.integers(size, size=203, dtype=np.uint16), rng.normal(size=203)
    tally(cells, values, sums, counts)
    assert sums == pytest.approx(np.bincount(cells, values, size))
    assert counts.tolist() == np.bincount(cells, minlength=size).tolist()
    subtract(cells, sums, rest := values.copy())
    assert rest == pytest.approx(values - sums[cells])


def test_regression_joins_only_variables_that_interact():
    rng, problem = np.random.default_rng(0), problems.shuffled(problems.trap(20, 4))
    points = rng.integers(2, size=(3000, 20), dtype=np.uint8)
    model = GroupEffects.learned(np.full(20, 2), points, problem(points) + rng.normal(size=3000), rng)
    assert sorted(model.groups) == sorted(problem.groups)
    assert model.variance == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("unit", [2.0**600, 2.0**-600])
def test_regression_visits_the_same_points_in_any_unit(unit):
    plain, scaled = (
        allelo.maximize(lambda x, k=k: k * x.sum(), [2] * 40, method="regression", budget=300, seed=0)
        for k in (1, unit)
    )
    np.testing.assert_array_equal(plain.evaluations()[0], scaled.evaluations()[0])


def test_an_infinite_miss_does_not_swamp_the_fit():
    def measure(x):
        return {"value": x[2:12].sum() - x[12:].sum(), "weight": np.inf if x[0] and x[1] else x.sum()}

    limits = [allelo.Limit("weight", at_most=15)]
    result = allelo.optimize(
        measure, [2] * 30, maximize="value", limits=limits, method="regression", budget=600, seed=0
    )
    assert result.fun == 10
