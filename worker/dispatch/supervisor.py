"""`elengine worker`: one Celery worker per queue, started and stopped together."""

import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from worker import logs
from worker.dispatch.base import SHUTDOWN_TIMEOUT_SECONDS, get_pool_sizes
from worker.dispatch.celery_worker import run_celery_worker
from worker.settings import Settings
from worker.store import Store

POLL_INTERVAL_SECONDS, EXIT_POLL_INTERVAL_SECONDS = 0.5, 0.02
# Celery exits if a pool process dies during startup. More restarts indicate a persistent failure.
MAX_RESTARTS, RESTART_WINDOW_SECONDS = 5, 10.0


def supervise_workers(settings: Settings, queue_names: Sequence[str]) -> int:
    """Run a worker per queue. Return 0 when stopped, or 1 if the restart limit is reached."""
    Store.open_and_migrate(settings).database.engine.dispose()
    pool_sizes = get_pool_sizes(settings, queue_names)
    temporary_directory = tempfile.TemporaryDirectory(prefix="elengine-")

    def start_worker(queue_name: str) -> BaseProcess:
        arguments = settings, queue_name, pool_sizes[queue_name], Path(temporary_directory.name)
        worker = multiprocessing.get_context("fork").Process(target=_run_worker, args=arguments)
        worker.start()
        return worker

    workers = {queue_name: start_worker(queue_name) for queue_name in pool_sizes}
    restart_times: list[float] = []
    try:
        signal.signal(signal.SIGTERM, lambda *arguments: sys.exit())
        logs.log_info("worker_ready", lanes=list(queue_names), processes=settings.workers)
        while len(restart_times) < MAX_RESTARTS:
            time.sleep(POLL_INTERVAL_SECONDS)
            restart_times = [
                restart_time
                for restart_time in restart_times
                if restart_time > time.monotonic() - RESTART_WINDOW_SECONDS
            ]
            for queue_name in [
                queue_name for queue_name in pool_sizes if not workers[queue_name].is_alive()
            ]:
                logs.log_info(
                    "lane_restarted", lane=queue_name, status=workers[queue_name].exitcode
                )
                workers[queue_name] = start_worker(queue_name)
                restart_times.append(time.monotonic())
    except SystemExit, KeyboardInterrupt:
        return 0
    finally:
        _stop_workers(list(workers.values()))
        temporary_directory.cleanup()
    return 1


def _run_worker(
    settings: Settings, queue_name: str, process_count: int, lock_directory: Path
) -> None:
    def exit_with_supervisor(supervisor: BaseProcess) -> None:
        supervisor.join()
        os._exit(1)

    # The supervisor handles both. Pool processes inherit the mask, so that no thread that a
    # library starts on import can receive the SIGTERM that `ClaimTracker` waits for.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    parent = multiprocessing.parent_process()
    threading.Thread(target=exit_with_supervisor, args=[parent], daemon=True).start()
    run_celery_worker(settings, queue_name, process_count, lock_directory)


def _stop_workers(workers: Sequence[BaseProcess]) -> None:
    """Kill the Celery workers, then terminate their pool processes.

    A warm shutdown would wait for running jobs. The Celery parent has no leases, and the pool
    processes release theirs on SIGTERM.
    """
    processes = psutil.Process().children(recursive=True)
    for worker in workers:
        worker.kill()
    for signal_number in (signal.SIGTERM, signal.SIGKILL):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal_number)
        deadline = time.monotonic() + SHUTDOWN_TIMEOUT_SECONDS
        while any(map(_is_running, processes)) and time.monotonic() < deadline:
            time.sleep(EXIT_POLL_INTERVAL_SECONDS)


def _is_running(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
