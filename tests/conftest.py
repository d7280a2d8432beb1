import signal
import time
from functools import partial

import hypothesis
import psutil
import pytest

from allelo.methods import BY_NAME

RESTORE_CTRL_C = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


# Screening is meant for a few hundred evaluations, and "auto" opens with it on the small spaces here.
@pytest.fixture(params=[name for name in BY_NAME if name != "screening"])
def method(request):
    return request.param


@pytest.fixture
def recorded():
    """Wraps an objective so that `.calls` lists the points it got."""

    def wrap(function):
        def objective(x):
            objective.calls.append(dict(x) if isinstance(x, dict) else tuple(x.tolist()))
            return function(x)

        objective.calls = []
        return objective

    return wrap


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail("the condition never came true")
            time.sleep(0.01)

    return wait


@pytest.fixture
def gone():
    def check(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return check


@pytest.fixture
def interruptible():
    """For `preexec_fn`: a shell's background jobs, such as this test run may be, ignore Ctrl-C."""
    return RESTORE_CTRL_C


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=25, help="how often to kill a journalled run")
    parser.addoption("--runs", type=int, default=20, help="runs of each method in the test for false interactions")


@pytest.fixture
def ctrl_c():
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, previous) is signal.default_int_handler
