"""Files to bytes, and bytes to text."""

from pathlib import Path

import charset_normalizer

from allelo import checks

MOST_BYTES = 2**27
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what editors and spreadsheets save; more would be guessed wrongly


def contents(path: Path) -> bytes:
    checks.whole(f"the size of {path} in bytes", path.stat().st_size, 0, MOST_BYTES)
    return path.read_bytes()


def decoded(data: bytes, path: Path) -> str:
    if (match := charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1.0).best()) is None:
        raise ValueError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(match)
