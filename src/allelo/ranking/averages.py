"""Means and spreads of scores. Equal scores keep every digit, and the largest floats do not overflow."""

from collections.abc import Sequence

import numpy as np

from allelo.arrays import Floats, Ints
from allelo.ranking.fitness import HUGE


@np.errstate(invalid="ignore", over="ignore")
def group_means(scores: Floats, first: Ints, groups: Ints) -> Floats:
    """The mean row of each group. `first` has the first row of each group, and `groups` the group of each row."""
    origins = np.where(np.isfinite(scores[first]), scores[first], 0)
    counts = np.bincount(groups)[groups, None]
    shares = scores / counts - origins[groups] / counts
    return np.asarray(origins + np.transpose([np.bincount(groups, column, len(first)) for column in shares.T]))


def mean(scores: list[Floats] | Floats) -> Floats:
    """That of each column, or of a list of numbers."""
    rows = np.array(scores, float)
    one_group = np.zeros(len(rows), np.int64)
    return group_means(rows.reshape(len(rows), -1), one_group[:1], one_group).reshape(rows.shape[1:])


def spread(scores: list[Floats] | Floats) -> Floats:
    """The standard deviation of each column, or NaN for a single row."""
    return spread_within([scores]) if len(scores) > 1 else np.full(np.shape(scores)[1:], np.nan)


@np.errstate(over="ignore")
def pooled_spread(residuals: Floats, groups: int) -> Floats:
    """The standard deviation of each column, from the residuals around the means of some groups."""
    return np.asarray(np.hypot.reduce(residuals, axis=0, initial=0) / np.sqrt(max(len(residuals) - groups, 1)))


@np.errstate(invalid="ignore", over="ignore")
def spread_within(groups: Sequence[list[Floats] | Floats]) -> Floats:
    """The standard deviation of each column around the mean of its group."""
    return pooled_spread(np.concatenate([np.array(each) - mean(each) for each in groups]), len(groups))


def lower_fence(values: Floats) -> float:
    """As far below the upper quartile as the best value is above it. Little of a normal sample lies below that."""
    quartile = float(np.quantile(values, 0.75, method="lower"))
    return quartile - (float(values.max()) - quartile)


def units(scores: Floats) -> Floats:
    """A typical deviation of each column, so that no outcome's unit matters. A few huge penalties do not move it."""
    usable = scores[~np.isnan(scores[:, 0])].clip(-HUGE, HUGE)
    if not len(usable):
        return np.ones(scores.shape[1])
    deviations = abs(usable - np.median(usable, axis=0)).T
    return np.array([np.median(column[column > 0]) if column.any() else 1 for column in deviations])
