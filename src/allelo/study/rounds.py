"""Rounds of measurements made elsewhere: asking a journalled run for a sheet, and telling it a filled one."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from allelo.arrays import Codes
from allelo.optimizer import settings
from allelo.optimizer.optimizer import check_width
from allelo.optimizer.run import Run
from allelo.ranking.goal import MissingOutcome
from allelo.study.cells import as_kept, readings
from allelo.study.digits import shown
from allelo.study.file import Study
from allelo.study.rows import Rows
from allelo.trials.events import PENDING, Entry
from allelo.trials.journal import Journal
from allelo.trials.measurement import Measurement

MOST_LISTED = 20  # rows in a message


@contextmanager
def resumed(study: Study, journal: Journal) -> Iterator[Run]:
    """The study's run. All that the block does is stored, or nothing."""
    given = {name: study.options.get(name) for name in ("budget", "target", "seed", "noisy")}
    fixed, options = settings.check(study.space, study.goal, study.options.get("method", "auto"), cache=True, **given)
    run = Run(study.space, study.goal, replace(fixed, repeats=False), options, journal, waiting=True)
    with journal.together():
        run.start_from([study.space.encode(x) for x in study.start])
        yield run
    run.write_summary()


def ask(run: Run, count: int, replicates: int) -> list[int]:
    """The numbers of new trials: `replicates` for each of up to `count` points."""
    count = int(min(count, run.search.room / replicates))
    if count <= 0:
        raise ValueError(f"the budget of {run.search.options.budget} is spent or pending; raise it in the study file")
    run.configure(width=check_width("--count", count, run.space, run.settings.method), generation=count)
    firsts = run.ask(count)
    if not firsts and run.search.stop_reason in (None, "exhausted"):
        raise ValueError("every allowed point has been measured or is pending; --pending prints those that wait")
    if not firsts:
        raise ValueError(run.result().message)
    numbers = []
    for first in firsts:
        numbers += [first, *(run.adopt(run.pending[first].points[0]) for _ in range(replicates - 1))]
    return numbers


