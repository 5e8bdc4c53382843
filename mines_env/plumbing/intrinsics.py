"""Vector instructions for compiled code, which Numba cannot be made to emit from loops.

Each has a plain NumPy function as its name and its definition. That runs without the compiler. The vectors
are LLVM's own, which it splits to suit any processor.
"""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable


def vector_type(name: str, vector: ir.Type) -> types.Type:
    kind = type(name, (_Vector,), {})
    register_model(kind)(lambda manager, instance: models.PrimitiveModel(manager, instance, vector))
    return kind(name)


class _Vector(types.Type):
    pass


def instruction(function: Any, result: Any, *arguments: Any) -> Callable[[Callable[..., Any]], None]:
    """Compile calls of `function` to what the decorated one emits, from a builder and the arguments' values.

    An array's value has `data`, `shape` and `nitems`.
    """

    def typer(*given: Any) -> Any:
        if len(given) != len(arguments) or not all(map(_fits, given, arguments)):
            return None
        return result(
            *(got if isinstance(got, types.Array) else kind for got, kind in zip(given, arguments, strict=True))
        )

    def attach(emit: Callable[..., Any]) -> None:
        @lower_builtin(function, *(types.Array if isinstance(kind, types.Array) else kind for kind in arguments))
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            unpacked = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *unpacked) or context.get_dummy_value()

        typer.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)

    return attach


def _fits(given: Any, wanted: Any) -> bool:
    if isinstance(given, types.Array):
        return given.copy(readonly=False) == wanted  # Weights that came through shared memory are read-only.
    return given == wanted or (isinstance(given, types.Number) and isinstance(wanted, types.Number))


def repeated(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector that holds one value throughout."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))
