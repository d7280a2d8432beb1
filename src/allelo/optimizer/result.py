"""What a run found."""

import copy
import html
import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allelo import checks
from allelo.arrays import Codes, Floats, Ints, Population, distinct_rows
from allelo.optimizer import history, message
from allelo.optimizer.answer import Estimate, answer, estimate, means
from allelo.ranking.averages import group_means
from allelo.ranking.front import feasible
from allelo.space import Point
from allelo.trials.log import Log
lazy from allelo.explain import Explanation, explain  # SciPy is slow to import
lazy from allelo.models.frequencies import Frequencies  # it needs Numba, which is slow to import


@dataclass(frozen=True)
class Progress:
    """What a result says of its run, beyond the evaluations."""

    seed: int | None = None
    stop_reason: str | None = None
    iterations: int = 0
    model: Any = None
    population: Population | None = None
    terms: Any = None  # the exact model, or a function that builds it
    drift: list[tuple[int, float]] = field(default_factory=list)
    pending: int = 0
    stale: int = 0  # results from before the objective changed
    checked: bool = True  # whether the run repeats a value before it relies on it
    contradicted: bool = False  # whether a fresh call has differed from a stored one


class Result:
    """The state of a run at one moment, with SciPy's names.

    Attributes:
        x: The best point that meets the limits, or None. With several objectives it is the point of the front whose
            largest shortfall from an objective's best is least, each as a share of that objective's range on the front.
        fun: Its value, or NaN. With several objectives, a tuple: those to minimise, then those to maximise.
        outcomes: All of its outcomes, by name.
        nfev, nit: Calls of the objective, and updates of the model.
        success, message, stop_reason: Whether there is a best point and no outage, and why the run ended.
        noisy, repeats, spread: Under noise, `fun` is the mean of `repeats` calls with standard deviation `spread`.
        seed: Pass it to repeat the run.
        population: For a papers' method, the codes and fitness of the points that its model was selected from.
    """

    def __init__(self, log: Log, progress: Progress) -> None:
        self._log, self._stored, self._progress = log, log.stored, progress
        self.space, self.goal, self.sign = log.space, log.goal, log.goal.sign()
        self.seed, self.stop_reason, self.drift = progress.seed, progress.stop_reason, progress.drift
        self.nfev, self.nit, self.noisy = log.calls, progress.iterations, log.noisy
        self.population = progress.population
        self._model = copy.copy(progress.model)

        self.best, self._front, is_feasible = answer(log)
        found = self.best if is_feasible else None
        self.codes = self.best.row if self.best else log.archive.champion()
        self.success = found is not None and progress.stop_reason != "outage"
        self.x: Point = self.space.decode(found.row) if found else None
        self.outcomes: dict[str, Any] = dict(found.outcomes) if found else {}
        self.repeats = found.repeats if found else 1
        self.fun: Any = self._by_objective(self.outcomes)
        self.spread: Any = self._by_objective(found.spreads if found else {})

    @property
    def message(self) -> str:
        return " ".join(message.sentences(self, self._log, self._progress))

    @property
    def remarks(self) -> list[str]:
        """The parts of the message, without the one that says that the run is not over."""
        return message.sentences(self, self._log, self._progress)[self.stop_reason is None :]

    @cached_property
    def model(self) -> Any:
        """The method's latest model. Before it has one, all values are equally likely."""
        model = Frequencies(self.space.sizes) if self._model is None else self._model
        if hasattr(model, "marginals"):
            model.names = self.space.names
        return model

    @cached_property
    def front(self) -> list[tuple[Point, dict[str, Any]]]:
        """The (point, outcomes) pairs that meet the limits and that no other dominates, by the first objective."""
        return [(self.space.decode(each.row), dict(each.outcomes)) for each in self.estimates]

    @cached_property
    def estimates(self) -> list[Estimate]:
        """For each point of the front, also the `spreads` of its outcomes and the number of `repeats` behind them."""
        if self._front or self.x is None or self.best is None:
            return self._front
        ties = [] if self.noisy else [value for _, value in self.top(self._stored) if value == self.fun]
        return self.leaders(max(len(ties), 1))

    @cached_property
    def failure_rate(self) -> tuple[int, int]:
        """How many of the best point's calls failed, and how many there were."""
        values = self._log.archive.values[self._log.rows_of(self.codes, self._stored)]
        return int(np.isnan(values).sum()), len(values)

    def evaluations(self, outcome: str | None = None) -> tuple[Codes, Floats, Ints]:
        """The rows, values and call numbers of the points still held. A result that was known has number 0.

        Args:
            outcome: The outcome whose values to give. By default, the first objective.
        """
        log, rows = self._log, self._log.archive.rows(until=self._stored)
        if outcome in (None, self.goal.objectives[0]):
            values = self.sign * log.scores(rows)[:, 0]
        else:
            given = [log.measurement(row).outcomes.get(str(outcome)) for row in rows.tolist()]
            if len(rows) and not any(isinstance(value, int | float) for value in given):
                raise ValueError(
                    f"no call gave a number for the outcome {outcome!r}{checks.suggestion(outcome, self.outcomes)}"
                )
            values = np.array([value if isinstance(value, int | float) else math.nan for value in given], float)
        return log.archive.points[rows], values, log.archive.numbers[rows]

    @cached_property
    def history(self) -> NDArray[np.void]:
        """A row a call, for `pandas.DataFrame`: its number, its value (NaN if it failed), each variable and outcome."""
        rows = self._log.archive.rows(until=self._stored)
        return history.table(self._log, rows[self._log.archive.numbers[rows] > 0])

    def top(self, k: int = 10) -> list[tuple[Point, float]]:
        """The k best different points that meet the limits, and their values. A repeated point has its mean.

        Under noise, a mean of few calls ranks lower than its value, and one better than `fun` is left out as luck.
        """
        rows, values, _ = self._ranking(k)
        return [(self.space.decode(row), value) for row, value in zip(rows, values, strict=True)]

    def leaders(self, k: int = 10) -> list[Estimate]:
        """The same points as `top`, with all of their outcomes, spreads and numbers of repeats."""
        rows, _, places = self._ranking(k)
        log, stored = self._log, self._stored
        others = [
            estimate(log, row, stored) if self.noisy or place < 0 else Estimate.of(row, [log.measurement(place)])
            for row, place in zip(rows[1:], places[1:], strict=True)
        ]
        return [self.best, *others] if rows and self.best else []

    def explain(self, outcome: str | None = None) -> Explanation:
        """Which choices mattered, which only work together, and which are free to change. It evaluates nothing.

        Args:
            outcome: The outcome to explain. By default, the first objective.
        """
        points, values, _ = self.evaluations(outcome)
        points, values = points[np.isfinite(values)], values[np.isfinite(values)]
        first, groups = distinct_rows(points)
        averages = group_means(values[:, None], first, groups)[:, 0]
        is_modelled = len(self.goal.columns) == 1 and outcome in (None, *self.goal.objectives) and not self.noisy
        terms = self._progress.terms if is_modelled else None
        terms = terms() if callable(terms) else terms
        return explain(self.space, points[first], averages, self.codes, self.goal.sign(outcome), terms)

    def _ranking(self, k: int) -> tuple[list[Codes], list[float], list[int]]:
        """The points, their values, and where in the archive each has a result."""
        if len(self.goal.objectives) > 1:
            raise ValueError("with several objectives no one order ranks the points; use result.front")
        if not checks.whole("k", k, 0) or self.x is None:
            return [], [], []
        table = means(self._log, self._stored)
        gains = table.scores[:, 0]
        listed = feasible(table.scores, 1) & (table.points != self.codes).any(axis=1) & (gains <= self.sign * self.fun)
        order = np.flatnonzero(listed)[np.argsort(-table.cautious[listed, 0], kind="stable")][: k - 1]
        values = (self.sign * gains[order]).tolist()
        return [self.codes, *table.points[order]], [self.fun, *values], [-1, *table.rows[order].tolist()]

    def _by_objective(self, numbers: dict[str, Any]) -> Any:
        values = tuple(float(numbers.get(name, math.nan)) for name in self.goal.objectives)
        return values if len(values) > 1 else values[0]

    def __getstate__(self) -> dict[str, Any]:
        space, log = copy.copy(self.space), copy.copy(self._log)
        space.tests = []  # often lambdas, which do not pickle, and a result has no use for them
        vars(space).pop("_repair", None)
        vars(space).pop("_program", None)
        log.space = space
        return vars(self) | {"space": space, "_log": log, "_progress": replace(self._progress, model=None)}

    def _facts(self) -> dict[str, object]:
        x = repr(self.x.tolist() if isinstance(self.x, np.ndarray) else self.x)
        x = x if len(x) <= 400 else f"{x[:400].rpartition(', ')[0]}, ...{x[-1]}"
        fun = ", ".join(f"{value:.10g}" for value in np.atleast_1d(self.fun))
        if self.repeats > 1:
            spread = ", ".join(f"{each:.3g}" for each in np.atleast_1d(self.spread))
            fun += f" (mean of {self.repeats} repeats, spread {spread})"
        facts = {"message": self.message, "success": self.success, "fun": fun, "x": x}
        if self.goal.named:
            facts["outcomes"] = f"{self.outcomes!r:.400}"
        if self._front:
            facts["front"] = f"{len(self._front):,} points"
        return facts | {"nfev": self.nfev, "nit": self.nit, "seed": self.seed}

    def __repr__(self) -> str:
        return "\n".join(f"{name:>8}: {value}" for name, value in self._facts().items())

    def _repr_html_(self) -> str:
        cell = '<td style="text-align: left">'
        rows = (
            f"<tr><th>{name}</th>{cell}{html.escape(str(value))}</td></tr>" for name, value in self._facts().items()
        )
        return f"<table>{''.join(rows)}</table>"
