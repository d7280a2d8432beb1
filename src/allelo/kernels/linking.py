"""Has LLVM optimise each kernel once, after all that it calls has been linked in.

Numba optimises every function three times and generates its machine code. It then copies the function into each caller,
where it does all that again. Doing it once makes code that is as fast, and a first run waits a quarter less.
"""

from typing import Any

from llvmlite.binding import Linkage
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler import Compiler

_pass_manager = JITCPUCodegen._module_pass_manager  # looked up on import, where `internals` can do without it


class WholeLibrary(JITCodeLibrary):  # type: ignore[misc]
    """The code of a kernel that Python calls."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = str(self.codegen.target_data)

    def _optimize_final_module(self) -> None:
        passes, builder = _pass_manager(self.codegen)
        passes.run(self._final_module, builder)


class PartLibrary(WholeLibrary):
    """The code of a function that only kernels call."""

    def _optimize_final_module(self) -> None:
        """The caller does it."""

    def _finalize_specific(self) -> None:
        shared = Linkage.external, Linkage.linkonce_odr
        functions = [each for each in self.get_defined_functions() if each.linkage in shared]
        for function in functions:
            function.linkage = Linkage.available_externally  # LLVM generates no code for these
        super()._finalize_specific()
        for function in functions:
            function.linkage = Linkage.linkonce_odr


class Whole(Compiler):  # type: ignore[misc]
    library = WholeLibrary

    def __init__(self, typing_context: Any, context: Any, _: Any, *rest: Any) -> None:
        library = self.library(context.codegen(), "kernel")
        library.enable_object_caching()
        super().__init__(typing_context, context, library, *rest)


class Part(Whole):
    library = PartLibrary
