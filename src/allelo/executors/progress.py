"""The progress bar."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich import console, progress  # slow to import, and most scripts show no bar

from allelo.optimizer.run import Run
from allelo.ranking.averages import mean
from allelo.ranking.fitness import INFEASIBLE
from allelo.trials.log import Log


@contextmanager
def progress_bar(run: Run, shown: bool) -> Iterator[Callable[[], None]]:
    """Gives a function to call whenever the run has moved on."""
    if not shown:
        yield lambda: None
        return
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn(), "{task.description}"
    with progress.Progress(*columns, console=console.Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("", total=run.search.options.budget)
        shown_at = 0.0

        def update(interval: float = 0.05) -> None:
            nonlocal shown_at
            if time.monotonic() - shown_at >= interval:
                shown_at = time.monotonic()
                bar.update(task, completed=run.search.log.calls, description=_standing(run.search.log))

        try:
            yield update
        finally:
            update(0)


def _standing(log: Log) -> str:
    if log.best == -math.inf:
        return ""
    if len(log.goal.objectives) > 1:
        return f"front of {len(log.front):,}"
    if log.fitness and log.best <= INFEASIBLE:
        return "no point meets the limits yet"
    best = mean([repeat.scores for repeat in log.verdict.repeats])[0] if log.verdict else log.best
    return f"best {log.goal.sign() * best:.8g}" + " (noisy)" * log.noisy
