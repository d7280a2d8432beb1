"""Reading numbers from what a command printed. A number is read whole, or the call fails."""

import json
import re
from typing import Any, NamedTuple

from allelo.executors.call import Failure

MINUS = "\N{MINUS SIGN}\N{EN DASH}\N{FULLWIDTH HYPHEN-MINUS}"
NUMBER = rf"[-+{MINUS}]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][-+{MINUS}]?[0-9]+)?|(?i:nan|infinity|inf))"
TIME = r"(?:[nuµμm]|nano|micro|milli)?(?:s|secs?|seconds?)|m|mins?|minutes?|h|hrs?|hours?|d|days?"
PREFIX = r"[pnuµμmckKMGTP]i?|(?i:kilo|mega|giga|tera)"
BASE = r"(?i:b|bytes?|bits?|bps|hz|flops?|i?ops|it|fps|db|wh?|j|v|m|g|l|mol|pa|ev)"
SCALE = r"%|x|×|°[CF]?|ppm|thousand|million|billion"
MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
UNIT = rf"(?:{TIME}|(?:{PREFIX})?{BASE}|{PREFIX}|{SCALE})(?:/[^\W\d]+)?"

# Words end at spaces, brackets, quotes and the like. A comma or an apostrophe between digits is part of the word.
WORD = re.compile(r"""(?:[^\s=()\[\]{}<>"';|,*]|(?<=\d)[,'*]+(?=\d))+""")
NUMERAL = re.compile(rf"(?P<label>[^\W\d][\w-]*:)?[$€£~≈]?(?P<number>{NUMBER})(?:{UNIT})?[.:!]?")
NAME = re.compile(r"(?:[^\W\d]|[./\\~]*[/\\]|--?[^\W\d])[\w./\\-]*:?")  # such as x86, out2.bin or /tmp/3
UNIT_AFTER = re.compile(rf"[^\S\n]*({UNIT})(?![\w/-]|\.\w)")

# What stands before a number that is the end of something longer:
JOINED = re.compile(
    rf"""(?: \d\S*\s*(?:{UNIT})?\s*(?:±|\+/?-|/|\^|\*|×|\s(?:x|of|out\ of))\s*   # 0.9 ± 0.1, 3 of 4
           | \d\s?(?:{TIME}),?\s+(?=[\d.]+\s?(?:{TIME})\b)         # 1 min 30 s
           | (?<![\d.])\d{{1,3}}[^\S\n\t](?=\d{{3}}(?!\d))          # 1 234
           | (?:\d:\d\d|\b{MONTH}\b).*\s(?=(?:19|20)\d\d\b)        # 11:55:10 UTC 2027
           | (?:^|[=:])\s*[-{MINUS}]\s+(?=[\d.]+\s*$)              # - 0.5
        )""",
    re.VERBOSE,
)
IN_BRACKETS = re.compile(r"[(\[][^)\]\n]*(?<!\w\()\Z")  # but not as in tensor(0.9)
NO_VALUE = re.compile(r"\A.*[=:]|[=:][^\S\n]*(?i:none|null|n/?a)?\s*\Z")  # after the number: a name without one
TAIL = 4000  # characters of a line that are looked at


class Reading(NamedTuple):
    value: float
    unit: str  # "" if there is none


def last_number(output: str, name: str | None = None) -> Reading:
    """The last number, unless something shows that it is not the score.

    If the score has a name, the number must follow that name or begin its line.
    """
    words = _last_words_with_numbers(output, 2)
    if not words:
        raise Failure("the command printed no number")
    word = words[-1]
    numeral = NUMERAL.fullmatch(output, word.start(), word.end())
    if numeral is None:
        raise _unclear(output, word.start(), f"{word[0]!r} is not a plain number")
    start, end = numeral.span("number")
    reading = _reading(output, start, end)
    line, column = _line(output, start)
    if name and not re.search(rf"(?i)(^|\b{re.escape(name)})\W*$", line[:column]):
        raise _unclear(output, start, f"nothing says that {word[0]!r} is the {name}")
    if any((joint := JOINED.match(line, at)) and joint.end() == column for at in range(column)):
        raise _unclear(output, start, f"{word[0]!r} seems to be a part of something longer")
    if NO_VALUE.search(output[end : end + TAIL]):
        raise _unclear(output, start, "a name that has no number comes after the last number")
    if len(words) > 1 and _is_an_aside(output, numeral, reading, words[0]):
        raise _unclear(output, start, f"either {words[0][0]!r} or {word[0]!r} could be the score")
    return reading


