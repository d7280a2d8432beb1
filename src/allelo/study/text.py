"""Bytes to text."""

from pathlib import Path

import charset_normalizer

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save; more would be guessed wrongly


def decoded(data: bytes, path: Path) -> str:
    if (match := charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()) is None:
        raise ValueError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(match)
