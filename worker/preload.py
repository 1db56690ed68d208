"""Importing this module warms up a process, so that its forks have no first-job latency."""

import ctypes
import gc
import pkgutil
import platform
from importlib import import_module

import elengine
from elengine.core.jit import compile_imported_kernels
from elengine.pipeline import analyze, get_examples
from worker import runner  # noqa: F401

# From glibc's malloc.h.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
TRIM_THRESHOLD_BYTES, MMAP_THRESHOLD_BYTES = 256 * 2**20, 32 * 2**20


def configure_allocator(
    trim_threshold_bytes: int = TRIM_THRESHOLD_BYTES,
    mmap_threshold_bytes: int = MMAP_THRESHOLD_BYTES,
) -> None:
    """Set glibc's trim and mmap thresholds. Freed arrays below them are reused.

    By default glibc unmaps large arrays immediately, and every new one causes page faults. In a
    solver's loop, these take up to a third of the time.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_TRIM_THRESHOLD, trim_threshold_bytes)
        libc.mallopt(M_MMAP_THRESHOLD, mmap_threshold_bytes)


configure_allocator()
for module in pkgutil.walk_packages(elengine.__path__, "elengine."):
    import_module(module.name)
compile_imported_kernels()
for example in get_examples().values():
    analyze(example.data or None, example.analysis)

gc.freeze()  # the garbage collector then does not write to copy-on-write pages
