"""Finds interactions by regression on the values.

Selection correlates variables that do not interact, so how often values occur together is no evidence.
A pair counts only if its joint table explains values that all main effects and the other pairs cannot.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse, stats
from scipy.sparse.linalg import lsqr

from allelo.arrays import Codes, Floats, Ints, starts
from allelo.explain.anova import Tables

FALSE_DISCOVERIES = 0.05
MOST_CELLS, MOST_ROWS = 1500, 6000  # of the design in which pairs are tested
MOST_PAIRS, MOST_PAIR_CELLS, SHORTLIST = 40, 150, 12
MOST_WORK = 2 * 10**8  # entries of the design times iterations in one solution
SPARE_ROWS = 20  # beyond the number of coefficients, for any test to be made

Pair = tuple[int, int]


class Fit(NamedTuple):
    tables: Tables
    pairs: list[Pair]
    error: float  # the standard deviation of what is left; infinite if the data cannot tell
    tested: bool


def fit(points: Codes, values: Floats, sizes: Ints) -> Fit:
    order, values = np.random.default_rng(0).permutation(len(values)), values - values.mean()
    found = _significant_pairs(points[order[:MOST_ROWS]], values[order[:MOST_ROWS]], sizes)
    pairs = found or []
    rows = order[: max(MOST_ROWS, 3_000_000 // (len(sizes) + len(pairs)))]
    points, values = points[rows], values[rows]
    shapes = {scope: tuple(sizes[list(scope)]) for scope in [*((i,) for i in range(len(sizes))), *pairs]}
    offsets = starts(np.array([math.prod(shape) for shape in shapes.values()]))
    joint = (points[:, a].astype(np.int32) * np.int32(sizes[b]) + points[:, b] for a, b in pairs)
    design = _one_hot(np.column_stack([points, *joint]), offsets)
    seen = np.ones(len(rows)) @ design > 0
    design = design if seen.all() else design[:, seen]  # in a wide space, most cells were never tried
    spare = len(values) - seen.sum() + len(shapes) + sum(sizes[a] + sizes[b] - 2 for a, b in pairs) - 1
    error, damping = np.inf, 0.2
    if spare >= SPARE_ROWS / 2:
        residuals = values - design @ _solve(design, values, 0)
        error = float(np.sqrt(residuals @ residuals / spare))
        # The less the tables explain, the more a rarely tried value is drawn towards no effect.
        damping = min(error / (values.std() or 1), 1.0)
    weights, tables = np.zeros(len(seen)), {}
    weights[seen] = _solve(design, values, damping)
    for (scope, shape), (start, stop) in zip(shapes.items(), pairwise(offsets), strict=True):
        table, tried = weights[start:stop], seen[start:stop]
        tables[scope] = np.where(tried, table, table[tried].mean()).reshape(shape)
    return Fit(tables, pairs, error, found is not None)


def _solve(design: sparse.csr_array, values: Floats, damping: float) -> Floats:
    iterations = min(max(MOST_WORK // design.nnz, 15), 300)
    return np.asarray(lsqr(design, values, damp=damping, atol=1e-10, btol=1e-10, iter_lim=iterations)[0])


def _significant_pairs(points: Codes, values: Floats, sizes: Ints) -> list[Pair] | None:
    """Add the most significant pair while there is one, then drop those that later ones explain. None: too few data."""
    if len(sizes) > MOST_CELLS:
        return None
    levels = np.array([np.unique(column, return_inverse=True)[1] for column in points.T]).T
    kinds = levels.max(axis=0) + 1
    if kinds.sum() > MOST_CELLS or (kinds - 1).sum() + SPARE_ROWS > len(values):
        return None
    offsets, varied = starts(kinds), int((kinds > 1).sum())
    hot, count = _one_hot(levels, offsets).toarray(), max(varied * (varied - 1) // 2, 1)
    level = FALSE_DISCOVERIES / count / (np.log(count) + 2)  # as for a first discovery by Benjamini and Yekutieli
    main, together, chosen = _basis(hot), hot.T @ hot, list[Pair]()

    def beyond_main(pair: Pair) -> Floats:
        a, b = (hot[:, offsets[i] + 1 : offsets[i + 1]] for i in pair)
        return _without(main, (a[:, :, None] * b[:, None, :]).reshape(len(hot), -1))

    def p_value(pair: Pair, others: Floats) -> float:
        extra = _basis(_without(others, beyond_main(pair)))
        return _p_value(extra, _without(others, left), len(values) - main.shape[1] - others.shape[1])

    def basis_of(pairs: list[Pair]) -> Floats:
        return _basis(np.hstack([np.empty((len(values), 0)), *map(beyond_main, pairs)]))

    left, floor = _without(main, values), 1e-5 * values.std()  # less than this is rounding
    while len(chosen) < MOST_PAIRS and (residuals := _without(others := basis_of(chosen), left)).std() > floor:
        shortlist = [
            pair
            for pair in _promising(hot, together, residuals, offsets, SHORTLIST + len(chosen))
            if pair not in chosen
        ]
        p, pair = min(((p_value(pair, others), pair) for pair in shortlist), default=(1.0, (0, 0)))
        if p > level:
            break
        chosen.append(pair)
    for pair in chosen[::-1]:
        others = basis_of([other for other in chosen if other != pair])
        if _without(others, left).std() <= floor or p_value(pair, others) > level:
            chosen.remove(pair)
    return chosen


def _promising(hot: Floats, together: Floats, residuals: Floats, offsets: Ints, count: int) -> list[Pair]:
    """The pairs whose cells hold the most of the residuals, by a rough score that is quick for all pairs at once."""
    squares = ((hot.T * residuals) @ hot) ** 2 / np.maximum(together, 1) / residuals.var()
    explained = np.add.reduceat(np.add.reduceat(squares, offsets[:-1], axis=0), offsets[:-1], axis=1)
    freedom = np.triu(np.outer(np.diff(offsets) - 1, np.diff(offsets) - 1), 1)
    a, b = np.nonzero((freedom > 0) & (freedom <= MOST_PAIR_CELLS))
    best = np.argsort(-(explained[a, b] - freedom[a, b]) / np.sqrt(freedom[a, b]))[:count]
    return list(zip(a[best].tolist(), b[best].tolist(), strict=True))


def _p_value(extra: Floats, residuals: Floats, freedom: int) -> float:
    """An F test of some further columns, which must also hold if the errors are larger where those columns are."""
    added, effects = extra.shape[1], extra.T @ residuals
    if not added or freedom - added < SPARE_ROWS / 2:
        return 1.0
    rest, leverage = residuals - extra @ effects, (extra**2).sum(axis=1)
    if leverage.max() > 0.99 and added == 1:  # a single point, which any outlier would do for
        return 1.0
    overall = rest @ rest / (freedom - added)
    local = leverage @ (rest / np.maximum(1 - leverage, 0.01)) ** 2 / added * len(rest) / (freedom - added)
    return float(stats.f.sf(effects @ effects / added / max(overall, local, 1e-300), added, freedom - added))


def _one_hot(cells: Ints, offsets: Ints) -> sparse.csr_array:
    columns = np.add(cells, offsets[:-1], dtype=np.int32).ravel()
    starts_of_rows = np.arange(len(cells) + 1, dtype=np.int32) * cells.shape[1]
    return sparse.csr_array((np.ones(cells.size), columns, starts_of_rows), (len(cells), offsets[-1]))


def _basis(columns: Floats) -> Floats:
    """Orthonormal columns with the same span. The columns come from zeros and ones, so the cutoff can be absolute."""
    squares, directions = np.linalg.eigh(columns.T @ columns)
    return np.asarray(columns @ (directions[:, squares > 1e-6] / np.sqrt(squares[squares > 1e-6])))


def _without(basis: Floats, columns: Floats) -> Floats:
    return np.asarray(columns - basis @ (basis.T @ columns))
