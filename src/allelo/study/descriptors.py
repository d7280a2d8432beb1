"""A table of described choices: a row for each choice, and a column for each feature."""

import re
import statistics
from pathlib import Path
from typing import Any

import numpy as np

from allelo.study import sheets, tables
from allelo.study.cells import folded, readings
from allelo.study.sheets import Sheet
from allelo.study.tables import Table


def read(path: Path, variable: str) -> dict[Any, list[float]]:
    """The features of each choice. Columns that hold no number, such as a supplier or a formula, are left out."""
    if not path.is_file():
        raise ValueError(f"there is no file {path}")
    table = max(tables.read(path), key=lambda table: sum(bool(readings(c)) for row in table.rows.values() for c in row))
    top = _header_row(path, table, variable)
    header = [cell.strip() for cell in table.rows[top]]
    places = {
        f"{heading}#{place}" if header.count(heading) > 1 else heading: place for place, heading in enumerate(header)
    }
    sheet = sheets.under(path, table, top, places)
    numeric = [name for name in places if any(readings(row[name]) for row in sheet.rows.values())]
    named = [name for name in places if folded(name) == folded(variable)]
    texts = [name for name in places if name not in numeric and any(row[name].strip() for row in sheet.rows.values())]
    choices = [*named, *texts, *places][0]
    features = [name for name in numeric if name != choices and header[places[name]]]  # no heading: row numbers
    if not features:
        raise ValueError(f"{path} needs a column of choices, and at least one column of numbers")
    return _described(path, sheet, choices, features)


def _header_row(path: Path, table: Table, variable: str) -> int:
    """The first row that is as wide as the rows of data. Titles above it are narrower."""
    widths = {line: max(place for place, cell in enumerate(row) if cell.strip()) for line, row in table.rows.items()}
    if len(widths) < 2:
        raise ValueError(f"{path} needs a header row, and a row for each choice")
    usual = statistics.median_high(widths.values())
    top = next(line for line, width in widths.items() if width >= usual)
    first, *others = table.rows[top][: usual + 1]
    if others and all(map(readings, others)) and folded(first) not in ("", "name", folded(variable)):
        raise ValueError(f"{path} needs a header row, which starts with {variable!r}; row {top} looks like a choice")
    return top


def _described(path: Path, sheet: Sheet, choices: str, features: list[str]) -> dict[Any, list[float]]:
    for name in features:
        sheet.in_percent(name)
    described: dict[Any, list[float]] = {}
    for line, row in sheet.rows.items():
        choice = _choice(row[choices].strip())
        if choice == "" or choice in described:
            fault = f"repeats {choice!r}" if choice != "" else "has nothing"
            raise ValueError(f"{path}, row {line} {fault} in the column {choices!r}, which was taken for the choices")
        described[choice] = []
        for name in features:
            try:
                described[choice].append(sheet.number(line, name))
            except ValueError as error:
                raise ValueError(f"{path}, cell {sheet.address(line, name)} ({name} of {choice}): {error}") from None
    *rows, last = described.values()
    if re.search("total|sum", folded(str(choice))) and np.allclose(np.sum(rows, axis=0), last, rtol=1e-3):
        del described[choice]  # a spreadsheet's row of totals
    return described


def _choice(text: str) -> Any:
    """A number, as it would be in the study file, or else a text. A code such as 007 stays a text."""
    if re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", text):
        return float(text) if "." in text else int(text)
    return str(text)
