"""All that we take from Numba's private parts. Without them code runs slower, or compiles in every process."""

import functools
import itertools
import operator
import pickle
import zlib
from contextlib import suppress
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

_NEWEST_TESTED = (0, 68)


def without_reference_counts() -> dict[str, bool]:
    """The option that turns them off, if Numba has it."""
    with suppress(ImportError, AttributeError):
        from numba.core.registry import cpu_target

        if hasattr(cpu_target.options, "_nrt"):
            return {"_nrt": False}
    return {}


def compile_within_callers(dispatcher: Any) -> None:
    """Let compiled callers link a function's code as it is, and optimise it once, as part of themselves.

    Numba optimises each function, with all that it calls, and makes machine code of that. So the innermost
    code is compiled once for every level of calls above it, which takes over half of the time.
    """
    if numba.version_info.short <= _NEWEST_TESTED:  # A change in what this uses could crash, and not raise.
        dispatcher.__class__ = _linking_dispatcher()


@functools.cache
def _linking_dispatcher() -> type:
    from numba.core.codegen import JITCodeLibrary
    from numba.core.compiler import Compiler
    from numba.core.registry import CPUDispatcher

    class Unfinished(JITCodeLibrary):
        codegen = SimpleNamespace(set_env=lambda *_: None)

        def _optimize_functions(self, module: Any) -> None:
            module.data_layout = self._codegen._data_layout

        def _optimize_final_module(self) -> None:
            pass

        def _finalize_final_module(self) -> None:
            self._finalized = True

        def get_pointer_to_function(self, name: str) -> int:
            return 0

    class ForLinking(Compiler):
        def __init__(self, typing: Any, target: Any, _: Any, *others: Any) -> None:
            super().__init__(typing, target, Unfinished(target.codegen(), "unfinished"), *others)

    class Linking(CPUDispatcher):
        """Python calls this one. Compiled code sees a twin, which has no machine code of its own."""

        @functools.cached_property
        def _twin(self) -> Any:
            options = self.targetoptions | {"no_cpython_wrapper": True}
            plain = self.py_func
            function = FunctionType(plain.__code__, plain.__globals__ | _quick_names(), None, plain.__defaults__)
            function.__qualname__ = plain.__qualname__
            return CPUDispatcher(function, {}, options, pipeline_class=ForLinking)

        @property
        def _numba_type_(self) -> Any:
            return self._twin._numba_type_

    return Linking


@functools.cache
def _quick_names() -> dict[str, Any]:
    """Stand-ins that emit their few instructions in place. Numba's own are compiled anew for each set of types."""
    numpy = ModuleType("numpy")
    vars(numpy).update(vars(np), empty=intrinsic(_empty), zeros=intrinsic(_zeros), full=intrinsic(_full))
    return {"np": numpy, "min": intrinsic(_extreme(operator.lt)), "max": intrinsic(_extreme(operator.gt))}


def _extreme(beats: Any) -> Any:
    def typed(typing: Any, *numbers: Any) -> Any:
        kind = typing.unify_types(*numbers)

        def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
            compare = context.get_function(beats, types.boolean(kind, kind))
            best, *others = (builder.extract_value(values[0], index) for index in range(len(numbers)))
            for other in others:
                best = builder.select(compare(builder, [other, best]), other, best)
            return best

        return kind(types.UniTuple(kind, len(numbers))), emit

    return typed


def _empty(_: Any, shape: Any, dtype: Any = None) -> Any:
    array, sizes = _array_and_shape(shape, dtype.instance_type if dtype else types.float64)
    return array(sizes, dtype or types.none), _allocate


def _zeros(_: Any, shape: Any, dtype: Any = None) -> Any:
    return _empty(_, shape, dtype)[0], functools.partial(_allocate, fill=lambda item, _: item(0))


def _full(_: Any, shape: Any, value: Any, dtype: Any = None) -> Any:
    array, sizes = _array_and_shape(shape, dtype.instance_type if dtype else value)
    return array(sizes, array.dtype, dtype or types.none), functools.partial(_allocate, fill=lambda _, given: given[1])


def _array_and_shape(shape: Any, item: Any) -> tuple[Any, Any]:
    if isinstance(shape, types.Integer):
        return types.Array(item, 1, "C"), types.intp
    return types.Array(item, len(shape), "C"), types.UniTuple(types.intp, len(shape))


def _allocate(context: Any, builder: Any, signature: Any, values: Any, fill: Any = None) -> Any:
    from numba.core import cgutils

    kind = signature.return_type
    shape = [values[0]] if signature.args[0] == types.intp else cgutils.unpack_tuple(builder, values[0])
    item = context.get_data_type(kind.dtype)
    item_size = context.get_constant(types.intp, context.get_abi_sizeof(item))
    total, *strides = reversed(list(itertools.accumulate(reversed(shape), builder.mul, initial=item_size)))
    memory = context.nrt.meminfo_alloc_aligned(builder, total, 32)
    data = builder.bitcast(context.nrt.meminfo_data(builder, memory), item.as_pointer())
    array = context.make_array(kind)(context, builder)
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=item_size, meminfo=memory)
    if fill:
        with cgutils.for_range(builder, array.nitems) as loop:
            value = fill(context.get_value_type(kind.dtype), values)
            context.pack_value(builder, kind.dtype, value, builder.gep(data, [loop.index]))
    return array._getvalue()


def enable_cache(dispatcher: Any) -> None:
    """Cache a function's code on disk. Unlike `cache=True`, this is only ever a shortcut."""
    with suppress(ImportError, AttributeError, TypeError, RuntimeError):  # The last: no folder is writable.
        from numba.core.caching import FunctionCache

        cache = FunctionCache(dispatcher.py_func)
        cache._cache_file = _CheckedFile(cache._cache_file)
        dispatcher._cache = cache


class _CheckedFile:
    """Numba's cache file, with a checksum. Numba itself would run damaged machine code."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def load(self, key: Any) -> Any:
        try:
            entry = self._file.load(key)
            if entry is None:
                return None
            checksum, content = entry
            if zlib.crc32(content) == checksum:
                return pickle.loads(content)
        except Exception:  # Unpickling a damaged file can raise nearly anything.
            self.flush()
        return None

    def save(self, key: Any, compiled: Any) -> None:
        with suppress(Exception):  # A full disk, say.
            from numba.core.serialize import dumps

            content = dumps(compiled)
            self._file.save(key, (zlib.crc32(content), content))

    def flush(self) -> None:
        with suppress(OSError):
            self._file.flush()
