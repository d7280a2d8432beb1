"""The default method as a whole. The surrogate takes milliseconds a point, so most tests leave it out."""

import sys
from collections import Counter

import numpy as np
import pytest

import allelo
from allelo import problems
from allelo.methods import Auto
from allelo.methods.default.settings import Settings

QUICK = Auto(Settings(without=("screening",)))


@pytest.mark.parametrize(
    ("problem", "budget"),
    [
        (problems.onemax(60, 6), 250),
        (problems.leading_ones(40, 3), 400),
        (problems.trap(60, 4, 3), 6000),
        (problems.nk_chain(50, 4), 2000),
        (problems.hiff(32), 4000),
        (problems.deceptive_leading_blocks(26), 15_000),
    ],
    ids=str,
)
@pytest.mark.parametrize("batch_size", [1, 8])
def test_the_default_solves_disguised_problems(problem, budget, batch_size):
    problem = problems.shuffled(problem)
    options = {"budget": budget * (1 + (batch_size > 1)), "batch_size": batch_size, "target": problem.optimum}
    reasons = [
        allelo.maximize(problem, problem.space, method=QUICK, seed=seed, **options).stop_reason for seed in range(5)
    ]
    assert reasons.count("target") >= 4


def test_a_trend_is_found_under_frozen_noise():
    def objective(x):
        return x.sum() + np.random.default_rng(x).uniform(-2, 2) * (x.sum() < 60)

    ones = [allelo.maximize(objective, [2] * 60, method=QUICK, budget=600, seed=seed).x.sum() for seed in range(9)]
    assert np.median(ones) >= 58


@pytest.mark.parametrize("n", range(56, 72, 4))
def test_a_trend_is_found_under_a_parity(n):
    assert (
        allelo.maximize(lambda x: x.sum() + 2 * (x.sum() % 2 == 0), [2] * n, method=QUICK, budget=600, seed=0).fun
        == n + 2
    )


@pytest.mark.parametrize("method", [QUICK, "annealing", "pyramid"])
def test_trials_that_are_never_told_hold_up_no_job(method):
    rng, optimizer = np.random.default_rng(0), allelo.Optimizer([2] * 100, method=method, batch_size=8, seed=0)
    for _ in range(750):
        for trial in optimizer.ask():
            if rng.random() > 0.05:
                optimizer.tell(trial, trial.x.sum())
    assert optimizer.result.fun == 0


def climbed(objective, point, budget, seed):
    """The value that plain hill climbing reaches on bits."""
    best = objective(point)
    for i in np.random.default_rng(seed).integers(len(point), size=budget):
        point[i] ^= 1
        if (value := objective(point)) >= best:
            best = value
        else:
            point[i] ^= 1
    return best


@pytest.mark.parametrize("budget", [700, 4000])
def test_a_budget_too_small_for_the_exact_model_is_spent_better(budget):
    problems_ = [problems.shuffled(problems.nk_chain(120, 5, seed=seed)) for seed in range(3)]
    ours = sum(allelo.maximize(each, each.space, method=QUICK, budget=budget, seed=0).fun for each in problems_)
    assert ours > sum(climbed(each, np.zeros(120, int), budget, 0) for each in problems_)


@pytest.mark.parametrize("budget", [600, 6000])
def test_coupled_ordered_variables_are_tuned_to_the_end(budget):
    goal = np.random.default_rng(0).integers(2, 8, 30)

    def cost(x):
        gaps = np.fromiter(x.values(), int) - goal
        return gaps @ gaps + gaps.sum() ** 2

    assert allelo.minimize(cost, {i: range(10) for i in range(30)}, budget=budget, seed=0).fun <= 30


@pytest.mark.parametrize("budget", [600, 6000])
def test_a_constraint_that_forbids_nearly_every_point_does_not_stall_the_search(budget):
    weights = np.random.default_rng(0).random(100)
    space = allelo.Space([2] * 100, constraints=[lambda x: x.sum() <= 8])
    result = allelo.maximize(lambda x: weights @ x, space, start=[0] * 100, method=QUICK, budget=budget, seed=0)
    assert result.fun > 0.99 * np.sort(weights)[-8:].sum()


def test_a_first_wide_batch_stays_mostly_near_the_start():
    trials = allelo.Optimizer([20] * 15, start=[3] * 15, seed=0).ask(96)
    changes = Counter(int((trial.x != 3).sum()) for trial in trials)
    assert 48 < changes[1] < 80


def test_the_surrogate_keeps_a_part_of_each_wide_batch():
    costs = np.random.default_rng(0).random((10, 8))
    method = Auto(Settings(part_of_a_batch=12, reach=150))  # the reach ends within the first batch
    result = allelo.minimize(
        lambda x: costs[range(10), x].sum(), [8] * 10, method=method, budget=600, batch_size=200, noisy=False, seed=0
    )
    assert result.fun < costs.min(axis=1).sum() + 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("noisy", [None, True])
def test_the_largest_float_works_as_a_penalty(noisy):
    result = allelo.minimize(
        lambda x: sys.float_info.max if x[0] or x[1] else x.sum(),
        [2] * 30,
        method=QUICK,
        budget=4000,
        noisy=noisy,
        seed=0,
    )
    assert result.fun < 15


