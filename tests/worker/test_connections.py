"""Connections to the broker and the database: URL forms, TLS, limits, PgBouncer and spawning."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest
import redis
from pydantic import ValidationError
from sqlalchemy import text

from service.cli import app
from service.commands.console import CommandError
from tests.support.deployment import find_free_port, wait_until
from tests.support.infrastructure import run_brokers, run_pgbouncer, run_processes
from tests.support.workloads import (
    LONG_RUNNING_ANALYSIS,
    SMALL_JOB,
    assert_runs_new_job,
    deploy_or_skip,
    filter_alive,
    get_job,
    wait_for_progress,
)
from worker.dispatch.base import SINGLES_QUEUE
from worker.dispatch.celery_app import BrokerError, CeleryDispatcher
from worker.settings import Settings
from worker.store import Store

TLS_URL = "rediss://:secret@127.0.0.1:{tls_port}/3"
TRUSTED_TLS_URL = TLS_URL + "?ssl_ca_certs={certificate}"
SPAWNING_CLI = "import billiard, service.cli as c; billiard.set_start_method('spawn'); c.main()"


@pytest.fixture(scope="module")
def broker_fields(tmp_path_factory):
    with run_brokers(tmp_path_factory.mktemp("broker")) as fields:
        yield fields


@pytest.fixture
def database_url(database_factory):
    return database_factory()


@pytest.mark.parametrize(
    "url",
    [
        "redis://:secret@127.0.0.1:{port}/3",
        TRUSTED_TLS_URL,
        TRUSTED_TLS_URL + "&ssl_cert_reqs=CERT_REQUIRED",
        TRUSTED_TLS_URL + "&ssl_cert_reqs=required",
        TLS_URL + "?ssl_cert_reqs=none",
        "redis+socket://:secret@{socket}?virtual_host=3",
        "unix://:secret@{socket}?db=3",
        "sentinel://:secret@127.0.0.1:{closed_port}/3;sentinel://:secret@127.0.0.1:{sentinel_port}/3"
        "?master_name=primary&sentinel_password=other",
    ],
)
def test_dispatcher_publishes_to_the_configured_broker(broker_fields, monkeypatch, url):
    closed_port = find_free_port()
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_WRITE_URL"):
        monkeypatch.setenv(name, f"redis://127.0.0.1:{closed_port}/0")
    settings = Settings(broker_url=url.format(closed_port=closed_port, **broker_fields))

    with (
        redis.Redis("127.0.0.1", broker_fields["port"], 3, "secret") as server,
        closing(CeleryDispatcher(settings)) as dispatcher,
    ):
        server.flushdb()
        assert dispatcher.get_queue_length(SINGLES_QUEUE) == 0
        dispatcher.notify_workers(SINGLES_QUEUE, 2)

        wait_until(lambda: dispatcher.count_pending_notifications(SINGLES_QUEUE) == 2, 10)
        assert server.llen("elengine.singles") == 2


@pytest.mark.parametrize("url", [TLS_URL, TRUSTED_TLS_URL.replace("127.0.0.1", "localhost")])
def test_untrusted_or_mismatched_broker_certificate_is_rejected(broker_fields, url):
    with closing(CeleryDispatcher(Settings(broker_url=url.format(**broker_fields)))) as dispatcher:
        with pytest.raises(BrokerError, match="CERTIFICATE_VERIFY_FAILED"):
            dispatcher.get_queue_length(SINGLES_QUEUE)
        assert dispatcher.count_pending_notifications(SINGLES_QUEUE) is None


@pytest.mark.parametrize(
    ("url", "expected_message"),
    [
        ("amqp://:secret@127.0.0.1", "scheme must be"),
        ("rediss://:secret@127.0.0.1?ssl_cert_reqs=yes", "ssl_cert_reqs must be"),
        ("rediss://:secret@127.0.0.1?ssl_ca_cert=file", "unknown query option"),
        ("redis://:secret/1@127.0.0.1", "percent-encoded password"),
        ("sentinel://:secret@127.0.0.1", "master_name"),
    ],
)
def test_invalid_broker_url_is_rejected_without_quoting_the_password(url, expected_message):
    with pytest.raises(ValidationError, match=expected_message) as exc_info:
        Settings(broker_url=url)

    assert "secret" not in str(exc_info.value)


def test_spawned_worker_runs_jobs_behind_pgbouncer_and_tls(broker_fields, database_url, tmp_path):
    broker_url = TRUSTED_TLS_URL.format(**broker_fields) + "&ssl_cert_reqs=CERT_REQUIRED"
    with (
        run_pgbouncer(tmp_path, database_url, pool_size=2) as pooled_url,
        deploy_or_skip(
            "embedded", workers=1, reserve_workers=0, database_url=pooled_url, broker_url=broker_url
        ) as service,
    ):
        client, worker = service.create_client(), service.add_worker()
        service.environment["CELERY_BROKER_URL"] = f"redis://127.0.0.1:{find_free_port()}/0"
        worker.command = [sys.executable, "-c", SPAWNING_CLI, "worker", "--lane", SINGLES_QUEUE]
        worker.start()

        assert_runs_new_job(client)
        assert service.run_cli("backup", tmp_path / "backup").returncode == 0
        job = wait_for_progress(client, client.submit(LONG_RUNNING_ANALYSIS))
        processes = worker.list_descendants()
        assert any("billiard.spawn" in " ".join(process.cmdline()) for process in processes)

        assert worker.stop() == 0
        wait_until(lambda: not filter_alive(processes))
        assert (get_job(client, job)["status"], get_job(client, job)["attempts"]) == ("queued", 0)


def test_settings_apply_to_queries_and_do_not_leak_through_pgbouncer(database_url, tmp_path):
    query = (
        "SELECT current_setting('enable_seqscan'), "
        "current_setting('idle_in_transaction_session_timeout')"
    )
    with run_pgbouncer(tmp_path, database_url, pool_size=1) as pooled_url:
        database = Store(Settings(database_url=pooled_url)).database

        assert tuple(database.fetch_first(text(query))) == ("off", "1min")
        with psycopg.connect(pooled_url) as other_connection:
            assert other_connection.execute(query).fetchone() == ("on", "0")
        database.engine.dispose()


def query_and_wait(barrier, settings, lock_directory):
    """Run overlapping queries, then stay alive, as a process does during a long job."""
    database = Store(settings, lock_directory).database
    barrier.wait(60)
    for _ in range(5):
        database.fetch_all(text("SELECT pg_sleep(0.02)"))
    barrier.wait(30)


def test_processes_share_fewer_connections_than_there_are_processes(database_url, tmp_path):
    server_url, _, database_name = database_url.rpartition("/")
    with psycopg.connect(database_url, autocommit=True) as connection:
        # The limit does not apply to superusers. It allows for two backends that are exiting.
        connection.execute(f"CREATE ROLE {database_name} LOGIN CONNECTION LIMIT 4")
    role_url = f"{server_url.replace('elengine@', f'{database_name}@')}/{database_name}"
    settings = Settings(database_url=role_url, max_worker_connections=2)

    assert run_processes(5, query_and_wait, settings, tmp_path) == [0] * 5


def test_idle_worker_closes_its_database_connections(deployment_factory):
    service = deployment_factory("celery")
    port = int(service.postgres.command[service.postgres.command.index("-p") + 1])

    def count_connections():
        return sum(
            connection.raddr[1:] == (port,)
            for process in service.worker.list_descendants()
            for connection in process.net_connections("tcp")
        )

    assert_runs_new_job(service.create_client())
    assert count_connections() > 0
    wait_until(lambda: count_connections() == 0, poll_interval=0.5)


def test_old_sqlite_is_rejected_at_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr("worker.logs.configure_logging", lambda level: None)

    with pytest.raises(CommandError, match=r"needs SQLite 3\.35 or later.*has 3\.34\.1"):
        app(["keys", "list", "--data-dir", str(tmp_path)], standalone_mode=False)


@pytest.mark.parametrize("directory_name", ["a?b=c", "a%20b", "a b#c"])
def test_data_directory_name_is_not_parsed_as_a_url(tmp_path, directory_name):
    data_directory = tmp_path / directory_name
    store = Store.open_and_migrate(Settings(data_dir=data_directory))

    file_name = store.files.write_bytes(".body", b"content")

    assert list(tmp_path.iterdir()) == [data_directory]
    assert (data_directory / "elengine.sqlite").is_file()
    assert (data_directory / "files" / file_name).read_bytes() == b"content"


def test_delete_beside_an_outside_reader_blocks_no_writer_and_is_purged_later(embedded_service):
    client, marker = embedded_service.create_client(), "purged-after-the-reader-closes"
    job = client.submit(**SMALL_JOB, label=marker)
    client.result(job)
    database_paths = list(embedded_service.data_dir.glob("elengine.sqlite*"))

    with closing(sqlite3.connect(embedded_service.data_dir / "elengine.sqlite")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM jobs").fetchall()
        # A checkpoint that waits for the reader takes 30 s, and so exceeds this timeout.
        response = embedded_service.create_http_client().delete(job["links"]["self"], timeout=15)
        assert response.status_code == 204
        assert_runs_new_job(client)

    # Closing a file drops this process's SQLite locks on it, so another process reads the files.
    wait_until(lambda: subprocess.run(["grep", "-q", marker, *database_paths]).returncode == 1)
