"""From a journal's entries to results in memory. It runs no method, so a look at a journal is quick."""

import secrets
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from allelo.arrays import Codes, code_type
from allelo.optimizer.result import Progress, Result
from allelo.ranking.goal import Goal, MissingOutcome
from allelo.trials.events import FINISHED, Entry
from allelo.trials.journal import Journal, PathLike
from allelo.trials.log import Log
from allelo.trials.measurement import Measurement
lazy from allelo.methods.factors.terms import Terms  # it needs Numba, which is slow to import

type Learn = Callable[[Codes, Measurement, bool, str | None], object]  # a point, its result, if it was a call, and why


def load(path: PathLike) -> Result:
    """The result of a journalled run, also while it goes on. It changes no file.

    Args:
        path: The journal. A choice that is no plain value, such as a class, comes back as the text of its repr.
    """
    if not Path(path).is_file():
        raise FileNotFoundError(f"there is no journal {path}")
    with Journal(path) as journal:
        return result_of(journal)


def result_of(journal: Journal) -> Result:
    """Under the journal's present space and goal."""
    space, settings = journal.space, journal.settings
    log = Log(space, journal.goal, cache=False, may_compile=False)
    log.noisy = bool(settings.get("noisy"))
    log.watches_noise = settings.get("noisy") is None
    restore(log, journal.entries, log.learn, forbidden_steps(journal))
    states = [entry.state for entry in journal.entries]
    errors = [entry.measurement.error for entry in journal.entries if entry.measurement and entry.measurement.error]
    log.last_error = errors[-1] if errors else log.last_error
    progress = Progress(
        seed=settings.get("seed"),
        stop_reason=settings.get("stop_reason"),
        terms=partial(_terms, space.sizes, settings["terms"]) if _has_terms(journal) else None,
        pending=states.count("waiting"),
        checked=settings.get("noisy") is not False,
        stale=states.count("stale"),
    )
    return Result(log, progress)


def restore(log: Log, entries: list[Entry], learn: Learn, forbidden: set[int] | None = None) -> None:
    """Each finished trial counts against the budget, also if the present space or goal has no use for it."""
    for entry in entries:
        if entry.state in FINISHED and forbidden and entry.step in forbidden:
            log.leave_out(called=entry.number is not None)
        elif entry.state in FINISHED and entry.point is not None and entry.measurement and fits(entry, log.goal):
            learn(entry.point, entry.measurement, entry.number is not None, entry.purpose)
        elif entry.state in (*FINISHED, "stale"):
            log.count(int(entry.number is not None))
            log.outside += entry.point is None


def fits(entry: Entry, goal: Goal) -> bool:
    """Whether it has a result, with every outcome that the goal needs."""
    try:
        return entry.measurement is not None and len(goal.scores(entry.measurement.outcomes)) > 0
    except MissingOutcome:
        return False


def seed(given: int | None, journal: Journal | None) -> int:
    remembered = journal.settings.get("seed") if journal else None
    return next(each for each in (given, remembered, secrets.randbits(32)) if each is not None)


def summarize(journal: Journal, stop_reason: str | None, terms: Any) -> None:
    journal.set(stop_reason=stop_reason)
    if terms is not None and terms.count:
        cells = list(map(list, terms.listed()))
        weights = terms.table.weights[: terms.count].tolist()
        model = {"anchor": terms.anchor.tolist(), "base": terms.base, "cells": cells, "weights": weights}
        journal.set(terms=model | {"layout": journal.layout_id, "goal": journal.goal.to_json()})


def note_forbidden(journal: Journal) -> None:
    """A journal holds no constraints, so it lists the results that break them, for readers without the space."""
    journal.set(forbidden=_forbidden(journal))


def forbidden_steps(journal: Journal) -> set[int]:
    """Those of the entries whose points break a constraint."""
    return set(_forbidden(journal) if journal.has_own_space else journal.settings.get("forbidden", []))


def _forbidden(journal: Journal) -> list[int]:
    space = journal.space
    listed = [entry for entry in journal.entries if entry.point is not None] if space.sums or space.tests else []
    allowed = space.allows(np.array([entry.point for entry in listed], space.dtype).reshape(-1, len(space)))
    return [entry.step for entry, is_allowed in zip(listed, allowed.tolist(), strict=True) if not is_allowed]


def _has_terms(journal: Journal) -> bool:
    terms = journal.settings.get("terms")
    is_current = terms and terms["layout"] == journal.layout_id and terms["goal"] == journal.goal.to_json()
    return bool(is_current) and not any(entry.state == "stale" for entry in journal.entries)


def _terms(sizes: Any, model: dict[str, Any]) -> Any:
    terms = Terms(sizes, np.array(model["anchor"], code_type(sizes)), model["base"])
    for cells, weight in zip(model["cells"], model["weights"], strict=True):
        terms.add(tuple(cells), weight)
    return terms
