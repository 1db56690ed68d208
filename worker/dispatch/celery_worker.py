"""A Celery worker and its one task.

The task and the signal receivers are defined at module level, and their arguments are in the
app's configuration, so that a spawned pool process (the default on macOS) finds them too.
"""

import os
import signal
import socket
import threading
import time
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import billiard
from billiard.util import set_pdeathsig
from celery import current_app, shared_task, signals
from celery.concurrency import prefork

import worker.preload  # noqa: F401
from worker import logs
from worker.dispatch.base import HARD_TIMEOUT_MARGIN_SECONDS, set_process_priority
from worker.dispatch.celery_app import (
    TASK_NAME,
    CeleryDispatcher,
    create_celery_app,
    get_broker_queue_name,
)
from worker.runner import JobRunner
from worker.settings import Settings
from worker.store import Store

# An exited child's unacknowledged message holds a prefetch slot until `worker_lost_wait` expires.
WORKER_LOST_WAIT_SECONDS = 0.1
# A spawned process imports the engine, and compiles it if the cache is empty.
PROCESS_START_TIMEOUT_SECONDS = 300
PARENT_POLL_INTERVAL_SECONDS = 0.2


class _PreforkPool(prefork.TaskPool):  # type: ignore[misc]
    """Celery's prefork pool, checking for lost workers more often than every five seconds."""

    def register_with_event_loop(self, loop: Any) -> None:
        super().register_with_event_loop(loop)
        loop.call_repeatedly(WORKER_LOST_WAIT_SECONDS, self.maintain_pool)


def run_celery_worker(
    settings: Settings, queue_name: str, process_count: int, lock_directory: Path
) -> None:
    """Run a Celery worker with `process_count` processes on `queue_name`, until it is stopped."""
    set_process_priority(queue_name)
    app = create_celery_app(settings)
    app.conf.update(
        accept_content=["json"],
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        elengine_lock_directory=lock_directory,
        elengine_parent_pid=os.getpid(),
        elengine_queue_name=queue_name,
        elengine_settings=settings,
        imports=[__name__],
        task_acks_late=True,
        task_ignore_result=True,
        task_time_limit=settings.max_job_seconds + HARD_TIMEOUT_MARGIN_SECONDS,
        # The lease, not the broker connection, determines whether a running job continues.
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_remote_control=False,
        worker_lost_wait=WORKER_LOST_WAIT_SECONDS,
        worker_prefetch_multiplier=1,
        worker_proc_alive_timeout=PROCESS_START_TIMEOUT_SECONDS,
        worker_redirect_stdouts=False,
    )
    app.Worker(
        hostname=f"{queue_name}-{os.getpid()}@{socket.gethostname()}",
        queues=[get_broker_queue_name(queue_name)],
        concurrency=process_count,
        pool_cls=_PreforkPool,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def process_queue() -> None:
    """Process one time slice, and send another message if work may remain."""
    runner, dispatcher = _get_runner_and_dispatcher()
    if runner.process_queue():
        dispatcher.notify_workers(current_app.conf.elengine_queue_name, 1)


@cache
def _get_runner_and_dispatcher() -> tuple[JobRunner, CeleryDispatcher]:
    """Create both in the pool process, so that processes share no connection."""
    config = current_app.conf
    store = Store(config.elengine_settings, config.elengine_lock_directory)
    dispatcher = CeleryDispatcher(config.elengine_settings)
    return JobRunner(store, config.elengine_queue_name, dispatcher.notify_workers), dispatcher


def _initialize_process(**signal_arguments: object) -> None:
    logs.configure_logging(current_app.conf.elengine_settings.log_level)
    _get_runner_and_dispatcher()
    with suppress(OSError):  # on Linux, Celery's exit would SIGKILL us before lease release
        set_pdeathsig(signal.SIGTERM)
    if billiard.get_start_method() != "fork":
        parent_pid = current_app.conf.elengine_parent_pid
        threading.Thread(target=_terminate_when_orphaned, args=[parent_pid], daemon=True).start()


def _terminate_when_orphaned(parent_pid: int) -> None:
    """Send SIGTERM to this process once `parent_pid` exits. macOS has no parent-death signal."""
    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_INTERVAL_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)


def _skip_logging_setup(**signal_arguments: object) -> None:
    """Do nothing: Celery skips its logging setup if this signal has a receiver."""


shared_task(name=TASK_NAME)(process_queue)
signals.worker_process_init.connect(_initialize_process)
signals.setup_logging.connect(_skip_logging_setup)
