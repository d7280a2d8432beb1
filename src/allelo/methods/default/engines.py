"""The engines whose cost is not judged by their records alone."""

import itertools
import math
from collections.abc import Iterator

from allelo.arrays import Floats
from allelo.methods.default.scheduler import Engine
from allelo.methods.default.settings import Settings
from allelo.methods.factors.factors import ExactModel, models_in_turn
from allelo.methods.method import Context
from allelo.methods.screening.screening import Screening
from allelo.methods.sieve import Sifting
from allelo.methods.waiting import Running
from allelo.work.work import Job

FEW_RESULTS = 5  # so many ties may be chance


def without_noise(context: Context, jobs: Iterator[Job]) -> Iterator[Job]:
    """The jobs of an engine that trusts each value, until the values turn out noisy."""
    return itertools.takewhile(lambda _: not context.noisy, jobs)


class SurrogateEngine(Engine):
    """It has all evaluations at first, and fades out around its reach, so that a long run takes little time.

    Args:
        context: The run.
        settings: The scheduler's.
        halving_budget: The budget at which its reach halves.
    """

    def __init__(self, context: Context, settings: Settings, halving_budget: float) -> None:
        self.out = Running(context)  # each of its jobs is one point
        super().__init__(map(self.out.counted, Screening().jobs(context)), start_cost=1)
        self.context = context
        self.settings = settings
        self.halving_budget = halving_budget
        self.weakness = (len(context.space) / settings.halving_variables) ** 2
        self.best = -math.inf
        self.since_best = 0  # its calls since it found that value
        self.ties = 0  # its calls that only equalled its best value

    def charge(self, values: Floats) -> None:
        super().charge(values)
        for value in values.tolist() if self.context.objectives == 1 else ():
            self.ties += value == self.best
            self.since_best = 0 if value > self.best else self.since_best + 1
            self.best = max(self.best, value)

    def cost_of_a_record(self, share: float) -> float:
        """On many variables it also gives way when it stalls, which leaves room for an exact model."""
        length = self._discount() * self.context.calls
        fading = ((length + 1) / self._reach()) ** 4
        return fading * super().cost_of_a_record(share) + self.weakness * self.since_best

    def _discount(self) -> float:
        """What a call counts for in the run's length. A wide batch counts only as the surrogate's part of it.

        Once that part is out, calls count in full, which leaves the rest of the batch to the other engines.
        """
        part = self.settings.part_of_a_batch
        return min(part / self.context.width, 1) if self.out.count < part else 1

    def _reach(self) -> float:
        context = self.context
        settings = self.settings
        horizon = self._discount() * (context.budget or settings.horizon * context.calls)
        tie_odds = self.ties / (max(self.calls - self.ties, 0) + FEW_RESULTS)
        reach = min(settings.reach, settings.reach_a_second * context.time_limit)
        reach /= 1 + (horizon / self.halving_budget) ** 2
        reach /= 1 + self.weakness
        reach /= 1 + (tie_odds * len(context.space) / settings.halving_plateau) ** 3
        return max(reach, 1e-3)


class StructureEngine(Engine):
    """The sieve, and then the exact model. Both have an end in sight, so they are not judged by their records."""

    repairs = False  # they need exactly the points that they ask for

    def __init__(self, context: Context, settings: Settings, one_pass: int) -> None:
        super().__init__(without_noise(context, self._jobs()), start_cost=one_pass / 4)
        self.context = context
        self.settings = settings
        self.one_pass = one_pass
        self.model: ExactModel | None = None

    @property
    def found_wide_terms(self) -> bool:
        return self.model is not None and self.model.order_too_high

    def cost_of_a_record(self, share: float) -> float:
        if self.model is None:
            return self.start_cost
        if not self.model.learning:
            return super().cost_of_a_record(share)
        passes = self.model.expected_cost / self.one_pass
        head_start = self.settings.head_start * (1 + passes / self.settings.dear_model)
        owed = head_start * (passes - 1) * self.one_pass  # a model that costs under one pass goes ahead at once
        return 0 if self.context.stored - self.calls >= owed else math.inf

    def _jobs(self) -> Iterator[Job]:
        context = self.context
        sifting = Sifting(context)
        yield from sifting.jobs()
        if "factors" not in self.settings.without:
            for self.model, jobs in models_in_turn(context, sifting.relevant):
                yield from jobs
        context.hints.append((context.archive.champion(), context.best))