class Round:
    """Every row is checked before any is stored. Telling the same sheet again changes nothing.

    Args:
        study, journal: The study, and its journal opened to write.
        correct: Whether a row may replace what was told before.
    """

    def __init__(self, study: Study, journal: Journal, correct: bool) -> None:
        self.study = study
        self.journal = journal
        self.correct = correct
        listed = [entry for entry in journal.entries if entry.state != "withdrawn"]
        self.trials = {entry.number: entry for entry in listed if entry.number is not None}
        self.by_point: dict[bytes, list[Entry]] = defaultdict(list)
        for entry in self.trials.values():
            if entry.point is not None:
                self.by_point[_key(shown(study.space, entry))].append(entry)
        self.claimed: set[int | None] = set()
        self.results: list[tuple[Entry | None, Codes | None, Measurement]] = []  # no entry: a row of the user's own
        self.counts: Counter[str] = Counter()  # of rows, by what became of them
        self.notes: dict[int, str] = {}  # by row: what its author may not expect

    def tell(self, path: Path, decimal: str | None) -> None:
        """Store a sheet."""
        units = self.journal.settings.get("units", {})  # a command's 95% is kept as 95, and a sheet's as 0.95
        in_percent = dict.fromkeys(units, False) | self.journal.settings.get("in_percent", {})
        rows = Rows(self.study, path, decimal, in_percent)
        faults = {}
        for line in rows.filled():
            try:
                take = self._take_trial if rows.trial(line) else self._take_own
                take(rows, line)
            except ValueError as error:
                faults[line] = str(error)
        if faults:
            raise ValueError(f"nothing of {path} was stored, because of {len(faults)} bad row(s):{by_row(faults)}")
        if self.results:
            with resumed(self.study, self.journal) as run:
                self._store(run)
            self.journal.set(in_percent=rows.in_percent, units=dict.fromkeys(rows.in_percent, "") | units)
        for line in rows.unmeasured():
            self.notes[line] = "it has no trial and no result, so it was left out"

    def _take_trial(self, rows: Rows, line: int) -> None:
        numbers = readings(rows.trial(line)).values()
        entry = next((self.trials[int(number)] for number in numbers if number in self.trials), None)
        if entry is None:
            advice = "leave that cell empty in a row of your own, and delete a row that is no experiment"
            raise ValueError(f"there is no trial {rows.trial(line)!r}; {advice}")
        if entry.number in self.claimed:
            raise ValueError(f"trial {entry.number} stands twice; clear the trial cell of a replicate")
        point = None if entry.point is None else rows.point(line, entry, trusting=self.correct)
        self._claim(line, entry, point, rows.outcomes(line))

    def _take_own(self, rows: Rows, line: int) -> None:
        """A row without a number may still be a trial that waits, or one that was told before."""
        outcomes = rows.outcomes(line)
        point = rows.point(line)
        unclaimed = [entry for entry in self.by_point[_key(point)] if entry.number not in self.claimed]
        fitting = [entry for entry in unclaimed if not self._contradicted(entry, outcomes)]
        fitting.sort(key=lambda entry: entry.measurement is None)
        if self.correct and not fitting and len(unclaimed) > 1:
            raise ValueError(f"write the trial to correct: {' or '.join(str(entry.number) for entry in unclaimed)}")
        if fitting or (self.correct and unclaimed):
            self._claim(line, (fitting or unclaimed)[0], point, outcomes)
            return
        if unclaimed:
            number = unclaimed[0].number
            self.notes[line] = f"it has the settings of trial {number}, so it counts as a replicate, not a correction"
        self._add(line, None, point, outcomes, "of your own")

    def _claim(self, line: int, entry: Entry, point: Codes | None, outcomes: dict[str, Any]) -> None:
        """`point` is None if the space no longer has the trial's point."""
        self.claimed.add(entry.number)
        finished = entry.state not in PENDING
        altered = point is not None and _key(point) != _key(shown(self.study.space, entry))
        conflict = self._contradicted(entry, outcomes) or ("has other settings" if altered and finished else None)
        if conflict and not self.correct:
            raise ValueError(f"trial {entry.number} already {conflict}; --correct replaces it")
        before = entry.measurement.outcomes if entry.measurement else {}
        if entry.state == "failed":
            before = dict.fromkeys(self.study.goal.names, math.nan) | before
        if not (conflict or altered) and all(_same(before.get(name), outcomes[name]) for name in outcomes):
            self.counts["told before"] += 1
            return
        kind = "corrected" if conflict else "updated" if finished else "new" + " (not as asked)" * altered
        moved = point is not None and entry.point is not None and _key(point) != _key(entry.point)
        kept = {name: value for name, value in before.items() if not _failed({name: value})}
        self._add(line, entry, point if moved else None, kept | outcomes, kind)

    def _contradicted(self, entry: Entry, outcomes: dict[str, Any]) -> str | None:
        """What the entry says that a row does not, if there is anything."""
        if entry.measurement is None:
            return None
        if entry.state == "failed" and not _failed(outcomes):
            return "is marked as failed"
        for name in self.study.goal.names:
            old = entry.measurement.outcomes.get(name)
            if isinstance(old, int | float) and name in outcomes and not _same(old, outcomes[name]):
                return f"has the {name} {old:.15g}"
        return None

    def _add(self, line: int, entry: Entry | None, point: Codes | None, outcomes: dict[str, Any], kind: str) -> None:
        missing = [name for name in self.study.goal.names if name not in outcomes and not _failed(outcomes)]
        if missing and entry and entry.state not in PENDING:
            raise ValueError(f"trial {entry.number} has no {missing[0]}; fill it in, or empty the whole row")
        if point is not None and not self.study.space.allows_one(point):
            kind += " (forbidden)"
            self.notes[line] = f"{self.study.space.breach(point)}, so its result is stored but not used"
        self.counts[kind + f" but waiting for {' and '.join(missing)}" * bool(missing)] += 1
        self.results.append((entry, point, Measurement(outcomes, "marked as failed" if _failed(outcomes) else None)))

    def _store(self, run: Run) -> None:
        corrections = {}
        for entry, point, measurement in self.results:
            number = entry.number if entry else run.adopt(point)  # type: ignore[arg-type]
            assert number is not None
            if entry and (point is not None or number not in run.pending):
                corrections[number] = measurement, point
                continue
            with suppress(MissingOutcome):  # the trial keeps what it has, and goes on waiting
                run.store(number, measurement)
                run.tell(number)
        if corrections:
            run.correct(corrections)


def by_row(texts: dict[int, str]) -> str:
    """A line for each of the first rows."""
    lines = [f"\n  row {line}: {texts[line]}" for line in sorted(texts)[:MOST_LISTED]]
    return "".join(lines) + f"\n  and {len(texts) - len(lines)} more" * (len(texts) > len(lines))


def _failed(outcomes: dict[str, Any]) -> bool:
    return any(isinstance(value, float) and math.isnan(value) for value in outcomes.values())


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=1e-14) or (math.isnan(old) and math.isnan(new))
    return bool(old == new)


def _key(point: Codes) -> bytes:
    """The same for points that differ only in digits that a spreadsheet drops."""
    return np.array([as_kept(entry) for entry in point.tolist()]).tobytes()
