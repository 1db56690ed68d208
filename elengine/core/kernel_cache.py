"""The disk cache of compiled kernels: Numba's, with four changes.

An entry is invalidated by an edit to any function that its kernel calls, a read-only installation
is not an error, a cache hit does not load the compiler, and the first miss is announced.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from numba.core import caching
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys


class _ReadOnlyLocator(caching.InTreeCacheLocator):  # type: ignore[misc]
    """Locates the package's own `__pycache__` when no cache directory is writable."""

    def ensure_cache_path(self) -> None:
        """Skip the write test."""


class _KernelCacheImpl(caching.CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = [*caching.CompileResultCacheImpl._locator_classes, _ReadOnlyLocator]


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """The cache of the Python function `function`."""

    _impl_class = _KernelCacheImpl
    # Whether the next cache miss in this process prints a notice on standard error.
    is_notice_enabled = True

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        source_stamp = sorted(set(_iter_dependency_stamps(function, set())))
        self._cache_file = caching.IndexDataCacheFile(
            self.cache_path, self._impl.filename_base, source_stamp
        )

    def has_overload(self, signature: Any) -> bool:
        """Return whether the index lists current code for `signature`."""
        key = self._index_key(signature, cpu_target.target_context.codegen())
        with suppress(OSError):
            return key in self._cache_file._load_index()
        return False

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the cached code for `signature`, or None."""
        # The base class imports every lowering rule here, which takes 0.2 s. Compiled code needs
        # only the runtime, and the compiler imports the rules itself.
        rtsys.initialize(target_context)
        with suppress(OSError):  # an unreadable entry is a miss
            if (overload := self._load_overload(signature, target_context)) is not None:
                return overload
        if KernelCache.is_notice_enabled:
            KernelCache.is_notice_enabled = False
            print(self._format_notice(), file=sys.stderr, flush=True)
        return None

    def save_overload(self, signature: Any, overload: Any) -> None:
        """Store `overload`, unless the cache directory is read-only or full."""
        with suppress(OSError):
            super().save_overload(signature, overload)

    def _format_notice(self) -> str:
        return "elengine: compiling the solvers that this analysis needs. " + (
            "Set NUMBA_CACHE_DIR to a writable directory, so that this happens only once."
            if isinstance(self._impl.locator, _ReadOnlyLocator)
            else "This happens once."
        )


def _iter_dependency_stamps(function: Any, visited: set[Any]) -> Iterator[str]:
    """Yield the source digest and global constants of `function` and of its compiled callees."""
    visited.add(function)
    yield _compute_file_digest(function.__code__.co_filename)
    for name in _iter_referenced_names(function.__code__):
        value = function.__globals__.get(name)
        if isinstance(value, int | float):
            yield f"{function.__module__}.{name}={value!r}"
        elif (callee := getattr(value, "py_func", None)) and callee not in visited:
            yield from _iter_dependency_stamps(callee, visited)


def _iter_referenced_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iter_referenced_names(constant)


@cache
def _compute_file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()
