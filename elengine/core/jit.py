"""Numba JIT decorators. A kernel is compiled, or loaded from the cache, on its first call."""

import threading
import time
from collections.abc import Callable, Iterator
from functools import cached_property, update_wrapper
from typing import Any, cast

import numba
import numpy as np
from numba import types

from elengine.core.kernel_cache import KernelCache

# Argument types. Arrays are C-contiguous. Read-only ones accept writable arrays too, so use the
# `OUT` forms only for what a kernel writes to.
FLOAT, INT, BOOL = types.float64, types.int64, types.boolean
VECTOR = types.Array(FLOAT, 1, "C", readonly=True)
MATRIX = types.Array(FLOAT, 2, "C", readonly=True)
ARRAY_3D = types.Array(FLOAT, 3, "C", readonly=True)
INDICES = types.Array(INT, 1, "C", readonly=True)
MASK = types.Array(BOOL, 1, "C", readonly=True)
OUT_VECTOR = types.Array(FLOAT, 1, "C")
OUT_MATRIX = types.Array(FLOAT, 2, "C")
OUT_INDICES = types.Array(INT, 1, "C")
OUT_MASK = types.Array(BOOL, 1, "C")

# The limits within which an uncached `_InterpretableKernel` runs as Python.
MAX_INTERPRETED_ARRAY_SIZE, MAX_INTERPRETED_SECONDS = 100, 1.0

_KERNELS: list[_Kernel] = []
_COMPILE_LOCK = threading.RLock()


class _Kernel:
    """A function with one signature, compiled when Python or another kernel first calls it."""

    def __init__(
        self, function: Callable[..., Any], argument_types: tuple[Any, ...], reassociate: bool
    ) -> None:
        update_wrapper(self, function)
        self.py_func = function  # the same attribute as on Numba's dispatchers
        self._argument_types, self._reassociate = argument_types, reassociate
        _KERNELS.append(self)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.dispatcher(*arguments, **keywords)

    def __reduce__(self) -> str:
        """Pickle by name, like a function."""
        return self.py_func.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """Numba reads this when it compiles a caller."""
        return self.dispatcher._numba_type_

    @cached_property
    def dispatcher(self) -> Any:
        dispatcher = numba.njit(
            nogil=True,
            no_cfunc_wrapper=True,
            error_model="numpy",
            fastmath={"reassoc", "contract"} if self._reassociate else False,
        )(self.py_func)
        if numba.config.DISABLE_JIT:
            return dispatcher
        with _COMPILE_LOCK:
            # The first thread's dispatcher must stay alive: compiled callers refer to it weakly.
            if "dispatcher" not in vars(self):
                dispatcher._cache = KernelCache(self.py_func)
                dispatcher.compile(self._argument_types)
                dispatcher.disable_compile()
            return vars(self).setdefault("dispatcher", dispatcher)


class _InterpretableKernel(_Kernel):
    """A kernel that is slow to compile. Until it is cached, small calls run it as Python."""

    _interpreted_seconds = 0.0

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if "dispatcher" in vars(self) or not self._should_interpret(arguments):
            return self.dispatcher(*arguments, **keywords)
        backups = [(array, array.copy()) for array in _iter_arrays(arguments)]
        start_time = time.perf_counter()
        try:
            with np.errstate(all="ignore", invalid="raise"):
                return self.py_func(*arguments, **keywords)
        except ArithmeticError, ValueError:  # Python raises where compiled code yields inf or NaN
            for array, backup in backups:
                if array.flags.writeable:
                    array[...] = backup
            return self.dispatcher(*arguments, **keywords)
        finally:
            self._interpreted_seconds += time.perf_counter() - start_time

    def _should_interpret(self, arguments: tuple[Any, ...]) -> bool:
        return (
            self._interpreted_seconds < MAX_INTERPRETED_SECONDS
            and all(array.size <= MAX_INTERPRETED_ARRAY_SIZE for array in _iter_arrays(arguments))
            and not self._is_cached
        )

    @cached_property
    def _is_cached(self) -> bool:
        return KernelCache(self.py_func).has_overload(self._argument_types)


def _iter_arrays(values: tuple[Any, ...]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, tuple):
            yield from _iter_arrays(value)


class _Subroutine:
    """A function that is compiled into its callers. An interpreted caller runs it as Python."""

    def __init__(self, function: Callable[..., Any], is_inlined: bool = False) -> None:
        update_wrapper(self, function)
        self.py_func, self._is_inlined = function, is_inlined

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.py_func(*arguments, **keywords)

    @property
    def _numba_type_(self) -> Any:
        return self._dispatcher._numba_type_

    @cached_property
    def _dispatcher(self) -> Any:
        options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
        return numba.njit(forceinline=self._is_inlined, **options)(self.py_func)


def compile_kernel[Function: Callable[..., Any]](
    *argument_types: Any, reassociate: bool = False, interpretable: bool = False
) -> Callable[[Function], Function]:
    """Return a decorator that compiles for `argument_types` and caches the code on disk.

    `reassociate` lets sums be reordered, and so vectorised. Kernels release the GIL, so that a
    worker can renew its lease. Plain loops compile ten times faster than array expressions.

    `interpretable` postpones compiling while the inputs are small. It needs a test that Python
    gives the same result bit for bit, and so excludes `reassociate`.
    """

    def decorate(function: Function) -> Function:
        kernel_class = _InterpretableKernel if interpretable else _Kernel
        return cast(Function, kernel_class(function, argument_types, reassociate))

    return decorate


def compile_imported_kernels() -> None:
    """Compile or load every kernel of the modules imported so far, without printing a notice."""
    KernelCache.is_notice_enabled = False
    for kernel in _KERNELS:
        kernel.dispatcher  # noqa: B018


def is_compiling() -> bool:
    """Return whether any thread is compiling or loading a kernel."""
    return _COMPILE_LOCK.locked()


def compile_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It is compiled and cached as part of them."""
    return cast(Function, _Subroutine(function))


def inline_subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `compile_subroutine`, but without a call, which must count references to each array."""
    return cast(Function, _Subroutine(function, is_inlined=True))


def build_record_type(record_class: type, *field_types: Any) -> Any:
    """Return the Numba type of the NamedTuple `record_class` with fields of `field_types`."""
    return types.BaseTuple.from_types(field_types, record_class)
