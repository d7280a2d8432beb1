"""A run, which a journal lets outlive its process. Every interface is a client of this."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from allelo.arrays import Codes
from allelo.optimizer import stored
from allelo.optimizer.change import ChangeWatch
from allelo.optimizer.numbered import Diverged, NumberedSearch
from allelo.optimizer.result import Progress, Result
from allelo.optimizer.search import Handout, Search
from allelo.optimizer.settings import Options, Settings
from allelo.ranking.goal import Goal, MissingOutcome
from allelo.space import Space
from allelo.trials.events import PENDING, Entry, Event, entries
from allelo.trials.journal import Journal
from allelo.trials.measurement import Measurement


class Run:
    """Each change of state is an event, which the journal keeps. Resuming applies the events again.

    If the method then asks for other points, it restarts with the stored results as known ones.

    Args:
        waiting: Trials wait for a user to tell them, perhaps in another process. Otherwise an executor runs them.
        first_number: That of the first trial.
    """

    def __init__(
        self,
        space: Space,
        goal: Goal,
        settings: Settings,
        options: Options,
        journal: Journal | None = None,
        waiting: bool = False,
        first_number: int = 1,
    ) -> None:
        self.space, self.goal, self.journal, self.waiting = space, goal, journal, waiting
        self.settings = replace(settings, seed=stored.seed(settings.seed, journal))
        self.next_number = first_number
        self._wanted_starts: list[Codes] = []
        self._forbidden_changed = True  # the constraints may not be those of the last run
        self._begin([], options, salt=0)
        if journal:
            numbers = [entry.number for entry in journal.entries if entry.number is not None]
            self.next_number = max(numbers, default=first_number - 1) + 1
            journal.set(seed=self.settings.seed, noisy=settings.looks_for_noise and settings.noisy, stop_reason=None)
            self._resume(journal, options)
        self._change = ChangeWatch(self.search.log, journal.steps if journal else 0)

    # Asking and telling.

    def ask(self, count: int, spare: int = 0, overdraw: bool = True) -> list[int]:
        """The numbers of new trials, whose points are in `pending`. The arguments are those of `Search.ask`."""
        if self.journal and (self.search.room <= 0 or self.search.ending):  # a wait for trials leaves no trace
            return []
        rows = self._state.ask(count, spare, overdraw)
        self._write("request", data=[count, spare, overdraw])
        numbers = [self._number("ask", row) for row in rows]
        self.save()
        return numbers

    def store(self, number: int, measurement: Measurement) -> None:
        """Keep a pending trial's result safe. The method gets it when it is told."""
        try:
            measurement = self._checked(measurement)
        except MissingOutcome:  # the trial stays pending, and its other outcomes are kept
            self._write("incomplete", number, data=measurement)
            self.save()
            raise
        self._do("result", number, data=measurement)

    def tell(self, number: int) -> None:
        """Give a stored result to the method."""
        row = self.pending[number]
        self._write("tell", number)
        self._state.tell(number)
        if self.journal and row.purpose and self._change.is_shown_by(row.points[0], self.search.room <= 0):
            self._write("stale", data=self._change.last_old_step)
            self.restart()
            self._change = ChangeWatch(self.search.log, last_old_step=0)

    def configure(self, **changes: object) -> None:
        """Change some of the `Options`."""
        if (options := self.search.options._replace(**changes)) != self.search.options:  # type: ignore[arg-type]
            self._do("options", data=options)

    def save(self) -> None:
        if self.journal:
            if self._forbidden_changed:
                stored.note_forbidden(self.journal)
                self._forbidden_changed = False
            self.journal.save()

    # What the user brings.

    def start_from(self, points: list[Codes]) -> None:
        """Try some points first. On a resume, an executor tries again those of them that failed."""
        self._wanted_starts = points
        failed = {point.tobytes() for point in self.search.log.failed_points()} if points else set()
        for point in points:
            if point.tobytes() not in self._state.starts or (point.tobytes() in failed and not self.waiting):
                self._do("start", point=point, data=not self.waiting)

    def retry(self, points: Iterable[Codes]) -> None:
        for point in points:
            self._do("retry", point=point)

    def know(self, results: list[tuple[Codes, Measurement]], once: bool = False) -> None:
        """Take results that cost none of the budget. With `once`, skip those that the journal already has."""
        results = [(point, self._checked(measurement)) for point, measurement in results]
        held = self.journal.entries if self.journal and once and results else []
        counts = Counter(self._fingerprint(each.point, each.measurement) for each in held if each.number is None)
        for point, measurement in results:
            if counts and counts[key := self._fingerprint(point, measurement)] > 0:
                counts[key] -= 1
            else:
                self._do("known", point=point, data=measurement)
        self.save()

    def adopt(self, point: Codes) -> int:
        """A pending trial for a point of the user's own, such as a replicate."""
        return self._number("adopt", self.search.adopt(point))

    def correct(self, changes: dict[int, tuple[Measurement, Codes | None]]) -> None:
        """Replace the results of journalled trials, by number, and their points where others were really measured."""
        for number, (measurement, point) in changes.items():
            if point is not None:
                self._write("move", number, point)
            try:
                self._write("result", number, data=self._checked(measurement))
            except MissingOutcome:
                self._write("incomplete", number, data=measurement)
        self.restart()

    # Failures that were not the points' fault.

    def withdraw(self, numbers: Iterable[int]) -> None:
        """Give the budget back for some journalled trials. Their points may be asked for again."""
        for number in list(numbers):
            self._write("withdraw", number)
        self.restart()

    def recover(self) -> None:
        """Go on after an outage, without its failures."""
        if self.journal:
            self.withdraw([*self._state.failures, *(number for number, each in self.arrived.items() if each.error)])
        else:
            self.search.outage.reset()

    def restart(self) -> None:
        """Start the method afresh, with the journal's results as known ones."""
        assert self.journal
        for entry in self.journal.entries:
            if entry.state == "running" and not self._is_allowed(entry.point):
                self._write("withdraw", entry.number)
        options = self.search.options
        step = self.journal.append("restart", data={"waiting": self.waiting, "options": options})
        self._begin(self.journal.entries, options, _salt(step))
        self.start_from(self._wanted_starts)
        self.save()

    # The result.

    def result(self) -> Result:
        search, context = self.search, self.search.context
        progress = Progress(
            seed=self.settings.seed,
            stop_reason=search.stop_reason,
            iterations=int(context.iterations[0]),
            model=context.model,
            population=context.population,
            terms=context.terms,
            drift=list(context.drift),
            pending=search.out,
            stale=self._state.stale,
            checked=search.repeats.enabled,
            contradicted=self._change.contradicted,
        )
        return Result(search.log, progress)

    def write_summary(self) -> None:
        """Keep in the journal what a reader cannot work out from the events without running the method."""
        if self.journal:
            stored.summarize(self.journal, self.search.stop_reason, self.search.context.terms)

    # Events.

    def _do(self, kind: str, trial: int | None = None, point: Codes | None = None, data: object = None) -> None:
        self._write(kind, trial, point, data)
        self._state.apply(Event(kind, trial, point, data))

    def _write(self, kind: str, trial: int | None = None, point: Codes | None = None, data: object = None) -> None:
        if self.journal:
            self.journal.append(kind, trial, point, data)
            self._forbidden_changed |= kind == "move" or (kind in ("known", "adopt") and not self._is_allowed(point))

    def _number(self, kind: str, row: Handout) -> int:
        number = self.next_number
        self.next_number += 1
        if self.journal:
            notes = {name: note for name, note in [("waiting", self.waiting), ("purpose", row.purpose)] if note}
            self._write(kind, number, row.points[0], notes or None)
        self._state.hold(number, row)
        return number

    # Resuming.

    def _begin(self, earlier: list[Entry], options: Options, salt: int) -> None:
        self.search = Search(self.space, self.goal, self.settings, options, salt)
        self._state = NumberedSearch(self.search, earlier, "waiting" if self.waiting else "running")
        self.pending = self._state.pending
        self.arrived = self._state.arrived

    def _resume(self, journal: Journal, options: Options) -> None:
        if not self._replays(journal.events):
            self.search.configure(options)
            self.restart()
        self.configure(budget=options.budget, target=options.target, time_limit=options.time_limit, closing=False)
        for entry in journal.entries:  # a result that lacked an outcome may do, now that the goal is another
            if entry.state in PENDING and entry.number in self.pending and stored.fits(entry, self.goal):
                self.store(entry.number, entry.measurement)  # type: ignore[arg-type]
        while self.waiting and self.arrived:
            self._do("tell", next(iter(self.arrived)))
        if self.search.outage.confirmed(out_of_calls=not self.waiting):
            self.recover()
        self.save()

    def _replays(self, events: list[Event]) -> bool:
        """From the last restart on. Gives whether that worked."""
        last = max((k for k, event in enumerate(events) if event.kind == "restart"), default=None)
        if last is None or events[last].data["waiting"] != self.waiting:
            return False
        self._begin(entries(events[:last]), Options(*events[last].data["options"]), _salt(events[last].step))
        try:
            self._state.replay(iter(events[last + 1 :]))
        except Diverged, MissingOutcome:
            return False
        return self.waiting or all(self._is_allowed(row.points[0]) for row in self.pending.values())

    def _fingerprint(self, point: Codes | None, measurement: Measurement | None) -> tuple[bytes, str]:
        """What makes two known results the same. Outcomes that the goal does not use, such as notes, may differ."""
        outcomes = [measurement.outcomes.get(name) for name in self.goal.names] if measurement else []
        return b"" if point is None else point.tobytes(), repr(outcomes)

    def _is_allowed(self, point: Codes | None) -> bool:
        return point is not None and self.space.allows_one(point)

    def _checked(self, measurement: Measurement) -> Measurement:
        """It raises if an outcome is missing, and names the cause of a failure that has none."""
        if measurement.error or not math.isnan(self.goal.scores(measurement.outcomes)[0]):
            return measurement
        failed = [name for name, value in measurement.outcomes.items() if name in self.goal.names and value != value]
        return measurement._replace(error=f"the {failed[0] if failed else 'value'} was NaN")


def _salt(step: int) -> int:
    """A restart draws other random numbers than the last. A journal's first step draws those of a run without one."""
    return step - 1
