"""`allelo reproduce`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option
lazy from rich import console, progress, table

from allelo import checks
lazy from allelo.figures import new_figure
lazy from allelo.lab.experiments import EXPERIMENTS
lazy from allelo.lab.reproduce import missing_cells, publish, run_cells


def reproduce(
    name: Annotated[str | None, Argument(help="One experiment, such as drift or figure-3. By default, all.")] = None,
    out: Annotated[Path, Option(help="The folder for tables and figures. Running again resumes.")] = Path("results"),
    full: Annotated[bool, Option("--full", help="The papers' scale, instead of a grid that takes minutes.")] = False,
    workers: Annotated[int | None, Option(min=1, help="Processes. By default, one a core.")] = None,
    finished: Annotated[bool, Option("--finished", help="Run nothing; report on the cells done so far.")] = False,
) -> None:
    """Repeat the two papers' experiments, try their open questions, and judge each claim."""
    if name is not None:
        checks.one_of("NAME", name, EXPERIMENTS)
    new_figure()  # fail now if Matplotlib is absent
    chosen = [EXPERIMENTS[name]] if name else list(EXPERIMENTS.values())
    if not finished and (cells := missing_cells(chosen, full, out)):
        with closing(run_cells(cells, out, workers)) as done:
            for _ in progress.track(done, "Measuring", len(cells), console=console.Console(stderr=True)):
                pass
    lines = []
    for experiment in chosen:
        missing = len(missing_cells([experiment], full, out))
        if missing > len(experiment.cells(full)) / 4:
            lines.append((experiment.name, "", f"{missing} cells to go", "not judged"))
            continue
        for claim in publish(experiment, full, out):
            measured = claim.measured + f" (without {missing} unfinished cells)" * bool(missing)
            lines.append((experiment.name, claim.text, measured, "held" if claim.held else "DID NOT HOLD"))
    header = ("experiment", "claim", "measured", "verdict")
    verdicts = table.Table(*header)
    for line in lines:
        verdicts.add_row(*line)
    console.Console().print(verdicts)
    rows = [header, ("---",) * 4, *lines]
    out.mkdir(parents=True, exist_ok=True)
    (out / "verdicts.md").write_text("".join(f"| {' | '.join(row)} |\n" for row in rows), "utf-8")
