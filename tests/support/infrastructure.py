"""What tests add to a deployment: processes, databases, PgBouncer, Sentinel and Redis with TLS."""

import multiprocessing
import os
import socket
from contextlib import closing, contextmanager, suppress

import psycopg
import pytest
from sqlalchemy import make_url

from tests.support.deployment import (
    ExecutableNotFoundError,
    ManagedProcess,
    find_executable,
    find_free_port,
)
from tests.support.gateway_clients import Certificate

# The server imports these once. A spawned process would take seconds to import them itself.
FORKSERVER = multiprocessing.get_context("forkserver")
FORKSERVER.set_forkserver_preload([__name__, "alembic.command", "service.cli", "worker.preload"])


def run_processes(process_count, target, *arguments):
    """Run `target(barrier, *arguments)` in concurrent processes, and return their exit codes."""
    barrier = FORKSERVER.Barrier(process_count)
    processes = [
        FORKSERVER.Process(target=target, args=[barrier, *arguments]) for _ in range(process_count)
    ]
    for process in processes:
        process.start()
    for process in processes:
        process.join(90)
    return [process.exitcode for process in processes]


def reset_database(celery_service, name):
    """Create or empty the database `name` on the server of `celery_service`; return its URL."""
    server_url = celery_service.environment["ELENGINE_DATABASE_URL"]
    url = f"{server_url.rpartition('/')[0]}/{name}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
            "WHERE datname = %s AND backend_type = 'client backend'",
            [name],
        )
        with suppress(psycopg.errors.DuplicateDatabase):
            connection.execute(f"CREATE DATABASE {name}")
    with psycopg.connect(url) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return url


@contextmanager
def run_server(executable_name, config_path, port, *options):
    """Run a server on `config_path` until the block ends, or skip the test if it is missing."""

    def accepts_connections(process):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        command = [find_executable(executable_name), config_path, *options]
    except ExecutableNotFoundError as error:
        pytest.skip(str(error))
    log_path = config_path.with_suffix(".log")
    with closing(ManagedProcess(command, log_path, accepts_connections)) as process:
        yield process.start()


@contextmanager
def run_pgbouncer(directory, database_url, pool_size):
    """Yield the URL of a PgBouncer in transaction mode in front of `database_url`."""
    url, port = make_url(database_url), find_free_port()
    (config_path := directory / "pgbouncer.ini").write_text(
        f"[databases]\n* = host={url.host} port={url.port} user={url.username}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = any\npool_mode = transaction\ndefault_pool_size = {pool_size}\n"
    )
    options = ["--user", "postgres"] if os.geteuid() == 0 else []  # it refuses to run as root
    with run_server("pgbouncer", config_path, port, *options):
        yield url.set(port=port).render_as_string()


@contextmanager
def run_brokers(directory):
    """Run a Redis and its Sentinel, and yield their addresses as format fields for URLs.

    Redis also listens on a socket, and on TLS with a self-signed certificate for 127.0.0.1.
    """
    port, tls_port, sentinel_port = (find_free_port() for _ in range(3))
    certificate = Certificate(directory)
    (redis_config := directory / "redis.conf").write_text(
        f'bind 127.0.0.1\nport {port}\nsave ""\ndir {directory}\nrequirepass secret\n'
        f"unixsocket {directory}/redis.sock\ntls-port {tls_port}\ntls-auth-clients no\n"
        f"tls-cert-file {certificate.path}\ntls-key-file {certificate.key_path}\n"
    )
    (sentinel_config := directory / "sentinel.conf").write_text(
        f"bind 127.0.0.1\nport {sentinel_port}\ndir {directory}\nrequirepass other\n"
        f"sentinel monitor primary 127.0.0.1 {port} 1\nsentinel auth-pass primary secret\n"
    )
    with (
        run_server("redis-server", redis_config, port),
        run_server("redis-server", sentinel_config, sentinel_port, "--sentinel"),
    ):
        yield {
            "port": port,
            "tls_port": tls_port,
            "sentinel_port": sentinel_port,
            "socket": directory / "redis.sock",
            "certificate": certificate.path,
        }
