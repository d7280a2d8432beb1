"""A journal's results keep their points when the space changes, and their file whatever happens to the run."""

import functools
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import allelo
from allelo import Ordered, Real, Space
from allelo.trials.journal import Journal

DATA = Path(__file__).parent / "data"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.db"


def contents(folder):
    return {each.name: each.read_bytes() for each in folder.iterdir()}


@pytest.mark.parametrize("finer", [Ordered([60 + 2.5 * k for k in range(17)]), Real(50, 110)], ids=["grid", "real"])
def test_numbers_match_by_value(finer, path):
    first = allelo.maximize(lambda x: x["heat"], {"heat": range(60, 101, 5)}, budget=3, journal=path)
    again = allelo.maximize(pytest.fail, {"heat": finer}, budget=3, journal=path)
    assert again.top() == first.top()


def test_a_variable_can_be_added_given_its_old_value(path):
    first = allelo.minimize(lambda x: x["a"], {"a": range(9)}, budget=4, journal=path)
    variables = {"rate": Real(0, 1), "a": range(9)}
    with pytest.raises(ValueError, match="previously"):
        allelo.minimize(pytest.fail, variables, budget=4, journal=path)
    for space in (Space(variables, previously={"rate": 0.25}), variables):
        assert allelo.minimize(pytest.fail, space, budget=4, journal=path).x == first.x | {"rate": 0.25}
    assert allelo.load(path).x == first.x | {"rate": 0.25}


def test_a_variable_that_only_a_new_choice_has_needs_no_old_value(path):
    allelo.minimize(lambda x: x["a"], {"a": [1, 2]}, budget=2, journal=path)
    space = Space({"a": [1, 2, 3], "b": [5]}, when={"b": {"a": 3}})
    assert allelo.minimize(lambda x: -x["b"], space, budget=3, journal=path, noisy=False).fun == -5


class Opaque:
    def __init__(self, value):
        self.value = value


@pytest.mark.parametrize("kept", [[1, 2], [1], [2, 1, 0]])
@pytest.mark.parametrize("make", [Opaque, lambda k: lambda: k], ids=["objects", "functions"])
def test_choices_that_print_alike_are_not_mixed_up(make, kept, path):
    allelo.minimize(len, {"f": [make(k) for k in range(3)]}, budget=3, journal=path)
    assert allelo.minimize(pytest.fail, {"f": [make(k) for k in range(3)]}, budget=3, journal=path).nfev == 3
    with pytest.raises(ValueError, match="cannot be told apart"):
        allelo.minimize(pytest.fail, {"f": [make(k) for k in kept]}, budget=3, journal=path)


def test_a_choice_that_the_objective_changes_keeps_its_results(path):
    def objective(x):
        x["model"].keywords["depth"] = x["depth"]
        calls.append((x["model"].func, x["depth"]))
        return x["depth"]

    def models():
        return [functools.partial(min), functools.partial(max)]

    calls, changed = [], models()
    for choices, budget in [(changed, 4), (changed, 7), (models(), 10)]:
        allelo.minimize(objective, {"model": choices, "depth": range(5)}, budget=budget, journal=path, noisy=False)
    assert len(set(calls)) == len(calls) == 10


def test_load_needs_no_space_and_knows_what_was_forbidden(path):
    variables = {"kind": [int, "text", (1, 2), None], "n": allelo.Integer(1, 99, log=True)}
    known = [({"kind": None, "n": 1}, -5.0), ({"kind": int, "n": 2}, 0.0)]
    allelo.minimize(lambda x: x["n"], Space(variables, [lambda x: x["n"] > 1]), budget=5, known=known, journal=path)
    assert allelo.load(path).x == {"kind": "<class 'int'>", "n": 2}


def test_load_leaves_out_a_reserved_point_that_is_forbidden(path):
    with allelo.Optimizer(Space({"a": [0, 1, 2]}, [lambda x: x["a"] != 2]), journal=path) as optimizer:
        optimizer.add({"a": 1}, 5)
        optimizer.tell(optimizer.reserve({"a": 2}), -100)
    assert allelo.load(path).x == {"a": 1}