@pytest.mark.filterwarnings("error")
def test_screening_copes_when_a_small_space_runs_out_under_a_batch():
    space = allelo.Space({i: [0, 1] for i in range(7)}, when={6: {0: [1]}, 1: {0: [0]}})
    assert (
        allelo.minimize(lambda x: sum(x.values()), space, budget=700, batch_size=4, seed=0).stop_reason == "exhausted"
    )


@pytest.mark.parametrize("budget", [1000, 4000])
def test_ordered_variables_use_their_order_under_noise(budget):
    rng, goal = np.random.default_rng(0), np.random.default_rng(1).integers(20, size=30)

    def cost(x):
        return np.square(np.fromiter(x.values(), int) - goal).sum()

    result = allelo.minimize(
        lambda x: cost(x) + 5 * rng.normal(), dict.fromkeys(range(30), range(20)), method=QUICK, budget=budget, seed=0
    )
    assert cost(result.x) < 20  # a random point has about 2,000


@pytest.mark.parametrize("seed", range(3))
def test_a_narrow_valley_of_integers_is_not_left_to_one_variable_at_a_time(seed):
    rng = np.random.default_rng(0)
    centre = rng.integers(250, 750, 8)
    axes = np.linalg.qr(rng.normal(size=(8, 8))).Q * np.geomspace(1, 30, 8)

    def cost(x):
        return np.linalg.norm((np.fromiter(x.values(), int) - centre) @ axes)

    space = dict.fromkeys(range(8), range(1000))
    assert allelo.minimize(cost, space, method=QUICK, budget=4000, seed=seed).fun < 50  # a few steps from the centre


@pytest.mark.parametrize(
    "distort",
    [
        pytest.param(lambda value, x, rng: 1e9 if x[0] and x[1] else value, id="penalty"),
        pytest.param(lambda value, x, rng: value + 1000 * (rng.random() < 0.03), id="outliers"),
        pytest.param(lambda value, x, rng: np.exp(value), id="exponential"),
    ],
)
def test_under_noise_a_heavy_tail_does_not_hide_small_effects(distort):
    rng = np.random.default_rng(0)

    def objective(x):
        return distort(x.sum() + 4 * rng.normal(), x, rng)

    runs = [allelo.minimize(objective, [2] * 40, method=QUICK, budget=2000, seed=seed) for seed in range(3)]
    assert np.mean([run.x.sum() for run in runs]) <= 1  # a random point has 20


def test_slight_noise_leaves_room_for_local_search():
    rng = np.random.default_rng(0)
    effects = rng.normal(size=(25, 8))

    def speed(x):
        return np.exp((effects[range(25), x].sum() - effects.max(axis=1).sum()) / 6)

    runs = [
        allelo.maximize(lambda x: speed(x) + 0.0003 * rng.normal(), [8] * 25, method=QUICK, budget=1000, seed=seed)
        for seed in range(5)
    ]
    assert np.median([speed(run.x) for run in runs]) > 0.8  # the best point has 1, and a random one about 0.003


def points_of(objective, space, **options):
    return allelo.maximize(objective, space, seed=0, **options).evaluations()[0]


def test_a_short_run_on_a_small_space_is_the_surrogates_alone():
    problem = problems.nk_chain(8, 2, 5)
    alone = points_of(problem, problem.space, budget=120, method="screening")
    np.testing.assert_array_equal(points_of(problem, problem.space, budget=120), alone)


@pytest.mark.parametrize(
    ("problem", "budget"), [(problems.leading_ones(40, 3), 400), (problems.trap(64, 4), 1500)], ids=str
)
def test_the_surrogate_gives_way_on_a_plateau_or_when_it_stalls(problem, budget):
    problem = problems.shuffled(problem)
    assert allelo.maximize(problem, problem.space, budget=budget, seed=0).fun == problem.optimum


def test_a_run_without_a_budget_reaches_the_exact_model():
    problem = problems.shuffled(problems.trap(80, 4))
    assert allelo.maximize(problem, problem.space, target=problem.optimum, seed=0).nfev < 1600


def test_leading_ones_is_climbed_under_noise():
    problem = problems.noisy(problems.leading_ones(30), 0.5)
    runs = (allelo.maximize(problem, problem.space, method=QUICK, budget=1500, seed=seed) for seed in range(5))
    assert sum(result.fun > 29 for result in runs) >= 4


def test_a_sum_leaves_the_exact_model_at_work():
    problem = problems.trap(40, 4)
    variables = dict.fromkeys(range(41), (0, 1))
    space = allelo.Space(variables, constraints=[allelo.Sum({0: 1, 40: 1}, at_most=1)])
    result = allelo.maximize(
        lambda x: problem(np.fromiter(x.values(), int)[1:]), space, method=QUICK, budget=900, seed=0
    )
    assert result.fun == problem.optimum


def test_thousands_of_known_results_do_not_retire_the_surrogate():
    rng = np.random.default_rng(0)
    costs = rng.normal(size=(20, 5))

    def cost(x):
        return costs[range(20), x].sum()

    known = [(x, cost(x)) for x in rng.integers(5, size=(4000, 20))]
    result = allelo.minimize(cost, [5] * 20, known=known, budget=20, seed=0)
    assert result.fun < costs.min(axis=1).sum() + 1 < min(value for _, value in known) - 4
