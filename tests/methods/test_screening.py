import functools
import itertools
import math
import os
import subprocess
import sys
from collections import Counter
from statistics import NormalDist, median

import numpy as np
import pytest

import allelo
from allelo import Described, Integer, Limit, Ordered, Real, Space, Sum
from allelo.methods import warps
from allelo.methods.screening import normal
from allelo.methods.screening.classifier import OFFSET, Classifier
from allelo.methods.screening.embedding import Embedding
from allelo.methods.screening.gaussian_process import GaussianProcess
from allelo.methods.screening.hypervolume import HypervolumeGain, free_boxes
from allelo.methods.screening.settings import Settings
from allelo.methods.screening.surrogate import Surrogate

MIXED = Space(
    {
        "kind": ["a", "b", "c"],
        "rate": Real(1e-4, 1, log=True),
        "leaves": Integer(2, 10**6, log=True),
        "depth": Ordered([1, 2, 4, 8]),
        "decay": Real(0, 1),
    },
    when={"decay": {"kind": ["b"]}},
)
PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


def loss(x):
    base = (math.log10(x["rate"]) + 2) ** 2 + (math.log10(x["leaves"]) - 3) ** 2 + abs(math.log2(x["depth"]) - 2)
    return base + ((x["decay"] - 0.3) ** 2 if x["kind"] == "b" else 1)


def minimize(objective, space, budget, seed=0, **options):
    return allelo.minimize(objective, space, method="screening", budget=budget, seed=seed, **options)


def optimize(objective, space, budget, **options):
    return allelo.optimize(objective, space, method="screening", budget=budget, seed=0, **options)


def sample(count):
    embedding = Embedding(MIXED, Settings(fit_steps=10))
    points = MIXED.canonical(MIXED.sample(np.random.default_rng(0), count))
    return embedding, embedding(points), np.array([loss(MIXED.decode(point)) for point in points])


def covariance(kernel, centre, a, b):
    r = 2 * np.sqrt(np.square(a[:, None] - b) @ kernel.weights)
    return (1 + r) * np.exp(-r) + kernel.additive * ((a - centre) * kernel.weights) @ (b - centre).T


def textbook(process, centre, rows, values, nuggets, targets, mean=None):
    """The mean at each target, and the share of the variance that is left there."""
    kernel = functools.partial(covariance, process.kernel, centre)
    inverse = np.linalg.inv(kernel(rows, rows) + np.diag(nuggets))
    mean = inverse.sum(axis=0) @ values / inverse.sum() if mean is None else mean
    cross = kernel(targets, rows)
    return mean + cross @ inverse @ (values - mean), np.diag(kernel(targets, targets) - cross @ inverse @ cross.T)


def test_the_process_matches_the_textbook_formulas_as_results_come_and_go():
    embedding, rows, values = sample(250)
    process = GaussianProcess(embedding)
    process.fit(rows[:30], values[:30], 0.01)
    for held in [*map(slice, range(30, 241, 7)), slice(40), slice(5, 60)]:
        process.condition(rows[held], values[held])
        nuggets = [process.kernel.nugget] * len(values[held])
        means, shares = textbook(process, rows[:30].mean(axis=0), rows[held], values[held], nuggets, rows[240:])
        assert process.predict(rows[240:])[0] == pytest.approx(means, rel=1e-3)
        assert process.predict(rows[240:])[1] ** 2 == pytest.approx(process.variance * shares, rel=1e-3)


def test_expected_and_left_out_values_match_the_textbook_formulas():
    embedding, rows, values = sample(50)
    process = GaussianProcess(embedding)
    process.fit(rows[:30], values[:30], 0.01)
    centre, nuggets = rows[:30].mean(axis=0), [process.kernel.nugget] * 30 + [0] * 10
    means, shares = textbook(process, centre, rows[1:30], values[1:30], nuggets[1:30], rows[:1], process.mean)
    errors, deviations = process.left_out()
    assert errors[0] == pytest.approx(values[0] - means[0], abs=1e-3)
    assert deviations[0] ** 2 == pytest.approx(process.variance * (shares[0] + process.kernel.nugget), rel=1e-3)
    process.expect(rows[30:40], values[30:40])
    means, _ = textbook(process, centre, rows[:40], values[:40], nuggets, rows[40:], process.mean)
    assert process.predict(rows[40:])[0] == pytest.approx(means, rel=1e-3)


