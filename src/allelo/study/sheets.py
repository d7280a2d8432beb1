"""Tables as CSV or xlsx files."""

import csv
import io
import sys
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from allelo import checks
from allelo.study.cells import decimal_mark, folded, inert, text_of
from allelo.study.text import MOST_BYTES, contents, decoded


class Sheet(NamedTuple):
    rows: dict[int, dict[str, str]]  # by row number in the file, then by column
    decimal: str | None


class Table(NamedTuple):
    rows: list[list[str]]
    separator: str | None = None  # of a CSV file


def write(rows: Iterable[list[Any]], path: Path | None) -> None:
    """To standard output if there is no path."""
    if path is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(inert, row) for row in rows)
    elif path.suffix.lower() == ".xlsx":
        import openpyxl
        from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

        book = openpyxl.Workbook()
        for row_number, row in enumerate(rows, start=1):
            for column, value in enumerate(row, start=1):
                value = (
                    value if isinstance(value, int | float | None) else ILLEGAL_CHARACTERS_RE.sub("", text_of(value))
                )
                cell = book.active.cell(row_number, column, value)
                if isinstance(cell.value, str):
                    cell.data_type, cell.number_format = "s", "@"
        book.save(path)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # the mark that makes Excel read UTF-8
            csv.writer(file).writerows(map(inert, row) for row in rows)


def read(path: Path, needed: list[str], optional: list[str]) -> Sheet:
    """The rows under the first header that has all of the needed columns. Other columns are ignored."""
    wanted, nearest = {folded(name) for name in needed}, set[str]()
    found = []
    for table in _tables(path):
        for top, row in enumerate(table.rows):
            header = [folded(cell) for cell in row]
            if wanted <= set(header):
                rows = _rows(path, table, top, header, needed + optional)
                values, cells = [row["value"] for row in rows.values()], (c for r in rows.values() for c in r.values())
                found.append(Sheet(rows, decimal_mark(values, cells, "." if table.separator == "," else None)))
                break
            nearest = max(nearest, set(header), key=lambda cells: len(cells & wanted))
    if len(found) > 1:
        raise ValueError(f"{path} has {len(found)} worksheets with the study's columns; save the one to tell by itself")
    if not found:
        missing = [name for name in needed if folded(name) not in nearest]
        raise ValueError(f"{path} has no header row with the column{'s' * (len(missing) > 1)} {', '.join(missing[:9])}")
    return found[0]


def _tables(path: Path) -> Iterator[Table]:
    """Each way to see the file as a table."""
    data = contents(path)
    if zipfile.is_zipfile(io.BytesIO(data)):
        import openpyxl

        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
            checks.whole(f"the unpacked size of {path} in bytes", unpacked, 0, MOST_BYTES)
            books = [openpyxl.load_workbook(io.BytesIO(data), data_only=computed) for computed in (True, False)]
        except (KeyError, OSError, zipfile.BadZipFile) as error:
            raise ValueError(f"{path} is not an xlsx workbook; save it as xlsx or CSV") from error
        for computed, written in zip(*(book.worksheets for book in books), strict=True):
            yield Table([[*map(_cell_text, *rows)] for rows in zip(computed.rows, written.values, strict=True)])
        return
    text = decoded(data, path) + "\r\n\r\n"  # an empty last row, unless an open quote swallows it
    for separator in ",;\t|":
        try:
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            yield Table(list(rows), separator)
        except csv.Error as error:
            raise ValueError(f"{path} is not CSV ({error}); save it as xlsx or CSV") from None


def _cell_text(cell: Any, written: Any) -> str:
    """An exponent keeps a true number from being read with the other decimal mark."""
    value = written if cell.value is None and cell.data_type == "n" else cell.value  # a formula that was never computed
    text = "" if value is None else str(value)
    return f"{text}e0" if isinstance(value, float) and "e" not in text else text


def _rows(path: Path, table: Table, top: int, header: list[str], names: list[str]) -> dict[int, dict[str, str]]:
    if table.separator and table.rows[-1]:
        raise ValueError(f"{path}, row {len(table.rows)}: a quotation mark is never closed")
    for name in names:
        if header.count(folded(name)) > 1:
            raise ValueError(f"{path} has two columns named {name}")
    places, rows = {name: header.index(folded(name)) for name in names if folded(name) in header}, {}
    for number, row in enumerate(table.rows[top + 1 :], start=top + 2):
        cells = {name: row[place] if place < len(row) else "" for name, place in places.items()}
        after = places["value"] + 1
        spilt = row[after : after + 1] + row[len(header) :] if len(row) > len(header) or not any(header[after:]) else []
        if table.separator == "," and any(cell.strip().isdigit() for cell in spilt):
            raise ValueError(f"{path}, row {number} has more cells than the header; is a decimal comma unquoted?")
        if "".join(cells.values()).strip() and folded(cells["value"]) != "value":
            rows[number] = cells
    return rows
