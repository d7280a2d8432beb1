"""What the rows of a filled sheet say: a point and its outcomes."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from allelo.arrays import Codes
from allelo.space.choices import Choices
from allelo.study import sheets
from allelo.study.cells import Column, folded, is_percent, readings
from allelo.study.file import Study
from allelo.trials.events import Entry


class Rows:
    """A sheet, read under a study.

    Args:
        study, path: The study, and the file of the sheet.
        decimal: The decimal mark, if the user has given it.
        in_percent: For each outcome with earlier results, whether they were percent cells.
    """

    def __init__(self, study: Study, path: Path, decimal: str | None, in_percent: dict[str, bool]) -> None:
        self.study = study
        self.space = study.space
        optional = {
            name: study.headings[name] for name in ["trial", *(self.space.names[i] for i in self.space.previously)]
        }
        needed = {name: heading for name, heading in study.headings.items() if name not in optional}
        self.sheet = sheets.read(path, needed, optional, decimal)
        self.columns = {
            i: Column(str(each.name), each.values)
            for i, each in enumerate(self.space.variables)
            if isinstance(each, Choices)
        }
        self.others = [name for name in self.sheet.places if name not in study.headings]
        self.in_percent = dict(in_percent)
        self._as_text = set()
        for name in study.goal.names + self.others:
            try:
                self._check_unit(name)
            except ValueError as error:
                if name in study.goal.names:
                    raise ValueError(f"{path}: {error}") from None
                self._as_text.add(name)

    def filled(self) -> list[int]:
        """The numbers of the rows that have a result: first those of a trial, then the user's own."""
        lines = [line for line in self.sheet.rows if self._given(line)]
        return sorted(lines, key=lambda line: not self.trial(line))

    def unmeasured(self) -> list[int]:
        """The numbers of the user's own rows that have a point and no result. A remark under the table has no point."""
        lines = []
        for line in self.sheet.rows:
            if not self.trial(line) and not self._given(line):
                with suppress(ValueError):
                    self.point(line)
                    lines.append(line)
        return lines

    def trial(self, line: int) -> str:
        return self.sheet.rows[line].get("trial", "").strip()

    def outcomes(self, line: int) -> dict[str, Any]:
        """Without those that are not there yet. A failure is NaN. Further columns are kept as outcomes too."""
        row = self.sheet.rows[line]
        outcomes: dict[str, Any] = {}
        for name in self._given(line):
            hint = "Write a bare number, 'failed' or nothing; the study's `failed` and `pending` can list other words"
            outcomes[name] = math.nan if folded(row[name]) in self.study.failed else self._number(line, name, hint)
        for name in self.others:
            if folded(row[name]) not in self.study.pending:
                outcomes[name] = row[name].strip()
                with suppress(ValueError):
                    outcomes[name] = outcomes[name] if name in self._as_text else self.sheet.number(line, name)
        return outcomes

    def point(self, line: int, asked: Entry | None = None, trusting: bool = False) -> Codes:
        """What was measured.

        A real or an integer may differ from what was `asked`. Another choice is taken for a slip, unless `trusting`.
        """
        space = self.space
        point = space.lowest.astype(space.dtype)
        unconditional = [i for i in range(len(space)) if i not in space.conditions]
        for i in [*unconditional, *space.conditions]:  # parents come before their children
            if i not in space.conditions or space.active(point[None])[0, i]:
                point[i] = self._entry(line, i, asked, trusting)
        return point

    def _given(self, line: int) -> list[str]:
        return [name for name in self.study.goal.names if folded(self.sheet.rows[line][name]) not in self.study.pending]

    def _entry(self, line: int, i: int, asked: Entry | None, trusting: bool) -> float:
        name = self.space.names[i]
        if name not in self.sheet.places:  # the sheet is older than the variable
            return self.space.previously[i] if asked is None or asked.point is None else float(asked.point[i])
        cell = self.sheet.rows[line][name]
        if i not in self.columns:
            return self._continuous(line, i)
        column = self.columns[i]
        if asked is None or asked.point is None:
            return column.code(cell)
        if (code := int(asked.point[i])) in column.matches(cell):
            return code
        if trusting or name in self.study.adjustable:
            return column.code(cell)
        raise ValueError(
            f"trial {asked.number} has {name} = {column.texts[code]!r}, not {cell!r}; "
            "if that is what you measured, pass --correct"
        )

    def _continuous(self, line: int, i: int) -> float:
        name = self.space.names[i]
        cell = self.sheet.rows[line][name]
        value = self._number(line, name, "Write a bare number")
        if is_percent(cell) and self.space.highest[i] > 1:
            raise ValueError(f"{name} = {cell!r} could be {value:g} or {100 * value:g}; write it without %")
        nearest = float(np.clip(value, self.space.lowest[i], self.space.highest[i]))
        if not math.isclose(value, nearest, rel_tol=1e-14):  # a spreadsheet keeps 15 digits
            low, high = self.space.lowest[i], self.space.highest[i]
            advice = f"widen its bounds in the study, write {nearest:g} if that is near enough, or delete the row"
            raise ValueError(f"{name} = {cell!r} is not within {low:g} to {high:g}; {advice}")
        return self.space.variables[i].entry(nearest)

    def _number(self, line: int, name: str, hint: str) -> float:
        try:
            return self.sheet.number(line, name)
        except ValueError as error:
            is_ambiguous = readings(self.sheet.rows[line][name])
            raise ValueError(f"{name}: {error}" + (", or pass --decimal" if is_ambiguous else f". {hint}")) from None

    def _check_unit(self, name: str) -> None:
        if (percent := self.sheet.in_percent(name)) is None:
            return
        if self.in_percent.setdefault(name, percent) != percent:
            now, before = ("with", "without") if percent else ("without", "with")
            raise ValueError(
                f"the column {name} is written {now} %, and earlier results {before}; write it as they were"
            )