def by_pattern(output: str, pattern: str) -> Reading | None:
    """The first group of the last match, or None if nothing matches."""
    matches = list(re.finditer(pattern, output, re.MULTILINE))
    if not matches:
        return None
    match = matches[-1]
    group = min(match.re.groups, 1)
    numeral = re.compile(rf"\s*({NUMBER})\s*").fullmatch(output, *match.span(group)) if match[group] else None
    if numeral is None:
        raise Failure(f"the pattern matched {match[0]!r}; put the number alone in a group, (...)")
    start, end = numeral.span(1)
    cut_before = start == match.start() and re.search(
        rf"(\d[.,:]?|\.|(?<!\w)[-{MINUS}]|\d[eE][-+]?)\Z", output[:start][-3:]
    )
    cut_after = end == match.end() and re.match(rf"[.,:m]?\d|[eEdD][-+{MINUS}]?\d", output[end : end + 3])
    if cut_before or cut_after:
        raise _unclear(output, start, f"the pattern took {numeral[1]!r} out of something longer")
    return _reading(output, start, end)


def json_object(output: str) -> dict[str, Any] | None:
    """The JSON object that the output ends with, on one line or several."""
    text = output.strip()
    last_line = text.rpartition("\n")[2]
    for candidate in (last_line, text[text.rfind("\n{") + 1 :]):
        try:
            found = json.loads(candidate)
        except ValueError, RecursionError:
            continue
        if isinstance(found, dict):
            return found
    return None


def _last_words_with_numbers(output: str, count: int) -> list[re.Match[str]]:
    found: list[re.Match[str]] = []
    end = len(output)
    while end > 0 and len(found) < count:
        start = output.rfind("\n", 0, end) + 1
        found[:0] = [word for word in WORD.finditer(output, start, end) if _holds_a_number(word[0])]
        end = start - 1
    return found[-count:]


def _holds_a_number(word: str) -> bool:
    return bool(NUMERAL.fullmatch(word) or (any(map(str.isnumeric, word)) and not NAME.fullmatch(word)))


def _is_an_aside(output: str, numeral: re.Match[str], reading: Reading, before: re.Match[str]) -> bool:
    """Whether the last number looks like a remark on the number before it."""
    between = output[before.end() : numeral.start()]
    in_brackets = "\n" not in between and IN_BRACKETS.search(output[: numeral.start()][-200:])  # 0.9 (n = 5)
    address = numeral["label"] and numeral["number"].isdigit() and ":" not in before[0]  # 0.9 on cuda:0
    ended_its_line = re.fullmatch(NUMBER, before[0]) and re.match(r"[^\S\n]*\n", between)
    running_time = ended_its_line and re.fullmatch(TIME, reading.unit)  # 0.9, and then: done in 3 s
    return bool(in_brackets or address or running_time)


def _reading(output: str, start: int, end: int) -> Reading:
    text = re.sub(f"[{MINUS}]", "-", output[start:end])
    value = float(re.sub("[dD]", "e", text))  # Fortran's exponent
    unit = UNIT_AFTER.match(output, end)
    return Reading(value, re.sub(r"(?<=\w\w)s$", "", unit[1]) if unit else "")  # 1 byte, 2 bytes


def _line(output: str, position: int) -> tuple[str, int]:
    """The line around a position, cut to a readable length, and the position in it."""
    before = output[max(position - 100, 0) : position].rpartition("\n")[2]
    after = output[position : position + 100].partition("\n")[0]
    return before + after, len(before)


def _unclear(output: str, position: int, why: str) -> Failure:
    return Failure(
        f"the score is unclear: {why}, in the line {_line(output, position)[0].strip()!r}. "
        r"Print the number alone on the last line, or give a pattern such as 'score: (\S+)'"
    )
