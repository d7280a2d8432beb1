import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor

import distributed
import numpy as np
import psutil
import pytest
from numba.core.compiler_lock import global_compiler_lock

import allelo
from allelo.executors.pools import OnExecutor
from allelo.trials.journal import Journal
from allelo.trials.log import Log
from allelo.trials.measurement import Measurement

pytestmark = pytest.mark.filterwarnings("ignore:CompactGA is 2 points wide")


def slowly():
    return lambda x: time.sleep(random.SystemRandom().random() / 500) or float(x @ np.arange(len(x)) % 17)


def test_delays_and_the_number_of_slots_do_not_change_a_run(method):
    options = {"method": method, "budget": 120, "seed": 0, "batch_size": 6}
    serial = allelo.maximize(slowly(), [3] * 9, **options)
    for slots in (1, 4):
        with ThreadPoolExecutor(slots) as threads:
            assert np.array_equal(
                allelo.maximize(slowly(), [3] * 9, executor=threads, **options).history, serial.history
            )


def test_the_default_pace_is_repeatable_and_repeats_no_point(method):
    options = {"method": method, "budget": 20, "seed": 0, "cache": True, "noisy": False}
    with ThreadPoolExecutor(4) as threads:
        first, second = (allelo.maximize(slowly(), [3, 3, 4], executor=threads, **options) for _ in range(2))
        assert allelo.maximize(slowly(), [2, 3], executor=threads, **options).stop_reason == "exhausted"
    assert np.array_equal(first.history, second.history)
    assert len(np.unique(first.evaluations()[0], axis=0)) == 20


def test_closures_run_in_worker_processes_as_they_do_here():
    options = {"budget": 40, "seed": 0, "batch_size": 4}
    serial = allelo.maximize(slowly(), [3] * 9, **options)
    assert np.array_equal(allelo.maximize(slowly(), [3] * 9, workers=2, **options).history, serial.history)


def test_a_crash_a_hang_and_a_caught_error_cost_one_point_each(tmp_path):
    def objective(x):
        return {0: lambda: os._exit(3), 1: lambda: time.sleep(600), 2: lambda: 1 / 0}.get(x["k"], lambda: x["k"])()

    space, path = allelo.Space({"k": range(8)}), tmp_path / "run.db"
    result = allelo.minimize(
        objective, space, budget=8, workers=2, timeout=6, catch=ZeroDivisionError, journal=path, noisy=False
    )
    with Journal(path) as journal:
        errors = {int(entry.point[0]): entry.measurement.error for entry in journal.entries if entry.state == "failed"}
    assert (result.fun, result.nfev) == (3, 8)
    assert errors == {
        0: "the worker process died",
        1: "the call ran past its timeout",
        2: "ZeroDivisionError: division by zero",
    }


def test_other_errors_in_workers_propagate():
    with pytest.raises(TimeoutError, match="of my own"):
        allelo.minimize(lambda x: exec("raise TimeoutError('of my own')"), [2] * 9, budget=9, workers=1)
    lock = threading.Lock()
    with pytest.raises(TypeError, match="cannot be sent"):
        allelo.minimize(lambda x: lock.locked(), [2] * 9, budget=9, workers=1)


def test_a_hang_on_an_executor_is_given_up_on():
    release = threading.Event()
    with ThreadPoolExecutor(2) as threads:
        result = allelo.minimize(
            lambda x: x[0] or release.wait(60), [5], budget=5, executor=threads, timeout=2, noisy=False
        )
        release.set()
    assert (result.x[0], np.isnan(result.history["value"]).sum()) == (1, 1)


def test_an_error_loses_no_call_that_had_finished():
    class AtOnce:
        def submit(self, function, *arguments):
            future = Future()
            try:
                future.set_result(function(*arguments))
            except KeyError as error:
                future.set_exception(error)
            return future

    def objective(x):
        return {1: 5.0, 2: 7.0}[x[0]]

    with pytest.raises(KeyError) as raised:
        allelo.minimize(objective, [3], budget=3, start=[[0], [1], [2]], executor=AtOnce(), workers=2)
    assert sorted(raised.value.result.history["value"]) == [5, 7]


