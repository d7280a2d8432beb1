"""Summaries of the lab's tables. A time is censored if its run ended first, so that only a lower bound is known."""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats

from allelo import checks
from allelo.lab.runs import Row

type Keys = str | Sequence[str]
RESAMPLES = 2000
# For each column of times: the one that says whether the time was observed, and the one with its lower bound.
CENSORING = {
    "time": ("left", "watched"),
    "evaluations": ("solved", "evaluations"),
    "iterations": ("solved", "iterations"),
}


def summarize(table: pd.DataFrame, column: str, by: Keys = (), confidence: float = 0.95) -> pd.DataFrame:
    """A row a group: a column's `mean`, an interval from `low` to `high`, the `count`, and how many are `censored`.

    The interval is Student's for numbers, and Wilson's for shares of true. Where drift times or the run times of
    unsolved runs are censored, the mean is only a lower bound and `high` is infinite. Where other values are missing,
    there is no mean. Both come with a warning.

    Args:
        table: Any table.
        column: The name of the column to summarise.
        by: The name of a column to group by, or a list of names.
        confidence: The chance that the interval holds the true mean.
    """
    checks.real("confidence", confidence, 0, 1)
    summaries = []
    for key, rows in groups(table, by, column):
        values = rows[column]
        censored = values.isna()
        observed, bound = CENSORING.get(column, (None, None))
        if observed in rows and bound in rows:
            censored = ~rows[observed].astype(bool)
            values = values.mask(censored, rows[bound])
        summary = mean_with_interval(values, confidence) | {"count": len(rows), "censored": int(censored.sum())}
        summaries.append(key | summary | ({"high": math.inf} if censored.any() else {}))
    if count := sum(summary["censored"] for summary in summaries):
        message = f"{count:,} of the {len(table):,} values of {column!r} are censored or missing"
        warnings.warn(f"{message}, so the mean is at best a lower bound", stacklevel=2)
    return pd.DataFrame(summaries)


def mean_with_interval(values: pd.Series[float], confidence: float = 0.95) -> Row:
    mean = values.mean(skipna=False)
    if pd.api.types.is_bool_dtype(values):
        low, high = stats.binomtest(int(values.sum()), len(values)).proportion_ci(confidence, "wilson")
        return {"mean": mean, "low": low, "high": high}
    half = stats.t.ppf((1 + confidence) / 2, len(values) - 1) * values.sem()
    return {"mean": mean, "low": mean - half, "high": mean + half}


def expected_running_time(table: pd.DataFrame, by: Keys = (), confidence: float = 0.95) -> pd.DataFrame:
    """A row a group: the `ert`, a bootstrap interval from `low` to `high`, and the numbers of `runs` and of `solved`.

    The expected running time (ERT) is the evaluations of all runs, solved or not, over the number of solved ones. That
    is what a solution costs if unsolved runs are restarted. It is infinite if no run was solved.

    Args:
        table: A table of `repeat` or `grid`.
        by, confidence: As for `summarize`.
    """
    tail = (1 - checks.real("confidence", confidence, 0, 1)) / 2
    summaries = []
    for key, rows in groups(table, by, "solved", "evaluations"):
        evaluations = rows["evaluations"].to_numpy(float)
        solved = rows["solved"].to_numpy(bool)
        picks = np.random.default_rng(0).integers(len(rows), size=(RESAMPLES, len(rows)))
        with np.errstate(divide="ignore"):
            ert = evaluations.sum() / solved.sum()
            resampled = evaluations[picks].sum(axis=1) / solved[picks].sum(axis=1)
        low, high = np.quantile(resampled, [tail, 1 - tail], method="inverted_cdf")
        if not solved.any():  # the runs still bound the rate of success, as for a Poisson count of 0
            low = evaluations.sum() / -np.log(tail)
        summaries.append(key | {"ert": ert, "low": low, "high": high, "runs": len(rows), "solved": int(solved.sum())})
    return pd.DataFrame(summaries)


def ecdf(table: pd.DataFrame, by: Keys = ()) -> pd.DataFrame:
    """The empirical distribution of run times: the `share` of runs that is solved within so many `evaluations`.

    It is Kaplan and Meier's estimate: an unsolved run counts for as long as it ran, and says nothing beyond. So the
    share need not reach 1, and runs may have different budgets.

    Args:
        table: A table of `repeat` or `grid`.
        by: As for `summarize`.
    """
    steps = []
    for key, rows in groups(table, by, "solved", "evaluations"):
        times = stats.CensoredData.right_censored(rows["evaluations"], ~rows["solved"].to_numpy(bool))
        curve = stats.ecdf(times).cdf
        for evaluations, share in zip(curve.quantiles, curve.probabilities, strict=True):
            steps.append(key | {"evaluations": int(evaluations), "share": share})
    return pd.DataFrame(steps)


def groups(table: pd.DataFrame, by: Keys, *needed: str) -> Iterator[tuple[Row, pd.DataFrame]]:
    """Each group's key and rows, in the order of the table. None is a key like any other."""
    keys = [by] if isinstance(by, str) else list(by)
    for name in (*keys, *needed):
        if name not in table:
            raise ValueError(f"the table has no column {name!r}{checks.suggestion(name, table.columns)}")
    for _, rows in table.groupby(keys, sort=False, dropna=False, observed=True) if keys else [((), table)]:
        yield {key: rows[key].iloc[0] for key in keys}, rows
