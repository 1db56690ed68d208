"""The limits and the parallelism of a job that runs in the command's own process."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from elengine.core.jit import is_compiling
from elengine.core.kernel_cache import KernelCache
from service.commands.console import CommandError, print_error, stderr_console
from worker.limits import POLL_INTERVAL_SECONDS, check_job_limits, measure_memory_bytes
from worker.settings import Settings

# Starting a process takes about a second, so shorter work stays in this one.
MIN_TIMING_SECONDS, MIN_PARALLEL_SECONDS = 0.1, 3.0
TARGET_CHUNK_SECONDS = 0.15

type Task = Callable[[Any], Any]

_child_task: Task


@contextmanager
def enforce_job_limits(settings: Settings) -> Iterator[None]:
    """Print an error and exit with status 1 if the block exceeds the time or memory limit."""
    finished_event = threading.Event()
    monitor_thread = threading.Thread(target=_monitor_usage, args=(settings, finished_event))
    monitor_thread.start()
    try:
        yield
    finally:
        finished_event.set()
        monitor_thread.join()


def _monitor_usage(settings: Settings, finished_event: threading.Event) -> None:
    """Poll the limits until `finished_event` is set. As on a worker, compiling does not count."""
    process, elapsed_seconds = psutil.Process(), 0.0
    previous_time = time.monotonic()
    baseline_bytes = previous_bytes = measure_memory_bytes(process)
    while not finished_event.wait(POLL_INTERVAL_SECONDS):
        current_time, current_bytes = time.monotonic(), measure_memory_bytes(process)
        if is_compiling():
            baseline_bytes += current_bytes - previous_bytes
        else:
            elapsed_seconds += current_time - previous_time
        previous_time, previous_bytes = current_time, current_bytes
        children, peak_bytes = multiprocessing.active_children(), current_bytes
        for child in children:
            with suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, measure_memory_bytes(psutil.Process(child.pid)))
        if refusal := check_job_limits(settings, elapsed_seconds, peak_bytes - baseline_bytes):
            print_error(str(CommandError(refusal.message, refusal.code)))
            stderr_console.show_cursor()  # the progress bar hid it
            for child in children:
                child.kill()
            os._exit(1)  # compiled code cannot be interrupted


def map_in_processes(process_count: int, task: Task, items: Sequence[Any]) -> Iterator[Any]:
    """Yield `task(item)` for each of `items`, in `process_count` processes if the work is long."""
    elapsed_seconds = 0.0
    for index, item in enumerate(items):
        remaining_count = len(items) - index
        if min(process_count, remaining_count) > 1 and elapsed_seconds > MIN_TIMING_SECONDS:
            item_seconds = elapsed_seconds / (index - 1)
            if item_seconds * remaining_count > MIN_PARALLEL_SECONDS:
                chunk_size = max(1, int(TARGET_CHUNK_SECONDS / item_seconds))
                yield from _map_in_pool(process_count, task, items[index:], chunk_size)
                return
        start_time = time.perf_counter()
        result = task(item)
        if index > 0:  # the first item also loads or compiles the kernels
            elapsed_seconds += time.perf_counter() - start_time
        yield result


def _map_in_pool(
    process_count: int, task: Task, items: Sequence[Any], chunk_size: int
) -> Iterator[Any]:
    from concurrent.futures import ProcessPoolExecutor

    pool = ProcessPoolExecutor(
        process_count, multiprocessing.get_context("spawn"), _initialize_child, (task,)
    )
    try:
        yield from pool.map(_run_child_task, items, chunksize=chunk_size)
    finally:
        pool.kill_workers()


def _initialize_child(task: Task) -> None:
    """Store `task`, so that its data are sent once per process and not with each chunk."""
    global _child_task
    _child_task = task
    KernelCache.is_notice_enabled = False
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_child_task(item: Any) -> Any:
    return _child_task(item)
