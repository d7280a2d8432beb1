"""The versions of its space that a journal has seen, and the present one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from allelo.arrays import Codes
from allelo.space import Space
from allelo.space.choices import Choices, label
from allelo.trials import layout
from allelo.trials.translation import translate


class Versions:
    """Without a `space`, the present one is the last that was written."""

    def __init__(self, layouts: dict[int, layout.Layout], settings: dict[str, Any], space: Space | None) -> None:
        self.layouts = layouts
        self._spaces: dict[int, Space] = {}
        latest = settings.get("layout", max(layouts, default=0))
        self.space = self._space_of(latest) if space is None else space
        self._renamed = settings.get("renamed", {})
        self.layout = layouts[latest] if space is None else layout.describe(space, self._renamed)
        self.key = next((key for key, each in layouts.items() if each == self.layout), max(layouts, default=0) + 1)
        self.layouts[self.key] = self.layout
        self._spaces[self.key] = self.space
        self.previously = settings.get("previously", {}) | {
            label(self.space.names[i]): label(self.space.variables[i].value(entry))
            for i, entry in self.space.previously.items()
        }

    def blob(self, point: Codes) -> bytes:
        return point.astype(layout.blob_type(self.space)).tobytes()

    def points(self, blobs: Iterable[tuple[int, int, bytes]]) -> dict[int, Codes | None]:
        """From (step, layout, blob) rows to points of the present space, by step."""
        by_layout: dict[int, dict[int, bytes]] = defaultdict(dict)
        for step, key, blob in blobs:
            by_layout[key][step] = blob
        points: dict[int, Codes | None] = {}
        for key, by_step in by_layout.items():
            stored = self._unpack(key, list(by_step.values()))
            translated = translate(stored, self.layouts[key], self.layout, self.space, self.previously)
            points |= zip(by_step, translated, strict=True)
        return points

    def values(self, key: int, blob: bytes) -> dict[Any, Any]:
        """A stored point by name, in the space that it had then."""
        return self._space_of(key).by_name(self._unpack(key, [blob])[0])

    def renamed(self) -> dict[str, dict[str, str]]:
        """An objective may change a choice, such as an estimator, so that it prints otherwise than it did at first."""
        renamed = dict(self._renamed)
        for (name, first), variable in zip(self.layout["variables"].items(), self.space.variables, strict=True):
            if isinstance(first, list) and isinstance(variable, Choices) and (now := variable.labels()) != first:
                renamed[name] = renamed.get(name, {}) | {
                    new: old for new, old in zip(now, first, strict=True) if new != old
                }
        return renamed

    def _space_of(self, key: int) -> Space:
        if key not in self._spaces:
            self._spaces[key] = layout.space_of(self.layouts[key])
        return self._spaces[key]

    def _unpack(self, key: int, blobs: list[bytes]) -> Codes:
        space = self._space_of(key)
        points = np.frombuffer(b"".join(blobs), layout.blob_type(space)).reshape(len(blobs), len(space))
        if not ((points >= space.lowest) & (points <= space.highest)).all():
            raise ValueError("a point lies outside its space")
        return points