def test_the_process_learns_which_variable_matters():
    space, rng = Space([3] * 8), np.random.default_rng(0)
    embedding, points = Embedding(space, Settings(fit_steps=30)), space.sample(rng, 60)
    process = GaussianProcess(embedding)
    process.fit(embedding(points), (points[:, 2] == 1) + 0.01 * rng.normal(size=60), 0.01)
    weights = np.bincount(embedding.owner_of, process.kernel.weights)
    assert weights[2] > 20 * np.delete(weights, 2).max()


def classified(rows, worked, embedding):
    classifier = Classifier(embedding)
    classifier.fit(rows, worked)
    for _ in range(20):
        classifier.condition(rows, worked)
    return classifier


@pytest.mark.parametrize("flakiness", [0, 0.1])
def test_the_chances_of_success_match_sampling_from_the_prior(flakiness):
    rng, space = np.random.default_rng(0), Space(PLANE)
    embedding = Embedding(space, Settings(flakiness=flakiness, flakiness_weight=1e9))
    points = space.sample(rng, 30)
    rows, worked = embedding(points), points[:7, 0] < 0.5
    classifier = classified(rows[:7], worked, embedding)

    prior = covariance(classifier.kernel, rows[:7].mean(axis=0), rows, rows) + OFFSET
    positive = rng.multivariate_normal(np.zeros(30), prior + classifier.kernel.nugget * np.eye(30), 100_000) > 0
    chances = (1 - flakiness) * positive[:, :7]
    likelihoods = np.where(worked, chances, 1 - chances).prod(axis=1)
    expected = likelihoods @ positive[:, 7:] / likelihoods.sum()
    assert np.ptp(expected) > 0.8
    assert np.exp(classifier.log_chances(rows[7:])) == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize("rate", [0, 0.3])
def test_random_failures_are_told_from_a_failing_region(rate):
    rng, space = np.random.default_rng(0), Space(PLANE)
    embedding, points = Embedding(space, Settings()), space.sample(rng, 200)
    rows, x = embedding(points), points[:, 0]
    classifier = classified(rows, (x < 0.6) & (rng.random(200) >= rate), embedding)
    chances = np.exp(classifier.log_chances(rows))
    assert classifier.flakiness == pytest.approx(rate, abs=0.08)
    assert chances[x < 0.45].min() > 0.7
    assert chances[x > 0.75].max() < 0.1


def test_forgetting_results_leaves_the_others_classified_as_they_were():
    rng, space = np.random.default_rng(0), Space(PLANE)
    embedding = Embedding(space, Settings(fit_steps=30))
    points = 0.5 + (space.sample(rng, 150) - 0.5) * rng.random((150, 1)) ** 3  # crowded at the edge, as in a search
    rows, worked, kept = embedding(points), points[:, 0] < 0.5, np.arange(10, 150)
    classifier = classified(rows, worked, embedding)
    before = np.exp(classifier.log_chances(rows[kept]))
    classifier.keep(kept)
    classifier.condition(rows[kept], worked[kept])
    assert np.exp(classifier.log_chances(rows[kept])) == pytest.approx(before, abs=0.1)


def test_the_normal_tables_match_the_formulas_and_keep_rising():
    z, unit = np.linspace(-5, 12, 137), NormalDist()
    assert np.exp(normal.log_cdf(z)) == pytest.approx([unit.cdf(t) for t in z], rel=1e-4)
    assert np.exp(normal.log_excess(z)) == pytest.approx([t * unit.cdf(t) + unit.pdf(t) for t in z], rel=1e-4)
    assert (np.diff(normal.log_excess(np.linspace(-1000, 1000, 5001))) > 0).all()


@pytest.mark.parametrize("objectives", [2, 3, 4])
def test_boxes_cover_once_each_cell_that_no_corner_dominates(objectives):
    corners = np.random.default_rng(0).integers(1, 6, (8, objectives))
    lower, upper = free_boxes(corners, np.full(objectives, 6), 10_000)
    for cell in itertools.product(range(6), repeat=objectives):
        assert ((lower <= cell) & (cell < upper)).all(axis=1).sum() == (not (cell < corners).all(axis=1).any())


def test_the_expected_gain_in_hypervolume_matches_sampling():
    embedding = Embedding(MIXED, Settings())
    front = np.array([[0.0, 3.0], [1.0, 2.0], [2.0, 1.0]])
    surrogates = [Surrogate(embedding), Surrogate(embedding)]
    for surrogate, values in zip(surrogates, front.T, strict=True):
        surrogate.raw = surrogate.warped = values
    gain = HypervolumeGain(surrogates, front, Settings(margin=0.1))
    means, deviations = np.array([[1.2, 1.8], [2.0, 0.9], [0.1, 3.1]]), np.array([[0.7, 0.5], [0.3, 0.6], [0.4, 0.4]])
    expected = np.exp(gain.log_expected(list(zip(means.T, deviations.T, strict=True))))

    rng = np.random.default_rng(0)
    places = rng.uniform([-0.2, 0.8], [5, 5], (400_000, 2))  # the reference is a tenth of the range below the front
    free = places[~(places[:, None] < front).all(axis=2).any(axis=1)]
    gained = (free[:, None] < rng.normal(means, deviations, (len(free), 3, 2))).all(axis=2).sum(axis=0)
    assert expected / expected.sum() == pytest.approx(gained / gained.sum(), rel=0.05)  # its unit is its own


