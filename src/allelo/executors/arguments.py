"""A command's arguments, with placeholders for the values of a point."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}|\{([^{}]+)\}")
BUILT_IN = ["*", "scratch", "slot"]

type Arguments = Sequence[str | Sequence[str]]  # an inner list is a group, which is passed or dropped as a whole


def placeholders(arguments: Arguments) -> set[str]:
    return {name for group in groups(arguments) for text in group for _, name in PLACEHOLDER.findall(text) if name}


def expand(arguments: Arguments, names: Collection[str], values: Mapping[str, Any]) -> Iterator[str]:
    """Fill in the placeholders.

    Args:
        arguments: The arguments as the user wrote them.
        names: All that may stand in a placeholder. Other text in braces stays as it is.
        values: The values of those names that exist in this point.
    """

    def fill(match: re.Match[str]) -> str:
        escaped, name = match.groups()
        if name in names:
            return " ".join(words(values[name]))
        return f"{{{escaped}}}" if escaped and (escaped in names or escaped.isidentifier()) else match[0]

    def filled(text: str) -> list[str]:
        if any(name in names and name not in values for name in placeholders([text])):
            return []
        if (whole := PLACEHOLDER.fullmatch(text)) and whole[2] in names:
            return words(values[whole[2]])
        return [PLACEHOLDER.sub(fill, text)]

    for group in groups(arguments):
        parts = [filled(text) for text in group]
        if all(parts):
            yield from (word for part in parts for word in part)


def words(value: Any) -> list[str]:
    """A value as arguments: none for an empty text, and several for a list."""
    if isinstance(value, list):
        return [word for item in value for word in words(item)]
    if isinstance(value, str):
        return [value] if value else []
    return [json.dumps(value)]


def groups(arguments: Arguments) -> list[Sequence[str]]:
    return [[argument] if isinstance(argument, str) else argument for argument in arguments]
