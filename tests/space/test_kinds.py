"""Reals, integers, described choices, sums and conditions."""

import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import allelo
from allelo import Described, Integer, Real, Space, Sum
from allelo.space.program import Program


@pytest.mark.parametrize(
    "kind",
    [
        *[Real(1, 0), Real(0, math.inf), Real(math.nan, 1), Real(0, 1, log=True), Real("0", 1), (1e-3, 1.0)],
        *[Integer(5, 1), Integer(-1, 9, log=True), Integer(0.5, 3), Integer(0, 10**400)],
        *[Described({"a": [1], "b": [1, 2]}), Described({"a": [1], "b": [None]}), Described({"a": []}), Described([1])],
        Described(pd.DataFrame({"mass": [1, "heavy"]})),
    ],
    ids=repr,
)
def test_a_bad_declaration_names_its_variable(kind):
    with pytest.raises((TypeError, ValueError), match="'rate'"):
        Space({"rate": kind})


@given(st.floats(20, 120), st.integers(-(2**53), 2**53))
def test_a_number_is_stored_as_it_is(heat, count):
    space = Space({"heat": Real(20, 120), "count": Integer(-(10**30), 10**30)})
    assert space.decode(space.encode({"heat": heat, "count": count})) == {"heat": heat, "count": count}


@pytest.mark.parametrize("kind", [Real(1e-4, 1, log=True), Integer(1, 10**4, log=True), Integer(10, 10**9, log=True)])
def test_a_log_scale_is_sampled_evenly_and_reaches_both_bounds(kind):
    space = Space({"v": kind})
    values = [space.decode(row)["v"] for row in space.sample(np.random.default_rng(0), 2000)]
    assert np.mean(np.array(values) < math.sqrt(kind.low * kind.high)) == pytest.approx(0.5, abs=0.06)
    assert [space.decode(row)["v"] for row in space.at(np.array([[0.0], [1.0]]))] == [kind.low, kind.high]
    assert {type(value) for value in values} == {float if isinstance(kind, Real) else int}


def test_a_table_describes_choices_as_a_dict_does():
    features = {"XPhos": [0.3, 210], "SPhos": [0.4, 195], "PPh3": [0.9, 145]}
    plain, framed = (Space({"v": Described(each)}).variables[0] for each in (features, pd.DataFrame(features).T))
    assert plain.values == framed.values
    np.testing.assert_allclose(plain.features, framed.features)


def test_the_papers_methods_refuse_a_real_and_say_what_to_use():
    with pytest.raises(ValueError, match=r"UMDA.*'rate'.*auto"):
        allelo.minimize(pytest.fail, {"rate": Real(0, 1)}, method="umda", budget=5)


def test_a_condition_may_say_or(recorded):
    space = Space({"a": [0, 1, 2], "b": [0, 1], "c": [5, 6]}, when={"c": [{"a": 0}, {"a": 1, "b": [1]}]})
    objective = recorded(lambda x: len(x))
    allelo.minimize(objective, space, budget=99, noisy=False)
    assert len(objective.calls) == 9
    assert all(("c" in x) == (x["a"] == 0 or x["a"] == x["b"] == 1) for x in objective.calls)


@given(st.lists(st.lists(st.integers(-9, 30), min_size=3, max_size=3), min_size=4, max_size=4), st.integers(0, 60))
def test_a_sum_is_refused_just_if_no_point_meets_it(costs, total):
    variables, when = dict.fromkeys(range(4), (0, 1, 2)), {3: [{0: 1}, {1: 2}]}
    rule = Sum({i: dict(enumerate(row)) for i, row in enumerate(costs)}, at_least=total, at_most=total)

    def cost(x):
        return sum(costs[i][x[i]] for i in range(4 if x[0] == 1 or x[1] == 2 else 3))

    if any(cost(x) == total for x in itertools.product(range(3), repeat=4)):
        space, rng = Space(variables, [rule], when), np.random.default_rng(0)
        assert {cost(row) for row in space.admissible(rng, space.sample(rng, 5))} == {total}
    else:
        with pytest.raises(ValueError, match="impossible"):
            Space(variables, [rule], when)


