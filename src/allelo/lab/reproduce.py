"""Runs experiments' cells over processes, keeps each on disk, and writes tables and figures."""

from collections.abc import Generator, Sequence
from concurrent.futures import as_completed
from pathlib import Path

import loky
import pandas as pd

from allelo.figures import new_figure
from allelo.lab.experiments.experiment import Cell, Claim, Experiment


def path_of(cell: Cell, out: Path) -> Path:
    return out / "cells" / f"{cell.name}.csv"


def missing_cells(experiments: Sequence[Experiment], full: bool, out: Path) -> list[Cell]:
    """Those that stall come last, so that an interrupted run has the most to show."""
    cells = {cell.name: cell for experiment in experiments for cell in experiment.cells(full)}
    return sorted((cell for cell in cells.values() if not path_of(cell, out).exists()), key=_stalling)


def run_cells(cells: Sequence[Cell], out: Path, workers: int | None) -> Generator[Cell, None, None]:
    (out / "cells").mkdir(parents=True, exist_ok=True)
    executor = loky.ProcessPoolExecutor(workers, env={"OMP_NUM_THREADS": "1"})
    try:
        futures = {executor.submit(cell.run): cell for cell in cells}
        for future in as_completed(futures):
            path = path_of(futures[future], out)
            future.result().to_csv(path.with_suffix(".part"), index=False)
            path.with_suffix(".part").replace(path)
            yield futures[future]
    finally:
        executor.shutdown(kill_workers=True)


def publish(experiment: Experiment, full: bool, out: Path) -> list[Claim]:
    """Write the table and the figure of the cells that are finished, and judge the claims on them."""
    paths = [path_of(cell, out) for cell in experiment.cells(full)]
    table = pd.concat([pd.read_csv(path) for path in paths if path.exists()], ignore_index=True)
    table.to_csv(out / f"{experiment.name}.csv", index=False)
    figure = new_figure(figsize=(9, 3.4))
    experiment.draw(table, figure)
    entries = {text: line for axes in figure.axes for line, text in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(entries.values(), entries, loc="outside upper center", ncols=len(entries), frameon=False)
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        axes.title.set_fontsize("medium")
    figure.savefig(out / f"{experiment.name}.png", dpi=130)
    figure.savefig(out / f"{experiment.name}.pdf")
    return list(experiment.claims(table))


def _stalling(cell: Cell) -> int:
    settings = cell.settings
    return int(settings.get("groups", 0) * (settings.get("k", 1) - 1) * settings.get("k", 1)) * (
        settings.get("replacement") == "restricted"
    )
