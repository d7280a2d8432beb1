"""Runs the cells of experiments, keeps each on disk, and writes tables and figures."""

from collections.abc import Generator, Sequence
from pathlib import Path

import loky
import pandas as pd

from allelo.figures import new_figure
from allelo.lab import tasks
from allelo.lab.experiments.experiment import Cell, Claim, Experiment


def path_of(cell: Cell, out: Path) -> Path:
    return out / "cells" / f"{cell.name}.csv"


def missing_cells(experiments: Sequence[Experiment], full: bool, out: Path) -> list[Cell]:
    """Those that stall come last, so that an interrupted run has the most to show."""
    cells = {cell.name: cell for experiment in experiments for cell in experiment.cells(full)}
    return sorted((cell for cell in cells.values() if not tasks.is_saved(path_of(cell, out))), key=_stalling)


def run_cells(cells: Sequence[Cell], out: Path, workers: int | None) -> Generator[Path]:
    return tasks.save_missing({path_of(cell, out): cell.run for cell in cells}, workers or loky.cpu_count())


def publish(experiment: Experiment, full: bool, out: Path) -> list[Claim]:
    """Write the table and the figure of the cells that are finished, and judge the claims on them."""
    paths = [path_of(cell, out) for cell in experiment.cells(full)]
    table = pd.concat([pd.read_csv(path) for path in paths if tasks.is_saved(path)], ignore_index=True)
    table.to_csv(out / f"{experiment.name}.csv", index=False)
    figure = new_figure(figsize=(9, 3.4))
    experiment.draw(table, figure)
    entries = {text: line for axes in figure.axes for line, text in zip(*axes.get_legend_handles_labels(), strict=True)}
    columns = len(entries) if sum(map(len, entries)) < 70 else 3
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=columns, frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize("medium")
    figure.savefig(out / f"{experiment.name}.png", dpi=130)
    figure.savefig(out / f"{experiment.name}.pdf")
    return list(experiment.claims(table))


def _stalling(cell: Cell) -> int:
    """Under restricted replacement, many large groups take by far the longest."""
    if cell.settings.get("replacement") != "restricted":
        return 0
    k = cell.settings.get("k", 1)
    return int(cell.settings.get("groups", 0) * k * (k - 1))
