import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from study.commandline import allelo, status, study, table
from typer.testing import CliRunner

import allelo as library
from allelo.cli import app


def test_the_command_starts_without_numpy():
    code = "import sys, allelo.cli; print({'numpy', 'numba'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_the_template_runs_resumes_and_exports():
    allelo("init")
    assert status()["x"] is None
    allelo("run", "--budget", "9", "--seed", "0")
    first = table("export")
    allelo("run", "--budget", "99", "--workers", "2")
    assert (status()["x"], status()["fun"]) == ({"codec": "lz4", "level": 7}, 3)
    assert table("export")[:9] == first
    with pytest.raises(FileExistsError):
        allelo("init")
    study(Path("study.toml").read_text().replace("- 7", "- 8"))
    with pytest.raises(ValueError, match="the command was"):
        allelo("run")


def test_rules_are_data():
    study("""command = ["sh", "-c", "cat >> log; echo 1"]
        budget = 99
        noisy = false
        start = { c = 0.3, a = "on" }
        forbid = [{ a = "on", c = [0.1, 0.2] }]
        count = [{ value = "on", at_most = 1 }]
        when = { c = { b = "off" } }
        variables = { a = ["off", "on"], b = ["off", "on"], c = { from = 0.1, to = 0.3, step = 0.1 } }""")
    assert "Every allowed point" in allelo("run")
    seen = [tuple(json.loads(line).values()) for line in Path("log").read_text().splitlines()]
    assert seen[0] == ("on", "off", 0.3)
    assert sorted(seen[1:]) == [("off", "off", 0.1), ("off", "off", 0.2), ("off", "off", 0.3), ("off", "on")]


def test_a_broken_command_stops_the_run_and_can_be_mended():
    study('command = ["sh", "job.sh", "{k}"]\nbudget = 30\nvariables = { k = { from = 1, to = 99 } }')
    Path("job.sh").write_text("echo no licence >&2; exit 1")
    with pytest.raises(ChildProcessError, match=r"(?s)first 10 calls.*no licence"):
        allelo("run")
    Path("job.sh").write_text("echo $1")
    allelo("run")
    assert (status()["nfev"], status()["failed"]) == (30, 0)


def test_an_infinite_score_is_named():
    study('command = ["echo", "{k}", "loss=inf"]\nbudget = 3\nvariables = { k = [1, 2, 3] }')
    with pytest.raises(ChildProcessError, match="the value was inf"):
        allelo("run")


def test_a_killed_run_leaves_no_command_and_no_folder(wait_for, gone):
    study("""command = ["bash", "-mc", "sleep 600 & echo $! $0 > log; wait", "{scratch}", "{k}"]
        budget = 9
        variables = { k = [1, 2] }""")
    waiting = "subprocess.Popen.wait = lambda _: os.mkdir('waiting') or time.sleep(600)"
    script = f"import allelo.api, allelo.cli, os, subprocess, time; {waiting}; allelo.cli.main()"
    process = subprocess.Popen([sys.executable, "-c", script, "run"])
    wait_for(lambda: Path("waiting").exists() and Path("log").exists() and Path("log").read_text())
    pid, scratch = Path("log").read_text().split()
    process.kill()
    process.wait()
    wait_for(lambda: gone(int(pid)) and not Path(scratch).exists())


def test_ctrl_c_shows_the_best_and_leaves_no_child(wait_for, gone, interruptible):
    study("""command = ["sh", "-c", "[ $0 = 1 ] && echo 42 || { echo $$ > pid; exec sleep 600; }", "{k}"]
        budget = 9
        start = { k = 1 }
        variables = { k = [1, 2] }""")
    process = subprocess.Popen(
        [sys.executable, "-m", "allelo", "run"], stdout=subprocess.PIPE, text=True, preexec_fn=interruptible
    )
    wait_for(lambda: Path("pid").exists() and Path("pid").read_text())
    assert (status()["fun"], status()["pending"]) == (42, 1)
    process.send_signal(signal.SIGINT)
    assert "Best value: 42" in process.communicate(timeout=60)[0]
    assert gone(int(Path("pid").read_text()))


def test_quick_commands_do_not_import_numba():
    allelo("init")
    allelo("run", "--budget", "2")
    for command in ("--help", "status", "export"):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "allelo", command], capture_output=True, text=True
        )
        assert done.returncode == 0
        assert "numba" not in done.stderr


