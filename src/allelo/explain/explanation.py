"""The explanation of a run."""

import math
from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.explain import anova, statistics
from allelo.models.terms import Terms
from allelo.space import Space

SLIGHT = 0.02  # of the gap from a middling value to the best: a change this small leaves a choice free
MOST_CELLS = 100_000  # a larger table of the exact model counts for its interactions only


@dataclass(frozen=True, repr=False)
class Explanation:
    """Shares are of the variance over the whole space, as far as the evaluations show it.

    Attributes:
        importance: Each variable's share, largest first. An interaction's share is split among its variables.
        effects: For each variable, (value, effect) pairs: how far a value lies above the mean. NaN if never tried.
        interactions: The share of each pair of variables that interact, largest first.
        evidence: For each of those pairs, "proved" or "statistical".
        free: The variables of the best point that could each, alone, take these other values at next to no loss.
        notes: What the data cannot tell.
    """

    importance: dict[Any, float]
    effects: dict[Any, list[tuple[Any, float]]]
    interactions: dict[tuple[Any, Any], float]
    evidence: dict[tuple[Any, Any], str]
    free: dict[Any, list[Any]]
    notes: list[str]

    def __repr__(self) -> str:
        lines = [
            "Importance",
            *(f"  {share:6.1%}  {name}" for name, share in list(self.importance.items())[:10] if share),
        ]
        lines.append("Interactions" if self.interactions else "No interaction was found")
        for (a, b), share in list(self.interactions.items())[:10]:
            lines.append(f"  {share:6.1%}  {a} with {b} ({self.evidence[a, b]})")
        if self.free:
            lines.append(
                f"Free to change: {', '.join(map(str, list(self.free)[:10]))}" + ", ..." * (len(self.free) > 10)
            )
        return "\n".join(lines + self.notes)


def explain(space: Space, points: Codes, values: Floats, best: Codes, sign: float, terms: Terms | None) -> Explanation:
    """`values` have the user's sign, and each point stands once. `terms` is the exact model, if a run learned one."""
    points, values = points[np.isfinite(values)], values[np.isfinite(values)]
    if len(values) < 2 or values.min() == values.max():
        note = "The data cannot tell what matters: there are no two different values."
        return Explanation(dict.fromkeys(space.names, 0.0), {}, {}, {}, {}, [note])
    unit = float(abs(values).max())  # in which no square overflows
    notes, sizes, values = [], space.sizes.copy(), values / unit
    scale = (sign * values).max() - np.quantile(sign * values, 0.4)  # not the range, which one penalty would swell
    scopes = terms.by_scope() if terms else {}
    evidence = {pair: "proved" for scope in scopes for pair in combinations(scope, 2)}
    if terms and _predicts(terms, points, sign * values, unit):
        tables, error, spot = _tables(terms, sign / unit), 0.0, best
    else:
        sizes[[child for child, _, _ in space.conditions]] += 1  # being absent is one more value
        points, spot = (
            np.where(space.active(each), each, sizes - 1) if space.conditions else each for each in (points, best[None])
        )
        tables, pairs, error, tested = statistics.fit(points, values, sizes)
        spot, evidence = spot[0], dict.fromkeys(pairs, "statistical") | evidence
        notes += _doubts(tested, error / values.std(), len(values))

    parts = anova.components(tables)
    total = sum(part.var() for part in parts.values()) or 1.0
    importance, strength = np.zeros(len(space)), defaultdict[tuple[int, ...], float](float)
    for scope, part in parts.items():
        importance[list(scope)] += part.var() / total / len(scope)
        for pair in combinations(scope, 2):
            strength[pair] += float(part.var() / total)
    counts = [np.bincount(column, minlength=size) for column, size in zip(points.T, sizes, strict=True)]
    if untried := sum(int((count[:size] == 0).sum()) for count, size in zip(counts, space.sizes, strict=True)):
        notes.append(f"{untried:,} values were never tried with success, so the data cannot tell their effects.")

    changes, names, effects, free = anova.changes_at(tables, spot, sizes.tolist()), space.names, {}, {}
    doubts = [2 * error / np.sqrt(np.maximum(count, 1)) for count in counts]
    _use_neighbours(changes, doubts, points, values, spot)
    for i, choices in enumerate(space.choices):
        effect = np.where(counts[i] > 0, unit * parts.get((i,), 0.0), math.nan)
        effects[names[i]] = list(zip(choices.values, effect.tolist(), strict=False))
        harmless = np.flatnonzero((counts[i] > 0) & (doubts[i] - sign * changes[i] <= SLIGHT * scale + 1e-14)).tolist()
        if spot[i] < space.sizes[i] and (
            others := [choices.values[j] for j in harmless if j != spot[i] and j < space.sizes[i]]
        ):
            free[names[i]] = others
    ranked = sorted(evidence, key=lambda pair: -strength[pair])
    return Explanation(
        importance={names[i]: float(importance[i]) for i in np.argsort(-importance, kind="stable").tolist()},
        effects=effects,
        interactions={(names[a], names[b]): strength[a, b] for a, b in ranked},
        evidence={(names[a], names[b]): evidence[a, b] for a, b in ranked},
        free=free,
        notes=notes,
    )


def _predicts(terms: Terms, points: Codes, values: Floats, unit: float) -> bool:
    rows = np.linspace(0, len(values) - 1, min(len(values), 1000)).astype(int)
    errors = abs(values[rows] - [terms.predict(points[row]) / unit for row in rows])
    return bool(np.mean(errors <= 1e-3 * values.std()) >= 0.5 and errors.std() < values.std() / 2)


def _tables(terms: Terms, factor: float) -> anova.Tables:
    return {
        scope: factor * terms.dense(scope, entries)
        for scope, entries in terms.by_scope().items()
        if terms.sizes[list(scope)].prod(dtype=float) <= MOST_CELLS
    }


def _use_neighbours(changes: list[Floats], doubts: list[Floats], points: Codes, values: Floats, best: Codes) -> None:
    """A point one change from the best overrules the model if it ties exactly, or if the model is surely wrong."""
    distances = (points != best).sum(axis=1)
    for top in values[distances == 0]:
        for point, value in zip(points[distances == 1], values[distances == 1], strict=True):
            i = int((point != best).argmax())
            if value == top or doubts[i][point[i]] == 0 or not np.isfinite(doubts[i][point[i]]):
                changes[i][point[i]], doubts[i][point[i]] = value - top, 0


def _doubts(tested: bool, unexplained: float, count: int) -> list[str]:
    if not tested:
        return [f"The data cannot tell which variables interact: {count:,} points are too few, or the values too many."]
    if unexplained > 0.9:
        return ["The data cannot tell what matters: the choices explain next to none of the variation."]
    if unexplained > 0.3:
        return [f"{unexplained**2:.0%} of the variation is noise or interactions that the data cannot tell."]
    return []