@pytest.mark.parametrize("share", [range(0, 101, 5), Real(0, 100), Integer(0, 10**6)], ids=repr)
def test_shares_add_up_within_a_price_at_every_point(share, recorded):
    prices = {"a": 1, "b": 2, "c": 7, "d": 9}
    rules = [Sum(dict.fromkeys(prices, 1), at_least=100, at_most=100), Sum(prices, at_most=180)]
    objective = recorded(lambda x: x["c"])
    result = allelo.maximize(objective, Space(dict.fromkeys(prices, share), rules), budget=30, seed=0)
    assert result.nfev == 30
    for x in objective.calls:
        assert sum(x.values()) == pytest.approx(100, abs=1e-9)
        assert sum(prices[name] * x[name] for name in x) <= 180


def test_the_solver_meets_equations_and_prints_nothing(capfd):
    variables = {f"listed{i}": range(6) for i in range(4)} | {"short": Real(0, 0.1), "long": Real(0, 500)}
    for seed in range(25):
        rng = np.random.default_rng(seed)
        weights = rng.normal(size=(2, 6)) * 10 ** rng.uniform(-2, 3, (2, 6))
        totals = weights @ [*rng.integers(6, size=4), 0.01, 0.01]
        sums = [
            Sum(dict(zip(variables, row, strict=True)), at_least=total, at_most=total)
            for row, total in zip(weights, totals, strict=True)
        ]
        space = Space(variables, sums)
        point = Program(space).solve(rng, space.lowest)
        assert weights @ list(space.decode(point).values()) == pytest.approx(totals, abs=1e-2)
    assert capfd.readouterr() == ("", "")


def test_rounding_does_not_break_a_sum():
    space = Space({"a": [0.1], "b": [0.2]}, [Sum({"a": 1, "b": 1}, at_most=0.3)])
    assert allelo.minimize(len, space, budget=1).nfev == 1


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        (Sum({"rat": 1}, at_most=1), "did you mean 'rate'"),
        (Sum({"codec": 1}, at_most=1), "'codec'"),
        (Sum({"codec": {"zsdt": 1}}, at_most=1), "did you mean 'zstd'"),
        (Sum({"rate": 1e-9}, at_most=-1e-10), "impossible"),
        (allelo.Count(0, at_most=1), "cannot count 'rate'"),
        (Sum({"rate": math.inf}, at_most=1), "'rate'"),
        (Sum({"rate": 1, "codec": {"zstd": 1}}, at_least=2.001), "impossible"),
    ],
)
def test_a_bad_sum_is_refused(rule, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Space({"rate": Real(0, 1), "codec": ["lz4", "zstd"]}, [rule])


@pytest.mark.parametrize("seed", range(20))
def test_a_variable_exists_just_if_one_of_its_rules_holds(seed):
    rng, names = np.random.default_rng(seed), list("abcdef")

    def rule(earlier):
        parents = rng.permutation(earlier)[: rng.choice(3, p=[0.1, 0.5, 0.4])].tolist()
        return {parent: rng.choice(3, 2).tolist() for parent in parents}

    when = {name: [rule(names[:k]) for _ in range(rng.integers(1, 3))] for k, name in enumerate(names) if k > 1}
    space = Space({name: [0, 1, 2] for name in rng.permutation(names).tolist()}, when=when)
    for row in space.sample(rng, 50):
        values, expected = dict(zip(space.names, row.tolist(), strict=True)), {}
        for name in names:
            if any(all(expected.get(parent) in each[parent] for parent in each) for each in when.get(name, [{}])):
                expected[name] = values[name]
        assert space.decode(row) == expected
