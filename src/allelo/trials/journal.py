"""The journal: a run's events, in order, in one file that outlives its processes."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Self

lazy import filelock  # slow to import, and readers need none

from allelo.arrays import Codes
from allelo.ranking.goal import Goal
from allelo.space import Space
from allelo.trials import database
from allelo.trials.backup import Backup
from allelo.trials.events import Entry, Event, entries
from allelo.trials.migration import migrate
from allelo.trials.translation import Conflict
from allelo.trials.versions import Versions

type PathLike = str | os.PathLike[str]
WORTH_A_SYNC = 0.01  # seconds that a call takes. For quicker ones, syncing would be most of the run


class Journal:
    """Opened to write, it holds a lock. Any number of readers may look on, and reading never changes a file.

    Args:
        path: The file. A reader takes one that does not exist for an empty one.
        space, goal: The present ones, into which old results are translated. A reader may leave them to the file.
        fixed: Settings, such as a study's command, whose change is refused once there are results.
        write: Whether to open it for a run.
    """

    def __init__(
        self,
        path: PathLike,
        space: Space | None = None,
        goal: Goal | None = None,
        fixed: dict[str, Any] | None = None,
        write: bool = False,
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise TypeError(f"journal must be the path of a file, not {path!r}")
        self.path = Path(path)
        self._backup = Backup(self.path)
        self._unsaved: list[tuple[Any, ...]] = []
        self._syncing: bool | None = None
        self._writing = False
        self._held = False  # within `together`
        with ExitStack() as stack, database.explained(self.path):
            if write:
                stack.enter_context(self._lock())
            source = self._backup.path if self._backup.is_needed() else self.path
            self._database = stack.enter_context(closing(database.snapshot(source)))
            version = database.format_of(self._database, self.path)
            with self._checking():
                _upgrade(self._database, version)
                self._read(space, goal)
                self._refuse_changes(fixed or {})
            if write:  # only now, so that a file that is refused is left alone
                self._database.close()
                if source != self.path:
                    self._backup.restore()
                self._database = database.connect(self.path)
                stack.callback(database.disconnect, self._database)
                _upgrade(self._database, version)
                self._begin_writing(fixed or {})
            self._stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        with self._stack, suppress(OSError):  # what is left to save, a resume can do without
            if self._writing:
                self._writing = False
                self.save()
                with self._transaction(sync=True):  # this syncs the whole file
                    self._database.execute(
                        "REPLACE INTO settings VALUES ('renamed', ?)", [json.dumps(self._versions.renamed())]
                    )
                self._backup.path.unlink(missing_ok=True)

    @cached_property
    def events(self) -> list[Event]:
        rows = self._database.execute("SELECT * FROM events ORDER BY step").fetchall() + self._unsaved
        points = self._versions.points((step, key, blob) for step, _, _, key, blob, _ in rows if blob is not None)
        data = json.loads(f"[{','.join(row[5] or 'null' for row in rows)}]")
        return [Event(row[1], row[2], points.get(row[0]), each, row[0]) for row, each in zip(rows, data, strict=True)]

    @cached_property
    def entries(self) -> list[Entry]:
        return entries(self.events)

    def values(self, entry: Entry) -> dict[Any, Any]:
        """An entry's point by name, also if it has a value that the space no longer has."""
        if entry.point is not None:
            return self.space.by_name(entry.point)
        stored = self._database.execute("SELECT layout, point FROM events WHERE step = ?", [entry.step]).fetchone()
        return self._versions.values(*stored)

    def append(self, kind: str, trial: int | None = None, point: Codes | None = None, data: Any = None) -> int:
        """Add an event, and give its step. It reaches the file with the next `save`."""
        stored = (None, None) if point is None else (self.layout_id, self._versions.blob(point))
        self.steps += 1
        self._unsaved.append((self.steps, kind, trial, *stored, None if data is None else json.dumps(data)))
        if kind == "result":
            self._timings.append(data.seconds)
        vars(self).pop("events", None)
        vars(self).pop("entries", None)
        return self.steps

    def save(self, sync: bool = False) -> None:
        """Commit the new events, all or none. They then survive a kill, and if synced also a power cut."""
        if self._unsaved and not self._held:
            with self._transaction(sync or self._timings.are_slow):
                self._database.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", self._unsaved)
            self._unsaved.clear()

    @contextmanager
    def together(self) -> Iterator[None]:
        """The events of the block are saved in one commit, or not at all if it raises."""
        self.save()
        self._held = True
        try:
            yield
        except BaseException:
            self._unsaved.clear()
            raise
        finally:
            self._held = False
        self.save(sync=True)

    def set(self, **settings: Any) -> None:
        if changed := {name: value for name, value in settings.items() if self.settings.get(name) != value}:
            with self._transaction(self._timings.are_slow):
                rows = [(name, json.dumps(value)) for name, value in changed.items()]
                self._database.executemany("REPLACE INTO settings VALUES (?, ?)", rows)
            self.settings |= changed

    @contextmanager
    def _transaction(self, sync: bool) -> Iterator[None]:
        with database.explained(self.path), self._database:
            if not sync:
                self._backup.keep_fresh(self._database)
            if sync != self._syncing:
                self._database.execute(f"PRAGMA synchronous = {'FULL' if sync else 'OFF'}")
                self._syncing = sync
            self._database.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _checking(self) -> Iterator[None]:
        try:
            yield
        except Conflict as conflict:
            advice = "Undo that, or start a new journal"
            raise ValueError(f"the journal {self.path} does not fit: {conflict}. {advice}") from None
        except (ValueError, LookupError, TypeError) as error:
            raise sqlite3.DatabaseError(repr(error)) from error

    def _lock(self) -> Any:
        try:
            return filelock.FileLock(f"{self.path.resolve()}.lock", blocking=False, thread_local=False).acquire()
        except filelock.Timeout:
            raise BlockingIOError(f"the journal {self.path} is in use by another run") from None

    def _read(self, space: Space | None, goal: Goal | None) -> None:
        self.settings = {name: json.loads(text) for name, text in self._database.execute("SELECT * FROM settings")}
        layouts = {key: json.loads(text) for key, text in self._database.execute("SELECT * FROM layouts")}
        if space is None and not layouts:
            raise FileNotFoundError(f"there is no journal {self.path}, or it is empty")
        self._versions = Versions(layouts, self.settings, space)
        self.space = self._versions.space
        self.layout_id = self._versions.key
        self.has_own_space = space is not None  # and so its constraints
        self.goal = goal or Goal.from_json(self.settings["goal"])
        self.steps = self.events[-1].step if self.events else 0
        self._timings = _Timings()
        for entry in self.entries:
            if entry.number is not None and entry.measurement:
                self._timings.append(entry.measurement.seconds)

    def _refuse_changes(self, fixed: dict[str, Any]) -> None:
        if not any(entry.state == "done" for entry in self.entries):
            return
        before = Goal.from_json(self.settings["goal"]) if "goal" in self.settings else self.goal
        if not (before.named or self.goal.named) and before != self.goal:
            directions = ("minimize", "maximize") if before.minimize else ("maximize", "minimize")
            raise Conflict("the direction was {!r} and is now {!r}".format(*directions))
        for name, now in fixed.items():
            if self.settings.get(name, now) != now:
                raise Conflict(f"the {name} was {self.settings[name]!r} and is now {now!r}")

    def _begin_writing(self, fixed: dict[str, Any]) -> None:
        with self._transaction(sync=True):
            row = [self.layout_id, json.dumps(self._versions.layout)]
            self._database.execute("INSERT OR IGNORE INTO layouts VALUES (?, ?)", row)
        self.set(**fixed, goal=self.goal.to_json(), layout=self.layout_id, previously=self._versions.previously)
        self._writing = True
        if not self.steps:  # there is nothing to lose yet
            self._backup.postpone()


class _Timings:
    """Whether calls are slow enough to be worth a sync. Until one is timed, they are."""

    def __init__(self) -> None:
        self.are_slow = True
        self._total = 0.0
        self._count = 0

    def append(self, seconds: float | None) -> None:
        if seconds is not None:
            self._total += seconds
            self._count += 1
            self.are_slow = max(seconds, self._total / self._count) > WORTH_A_SYNC


def _upgrade(connection: sqlite3.Connection, version: int) -> None:
    if version == 0:
        connection.executescript(database.SCHEMA)
    elif version == 1:
        migrate(connection)