@pytest.mark.parametrize("options", [{"workers": 2}, {"journal": "run.db"}, {"vectorized": True}, {"batch_size": 2}])
def test_ctrl_c_waits_for_a_value_to_be_entered(options, ctrl_c, monkeypatch, tmp_path):
    add_values = Log.add_values
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Log, "add_values", lambda *arguments: monkeypatch.undo() or ctrl_c() or add_values(*arguments))
    with pytest.raises(KeyboardInterrupt) as interrupt:
        allelo.minimize(lambda x: np.sum(x, axis=-1), [9] * 9, budget=50, start=[0] * 9, method="umda", **options)
    assert interrupt.value.result.fun == 0


def test_ctrl_c_waits_for_a_value_to_be_stored(ctrl_c, monkeypatch, tmp_path):
    append = Journal.append

    def interrupted(journal, kind, *arguments, **options):
        if kind == "result":
            ctrl_c()
        return append(journal, kind, *arguments, **options)

    monkeypatch.setattr(Journal, "append", interrupted)
    with pytest.raises(KeyboardInterrupt):
        allelo.minimize(np.sum, [9] * 9, budget=50, start=[1] * 9, journal=tmp_path / "run.db")
    assert allelo.minimize(pytest.fail, [9] * 9, budget=1, start=[1] * 9, journal=tmp_path / "run.db").fun == 9


@pytest.mark.parametrize(("place", "presses"), [("objective", 1), ("callback", 2)])
def test_ctrl_c_stops_the_objective_at_once_and_a_second_stops_anything(place, presses, ctrl_c, tmp_path):
    def stuck(_):
        for _ in range(presses):
            ctrl_c()
        pytest.fail("it went on")

    with pytest.raises(KeyboardInterrupt):
        allelo.minimize(space=[9] * 9, budget=50, journal=tmp_path / "run.db", **{"objective": np.sum, place: stuck})


def test_ctrl_c_waits_for_a_kernel_to_load(ctrl_c):
    def objective(x):
        with global_compiler_lock:
            ctrl_c()
            loaded.append(True)

    loaded = []
    with pytest.raises(KeyboardInterrupt):
        allelo.minimize(objective, [9], budget=9)
    assert loaded == [True]


def test_a_failure_that_came_with_ctrl_c_is_not_stored(ctrl_c, monkeypatch, tmp_path):
    monkeypatch.setattr(OnExecutor, "collect", lambda self: ctrl_c() or {1: Measurement({}, "killed by Ctrl-C")})
    options = {"budget": 1, "start": [3], "journal": tmp_path / "run.db"}
    with ThreadPoolExecutor(1) as threads, pytest.raises(KeyboardInterrupt):
        allelo.minimize(lambda x: np.nan, [9], executor=threads, **options)
    assert allelo.minimize(np.sum, [9], **options).fun == 3


def test_the_cga_says_that_it_is_two_wide():
    with ThreadPoolExecutor(4) as threads, pytest.warns(UserWarning, match="2 of 4 slots"):
        allelo.minimize(np.sum, [2] * 9, method="cga", budget=9, executor=threads)


