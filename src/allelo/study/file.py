"""The study file."""

import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from allelo import checks
from allelo.executors.arguments import groups
from allelo.executors.command import Command
from allelo.ranking.goal import VALUE, Goal, Limit
from allelo.space import Point, Space
from allelo.study import schema
from allelo.study.cells import folded
from allelo.study.commands import command_of
from allelo.study.text import contents
from allelo.study.variables import space_of, starts_of
from allelo.trials.journal import Journal

PENDING = ["", "pending"]
FAILED = ["failed", "fail", "failure", "nan"]


@dataclass(frozen=True)
class Study:
    """A study file, checked.

    Attributes:
        options: What goes to `optimize` as it is.
        headings: For each variable and outcome, the heading of its column in a sheet.
        adjustable: The variables declared real or integer, for which a sheet may give another number than was asked.
        pending, failed: The words in a sheet for a result that is not there yet, and for a failure.
        fixed: The settings that cannot change once there are results.
    """

    path: Path
    space: Space
    goal: Goal
    command: Command | None
    start: list[Point]
    options: dict[str, Any]
    headings: dict[str, str]
    adjustable: set[str]
    pending: set[str]
    failed: set[str]
    fixed: dict[str, Any]

    def journal(self, write: bool) -> Journal:
        path = self.path.with_suffix(".db")
        fixed = dict(self.fixed)
        if self._adds_a_variable(path):  # the command has to change, to pass it on
            fixed.pop("command", None)
        journal = Journal(path, self.space, self.goal, fixed, write)
        if write:
            journal.set(**self.fixed)
        return journal

    def _adds_a_variable(self, path: Path) -> bool:
        if not self.space.previously:
            return False
        try:
            with Journal(path) as before:
                return not set(self.space.names) <= set(before.space.names)
        except FileNotFoundError:
            return False


def load(path: Path) -> Study:
    if not path.is_file():
        raise FileNotFoundError(f"there is no study file {path}; `allelo init {path}` writes one")
    data = contents(path)
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
        return _study(path, schema.parse(tomllib.loads(text)))
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise ValueError(f"{path}, line {line}: a TOML file must be UTF-8; save it in that encoding") from None
    except tomllib.TOMLDecodeError as error:
        hint = 'Text needs straight quotes, as in ["a", "b"]; numbers have a decimal point; true is lower case'
        written = text.split("\n")[error.lineno - 1]  # quoted, so that a no-break space and its like show
        raise ValueError(f"{path}: {error}. That line is {written!r:.200}. {hint}") from None
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path}: {error}") from None


def _study(path: Path, file: schema.File) -> Study:
    folder = path.resolve().parent
    space = space_of(file, folder)
    goal = _goal(file)
    command = command_of(file, folder, space, goal)
    return Study(
        path,
        space,
        goal,
        command,
        starts_of(file, space),
        options=file.model_dump(include=set(schema.Run.model_fields), exclude_none=True),
        headings=_headings(file, goal.names),
        adjustable={name for name, kind in file.variables.items() if isinstance(kind, schema.Real | schema.Integer)},
        pending={folded(word) for word in PENDING + file.pending},
        failed={folded(word) for word in FAILED + file.failed},
        fixed=_fixed(file, command) if command else {},
    )


def _goal(file: schema.File) -> Goal:
    limits = [Limit(name, bounds.at_least, bounds.at_most) for name, bounds in file.limits.items()]
    if file.minimize or file.maximize:
        if file.direction:
            raise ValueError("direction has no use beside minimize or maximize; remove it")
        return Goal.of(file.minimize, file.maximize, limits)
    plain = Goal.plain(file.direction or "minimize")
    return Goal.of(plain.minimize, plain.maximize, limits) if limits else plain


def _fixed(file: schema.File, command: Command) -> dict[str, Any]:
    """What decides the meaning of the stored values. A pattern for a further outcome changes none of them."""
    fixed = {f"pattern for {name}": pattern for name, pattern in command.patterns.items() if name != VALUE}
    fixed |= {"pattern": command.patterns.get(VALUE, ""), "score": file.score}
    return fixed | {"command": [text for group in groups(command.arguments) for text in group]}


def _headings(file: schema.File, outcomes: list[str]) -> dict[str, str]:
    for name in outcomes:
        if name in file.variables or name == "trial":
            raise ValueError(f"{name!r} cannot name an outcome, since it names a variable or the trial's number")
    headings = {name: name for name in ["trial", *file.variables, *outcomes]}
    for name in file.columns.keys() - headings:
        raise ValueError(f"columns has {name!r}, which is no variable or outcome{checks.suggestion(name, headings)}")
    headings |= file.columns
    keys = [folded(heading) for heading in headings.values()]
    for heading in headings.values():
        if keys.count(folded(heading)) > 1:
            raise ValueError(f"two columns of a sheet would be headed {heading!r}; case and spaces do not count")
    return headings
