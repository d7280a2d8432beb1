"""Values as cells of a spreadsheet, and back."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from allelo import checks

TRUTHS = {
    **dict.fromkeys(
        ["true", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar", "prawda", "sant", "истина"], True
    ),
    **dict.fromkeys(["false", "falsch", "faux", "falso", "onwaar", "fałsz", "falskt", "ложь"], False),
}
PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)


def text_of(value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    return repr(value) if isinstance(value, float) else json.dumps(value, ensure_ascii=False)


def inert(value: Any) -> str:
    """A CSV cell. What a spreadsheet would run as a formula gets the apostrophe that marks text."""
    text = text_of(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@", "'")) or text.startswith(("\t", "\r"))
    return f"'{text}" if risky and not PLAIN_NUMBER.fullmatch(text) else text


def folded(text: str) -> str:
    """Without what typing and saving change: case, spaces, and the marks of text and of formulas."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).lstrip("'=").strip()


def readings(text: str) -> dict[str, float]:
    """The number that a text is, by decimal mark. The other mark, or a space, may group thousands."""
    text, found = " ".join(text.split()).lstrip("'").replace("\N{MINUS SIGN}", "-").lower(), {}
    for mark, other in [(".", ","), (",", ".")]:
        grouping = f"[{other} '\N{RIGHT SINGLE QUOTATION MARK}]"
        whole = rf"\d*|[1-9]\d{{0,2}}({grouping}\d{{3}})+|[1-9]\d?(,\d\d)+,\d{{3}}"
        whole, exponent = (r"\d*", r"e[-+]?\d+") if "e" in text else (whole, "")
        if re.fullmatch(rf"[-+]?(?=[{mark}]?\d)({whole})([{mark}]\d*)?{exponent}", text, re.ASCII):
            digits = re.sub(grouping, "", text).replace(",", ".")
            if digits.count(".") <= 1 and math.isfinite(float(digits)):
                found[mark] = float(digits)
    return found


def decimal_mark(values: list[str], cells: Iterable[str], usual: str | None) -> str | None:
    """Only the other typed values can show that 1,234 is over a thousand. Less will do to show that it is not."""
    if sure := _agreed(value for value in values if "e" not in value):
        return sure
    likely = _agreed(cells) or usual
    unclear = (value for value in values if len(set(readings(value).values())) > 1)
    return likely if likely and all(likely in value for value in unclear) else None


def _agreed(cells: Iterable[str]) -> str | None:
    """The mark that all unambiguous numbers have."""
    marks = {next(iter(found)) for found in map(readings, cells) if len(found) == 1}
    return marks.pop() if len(marks) == 1 else None


def number(text: str, mark: str | None) -> float:
    found = readings(text)
    if mark in found:
        return found[mark]
    if len(set(found.values())) > 1:
        raise ValueError(
            f"{text!r} could be {found['.']:g} or {found[',']:g}; add or drop a decimal, or pass --decimal"
        )
    if not found:
        raise ValueError(f"the value {text!r} is not a number; write a bare number, or 'failed', or leave it empty")
    return next(iter(found.values()))


class Column:
    """Finds the choices of one variable that a cell may stand for."""

    def __init__(self, name: str, values: Sequence[Any]) -> None:
        self.name, self.texts = name, [text_of(value) for value in values]
        self.codes: dict[object, list[int]] = {}
        for code, text in enumerate(self.texts):
            numbers = [_rounded(float(text))] if PLAIN_NUMBER.fullmatch(text) else []
            for key in {folded(text), *numbers}:
                self.codes.setdefault(key, []).append(code)

    def matches(self, cell: str) -> set[int]:
        text = folded(cell)
        keys: list[object] = [text, *map(_rounded, readings(text).values())]
        if text in TRUTHS:
            keys.append(text_of(TRUTHS[text]))
        codes = {code for key in keys for code in self.codes.get(key, [])}
        return codes if len(keys) > 1 else self._exact(cell, codes)  # spreadsheets respell only numbers and truths

    def code(self, cell: str) -> int:
        codes = self._exact(cell, self.matches(cell))
        if not codes:
            raise ValueError(f"{cell!r} is not among the choices of {self.name}{checks.suggestion(cell, self.texts)}")
        if len(codes) > 1:
            raise ValueError(
                f"{self.name} = {cell!r} could be {' or '.join(repr(self.texts[code]) for code in sorted(codes))}"
            )
        return codes.pop()

    def _exact(self, cell: str, codes: set[int]) -> set[int]:
        """Those that are spelt just so, if any is."""
        return {code for code in codes if cell.strip() in (self.texts[code], inert(self.texts[code]))} or codes


def _rounded(value: float) -> float:
    kept = float(f"{value:.15g}")  # by a spreadsheet
    return float(f"{kept:.14g}")
