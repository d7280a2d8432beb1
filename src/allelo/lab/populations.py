"""How good and how varied a run's population is, generation by generation."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import entr

from allelo import checks
from allelo.arrays import Floats, starts
from allelo.lab.runs import JudgedRun, Row, with_target
from allelo.lab.tasks import Workers, tabulate
from allelo.methods.method import Method
from allelo.models.model import shares
from allelo.optimizer.result import Result


def generations(
    problem: Any, method: str | Method, runs: int = 1, *, seed: int = 0, workers: Workers = None, **options: Any
) -> pd.DataFrame:
    """A row for each run and iteration, with these columns besides. Values are without noise.

    - `evaluations` and `best`: the calls so far, and the best value among them.
    - `mean` and `spread`: the mean and the standard deviation of the population's values. NaN if there is none.
    - `entropy`: the mean entropy of a variable in the model, in bits.
    - `diversity`: the share of the variables in which two different members of the population differ, on average.
      Without a population, it is that of two samples of the model's frequencies.

    Args:
        problem, method, runs, seed, workers, options: As for `repeat`.
    """
    return tabulate(partial(_generations, problem, method, with_target(problem, options)), runs, seed, workers)


def marginals(model: Any) -> Floats:
    """The frequencies of a built-in model or of a user's, end to end."""
    if hasattr(model, "marginals"):
        return np.asarray(model.marginals())
    checks.has("the model", model, "frequencies")
    return np.concatenate(list(model.frequencies))


def _generations(problem: Any, method: str | Method, options: Row, seed: int) -> pd.DataFrame:
    run = JudgedRun(problem, seed)
    rows: list[Row] = []
    run.finish(method, callback=lambda state: rows.append(_row(run, state)), **options)
    return pd.DataFrame(rows, columns=["iteration", "evaluations", "best", "mean", "spread", "entropy", "diversity"])


def _row(run: JudgedRun, state: Result) -> Row:
    n = len(state.space)
    row: Row = {"iteration": state.nit, "evaluations": state.nfev, "best": run.best(state)}
    if state.population is None:
        p = marginals(state.model)
        row["diversity"] = 1 - p @ p / n
    else:
        points, values = state.population
        if run.noise_free:
            values = np.array([run.noise_free(state.space.decode(point)) for point in points])
        succeeded = pd.Series(values[values > -np.inf])
        p = shares(points, starts(state.space.sizes))
        row["mean"] = succeeded.mean()
        row["spread"] = succeeded.std()
        row["diversity"] = (1 - p @ p / n) * len(points) / max(len(points) - 1, 1)
        if hasattr(state.model, "marginals") or hasattr(state.model, "frequencies"):
            p = marginals(state.model)
    return row | {"entropy": entr(p).sum() / np.log(2) / n}