@pytest.mark.parametrize("batch_size", [1, 8])
def test_a_mixed_space_with_a_condition_is_solved(batch_size):
    assert median(minimize(loss, MIXED, 64, seed, batch_size=batch_size).fun for seed in range(3)) < 0.1


def test_it_closes_in_on_a_sharp_optimum_along_fine_orders():
    space = {"a": range(1000), "b": range(1000)}
    assert median(minimize(lambda x: math.dist(x.values(), [312, 777]), space, 40, seed).fun for seed in range(3)) < 4


def test_the_first_points_try_each_value_of_a_conditional_variable_evenly():
    children = {f"p{i}": list("abcd") for i in range(5)}
    space = Space({"on": [False, True], "other": range(99), **children}, when={p: {"on": [True]} for p in children})
    counts = Counter(trial.x.get("p0") for trial in allelo.Optimizer(space, method="screening", seed=0).ask(96))
    assert counts == pytest.approx({None: 48, "a": 12, "b": 12, "c": 12, "d": 12}, abs=3)


def test_features_lead_to_the_best_of_many_choices():
    features = np.random.default_rng(0).normal(size=(300, 30))
    costs = np.square(features[:, 3] - 1) + np.square(features[:, 17])
    space = {"ligand": Described(dict(enumerate(features)))}
    ranks = [(costs < minimize(lambda x: costs[x["ligand"]], space, 45, seed).fun).sum() for seed in range(5)]
    assert median(ranks) == 0  # by chance, one run in seven finds it


def test_a_choice_that_is_good_in_one_place_is_tried_in_the_others():
    space = dict.fromkeys(range(20), tuple("ACDEFGHI"))
    assert minimize(lambda x: -list(x.values()).count("F"), space, 30).fun <= -18


def test_every_point_meets_a_sum_and_the_best_mixture_is_found(recorded):
    space = Space(dict.fromkeys("abc", Real(0, 100)), [Sum(dict.fromkeys("abc", 1), at_least=100, at_most=100)])
    objective = recorded(lambda x: math.dist(x.values(), [20, 30, 50]))
    assert minimize(objective, space, 30).fun < 2
    assert [sum(x.values()) for x in objective.calls] == pytest.approx([100] * 30)


def test_failures_are_avoided_even_beside_the_optimum(recorded):
    objective = recorded(lambda x: math.nan if x["x"] > 0.5 else math.dist(x.values(), [0.45, 0.3]))
    assert max(minimize(objective, PLANE, 50, seed).fun for seed in range(3)) < 0.02
    assert np.mean([x["x"] > 0.5 for x in objective.calls]) < 0.4


def test_a_value_that_always_fails_is_left_alone_once_the_optimum_is_found(recorded):
    weights = np.random.default_rng(0).normal(size=40)
    objective = recorded(lambda x: math.nan if x[0] else weights @ x)
    minimize(objective, [2] * 40, 150)
    assert np.mean([x[0] for x in objective.calls]) < 0.15


def test_a_lone_success_leads_into_a_small_region_that_works():
    def objective(x):
        distance = math.dist(x.values(), [0.4, 0.6, 0.5, 0.3, 0.7, 0.5])
        return distance if distance < 0.5 else math.nan  # one random point in 15 works

    assert median(minimize(objective, dict.fromkeys(range(6), Real(0, 1)), 60, seed).fun for seed in range(5)) < 0.1


def test_a_distant_limit_is_approached_along_a_failing_region():
    def measure(x):
        error = math.dist(x.values(), [0.4, 0.6, 0.5, 0.3, 0.7, 0.5]) ** 2
        return {"cost": x[2], "error": error if x[0] < 0.45 and x[1] > 0.55 else math.nan}

    space, limits = dict.fromkeys(range(6), Real(0, 1)), [Limit("error", at_most=0.02)]
    for seed in range(4):
        assert allelo.optimize(measure, space, minimize="cost", limits=limits, budget=80, seed=seed).success