def test_it_runs_without_the_calls_that_windows_lacks(monkeypatch):
    for module, name in [(signal, "SIGHUP"), (signal, "SIGKILL"), (os, "killpg"), (os, "getsid")]:
        monkeypatch.delattr(module, name)
    study('command = ["echo", "{k}"]\nbudget = 4\nworkers = 2\nvariables = { k = [3, 1, 2] }')
    assert "Best value: 1\n" in allelo("run")


def test_a_change_of_unit_stops_the_run_and_every_later_one():
    study('command = ["echo", "{t}"]\nbudget = 9\nstart = {}\nvariables = { t = ["1.2s", "950ms"] }')
    for _ in range(2):
        with pytest.raises(ValueError, match="950 with 'ms', and earlier ones with 's'"):
            allelo("run")
    assert {row["value"] for row in table("export")} == {"1.2"}


NAMED = """command = ["sh", "job.sh", "{a}", "{b}"]
minimize = "size"
maximize = "speed"
limits = { memory = { at_most = 5 } }
budget = 40
noisy = false
variables = { a = { from = 1, to = 4 }, b = { from = 1, to = 3 } }
"""
JOB = r"""echo "{\"size\": $(($1 * $2)), \"speed\": $(($1 + 2 * $2)), \"memory\": $(($1 + $2)), \"log\": \"=ok\"}" """


def test_the_front_of_named_outcomes_matches_brute_force():
    study(NAMED)
    Path("job.sh").write_text(JOB)
    printed = allelo("run")
    allowed = [(a * b, a + 2 * b) for a in range(1, 5) for b in range(1, 4) if a + b <= 5]
    front = sorted({p for p in allowed if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in allowed)})
    for source in ("study.toml", "study.db"):
        assert [(each["outcomes"]["size"], each["outcomes"]["speed"]) for each in status(source)["front"]] == front
        assert list(table("export", source)[0])[3:7] == ["size", "speed", "memory", "log"]
    assert f"The front has {len(front)} points" in printed
    assert "a=1 b=3" in printed
    assert {row["log"] for row in table("export")} == {"'=ok"}


def test_a_misspelt_outcome_is_named_and_the_others_are_kept():
    study(NAMED)
    Path("job.sh").write_text(JOB.replace("speed", "sped"))
    with pytest.raises(ValueError, match=r"'speed' is missing.*did you mean 'sped'"):
        allelo("run")
    (row,) = table("export")
    assert int(row["size"]) == int(row["a"]) * int(row["b"])


def test_an_outage_ends_the_run_with_its_cause_and_costs_nothing():
    study('command = ["sh", "job.sh", "{k}"]\nbudget = 60\nnoisy = false\nvariables = { k = { from = 1, to = 999 } }')
    Path("job.sh").write_text("echo >> n; [ $(wc -l < n) -le 5 ] && echo $1 || { echo no licence >&2; exit 1; }")
    assert CliRunner().invoke(app, ["run"]).exit_code == 1
    assert (status()["stop_reason"], status()["nfev"]) == ("outage", 5)
    assert "no licence" in allelo("status")
    Path("job.sh").write_text("echo $1")
    allelo("run")
    assert (status()["nfev"], status()["failed"]) == (60, 0)


def test_a_journal_from_python_is_read_in_a_read_only_folder(tmp_path):
    result = library.maximize(
        lambda x: 3 * x[1] + (x[2] != x[3]), [2] * 30, method="factors", budget=200, seed=0, journal="run.journal"
    )
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    tmp_path.chmod(0o555)
    try:
        assert (status("run.journal")["x"], status("run.journal")["fun"]) == (result.x.tolist(), 4)
        assert [int(row["x1"]) for row in table("export", "run.journal")] == result.history["x1"].tolist()
        report = Path(allelo("report", "run.journal").removeprefix("Wrote ").strip())
    finally:
        tmp_path.chmod(0o755)
    assert re.search("2 with 3<td>[^<]*<td>proved", report.read_text())
    report.unlink()
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_variable_is_added_to_a_study_and_to_its_command():
    study('command = ["expr", "{a}", "+", "2"]\nbudget = 9\nnoisy = false\nvariables = { a = [1, 2] }')
    allelo("run")
    text = 'command = ["expr", "{a}", "+", "{b}"]\nbudget = 9\nnoisy = false\nvariables = { a = [1, 2], b = [1, 2] }'
    study(text)
    with pytest.raises(ValueError, match="previously"):
        allelo("run")
    study(text + "\npreviously = { b = 2 }")
    allelo("run")
    assert [row["b"] for row in table("export")] == ["2", "2", "1", "1"]
    study(text.replace("+", "-") + "\npreviously = { b = 2 }")
    with pytest.raises(ValueError, match="the command was"):
        allelo("run")
