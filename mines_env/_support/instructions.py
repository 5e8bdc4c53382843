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
        pairs = zip(arguments, given, strict=True)
        fits = all(
            got == kind or (isinstance(kind, types.Number) and isinstance(got, types.Number)) for kind, got in pairs
        )
        return result(*arguments) if fits else None

    def attach(emit: Callable[..., Any]) -> None:
        @lower_builtin(function, *arguments)
        def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
            unpacked = [
                context.make_array(kind)(context, builder, value) if isinstance(kind, types.Array) else value
                for kind, value in zip(arguments, values, strict=True)
            ]
            return emit(builder, *unpacked) or context.get_dummy_value()

        typer.pysig = inspect.signature(function)  # type: ignore[attr-defined]
        type_callable(function)(lambda context: typer)

    return attach


def repeated(builder: Any, value: Any, count: int) -> Any:
    """Emit a vector that holds one value throughout."""
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))
