"""The Celery app and its dispatcher, for deployments with a broker."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from celery import Celery
from kombu import Connection

from worker import logs
from worker.dispatch.base import MAX_NOTIFICATIONS
from worker.dispatch.broker import CONNECT_TIMEOUT_SECONDS, build_broker_config
from worker.settings import Settings

TASK_NAME = "elengine.take_turn"


class BrokerError(Exception):
    """The broker is unreachable, untrusted, or refused a command."""


def get_broker_queue_name(queue_name: str) -> str:
    return f"elengine.{queue_name}"


def create_celery_app(settings: Settings) -> Celery:
    """Return a Celery app on `settings.broker_url`."""
    assert settings.broker_url is not None
    # Celery gives variables such as CELERY_BROKER_URL precedence over an app's configuration.
    for variable_name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[variable_name]
    app = Celery("elengine", set_as_current=False)
    app.conf.update(build_broker_config(settings.broker_url.get_secret_value()))
    return app


class CeleryDispatcher:
    """A `Dispatcher` backed by Celery. Jobs are committed first, so a broker outage loses none."""

    def __init__(self, settings: Settings) -> None:
        self._app, self._lock = create_celery_app(settings), threading.Lock()
        self._connection = self._app.connection_for_write(
            transport_options={"socket_timeout": CONNECT_TIMEOUT_SECONDS}
        )
        self._is_reachable = True
        self._publisher = ThreadPoolExecutor(1)  # a hung broker must not block a request

    def notify_workers(self, queue_name: str, count: int) -> None:
        self._publisher.submit(self._publish_notifications, queue_name, count)

    def count_pending_notifications(self, queue_name: str) -> int | None:
        with suppress(BrokerError):
            return self.get_queue_length(queue_name)
        return None

    def get_queue_length(self, queue_name: str) -> int:
        """Return the number of messages in `queue_name`, or raise `BrokerError`."""
        with self._acquire_connection() as connection:
            queue_state = connection.default_channel.queue_declare(
                get_broker_queue_name(queue_name)
            )
            return int(queue_state.message_count)

    def close(self) -> None:
        self._publisher.shutdown(cancel_futures=True)
        self._connection.release()
        self._app.close()

    def _publish_notifications(self, queue_name: str, count: int) -> None:
        with suppress(BrokerError):
            for _ in range(min(count, MAX_NOTIFICATIONS - self.get_queue_length(queue_name))):
                with self._acquire_connection() as connection:
                    self._app.send_task(
                        TASK_NAME,
                        queue=get_broker_queue_name(queue_name),
                        connection=connection,
                        retry=False,
                        ignore_result=True,
                    )

    @contextmanager
    def _acquire_connection(self) -> Iterator[Connection]:
        """Yield the connection. Convert a failure to `BrokerError`, and log it once per outage."""
        with self._lock:
            try:
                yield self._connection.ensure_connection(max_retries=0)
            except Exception as error:
                if self._is_reachable:  # the broker holds no data, so its errors quote none
                    logs.log_exception("publish_failed", cause=str(error))
                self._is_reachable = False
                raise BrokerError(str(error)) from error
            self._is_reachable = True
