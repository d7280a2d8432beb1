import hypothesis
import pytest

from allelo.methods import BY_NAME

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(params=list(BY_NAME))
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