def test_a_refused_optimizer_makes_no_file(path):
    with pytest.raises(ValueError, match="groups"):
        allelo.Optimizer([2, 2], method=allelo.ECGA(groups=[[7]]), journal=path)
    assert not list(path.parent.iterdir())


def test_load_shows_the_interactions_that_the_run_proved(path):
    allelo.maximize(lambda x: x.sum() + 3 * x[2] * x[7], [2] * 12, method="factors", budget=150, journal=path, seed=0)
    assert allelo.load(path).explain().evidence == {(2, 7): "proved"}


KILLED = """
import os, allelo
calls = []
def objective(x):
    calls.append(x)
    return os._exit(1) if len(calls) > 20 else x.sum()
allelo.minimize(objective, [9] * 9, budget=99, journal="run.db", method="umda")
"""


def test_after_a_kill_the_one_file_holds_the_results_and_reading_changes_nothing(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path)
    before = contents(tmp_path)
    assert allelo.load(tmp_path / "run.db").nfev == 20
    assert contents(tmp_path) == before
    assert allelo.load(shutil.copy(tmp_path / "run.db", tmp_path / "copy.db")).nfev == 20


def test_a_file_that_a_power_cut_has_damaged_gives_way_to_its_backup(tmp_path):
    path = tmp_path / "run.db"
    allelo.minimize(np.sum, [9] * 9, budget=40, journal=path, method="umda")
    subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path)
    path.write_bytes(path.read_bytes()[:-3000])
    assert allelo.load(path).nfev >= 40
    assert allelo.minimize(np.sum, [9] * 9, budget=70, journal=path, method="umda").nfev == 70
    assert {each.name for each in tmp_path.iterdir()} - {"run.db.lock"} == {"run.db", "run.db-damaged"}


def test_a_commit_that_a_kill_cut_short_is_read_as_if_it_had_not_begun(path):
    allelo.minimize(np.sum, [9] * 9, budget=20, journal=path, method="umda")
    script = (
        "import os, sqlite3; file = sqlite3.connect('run.db'); file.execute('PRAGMA cache_size = 1');"
        "file.execute('UPDATE events SET json = zeroblob(99999)'); os._exit(1)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=path.parent)
    before = contents(path.parent)
    assert allelo.load(path).nfev == 20
    assert contents(path.parent) == before


def test_format_1_opens_with_its_write_ahead_log_and_its_waiting_rows(tmp_path):
    """Release 0.2.0 wrote it: three rows of a sheet that wait, and then a run that was killed in its 13th call."""
    for name in ("killed-1.db", "killed-1.db-wal"):
        shutil.copy(DATA / name, tmp_path)
    path, before = tmp_path / "killed-1.db", contents(tmp_path)
    assert allelo.load(path).nfev == 12
    assert contents(tmp_path) == before
    with allelo.Optimizer({"a": range(20), "b": ["x", "y"]}, journal=path) as optimizer:
        assert [trial.number for trial in optimizer.pending] == [1, 2, 3]
        assert all(row["value"] == row["a"] + (row["b"] == "y") / 2 for row in optimizer.result.history)
        optimizer.tell(2, -1.0)
    assert (allelo.load(path).fun, allelo.load(path).nfev) == (-1, 13)


def test_format_1_keeps_the_answer_of_a_noisy_run():
    """Release 0.2.0 wrote it, and reported these figures."""
    result = allelo.load(DATA / "noisy-1.db")
    assert (result.x.tolist(), result.fun, result.repeats) == ([0, 0, 0, 0], pytest.approx(0.9954990618615297), 3)


def test_a_kill_during_the_migration_loses_nothing(tmp_path):
    path = shutil.copy(DATA / "format-1.db", tmp_path)
    script = f"""
import os
from allelo.trials import database, journal
connect = database.connect
def dying(path):
    file = connect(path)
    file.execute("PRAGMA cache_size = 1")
    file.set_trace_callback(lambda statement: statement == "COMMIT" and os._exit(7))
    return file
database.connect = dying
journal.Journal({path!r}, write=True)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 7
    with Journal(path, write=True) as journal:
        assert len(journal.entries) == 25