def test_misses_lead_to_a_tiny_region_that_meets_a_limit():
    def measure(x):
        return {"cost": x["a"], "error": math.dist(x.values(), [0.7, 0.2, 0.6, 0.4])}

    result = optimize(
        measure, dict.fromkeys("abcd", Real(0, 1)), 70, minimize="cost", limits=[Limit("error", at_most=0.1)]
    )
    assert result.success  # one random point in 2,000 meets it
    assert result.fun < 0.63


def test_most_points_meet_a_limit_even_after_the_optimum_is_found(recorded):
    objective = recorded(lambda x: {"gain": sum(k * v for k, v in x.items()), "load": sum(x.values())})
    result = optimize(
        objective, dict.fromkeys(range(6), range(5)), 80, maximize="gain", limits=[Limit("load", at_most=11)]
    )
    assert result.fun == 45
    assert sum(sum(x.values()) <= 11 for x in objective.calls) >= 40


def test_a_front_is_covered_from_end_to_end():
    result = optimize(lambda x: {"f": x["x"], "g": 1 - x["x"] ** 2 + x["y"]}, PLANE, 40, minimize=["f", "g"])
    found = sorted(x["x"] for x, _ in result.front if x["y"] < 0.02)
    assert np.diff([0, *found, 1]).max() < 0.2


def test_a_repeat_that_gives_the_same_result_changes_no_point(recorded):
    def calls(known):
        objective = recorded(loss)
        minimize(objective, MIXED, 7, known=known)
        return objective.calls

    points = [MIXED.decode(point) for point in MIXED.sample(np.random.default_rng(0), 12)]
    known = [(x, loss(x)) for x in points]
    assert calls(known) == calls(known + known[:3])


def test_the_unit_of_an_outcome_changes_no_point(recorded):
    def calls(unit, origin):
        objective = recorded(lambda x: {"f": loss(x) * unit + origin, "g": x["rate"] / unit, "h": x["leaves"] * unit})
        optimize(objective, MIXED, 25, minimize=["f", "g"], limits=[Limit("h", at_most=500 * unit)])
        return objective.calls

    assert calls(1, 0) == calls(1000, 273.15) == calls(1e-200, 0)


@pytest.mark.parametrize("extreme", [math.inf, -math.inf, 1.7e308, 1e9])
def test_extreme_values_do_not_upset_the_search(extreme):
    def measure(x):
        return {"f": abs(extreme) if x["x"] > 0.7 else math.dist(x.values(), [0.3, 0.3]), "g": extreme * (x["y"] - 0.9)}

    assert (
        optimize(measure, PLANE, 40, minimize="f", limits=[Limit("g", at_least=-math.inf, at_most=math.inf)]).fun < 0.05
    )
    assert len(optimize(measure, PLANE, 20, minimize=["f", "g"]).history) == 20


def test_a_round_stays_varied_when_a_variable_is_fine_grained():
    effects = np.random.default_rng(0).normal(size=(2, 6))
    space = {"ligand": list(range(6)), "base": list(range(6)), "heat": Ordered([t / 10 for t in range(200, 1201)])}
    optimizer = allelo.Optimizer(space, method="screening", seed=0, batch_size=24)
    for _ in range(3):
        trials = optimizer.ask(24)
        for trial in trials:
            x = trial.x
            optimizer.tell(trial, ((x["heat"] - 95) / 30) ** 2 + effects[0, x["ligand"]] + effects[1, x["base"]])
        alike = Counter((trial.x["ligand"], trial.x["base"], round(trial.x["heat"] / 10)) for trial in trials)
        assert max(alike.values()) <= 4


def test_ties_lead_to_larger_steps():
    def leading_matches(x):
        return np.cumprod(x == np.random.default_rng(0).integers(2, size=50)).sum()

    assert median(minimize(lambda x: -leading_matches(x), [2] * 50, 120, seed).fun for seed in range(11)) <= -17


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([3, -1e9, 2, -1e9, -1e9, -2e9, 1], [-1e9, -1e9, -1e9, -2e9]),
        ([1e308, 0.9999e308, -1.7e308], [-1.7e308]),
        ([0, -1e-9, -1, -2, -3, -4, -5, -6], []),  # a run that has closed in
        ([-1, -10, -100, -1000], []),
        ([0.1 + 0.2, 0.3, 0.2, 0.1], []),
        ([5, 0, 0], []),
        ([5], []),
    ],
)
@pytest.mark.filterwarnings("error")
def test_a_penalty_is_told_from_a_long_tail(values, expected):
    values = np.array(values, float)
    assert values[warps.penalties(values)].tolist() == expected


