"""Carries stored points over to a space that has changed, by matching their values."""

import math
from typing import Any

import numpy as np

from allelo.arrays import Codes, Floats
from allelo.space import Space
from allelo.space.variables import Variable
from allelo.trials.layout import Layout, labels, literal, space_of


class Conflict(Exception):
    """A change of the space that would make old results wrong."""


def translate(points: Codes, old: Layout, new: Layout, space: Space, previously: dict[str, str]) -> list[Codes | None]:
    """Points of an old layout in the present space. One with a value that is gone becomes None.

    Args:
        previously: By variable, the label of the value that it had before it was added.
    """
    if old == new:
        return list(points.astype(space.dtype))
    if removed := old["variables"].keys() - new["variables"].keys():
        raise Conflict(f"the variable {min(removed)} was removed")

    old_places = {name: i for i, name in enumerate(old["variables"])}
    old_active = space_of(old).active(points)
    entries = np.full((len(points), len(space)), np.nan)
    existed = np.zeros(entries.shape, bool)
    for i, (name, values) in enumerate(new["variables"].items()):
        if name in old_places:
            _refuse_mixed_up(name, old, new)
            entries[:, i] = _entries(points[:, old_places[name]], old["variables"][name], values, space.variables[i])
            existed[:, i] = old_active[:, old_places[name]]
        elif name in previously:
            entries[:, i] = _match([previously[name]], values, space.variables[i])[0]

    missing = np.isnan(entries)
    translated = np.where(missing, space.lowest, entries).astype(space.dtype)
    exists = space.active(translated)
    usable = ~(missing & existed).any(axis=1)
    for i, name in enumerate(new["variables"]):
        if name in old_places and (exists[usable, i] != existed[usable, i]).any():
            raise Conflict(f"the condition (when) of {name} has changed")
        if name not in old_places and name not in previously and exists[usable, i].any():
            raise Conflict(f"the variable {name} was added; `previously` must give the value that it had so far")
    usable &= ~(missing & exists).any(axis=1)
    return [point if is_usable else None for point, is_usable in zip(space.canonical(translated), usable, strict=True)]


def _is_listed(values: Any) -> bool:
    return isinstance(values, list) or "range" in values


def _entries(column: Codes, old: Any, new: Any, variable: Variable) -> Floats:
    """One variable's old entries as new ones, with NaN for a value that it no longer has."""
    if old == new:
        return column.astype(float)
    used, groups = np.unique(column, return_inverse=True)
    if _is_listed(old):
        old_labels = labels(old)
        texts = [old_labels[int(code)] for code in used.tolist()]
        survivors = set(old_labels)
    else:
        texts, survivors = [repr(number) for number in used.tolist()], set()
    return np.array(_match(texts, new, variable, survivors))[groups]


def _match(texts: list[str], values: Any, variable: Variable, taken: set[str] | None = None) -> list[float]:
    """By label, or else by number. A label in `taken` stands for a choice of its own, as 1.0 may beside 1."""
    new_labels = labels(values) if _is_listed(values) else []
    codes = {text: code for code, text in enumerate(new_labels)}

    def by_number(text: str) -> float:
        value = literal(text)
        entry = variable.find(value) if type(value) in (int, float) else None
        if entry is None or (new_labels and new_labels[int(entry)] in {"True", "False", *(taken or ())}):
            return math.nan
        return entry

    return [codes[text] if text in codes else by_number(text) for text in texts]


def _refuse_mixed_up(name: str, old: Layout, new: Layout) -> None:
    """Choices that print alike are matched by their order, which is right only if none has come, gone or moved."""
    before, now = old["variables"][name], new["variables"][name]
    if not (isinstance(before, list) and isinstance(now, list)):
        return
    numbered = [{text for text in each if text.rpartition("#")[2].isdigit()} for each in (before, now)]
    doubtful = {text.rpartition("#")[0] for text in numbered[0] ^ numbered[1]} & set(before) & set(now)
    for text, sums in old["alike"].get(name, {}).items():
        new_sums = new["alike"].get(name, {}).get(text, [])
        if any(a != b and (a in new_sums or b in sums) for a, b in zip(sums, new_sums, strict=False)):
            doubtful.add(text)
    if doubtful:
        raise Conflict(
            f"several choices of {name} print alike, as {min(doubtful)}, so they cannot be told apart now that "
            "they have changed (names as choices would avoid this)"
        )
