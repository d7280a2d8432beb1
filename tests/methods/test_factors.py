"""The exact model, against brute force and on objectives whose terms are known."""

import itertools

import numpy as np
import pytest

import allelo
from allelo import lab, problems
from allelo.kernels.random import new_stream
from allelo.methods.factors.annealing import anneal
from allelo.methods.factors.elimination import maximum

SIZES = [2, 3, 4, 2, 3, 2, 1, 2]
EVERY_POINT = np.array(list(itertools.product(*map(range, SIZES))), np.uint8)


@pytest.mark.parametrize("seed", range(5))
def test_the_exact_model_predicts_every_point_and_both_searches_find_its_maximum(seed):
    rng = np.random.default_rng(seed)
    tables = {scope: rng.normal(size=[SIZES[i] for i in scope]) for scope in [(0, 1, 2), (2, 3), (4, 5, 7), (1, 7)]}

    def objective(x):
        return sum(table[tuple(x[list(scope)])] for scope, table in tables.items())

    terms = allelo.maximize(objective, SIZES, method="factors", budget=300, seed=seed).model
    values = [objective(x) for x in EVERY_POINT]
    assert [terms.predict(x) for x in EVERY_POINT] == pytest.approx(values)
    assert all(any(set(group) <= set(scope) for scope in tables) for group in terms.groups)
    assert objective(maximum(terms, terms.anchor)) == max(values)
    assert objective(anneal(terms, terms.anchor, 5000, 1.0, new_stream(rng))) == max(values)


def test_a_sparse_graph_is_learned_in_few_evaluations_for_each_edge():
    rng = np.random.default_rng(0)
    edges = rng.permutation(list(itertools.combinations(range(60), 2)))[:120]
    main_effects, weights = rng.normal(size=60), rng.normal(size=len(edges))

    def objective(x):
        return main_effects @ x + weights @ x[edges].prod(axis=1)

    result = allelo.maximize(objective, [2] * 60, method="factors", budget=8 * len(edges), seed=0)
    assert result.model.linkage() == sorted(edges.tolist())  # telling which edges exist takes 5.3 bits for each


@pytest.mark.parametrize("seed", range(6))
def test_other_variables_are_probed_when_all_that_seem_to_matter_fail(seed):
    def objective(x):
        return np.nan if x[0] or x[1] else float(x[2:5].all() and not x[5:9].any())

    options = {"start": [0] * 30, "noisy": False, "budget": 1500, "target": 1, "seed": seed}
    assert allelo.maximize(objective, [2] * 30, method="factors", **options).fun == 1


def test_a_sum_of_wide_overlapping_terms_is_not_given_up():
    problem = problems.shuffled(problems.nk_chain(40, 7))
    runs = lab.repeat(problem, "auto", 4, budget=100_000)
    assert (runs["evaluations"] < 5000).sum() >= 3


@pytest.mark.parametrize("spoil", [np.float32, lambda value: round(value, 3)])
def test_rounding_error_makes_no_terms(spoil):
    weights = np.random.default_rng(0).uniform(1, 2, 40)
    result = allelo.maximize(
        lambda x: spoil(weights @ x + 5 * x[3] * x[30]), [2] * 40, method="factors", budget=1500, seed=0
    )
    assert list(result.explain().interactions) == [(3, 30)]


@pytest.mark.parametrize("bent", [lambda t: 3 + 5 * np.exp(4 * t), lambda t: -np.exp(-3 * t)], ids=["gain", "cost"])
def test_a_product_of_tables_is_solved_as_soon_as_their_sum(bent):
    problem = problems.shuffled(problems.nk_chain(50, 4))
    options = {"budget": 100_000, "target": bent(1.0), "seed": 0}
    result = allelo.maximize(lambda x: bent(problem(x) / problem.optimum), problem.space, **options)
    assert result.nfev < 2000  # the pyramid needs about 7,000


def test_an_objective_that_is_no_sum_ends_the_exact_model_early():
    def objective(x):
        return x.sum() + np.random.default_rng(x).normal() / 2  # every pair of variables interacts

    result = allelo.maximize(objective, [2] * 60, method="factors", budget=1000, seed=0)
    assert 0 < len(result.model.linkage()) < 150
