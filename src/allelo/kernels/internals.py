"""The door to the names that Numba does not promise to keep. If one moves, runs get slower but still work."""

import gc
import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any, Literal

import numba

from allelo.kernels import cache

MOVED = (ImportError, AttributeError, TypeError)  # what a name that has moved or changed raises


def runtime(wanted: bool) -> dict[str, bool]:
    """The option of `njit` that turns reference counting on or off."""
    return _if_known({"_nrt": wanted})


def without(*wrappers: str) -> dict[str, bool]:
    """The options of `njit` that leave out the wrapper for C ("cfunc") or for Python ("cpython")."""
    return _if_known({f"no_{wrapper}_wrapper": True for wrapper in wrappers})


def compiled_as(pipeline: Literal["Whole", "Part"]) -> dict[str, Any]:
    """The option of `njit` for one of the pipelines of `linking`."""
    with suppress(*MOVED):
        return {"pipeline_class": getattr(import_module("allelo.kernels.linking"), pipeline)}
    return {}


def call_from_kernels(dispatcher: Any, part: Any) -> None:
    """Make kernels that call a Numba function get `part` instead. A wrapper can take longer to compile than it does."""
    with suppress(*MOVED):
        dispatcher.get_call_template, dispatcher.get_overload = part.get_call_template, part.get_overload


def pause_collector_for(dispatcher: Any) -> None:
    """Compiling makes so many objects that looking for garbage among them would take a tenth of its time."""
    with suppress(*MOVED):
        dispatcher.compile = _collector_paused()(dispatcher.compile)


def keep_on_disk(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Make a Numba function load and save its machine code through `cache`."""
    with suppress(*MOVED):
        hooks = _core("caching").NullCache()
        hooks.load_overload = lambda signature, context: _load(function, signature, context)
        hooks.save_overload = lambda signature, compiled: _save(function, signature, compiled)
        dispatcher._cache = hooks


def address(dispatcher: Any, signature: Any) -> int | None:
    """Where a Numba function's machine code for a signature starts, or None if that cannot be found out.

    It compiles the function if need be. The address is valid for as long as the function lives.
    """
    with suppress(*MOVED):
        compiled = dispatcher.get_compile_result(signature)
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    return None


@contextmanager
def watching_compiler(started: Callable[[], None], ended: Callable[[], None]) -> Iterator[None]:
    """Within the block, call back when any thread starts or ends loading or compiling a kernel. The calls nest."""
    with ExitStack() as stack:
        with suppress(*MOVED):
            event = _core("event")
            hooks = {"on_start": lambda *_: started(), "on_end": lambda *_: ended()}
            listener = type("Listener", (event.Listener,), hooks)()
            stack.enter_context(event.install_listener("numba:compiler_lock", listener))
        yield


@contextmanager
def _collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _if_known(options: dict[str, bool]) -> dict[str, bool]:
    with suppress(*MOVED):
        return {name: value for name, value in options.items() if hasattr(_core("cpu").CPUTargetOptions, name)}
    return {}


def _load(function: Callable[..., Any], signature: Any, context: Any) -> Any:
    with suppress(Exception):  # whatever goes wrong, compiling is the cure
        if content := cache.read(*_entry(function, signature, context)):
            # Numba would import its whole compiler here, which takes longer than all the rest of a short run.
            _core("runtime").rtsys.initialize(context)
            return _core("compiler").CompileResult._rebuild(context, *pickle.loads(content))
        cache.announce()
    return None


def _save(function: Callable[..., Any], signature: Any, compiled: Any) -> None:
    with suppress(Exception):
        if not (function.__closure__ or compiled.library.has_dynamic_globals):  # these hold in one process only
            content = _core("serialize").dumps(compiled._reduce())
            cache.write(*_entry(function, signature, compiled.target_context), content)


def _entry(function: Callable[..., Any], signature: Any, context: Any) -> tuple[str, list[str]]:
    """The name of a kernel's file, and the modules that its code comes from."""
    arguments = getattr(signature, "args", signature)
    records = [kind.instance_class for kind in arguments if hasattr(kind, "instance_class")]
    modules = [each.__module__ for each in (function, *records)]
    machine = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, context.codegen().magic_tuple())
    digest = hashlib.sha256(repr((function.__qualname__, modules, str(signature), machine)).encode()).hexdigest()
    return f"{function.__name__}-{digest[:24]}.kernel", modules


def _core(name: str) -> Any:
    return import_module(f"numba.core.{name}")
