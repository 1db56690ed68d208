"""Periodic maintenance in every gateway: recovery from crashes and lost messages, and cleanup."""

import threading
import time
from collections.abc import Callable

from worker import logs
from worker.dispatch.base import (
    BATCHES_QUEUE,
    MAX_NOTIFICATIONS,
    RESERVE_QUEUE,
    SINGLES_QUEUE,
    Dispatcher,
)
from worker.store import Store, idempotency, queue, resources, subtasks
from worker.store.database import OUTAGES
from worker.webhooks import deliver_due_webhooks

MAINTENANCE_INTERVAL_SECONDS = 0.5
# Leases cannot be renewed during a database outage, so expiry is suspended this long after one.
OUTAGE_GRACE_SECONDS = 2.0
RETENTION_INTERVAL_SECONDS = 60.0
STORAGE_SCAN_INTERVAL_SECONDS = 3_600.0
SECONDS_PER_DAY = 86_400


def send_missing_notifications(store: Store, dispatcher: Dispatcher) -> None:
    """Notify workers of queued work that has no pending notification."""
    pending_count = _send_queue_notifications(store, dispatcher, SINGLES_QUEUE)
    # A notification that stays pending shows that every process of the singles pool is busy.
    if pending_count and store.settings.reserve_workers:
        _send_queue_notifications(store, dispatcher, RESERVE_QUEUE)
    _send_queue_notifications(store, dispatcher, BATCHES_QUEUE)


def _send_queue_notifications(store: Store, dispatcher: Dispatcher, queue_name: str) -> int:
    """Send the missing notifications. Return how many were pending, or 0 if nothing is queued."""
    queued_count = queue.count_queued_jobs(store, queue_name, MAX_NOTIFICATIONS)
    queued_count += subtasks.count_queued_subtasks(store, MAX_NOTIFICATIONS, lane=queue_name)
    pending_count = dispatcher.count_pending_notifications(queue_name) if queued_count else None
    if pending_count is not None and pending_count < queued_count:
        dispatcher.notify_workers(queue_name, queued_count - pending_count)
    return pending_count or 0


def delete_orphans(store: Store) -> None:
    """Delete the stages of finished jobs, unreferenced files, and the log of deleted rows."""
    subtasks.delete_finished_stages(store)
    store.files.delete_unreferenced()
    if store.database.is_wal_truncation_pending:
        store.database.truncate_wal()


def delete_unregistered_files(store: Store) -> None:
    """Delete the files that this deployment wrote and that its database no longer lists."""
    if deleted_count := store.files.delete_unregistered():
        logs.log_info("orphan_files_deleted", count=deleted_count)


def delete_expired_records(store: Store) -> None:
    """Delete expired idempotency keys, and resources older than `retention_days`."""
    idempotency.delete_expired_keys(store)
    if retention_days := store.settings.retention_days:
        resources.delete_expired_resources(store, retention_days * SECONDS_PER_DAY)


class MaintenanceScheduler:
    """Runs each periodic task in its own thread, so that a slow webhook cannot delay recovery."""

    def __init__(self, store: Store, dispatcher: Dispatcher) -> None:
        self._stop_event, self._last_outage_time = threading.Event(), time.monotonic()
        retention_seconds = (store.settings.retention_days or 1) * SECONDS_PER_DAY
        periodic_tasks = [
            (lambda: self._recover_work(store, dispatcher), MAINTENANCE_INTERVAL_SECONDS),
            (lambda: delete_orphans(store), MAINTENANCE_INTERVAL_SECONDS),
            (lambda: delete_unregistered_files(store), STORAGE_SCAN_INTERVAL_SECONDS),
            (lambda: deliver_due_webhooks(store), MAINTENANCE_INTERVAL_SECONDS),
            (
                lambda: delete_expired_records(store),
                min(RETENTION_INTERVAL_SECONDS, retention_seconds),
            ),
        ]
        self._threads = [
            threading.Thread(target=self._run_periodically, args=task, daemon=True)
            for task in periodic_tasks
        ]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stop_event.set()
        for thread in self._threads:
            thread.join(MAINTENANCE_INTERVAL_SECONDS)

    def _recover_work(self, store: Store, dispatcher: Dispatcher) -> None:
        try:
            grace_elapsed = time.monotonic() - self._last_outage_time > OUTAGE_GRACE_SECONDS
            if grace_elapsed and (
                expired_count := queue.recover_expired_jobs(store)
                + subtasks.recover_expired_subtasks(store)
            ):
                logs.log_info("leases_expired", count=expired_count)
            send_missing_notifications(store, dispatcher)
        except OUTAGES:
            self._last_outage_time = time.monotonic()
            raise

    def _run_periodically(self, task: Callable[[], None], interval_seconds: float) -> None:
        while not self._stop_event.is_set():
            try:
                task()
            except Exception:
                logs.log_exception("sweep_failed")
            self._stop_event.wait(interval_seconds)
