"""`allelo ask` and `allelo tell`: rounds of measurements made elsewhere."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from allelo import checks
from allelo.cli.paths import DEFAULT, Out, StudyFile, check_sheet
lazy from allelo.study import rounds, tables
lazy from allelo.study.digits import shown
lazy from allelo.study.file import Study, load
lazy from allelo.study.rounds import Round, by_row
lazy from allelo.trials.events import Entry


def ask(
    file: StudyFile = DEFAULT,
    count: Annotated[int, Option(min=1, max=100_000, help="Different points to ask for.")] = 1,
    replicates: Annotated[int, Option(min=1, max=100, help="Rows for each point.")] = 1,
    pending: Annotated[bool, Option("--pending", help="Print the rows that wait for a result.")] = False,
    out: Out = None,
) -> None:
    """Print a sheet of points to measure, with an empty column for each outcome."""
    study = load(file)
    check_sheet(out)
    with study.journal(write=not pending) as journal:
        if not pending:
            with rounds.resumed(study, journal) as run:
                numbers = rounds.ask(run, count, replicates)
                limit = "budget" if run.search.room < replicates else "space"
        waiting = {entry.number: entry for entry in journal.entries if entry.state == "waiting"}
    entries = list(waiting.values()) if pending else [waiting[number] for number in numbers]
    tables.write(_blank_sheet(study, entries), out)
    if out:
        print(f"Wrote {out}", file=sys.stderr)
    if not pending and len(entries) < count * replicates:
        print(f"allelo: only {len(entries) // replicates} points are left in the {limit}", file=sys.stderr)


def tell(
    file: StudyFile,
    sheet: Annotated[Path, Argument(exists=True, dir_okay=False, help="The filled sheet, as CSV or xlsx.")],
    correct: Annotated[bool, Option("--correct", help="Replace what was told before.")] = False,
    decimal: Annotated[str | None, Option(help="The decimal mark, . or , if the sheet leaves it open.")] = None,
) -> None:
    """Take back a sheet. Empty results wait, "failed" is a failure, and a row with no trial is your own."""
    checks.one_of("--decimal", decimal or ".", ".,")
    study = load(file)
    with study.journal(write=True) as journal:
        told = Round(study, journal, correct)
        told.tell(sheet, decimal)
        waiting = sum(entry.state == "waiting" for entry in journal.entries)
        percentages = [name for name in study.goal.names if journal.settings.get("in_percent", {}).get(name)]
    results = ", ".join(f"{count} {kind}" for kind, count in told.counts.items())
    print(f"Results: {results or 'none'}. Still pending: {waiting}.{by_row(told.notes)}")
    for name in percentages:
        print(f"The {name} is kept as a fraction, as a spreadsheet keeps it: 92% is 0.92.")


def _blank_sheet(study: Study, entries: list[Entry]) -> Iterator[list[Any]]:
    yield list(study.headings.values())
    for entry in entries:
        if entry.point is not None:
            x = study.space.decode(shown(study.space, entry))
            told = entry.measurement.outcomes if entry.measurement else {}
            yield [entry.number, *map(x.get, study.space.names), *map(told.get, study.goal.names)]