def test_a_penalty_does_not_hide_the_middle_of_a_front():
    def measure(x):
        second = (x["x"] - 1) ** 2 + (x["y"] - 0.5) ** 2
        return {"first": x["x"] ** 2 + (x["y"] - 0.5) ** 2, "second": 1e9 if abs(x["y"] - 0.5) > 0.3 else second}

    for seed in range(3):
        front = allelo.optimize(measure, PLANE, minimize=["first", "second"], budget=40, seed=seed).front
        assert sum(0.2 < x["x"] < 0.8 and abs(x["y"] - 0.5) < 0.1 for x, _ in front) >= 8


def test_an_infinite_miss_is_modelled_as_a_miss():
    embedding = Embedding(Space(PLANE), Settings())
    rows = embedding(np.random.default_rng(0).random((6, 2)))
    slacks = np.array([90, 91, -np.inf, 92, 93, 94])
    surrogate = Surrogate(embedding, is_limit=True)
    surrogate.fit(rows, slacks, noisy=False)
    surrogate.condition(rows, slacks)
    assert (surrogate.warped > surrogate.zero()).tolist() == (slacks > 0).tolist()


def test_under_noise_the_answer_is_truly_good():
    rng = np.random.default_rng(0)
    result = minimize(lambda x: x.sum() + rng.normal(), [3] * 6, 150, batch_size=4)
    assert result.noisy
    assert result.x.sum() <= 1


def test_thousands_of_known_results_are_put_to_use():
    def cost(x):
        return float(np.square(x - np.arange(12) % 4).sum())

    known = [(x, cost(x)) for x in np.random.default_rng(0).integers(4, size=(900, 12))]
    assert minimize(cost, [4] * 12, 10, known=known).fun == 0 < min(value for _, value in known)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_stays_near_a_start_when_all_else_is_dead(seed):
    def cost(x):
        return -float(x[:3].sum()) if x[3:].sum() == 0 else 0.0

    assert minimize(cost, [2] * 20, 80, start=[np.zeros(20, int)], target=-3, seed=seed).fun == -3


@pytest.mark.parametrize("space", [[65_536] * 40, {"only": [1]}, {"a": [1], "b": Integer(0, 1), "c": Real(2, 2)}])
def test_odd_spaces_are_searched(space):
    result = minimize(lambda x: float(sum(x.values() if isinstance(x, dict) else x)), space, 12)
    assert result.stop_reason == ("budget" if isinstance(space, list) else "exhausted")


def test_a_small_space_runs_out_under_a_batch():
    space = Space({i: [0, 1] for i in range(7)}, when={6: {0: [1]}, 1: {0: [0]}})
    assert minimize(lambda x: sum(x.values()), space, 200, batch_size=4).stop_reason == "exhausted"


def test_the_model_shows_the_values_of_the_best_points():
    model = minimize(loss, MIXED, 50).model
    assert model.groups == [[name] for name in MIXED.names]
    assert [row.sum() for row in model.frequencies] == pytest.approx([1] * 5)
    assert model.frequencies[0].argmax() == 1


def test_a_short_run_compiles_nothing_and_imports_no_part_of_scipy(tmp_path):
    program = """
import sys, allelo
space = {"a": allelo.Real(0, 1), "b": ["x", "y", "z"]}
allelo.optimize(lambda x: {"f": x["a"], "g": -x["a"]}, space, minimize=["f", "g"], method="screening", budget=20)
assert not {"scipy.special", "scipy.stats", "scipy.optimize"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True)
    assert not list(tmp_path.rglob("*.nbc"))


def test_one_poor_result_does_not_close_a_branch():
    """The quick codec looks poor at its high levels, and the level makes no difference to the codec that shares it."""
    variables = {"codec": ["quick", "even", "slow"], **dict.fromkeys(["level", "memory", *"abc"], allelo.Integer(1, 9))}
    when = {"level": {"codec": ["quick", "even"]}, "memory": {"codec": "quick"}} | {k: {"codec": "slow"} for k in "abc"}
    space = allelo.Space(variables, when=when)

    def compress(x):
        if x["codec"] == "quick":
            size, time = 110 + 9 / x["level"] + 3 / x["memory"], 3 * 1.5 ** x["level"]
        elif x["codec"] == "even":
            size, time = 89, 17
        else:
            size, time = 90 + 9 / x["a"] + 9 / x["b"] + 5 / x["c"], 20 + 3 * (x["a"] + x["b"] + x["c"])
        return {"size": size, "time": time * rng.lognormal(0, 0.15)}

    for seed in range(8):
        rng = np.random.default_rng(seed)
        result = allelo.optimize(compress, space, minimize=["size", "time"], budget=80, seed=seed)
        assert min(each.outcomes["time"] for each in result.estimates) < 12
