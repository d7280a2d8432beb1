"""`allelo status`, `export` and `report`. They only read, so they work during a run and in a read-only folder."""

import json
import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated

from typer import Option

from allelo.cli.paths import DEFAULT, Out, Source, check_new, check_sheet
lazy from allelo.optimizer.result import Result
lazy from allelo.optimizer.stored import result_of
lazy from allelo.study import standing, tables
lazy from allelo.study.file import Study, load
lazy from allelo.study.report import page
lazy from allelo.trials.journal import Journal
lazy from allelo.trials.measurement import as_json

SQLITE = b"SQLite format 3\0"  # how every journal begins


def status(file: Source = DEFAULT, in_json: Annotated[bool, Option("--json", help="Print JSON.")] = False) -> None:
    """Show the best point so far, or the front of several objectives."""
    journal, study = _opened(file)
    with journal:
        if in_json:
            print(json.dumps(as_json(standing.facts(journal, result_of(journal)), strict=True)))
        else:
            show(journal, study)


def export(file: Source = DEFAULT, out: Out = None) -> None:
    """Print every evaluation as CSV, with all of its outcomes."""
    check_sheet(out)
    journal, _ = _opened(file)
    with journal:
        tables.write(standing.evaluations(journal), out)
        if result_of(journal).noisy:
            print("allelo: the values are noisy, and each row is one call; `status` ranks by means", file=sys.stderr)


def report(
    file: Source = DEFAULT, out: Annotated[Path | None, Option(help="By default, beside STUDY.")] = None
) -> None:
    """Write an HTML page on the best points, what mattered and what failed."""
    path = out or file.with_suffix(".html")
    if path.exists() and b"allelo report</title>" not in path.read_bytes()[:2000]:
        check_new(path)  # only an earlier report is replaced
    journal, _ = _opened(file)
    with journal:
        text = page(journal, file.name)
    if not out and not os.access(path if path.exists() else path.parent, os.W_OK):
        path = Path(tempfile.mkdtemp(prefix="allelo-"), path.name)
    path.write_text(text, "utf-8")
    print(f"Wrote {path}")


def show(journal: Journal, study: Study | None, result: Result | None = None) -> None:
    """Print how a study stands. A run that has just ended passes its own result."""
    result = result or result_of(journal)
    facts = standing.facts(journal, result)
    for line in standing.best_lines(result):
        print(line)
    if study and study.command and not study.command.stdin and result.x is not None:
        print(f"Command: {shlex.join(study.command.expand(result.x, 'SCRATCH'))}")
    print(standing.counts(facts))
    if facts["message"]:
        print(facts["message"])


def _opened(path: Path) -> tuple[Journal, Study | None]:
    if path.suffix == ".db" or _begins_with(path, SQLITE):
        return Journal(path), None
    study = load(path)
    return study.journal(write=False), study


def _begins_with(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(mark)) == mark
