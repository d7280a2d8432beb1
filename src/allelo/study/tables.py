"""Tables as CSV or xlsx files."""

import csv
import io
import math
import re
import sys
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

lazy import openpyxl
lazy from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

from allelo import checks
from allelo.study.cells import NumberCell, inert, text_of
from allelo.study.text import MOST_BYTES, contents, decoded

SEPARATORS = ";\t|,"


class Table(NamedTuple):
    rows: dict[int, list[str]]  # those that hold anything, by their number in the file
    separator: str | None = None  # of a CSV file
    open_quote: int | None = None  # the row in which a quotation mark is never closed

    @property
    def usual_decimal_mark(self) -> str | None:
        return "." if self.separator in (",", None) else None

    def check_quotes(self, path: Path) -> None:
        if self.open_quote:
            raise ValueError(f"{path}, row {self.open_quote}: a quotation mark is never closed")


def write(rows: Iterable[list[Any]], path: Path | None) -> None:
    """To standard output if there is no path."""
    if path is None:
        csv.writer(sys.stdout, lineterminator="\n").writerows(map(inert, row) for row in rows)
    elif path.suffix.lower() == ".xlsx":
        _write_workbook(rows, path)
    else:
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # the mark that makes Excel read UTF-8
            csv.writer(file).writerows(map(inert, row) for row in rows)


def read(path: Path) -> Iterator[Table]:
    """Each way to see the file as a table: a worksheet at a time, or a separator at a time."""
    data = contents(path)
    if zipfile.is_zipfile(io.BytesIO(data)):
        yield from _worksheets(data, path)
        return
    text = decoded(data, path) + "\r\n\r\n"  # an empty last row, unless an open quote swallows it
    for separator in SEPARATORS:
        try:
            rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"{path} is not CSV ({error}); save it as xlsx or CSV") from None
        filled = {number: row for number, row in enumerate(rows, start=1) if "".join(row).strip()}
        yield Table(filled, separator, len(rows) if rows[-1] else None)


def _write_workbook(rows: Iterable[list[Any]], path: Path) -> None:
    book = openpyxl.Workbook()
    for row_number, row in enumerate(rows, start=1):
        for column, value in enumerate(row, start=1):
            cell = book.active.cell(row_number, column)
            if value is None or (isinstance(value, int | float) and math.isfinite(value)):
                cell.value = value
            else:
                cell.value = ILLEGAL_CHARACTERS_RE.sub("", text_of(value))
                cell.data_type = "s"  # never a formula
                cell.number_format = "@"
    for heading in book.active[1]:
        book.active.column_dimensions[heading.column_letter].width = max(len(str(heading.value)) + 2, 12)
    book.active.freeze_panes = "A2"
    book.save(path)


def _worksheets(data: bytes, path: Path) -> list[Table]:
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        checks.whole(f"the unpacked size of {path} in bytes", unpacked, 0, MOST_BYTES)
        computed = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        written = openpyxl.load_workbook(io.BytesIO(data), read_only=True)
        return [_worksheet(*pair) for pair in zip(computed.worksheets, written.worksheets, strict=True)]
    except (KeyError, OSError, SyntaxError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path} is not an xlsx workbook; save it as xlsx or CSV") from error


def _worksheet(computed: Any, written: Any) -> Table:
    computed.reset_dimensions()  # or each row is padded out to the farthest cell that was ever formatted
    written.reset_dimensions()
    rows = {}
    for number, formulas in enumerate(written.values, start=1):
        if formulas.count(None) < len(formulas):
            rows[number] = formulas
    cells = enumerate(computed.iter_rows(max_row=max(rows, default=1)), start=1)
    return Table({number: list(map(_cell, row, rows[number], strict=False)) for number, row in cells if number in rows})


def _cell(cell: Any, formula: Any) -> str:
    if cell.value is None:
        return "" if formula is None or cell.data_type != "n" else str(formula)  # a formula that was never computed
    if isinstance(cell.value, datetime):
        return str(cell.value).removesuffix(" 00:00:00")
    if type(cell.value) not in (int, float):
        return str(cell.value)
    percent = "%" in re.sub(r'".*?"|\\.', "", cell.number_format)  # a quoted % is only a label
    return NumberCell(f"{100 * cell.value:.12g}%" if percent else str(cell.value), cell.value)
