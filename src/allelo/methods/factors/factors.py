"""Learns an exact model of the objective from its values, and searches that model at no cost in evaluations.

For bits, the idea is that of Dushatskiy, Alderliesten and Bosman (2021).
"""

import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from allelo.methods.factors.annealing import anneal
from allelo.methods.factors.cost import CostEstimate
from allelo.methods.factors.elimination import maximum
from allelo.methods.factors.interaction_graph import InteractionGraph
from allelo.methods.factors.probing import Prober
from allelo.methods.factors.scale import LINEAR, Scale, common_growth
from allelo.methods.factors.sparsity import SparsityTest
from allelo.methods.factors.sweep import Sweep
from allelo.methods.factors.terms import MAX_ORDER, Scope
from allelo.methods.method import Context, Method
from allelo.methods.moves import unrepaired, until_a_record
from allelo.methods.sieve import Sifting
from allelo.work.work import Job, Work

PROBE_GROWTH = 1.2  # of the probe size, for each probe's worth of right predictions; an error shrinks it alike
MOST_TERMS = 200_000
HIGH_ORDER = 4  # changes in a term
MOST_STEPS = 2_000_000  # of annealing, in one search of the model
PRODUCT_PASSES = 20  # evaluations for each value in the space, in which the model of a product must set a record


@dataclass(frozen=True)
class Factors(Method):
    """Predict a point. On an error, find a smallest set of changes that shows it, and measure that term."""

    generational = False

    def jobs(self, context: Context) -> Iterator[Job]:
        while True:
            sifting = Sifting(context)
            yield from unrepaired(context, sifting.jobs())
            for _, jobs in models_in_turn(context, sifting.relevant):
                yield from unrepaired(context, jobs)
            yield from until_a_record(context)


def models_in_turn(context: Context, relevant: Sequence[int]) -> Iterator[tuple[ExactModel, Iterator[Job]]]:
    """Each model with its jobs: first that of a sum, and then those of the products that it suggests."""
    linear = ExactModel(context, relevant)
    yield linear, linear.jobs()
    for product in linear.products():
        yield product, product.jobs_while_gaining()


