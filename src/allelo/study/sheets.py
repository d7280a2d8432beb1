"""Finding a study's columns in a table, and reading their numbers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path

lazy from openpyxl.utils import get_column_letter

from allelo import checks
from allelo.study import cells, tables
from allelo.study.cells import folded
from allelo.study.tables import Table


@dataclass(frozen=True)
class Sheet:
    """Rows by their number in the file. Each is a dict from the names of the columns to cells."""

    rows: dict[int, dict[str, str]]
    places: dict[str, int]  # of the columns, from 0
    usual_mark: str | None
    given_mark: str | None = None

    def number(self, line: int, name: str) -> float:
        return cells.number(self.rows[line][name], self.given_mark or self._marks[name])

    def address(self, line: int, name: str) -> str:
        """As a spreadsheet names a cell, such as C4."""
        return f"{get_column_letter(self.places[name] + 1)}{line}"

    def in_percent(self, name: str) -> bool | None:
        """Whether a column's numbers are percentages, or None if it has none. A spreadsheet holds 92% as 0.92."""
        first: dict[bool, int] = {}
        for line, row in self.rows.items():
            if cells.readings(row[name]):
                first.setdefault(cells.is_percent(row[name]), line)
        if len(first) > 1:
            percent, plain = (
                f"{self.rows[first[kind]][name]} in cell {self.address(first[kind], name)}" for kind in (True, False)
            )
            raise ValueError(f"the column {name} mixes {percent} with {plain}; write all with % or all without")
        return next(iter(first), None)

    @cached_property
    def _marks(self) -> dict[str, str | None]:
        everywhere = cells.agreed_mark(cell for row in self.rows.values() for cell in row.values())
        columns = {name: [row[name] for row in self.rows.values()] for name in self.places}
        return {name: cells.decimal_mark(column, everywhere or self.usual_mark) for name, column in columns.items()}


def read(path: Path, needed: Mapping[str, str], optional: Mapping[str, str], decimal: str | None = None) -> Sheet:
    """The rows under the first header that has all of the needed columns.

    Args:
        path: A CSV or xlsx file.
        needed, optional: For each name, the heading of its column. Any other column is named by its heading.
        decimal: The decimal mark, if the user has given it.
    """
    wanted = {folded(heading) for heading in needed.values()}
    nearest: list[str] = []
    found = []
    for table in tables.read(path):
        for top, header in table.rows.items():
            if wanted <= set(map(folded, header)):
                found.append(under(path, table, top, _places(path, header, {**needed, **optional}), decimal))
                break
            nearest = max(nearest, header, key=lambda row: len(wanted & set(map(folded, row))))
    if len(found) > 1:
        raise ValueError(f"{path} has {len(found)} worksheets with the study's columns; save the one to tell by itself")
    if not found:
        missing = [heading for heading in needed.values() if folded(heading) not in map(folded, nearest)]
        spare = [cell for cell in nearest if folded(cell) not in {*wanted, *optional.values(), ""}]
        hint = f". It has {', '.join(map(repr, spare[:9]))}; the study's [columns] can name other headings" * bool(
            spare
        )
        hint = checks.suggestion(missing[0], spare) or hint
        raise ValueError(
            f"{path} has no header row with the column{'s' * (len(missing) > 1)} {', '.join(missing[:9])}{hint}"
        )
    return found[0]


def under(path: Path, table: Table, top: int, places: dict[str, int], decimal: str | None = None) -> Sheet:
    """The rows under the header in row `top`."""
    table.check_quotes(path)
    header = table.rows[top]
    rows = {}
    for line, row in table.rows.items():
        if line <= top or list(map(folded, row)) == list(map(folded, header)):
            continue
        if table.separator == "," and _spills(row, header):
            raise ValueError(f"{path}, row {line} has more cells than the header; is a decimal comma unquoted?")
        rows[line] = {name: row[place] if place < len(row) else "" for name, place in places.items()}
    return Sheet(rows, places, table.usual_decimal_mark, decimal)


def _places(path: Path, header: list[str], headings: Mapping[str, str]) -> dict[str, int]:
    keys = [folded(cell) for cell in header]
    places = {}
    for name, heading in headings.items():
        if keys.count(folded(heading)) > 1:
            raise ValueError(f"{path} has two columns named {heading}")
        if folded(heading) in keys:
            places[name] = keys.index(folded(heading))
    for place, cell in enumerate(header):
        if keys[place] and place not in places.values() and keys[place] not in map(folded, headings):
            places.setdefault(cell.strip(), place)
    return places


def _spills(row: list[str], header: list[str]) -> bool:
    """Whether a row is too long, and has two cells that may be the halves of one number."""
    width = max(place for place, cell in enumerate(header) if cell.strip()) + 1
    too_long = len(row) > len(header) or "".join(row[width : width + 1]).strip().isdigit()
    return too_long and any(a[-1:].isdigit() and b.strip().isdigit() for a, b in pairwise(row))