SCRIPT = """
import os, time, allelo
def objective(x):
    if x.any():
        open(f"{os.getpid()}.pid", "w").close()
        time.sleep(600)
    return 42
try:
    allelo.minimize(objective, [9] * 9, budget=50, workers=2, start=[0] * 9, method="umda")
except KeyboardInterrupt as interrupt:
    print(interrupt.result.fun)
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_an_interrupted_script(ending, tmp_path, wait_for, gone, interruptible):
    (tmp_path / "script.py").write_text(SCRIPT)
    process = subprocess.Popen(
        [sys.executable, "script.py"], cwd=tmp_path, stdout=subprocess.PIPE, text=True, preexec_fn=interruptible
    )
    wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
    process.send_signal(ending)
    assert process.communicate(timeout=60)[0] == ("42.0\n" if ending == signal.SIGINT else "")
    wait_for(lambda: all(gone(int(path.stem)) for path in tmp_path.glob("*.pid")))


def test_a_dask_cluster_survives_a_killed_worker(tmp_path):
    options = {"budget": 80, "seed": 0, "batch_size": 8, "method": "umda"}
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        victim = psutil.Process(next(iter(client.run(os.getpid).values())))
        result = allelo.maximize(
            slowly(), [3] * 9, executor=client, callback=lambda s: s.nit == 1 and victim.kill(), **options
        )
        (tmp_path / "study.toml").write_text('command = ["echo", "{k}"]\nbudget = 5\n[variables]\nk = [3, 1, 2]')
        command = [sys.executable, "-m", "allelo", "run", "--scheduler", cluster.scheduler_address]
        printed = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert not victim.is_running()
    assert np.array_equal(result.history, allelo.maximize(slowly(), [3] * 9, **options).history)
    assert "Best value: 1\n" in printed


def test_an_objective_that_uses_a_lazy_import_reaches_the_workers():
    script = """
lazy from statistics import fmean
import allelo
print(allelo.maximize(lambda x: fmean(x), [3, 2], budget=6, workers=2).fun)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "1.5\n"


@pytest.fixture
def empty_cluster():
    options = {
        "threads_per_worker": 1,
        "processes": False,
        "protocol": "tcp",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(n_workers=0, **options) as cluster, distributed.Client(cluster) as client:
        yield cluster, client


def test_a_wait_for_dask_is_shown_and_ends_at_the_time_limit(empty_cluster, capsys):
    result = allelo.minimize(np.sum, [9] * 9, time_limit=0.5, executor=empty_cluster[1], method="umda")
    assert (result.stop_reason, result.nfev) == ("time", 0)
    assert "waiting for the Dask cluster" in capsys.readouterr().err


@pytest.mark.parametrize("size", [1, 2])  # on one worker, every other call is queued behind the hang
def test_time_in_dasks_queue_does_not_count_but_a_hang_does(size, empty_cluster, tmp_path):
    def objective(x):
        assert distributed.get_worker()
        while x[0] == 0 and not (tmp_path / "released").exists():
            time.sleep(0.01)
        return x[0]

    cluster, client = empty_cluster
    threading.Timer(2, cluster.scale, [size]).start()
    result = allelo.minimize(objective, [6], budget=6, start=[0], executor=client, workers=4, timeout=1.5, noisy=False)
    (tmp_path / "released").touch()
    assert (result.fun, np.isnan(result.history["value"]).sum()) == (1, 1)


def test_the_width_follows_a_growing_cluster(empty_cluster, tmp_path):
    def objective(x):
        """It succeeds only once four calls have begun, which needs more than a width for one worker."""
        (tmp_path / str(x[0])).touch()
        for _ in range(3000):
            if len(list(tmp_path.iterdir())) >= 4:
                return x[0]
            time.sleep(0.01)
        raise TimeoutError

    cluster, client = empty_cluster
    threading.Timer(0.5, cluster.scale, [4]).start()
    assert allelo.minimize(objective, [8], budget=8, executor=client, noisy=False).fun == 0


def test_calls_on_workers_end_at_the_time_limit_and_are_no_failures(tmp_path):
    result = allelo.minimize(lambda x: time.sleep(600), [9] * 9, time_limit=1, workers=2, journal=tmp_path / "run.db")
    assert (result.stop_reason, result.nfev, allelo.load(tmp_path / "run.db").nfev) == ("time", 0, 0)


def test_workers_divide_the_cores(monkeypatch):
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
    cores = len(os.sched_getaffinity(0))
    assert allelo.maximize(lambda x: int(os.environ["OMP_NUM_THREADS"]), [2], budget=2, workers=cores).fun == 1


def test_a_longer_timeout_tries_slow_points_again(tmp_path):
    options = {"space": [40], "journal": tmp_path / "run.db", "noisy": False, "method": "umda", "seed": 0}
    allelo.minimize(lambda x: x[0] or time.sleep(600), budget=2, timeout=3, start=[[1], [0]], **options)
    assert allelo.minimize(np.sum, budget=3, timeout=60, **options).fun == 0
