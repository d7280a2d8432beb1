"""Named outcomes in the compiled loop, which a run enters once it is long."""

import numpy as np
import pytest

import allelo
from allelo.trials.log import Log

SPACE = [3] * 30
TABLES = np.random.default_rng(0).random((2, 30, 3))
GOALS = [
    {"minimize": ["a", "b"]},
    {"maximize": "a"},
    {"minimize": "a", "limits": [allelo.Limit("b", at_most=13)]},
]


def measure(x):
    a, b = TABLES[:, np.arange(30), x].sum(axis=1)
    return {"a": np.nan if x[0] == x[1] == 2 else a, "b": b, "first": int(x[0])}


@pytest.mark.parametrize("goal", GOALS)
def test_it_keeps_every_outcome_and_the_best_points(goal, recorded):
    objective = recorded(measure)
    result = allelo.optimize(objective, SPACE, budget=10_000, seed=0, **goal)
    outcomes = [measure(x) for x in objective.calls]
    for name in ["a", "b", "first"]:
        np.testing.assert_array_equal(result.history[name], [each[name] for each in outcomes])

    told = allelo.Optimizer(SPACE, **goal)
    for x, each in zip(objective.calls, outcomes, strict=True):
        told.add(x, each)
    assert [each for _, each in result.front] == [each for _, each in told.result.front]


def test_an_outcome_that_goes_missing_late_loses_nothing(recorded):
    objective = recorded(lambda x: measure(x) if len(objective.calls) < 3000 else {"a": -1.0})
    with pytest.raises(ValueError, match="'b' is missing") as raised:
        allelo.optimize(objective, SPACE, minimize=["a", "b"], budget=10_000, seed=0)
    history = raised.value.result.history
    assert (len(history), history["a"][-1]) == (3000, -1)


@pytest.mark.parametrize("in_the_objective", [True, False])
def test_ctrl_c_stops_the_objective_but_waits_for_its_result_to_be_kept(in_the_objective, ctrl_c, monkeypatch):
    finished = []
    add_outcomes = Log.add_outcomes

    def objective(x):
        if in_the_objective and len(finished) == 3000:
            ctrl_c()
        finished.append(x)
        return {"a": -len(finished), "b": 0}

    def interrupted(*arguments):
        kept = add_outcomes(*arguments)
        if not in_the_objective and len(finished) == 3000:
            ctrl_c()
        return kept

    monkeypatch.setattr(Log, "add_outcomes", interrupted)
    with pytest.raises(KeyboardInterrupt) as interrupt:
        allelo.optimize(objective, SPACE, minimize="a", method="annealing", budget=10_000, noisy=False, seed=0)
    assert (len(finished), interrupt.value.result.nfev, interrupt.value.result.fun) == (3000, 3000, -3000)
