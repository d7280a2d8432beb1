import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

import allelo
from allelo import Count, Space, Sum


def teams(size, members):
    return Space([size] * size * members, [Count(team, members, members) for team in range(size)])


@pytest.mark.parametrize(("size", "members"), [(12, 1), (30, 1), (4, 8)])
def test_a_change_to_an_assignment_is_completed_to_a_swap(size, members):
    rng, space = np.random.default_rng(0), teams(size, members)
    start = np.arange(size * members, dtype=space.dtype) % size
    points = space.neighbours(rng, np.tile(start, (300, 1)))
    space.repair(rng, points)
    changes = (points != start).sum(axis=1)
    assert (np.sort(points) == np.sort(start)).all()
    assert (changes == 2).mean() > 0.4
    assert (changes > 2).mean() < 0.05


def test_random_points_become_latin_squares():
    rng, cells = np.random.default_rng(0), np.arange(25).reshape(5, 5)
    lines = [*cells.tolist(), *cells.T.tolist()]
    space = Space([5] * 25, [Count(value, 1, 1, among=line) for line in lines for value in range(5)])
    points = space.admissible(rng, space.sample(rng, 50))
    assert len(np.unique(points, axis=0)) > 25
    assert (np.sort(points[:, lines]) == np.arange(5)).all()


def test_repair_of_many_small_sums_changes_only_variables_in_broken_ones():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(300, 2, replace=False) for _ in range(600)])
    space = Space([2] * 300, [Sum({a: 1, b: 1}, at_most=1) for a, b in pairs.tolist()])
    before = space.sample(rng, 20)
    after = before.copy()
    space.repair(rng, after)
    assert after[:, pairs].sum(axis=2).max() == 1
    for old, new in zip(before, after, strict=True):
        assert set(np.flatnonzero(old != new)) <= set(pairs[old[pairs].all(axis=1)].ravel())


def test_the_default_finds_the_cheapest_assignment_of_jobs_to_workers():
    costs = np.random.default_rng(0).random((9, 9))
    least = costs[linear_sum_assignment(costs)].sum()
    result = allelo.minimize(lambda x: costs[range(9), x].sum(), teams(9, 1), target=least + 1e-9, budget=120, seed=0)
    assert result.stop_reason == "target"


@pytest.mark.filterwarnings("error")
def test_a_cap_in_bytes_beside_a_sum_over_a_real_overflows_nothing():
    rules = [Sum({"share": 1}, at_most=0.5), Sum({"memory": 1}, at_most=2e9)]
    space = Space({"share": allelo.Real(0, 1), "memory": [1e9, 2e9, 4e9]}, rules)
    best = allelo.maximize(lambda x: x["share"] + x["memory"] / 1e9, space, budget=15, seed=0).x
    assert best == {"share": pytest.approx(0.5), "memory": 2e9}
