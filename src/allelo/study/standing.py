"""What a journal says so far: as facts, as text, and as a table."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from allelo.arrays import Codes
from allelo.optimizer.answer import Estimate
from allelo.optimizer.history import beside
from allelo.optimizer.result import Result
from allelo.optimizer.stored import forbidden_steps
from allelo.space import Space
from allelo.trials.events import PENDING, Entry
from allelo.trials.journal import Journal
from allelo.trials.measurement import as_json

MOST_ROWS = 40  # of a front in a terminal


def facts(journal: Journal, result: Result) -> dict[str, Any]:
    """What `status --json` prints."""
    states = Counter(entry.state for entry in journal.entries if entry.number is not None)
    front = [
        {
            "x": result.space.decode(each.row),
            "outcomes": each.outcomes,
            "spreads": each.spreads,
            "repeats": each.repeats,
        }
        for each in (result.estimates if len(result.goal.objectives) > 1 else [])
    ]
    return {
        "x": result.x,
        "fun": None if result.x is None else result.fun,
        "outcomes": result.outcomes,
        "noisy": result.noisy,
        "repeats": result.repeats,
        "spread": result.spread,
        "front": front,
        "nfev": result.nfev,
        "failed": states["failed"],
        "pending": sum(states[state] for state in PENDING),
        "stop_reason": result.stop_reason,
        "message": " ".join(remarks(journal, result)),
    }


def remarks(journal: Journal, result: Result) -> list[str]:
    """Why the run ended, and what there is to know of its answer."""
    text = list(result.remarks)
    errors = [entry.measurement.error for entry in journal.entries if entry.state == "withdrawn" and entry.measurement]
    if result.stop_reason == "outage" and errors and errors[-1] and not any(errors[-1] in each for each in text):
        text.append(f"The outage's last failure: {errors[-1]}")
    for name in result.goal.names:
        results = (each.measurement for each in journal.entries if each.measurement and not each.measurement.error)
        if count := sum(name not in each.outcomes for each in results):
            text.append(f"{count:,} results have no {name}, so they are not ranked; `allelo export` lists them.")
    return text


def counts(known: dict[str, Any]) -> str:
    return f"{known['nfev']:,} evaluations, of which {known['failed']:,} failed; {known['pending']:,} pending"


def best_lines(result: Result) -> Iterator[str]:
    """The best point, or with several objectives the front and its balanced point."""
    if result.x is None or result.best is None:
        return
    if len(result.goal.objectives) > 1:
        yield from _front_lines(result)
        yield "The most balanced point of the front:"
    for name, value in settings(result.space, result.codes).items():
        if not isinstance(value, str) or value:
            yield f"  {name} = {json.dumps(as_json(value, strict=True), ensure_ascii=False)}"
    for name in outcome_names(result, [result.best]):
        is_the_objective = (name,) == result.goal.objectives
        yield f"{'Best ' * is_the_objective}{name}: {measured(result.best, name, 10)}" + _calls(result.best, name)


def settings(space: Space, row: Codes) -> dict[Any, Any]:
    x = space.by_name(row)
    return {column: x[name] for name, column in zip(space.names, space.columns, strict=True) if name in x}


def outcome_names(result: Result, estimates: list[Estimate]) -> list[str]:
    """First those that are optimised or limited."""
    return list(dict.fromkeys([*result.goal.names, *(name for each in estimates for name in each.outcomes)]))


def measured(estimate: Estimate, name: str, digits: int = 6) -> str:
    """An outcome, with its standard deviation if it is a mean of values that vary."""
    spread = estimate.spreads.get(name, 0)
    value = estimate.outcomes.get(name, "")
    if not 0 < spread < math.inf:
        return short(value, digits)
    decimals = 1 - math.floor(math.log10(spread))  # two digits of the spread
    return f"{short(round(value, decimals), 12)} ± {short(round(spread, decimals))}"


def short(value: Any, digits: int = 6) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10**digits <= abs(value) < 1e15 else f"{value:.{digits}g}"
    text = value if isinstance(value, str) else json.dumps(as_json(value, strict=True), ensure_ascii=False)
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= 200 else f"{text[:200]}…"


def evaluations(journal: Journal) -> Iterator[list[Any]]:
    """A header, then every result, also those with a value that the space no longer has."""
    space, goal = journal.space, journal.goal
    results = [(each, each.measurement) for each in journal.entries if each.measurement and each.state != "withdrawn"]
    outcomes = list(dict.fromkeys([*goal.names, *(name for _, each in results for name in each.outcomes)]))
    named = list(space.columns)
    for name in outcomes:
        named.append(beside(name, named))
    trial, seconds, error = (beside(name, named) for name in ("trial", "seconds", "error"))
    forbidden = forbidden_steps(journal)
    yield [trial, *named, seconds, error]
    for entry, measurement in results:
        values = {name: value for name, value in measurement.outcomes.items() if value == value}  # without NaN
        if measurement.error:
            values = dict.fromkeys(goal.names, "failed") | values
        x = journal.values(entry)
        cells = [*map(x.get, space.names), *map(values.get, outcomes)]
        yield [entry.number, *cells, measurement.seconds, measurement.error or _caveat(entry, forbidden)]


def _caveat(entry: Entry, forbidden: set[int]) -> str | None:
    if entry.point is None:
        return "not used: it has a value that the space no longer has"
    if entry.step in forbidden:
        return "not used: it breaks a constraint"
    if entry.state == "stale":
        return "set aside: the objective has changed since"
    return "an outcome is missing" if entry.state in PENDING else None


def _calls(estimate: Estimate, name: str) -> str:
    return f" (mean and standard deviation of {estimate.repeats} calls)" if estimate.spreads.get(name, 0) > 0 else ""


def _front_lines(result: Result) -> Iterator[str]:
    front = result.estimates
    shown = front[:: math.ceil(len(front) / MOST_ROWS)]
    some = f"; these are {len(shown)} of them, and --json gives all" if len(shown) < len(front) else ""
    yield f"The front has {len(front):,} point{'s' * (len(front) > 1)}{some}:"
    names = result.goal.names
    table = [[*names, *["calls"] * result.noisy, "settings"]]
    for each in shown:
        pairs = (f"{name}={short(value, 4)}" for name, value in settings(result.space, each.row).items() if value != "")
        table.append([*(measured(each, name) for name in names), *[str(each.repeats)] * result.noisy, " ".join(pairs)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for *numbers, text in table:
        yield "  ".join(["", *map(str.rjust, numbers, widths, strict=False), text])
