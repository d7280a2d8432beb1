"""Machine operations that Numba has no spelling for. They can be called from kernels only."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, overload, type_callable

from allelo.arrays import bytes_of
from allelo.arrays import copy as copy
from allelo.kernels.jit import LEAN, PART

OBJECTIVE = types.float64(types.int64[::1], types.uint64[::1])  # a point, and a random stream for the built-in problems


@intrinsic  # type: ignore[untyped-decorator]
def _move(_: Any, source: Any, target: Any) -> Any:
    if not (source.dtype == target.dtype and source.layout == target.layout == "C"):
        return None

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        old, new = (
            context.make_array(kind)(context, builder, arg) for kind, arg in zip(signature.args, args, strict=True)
        )
        address = ir.IntType(8).as_pointer()
        memmove = builder.module.declare_intrinsic("llvm.memmove", [address, address, old.nitems.type])
        with builder.if_then(builder.icmp_unsigned("!=", old.data, new.data)):
            ends = [builder.bitcast(array.data, address) for array in (new, old)]
            builder.call(memmove, [*ends, builder.mul(old.nitems, old.itemsize), ir.IntType(1)(0)])

    return types.void(source, target), emit


@overload(copy, jit_options=LEAN | PART)
def _copy(source, target):  # type: ignore[no-untyped-def]  # Numba wants the two signatures alike
    return lambda source, target: _move(source, target)


@type_callable(bytes_of)  # type: ignore[untyped-decorator]
def _type_of_bytes(_: Any) -> Any:
    return lambda row: types.uint8[::1] if row.layout == "C" else None


@lower_builtin(bytes_of, types.Array)  # type: ignore[untyped-decorator]
def _bytes_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Numba's own `view` takes a fifth of a second to compile."""
    row = context.make_array(signature.args[0])(context, builder, args[0])
    view = context.make_array(signature.return_type)(context, builder)
    data = builder.bitcast(row.data, view.data.type)
    one = context.get_constant(types.intp, 1)
    length = builder.mul(row.nitems, row.itemsize)
    context.populate_array(view, data=data, shape=[length], strides=[one], itemsize=one, meminfo=None)
    return view._getvalue()


@intrinsic  # type: ignore[untyped-decorator]
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic  # type: ignore[untyped-decorator]
def call_compiled(_: Any, address: Any, point: Any, stream: Any) -> Any:
    """Call the Numba function at an address. Unlike a `cfunc`, it passes exceptions on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convention = context.call_conv
        shape = (OBJECTIVE.return_type, OBJECTIVE.args)
        function = builder.inttoptr(args[0], convention.get_function_type(*shape).as_pointer())
        status, value = convention.call_function(builder, function, *shape, args[1:])
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    return types.float64(types.intp, *OBJECTIVE.args), emit


@intrinsic  # type: ignore[untyped-decorator]
def call_python(_: Any, address: Any) -> Any:
    """Call the Python function with a given `id`, which takes nothing and returns a float."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python = context.get_python_api(builder)
        kind = ir.FunctionType(python.pyobj, [python.pyobj])
        call = builder.module.declare_intrinsic("PyObject_CallNoArgs", fnty=kind)
        result = builder.call(call, [builder.inttoptr(args[0], python.pyobj)])
        with builder.if_then(builder.icmp_unsigned("==", result, result.type(None)), likely=False):
            context.call_conv.return_exc(builder)
        value = python.float_as_double(result)
        python.decref(result)
        return value

    return types.float64(types.intp), emit
