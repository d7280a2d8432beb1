"""Files to bytes, and bytes to text."""

from pathlib import Path

from bs4 import UnicodeDammit

from allelo import checks

MOST_BYTES = 2**27
ENCODINGS = ["utf-8", "cp1252"]  # without a byte-order mark; others would be guessed wrongly


def contents(path: Path) -> bytes:
    checks.whole(f"the size of {path} in bytes", path.stat().st_size, 0, MOST_BYTES)
    return path.read_bytes()


def decoded(data: bytes, path: Path) -> str:
    text = UnicodeDammit(data or b"\n", user_encodings=ENCODINGS)
    if text.contains_replacement_characters or text.original_encoding not in [*ENCODINGS, "utf-16le", "utf-16be"]:
        raise ValueError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(text.unicode_markup)
