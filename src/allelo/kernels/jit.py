"""The decorators that turn a function into a kernel: compiled on first use, and kept on disk."""

from collections.abc import Callable
from typing import Any, cast

import numba

from allelo.kernels import internals

# Without Numba's runtime a function cannot allocate. In return it counts no references, which would cost
# more than a step's own work, and so leaks none when an objective raises through it.
LEAN = {"forceinline": True, "error_model": "numpy", **internals.runtime(False)}
# Inlined into its wrapper for Python, a kernel would be optimised twice.
WHOLE = {"forceinline": False} | internals.without("cfunc") | internals.compiled_as("Whole")
PART = internals.without("cfunc", "cpython") | internals.compiled_as("Part")  # for a function that only kernels call


def kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel that may allocate arrays."""
    return _compiled(function, error_model="numpy", **internals.runtime(True))


def lean[F: Callable[..., Any]](function: F) -> F:
    """A kernel that allocates nothing and is inlined into its callers."""
    return _compiled(function, **LEAN)


def summing[F: Callable[..., Any]](function: F) -> F:
    """A kernel that allocates nothing and may add in any order, so that its sums vectorise."""
    return _compiled(function, error_model="numpy", fastmath={"reassoc", "nsz"}, **internals.runtime(False))


def _compiled[F: Callable[..., Any]](function: F, **options: Any) -> F:
    dispatcher = numba.njit(**options | WHOLE)(function)
    part = numba.njit(**options, **PART)(function)
    internals.call_from_kernels(dispatcher, part)
    internals.keep_on_disk(dispatcher, function)
    internals.pause_collector_for(dispatcher)
    return cast(F, dispatcher)
