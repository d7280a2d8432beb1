"""`allelo init` and `allelo run`."""

import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from importlib import resources
from typing import Annotated, Any

from typer import Option
lazy from distributed import Client

from allelo.cli.paths import DEFAULT, StudyFile, check_new
from allelo.cli.results import show
lazy from allelo.api import solve
lazy from allelo.executors.command import threads
lazy from allelo.study.file import load


def init(file: StudyFile = DEFAULT) -> None:
    """Write a commented study file."""
    check_new(file)
    file.write_bytes((resources.files("allelo.study") / "template.toml").read_bytes())
    print(f"Wrote {file}. Edit it, then: allelo run {file}")


def run(
    file: StudyFile = DEFAULT,
    workers: Annotated[int | None, Option(min=1, help="Calls at a time.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run the calls on this Dask cluster.")] = None,
    budget: Annotated[int | None, Option(min=1, help="Evaluations, counting those of earlier runs.")] = None,
    seed: Annotated[int | None, Option(min=0)] = None,
) -> None:
    """Search by running the study's command. Running it again resumes."""
    study = load(file)
    if study.command is None:
        raise ValueError(f"{file} has no command; add one, or measure in rounds with `allelo ask` and `allelo tell`")
    given = {"workers": workers, "budget": budget, "seed": seed}
    options: dict[str, Any] = study.options | {name: value for name, value in given.items() if value is not None}
    _end_as_on_ctrl_c()
    try:
        with ExitStack() as stack:
            journal = stack.enter_context(study.journal(write=True))
            command = replace(study.command, units=dict(journal.settings.get("units", {})))
            if scheduler:
                options |= {"executor": stack.enter_context(_client(scheduler)), "workers": workers}
            else:
                command = replace(command, workers=options.get("workers", 1))
                options["executor"] = stack.enter_context(threads(command.workers))
            result = solve(command, study.space, study.goal, journal=journal, start=study.start, **options)
    except KeyboardInterrupt:
        with study.journal(write=False) as journal:
            show(journal, study)
        print("The same command resumes.")
        sys.exit(130)
    with study.journal(write=False) as journal:
        show(journal, study, result)
    if not result.success:
        sys.exit(1)


def _end_as_on_ctrl_c() -> None:
    for name in ("SIGTERM", "SIGHUP"):
        ending = getattr(signal, name, None)  # Windows has no SIGHUP
        if ending and signal.getsignal(ending) == signal.SIG_DFL:  # not under nohup
            signal.signal(ending, signal.default_int_handler)


def _client(address: str) -> Any:
    try:
        return Client(address)
    except ModuleNotFoundError:
        raise ModuleNotFoundError("--scheduler needs Dask: pip install distributed (allelo's extra 'dask')") from None
