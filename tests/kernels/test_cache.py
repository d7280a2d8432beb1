"""A fault of the kernel cache costs a compile and never a run. Each run is a process of its own."""

import subprocess
import sys

import numba
import pytest

from allelo.kernels import internals

KERNELS = """
from allelo.kernels.jit import lean

@lean
def twice(x):
    return 2 * x
"""
RUN = "from mine import twice; print(twice({}), len(twice.stats.cache_hits))"
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0));"


@pytest.fixture
def start(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(KERNELS)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def start(argument=21, before=""):
        command = [sys.executable, "-B", "-c", before + RUN.format(argument)]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    return start


def answer(process):
    """The kernel's value, and whether its code came from the disk."""
    out, errors = process.communicate()
    assert process.returncode == 0, errors
    value, hits = out.split()
    return value, hits == "1"


def flip_a_byte(content):
    middle = len(content) // 2
    return content[:middle] + bytes(byte ^ 1 for byte in content[middle : middle + 1]) + content[middle + 1 :]


def test_a_damaged_or_outdated_file_is_replaced(start, tmp_path):
    assert answer(start()) == ("42", False)
    for damage in (lambda content: b"", flip_a_byte):
        for path in (tmp_path / "cache").glob("*/*"):
            path.write_bytes(damage(path.read_bytes()))
        assert answer(start()) == ("42", False)
    assert answer(start()) == ("42", True)
    (tmp_path / "mine.py").write_text(KERNELS.replace("2 *", "3 *"))
    assert answer(start()) == ("63", False)


@pytest.mark.skipif(sys.platform == "win32", reason="it has no limit on the size of files")
def test_a_full_disk_costs_a_compile(start):
    assert answer(start(before=FULL_DISK)) == ("42", False)


def test_first_runs_at_once_keep_their_own_code_and_only_one_gives_notice(start):
    errors = [process.communicate()[1] for process in [start(21), start(0.25)]]
    assert "".join(errors).count("compiling") == 1
    assert answer(start(21)) == ("42", True)
    assert answer(start(0.25)) == ("0.5", True)


@pytest.mark.parametrize("name", ["caching.NullCache", "compiler.CompileResult._reduce", "codegen.JITCodeLibrary"])
def test_kernels_work_when_a_private_name_of_numba_has_moved(start, name):
    moved = f"import numba.core.ccallback; del numba.core.{name};"
    assert answer(start(before=moved)) == ("42", False)


def test_kernels_run_as_plain_python_when_numba_is_switched_off(start, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    subprocess.run([sys.executable, "-c", "from mine import twice; assert twice(21) == 42"], cwd=tmp_path, check=True)


def test_the_compiler_is_watched_only_within_the_block():
    events = []
    with internals.watching_compiler(lambda: events.append(1), lambda: events.append(-1)):
        numba.njit(lambda: 1)()
    seen = len(events)
    numba.njit(lambda: 2)()
    assert len(events) == seen > 0
    assert sum(events) == 0