class ExactModel:
    """One attempt to learn the objective's terms, anchored at the best point so far.

    Args:
        context: The run.
        relevant: The variables that are known to affect the value. They are probed first.
        scale: The scale on which the objective is taken to be a sum.
        effort: Steps of annealing on a nearly complete model, for each evaluation that it has cost.
    """

    def __init__(self, context: Context, relevant: Sequence[int], scale: Scale = LINEAR, effort: int = 300) -> None:
        self.context = context
        self.effort = effort
        self.relevant = relevant
        self.prober = Prober(context, relevant, scale)
        self.terms = self.prober.terms
        self.graph = InteractionGraph()
        self.sparsity = SparsityTest(self.prober)
        self.cost = CostEstimate(self.prober)
        self.probed = np.array(relevant, np.int64)  # all variables, once the relevant ones are understood
        self.probe_size = 2.0  # a probe tests about half its square in new pairs; half of the probes should be wrong
        self.paused: list[Sweep] = []  # those that no job is working on
        self.highest_order = 0
        self.too_high = 0  # terms whose order was too high, or suggested that higher will follow
        self.last_term_at = 0  # the evaluations spent when the last term was found
        self.last_search_at = 0
        self.terms_at_last_search = 0
        self.best = self.terms.anchor  # by the model
        self.solved = False  # whether that is the model's exact maximum
        if scale is LINEAR:  # a product is only nearly exact, so its terms prove nothing
            context.terms = self.terms

    @property
    def order_too_high(self) -> bool:
        return self.too_high >= 2

    @property
    def hopeless(self) -> bool:
        """Whether the objective has turned out to be no sum of small terms that can be measured."""
        return (
            not self.context.floor < self.terms.base < math.inf
            or self.order_too_high
            or self.terms.count > MOST_TERMS
            or self.sparsity.failed
            or self.prober.fails_often
        )

    @property
    def expected_cost(self) -> float:
        """In evaluations. A failing test of sparsity will end this model soon, and a product may be cheaper."""
        return 0 if self.sparsity.failing else self.cost.evaluations(len(self.probed))

    @property
    def nearly_complete(self) -> bool:
        return self.probe_size > len(self.probed) / 4

    @property
    def learning(self) -> bool:
        """Whether a term has been found lately."""
        return self.prober.spent - self.last_term_at < max(self.last_term_at / 3, 3 * len(self.context.sizes))

    def jobs(self) -> Iterator[Job]:
        """They end if the model is hopeless, or if the budget cannot pay for it."""
        while not self.hopeless and self.expected_cost <= self.context.left:
            if self._search_is_due():
                yield self._search()
            elif self.graph.worth_guessing:
                yield self._guess(self.graph.guesses.pop())
            else:
                yield self._probe()

    def jobs_while_gaining(self) -> Iterator[Job]:
        """For a model that is only nearly exact, and so would never be complete."""
        patience = PRODUCT_PASSES * int(self.context.sizes.sum())
        for job in self.jobs():
            if not self.learning or min(self.prober.spent, self.context.since_record) > patience:
                return
            yield job

    def products(self) -> Iterator[ExactModel]:
        """If effects grew in step with the value: a model on a log scale, and another whenever one has set a record."""
        scale = Scale(self.terms.base, common_growth(self.sparsity.growth_rates))
        best = -math.inf
        while self.sparsity.failed and scale.growth and self.context.best > best:
            best = self.context.best
            yield ExactModel(self.context, self.relevant, scale)

    def _probe(self) -> Job:
        """Check the model at the next point of a sweep."""
        sweep = self.paused.pop() if self.paused else self._new_sweep()
        predicted = sweep.predicted
        erred = yield from self._check(sweep, self.probe_size)
        wants_fresh_pairs = self.sparsity.failing
        if not (sweep.ended or sweep.failed or wants_fresh_pairs):
            self.paused.append(sweep)

        pairs = math.comb(sweep.predicted, 2) - math.comb(predicted, 2)
        self.cost.count_probe(pairs, erred)
        if erred or sweep.failed:
            self._resize_probes(pairs, 1 / PROBE_GROWTH)
        else:
            self._resize_probes(max(pairs, 1), 1)  # they must grow even if a sweep is too short for a pair

    def _resize_probes(self, right_pairs: int, factor: float) -> None:
        """A probe's pairs grow in step with those that were predicted."""
        size = factor * math.sqrt(self.probe_size**2 + (PROBE_GROWTH**2 - 1) * 2 * right_pairs)
        self.probe_size = min(max(size, 2), 2 * len(self.context.sizes))

    def _new_sweep(self) -> Sweep:
        rng = self.context.rng
        if self.probe_size > 1.5 * len(self.probed):
            self.probed = np.flatnonzero(self.context.sizes > 1)
            self.probe_size = max(self.probe_size, len(self.probed) / 4)
        count = len(self.probed)
        if self.probe_size >= count:  # on bits, only one point has all changes
            count -= int(rng.integers(count // 2 + 1))
        return Sweep(self.prober, self.prober.random_changes(rng.permutation(self.probed)[:count]).tolist())

    def _guess(self, variables: Scope) -> Job:
        """Check the model on a clique of the interaction graph."""
        changes = self.prober.random_changes(np.array(variables))
        erred = yield from self.prober.mispredicts(changes, values={})
        self.graph.score_guess(erred)
        if erred:
            yield from self._learn(changes.tolist())

    def _search_is_due(self) -> bool:
        interval = max(self.last_search_at * (0.06 if self.nearly_complete else 0.2), 6)
        may_gain = self.terms.count > self.terms_at_last_search or not self.solved
        return self.terms.count > 0 and may_gain and self.prober.spent >= self.last_search_at + interval

    def _search(self) -> Job:
        """Check the model at its own maximum."""
        spent = self.prober.spent - self.last_search_at
        self.last_search_at = self.prober.spent
        self.terms_at_last_search = self.terms.count
        self.best = max(self.best, self.context.archive.champion(), key=self.terms.predict)
        exact = maximum(self.terms, self.best) if self.nearly_complete else None
        self.solved = exact is not None
        if exact is None:  # the effort keeps in step with the evaluations, so that the time for each is bounded
            self._anneal(steps=spent * (self.effort if self.nearly_complete else 10))
        else:
            self.best = exact
        self.context.updated(self.terms)
        changes = self.context.rng.permutation(self.terms.changes(self.best)).tolist()
        yield from self._check(Sweep(self.prober, changes), len(changes))

    def _anneal(self, steps: int) -> None:
        steps = min(steps, MOST_STEPS) + 10 * len(self.probed)
        runs = math.ceil(math.sqrt(steps / len(self.probed) / 50))
        for _ in range(runs):
            heat = self.context.rng.uniform(0.3, 0.9)
            self.best = anneal(self.terms, self.best, steps // runs, heat, self.context.stream)

    def _check(self, sweep: Sweep, probe_size: float) -> Generator[Work, None, bool]:
        """Predict a point, and learn from the error if there is one. Gives whether there was."""
        yield from self.prober.measure_singles(np.array(sweep.extend(probe_size), np.int64))
        cause = yield from sweep.find_cause(self.graph.neighbours)
        if cause:
            if not (yield from self._learn(cause)):
                sweep.ended = True  # it would find the same cause again
            errors_abound = self.probe_size < 4
            if len(cause) == 2 and errors_abound and self.sparsity.due:
                yield from self.sparsity.trial(cause)
        return bool(cause)

    def _learn(self, changes: list[int]) -> Generator[Work, None, bool]:
        """Measure the terms within some changes. Gives whether there were new ones."""
        self.too_high += len(changes) > MAX_ORDER or self._suggests_hierarchy(changes)
        self.highest_order = max(self.highest_order, len(changes))
        if len(changes) <= MAX_ORDER and (scopes := (yield from self.prober.measure_table(changes))):
            self.last_term_at = self.prober.spent
            self.graph.add(scopes)
            return True
        return False

    def _suggests_hierarchy(self, changes: list[int]) -> bool:
        """In a hierarchy, terms of high order turn out late to be parts of still higher ones."""
        expected = self.graph.is_clique([self.prober.variable[cell] for cell in changes])
        late = self.nearly_complete or (self.probe_size >= len(self.probed) / 10 and not expected)
        return late and HIGH_ORDER <= self.highest_order < len(changes)
