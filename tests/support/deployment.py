"""A real deployment on the loopback interface, started with the docker-compose.yml commands."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil
import psycopg
import redis
import yaml

from service.client import Client
from worker.settings import Settings
from worker.store import Store, keys

ROOT = Path(__file__).parents[2]
COMPOSE_SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
MODES = ("embedded", "celery")
STARTUP_TIMEOUT_SECONDS = 120


class ExecutableNotFoundError(Exception):
    """An executable that the deployment needs is not installed."""


def find_executable(name):
    """Return the path of executable `name`. Debian keeps PostgreSQL's off the PATH."""
    path = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    if not path:
        raise ExecutableNotFoundError(f"{name} is not installed")
    return str(path)


def find_free_port():
    """Return an unused TCP port on the loopback interface."""
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        return server_socket.getsockname()[1]


def wait_until(condition, timeout_seconds=30, poll_interval=0.02):
    """Poll `condition` for up to `timeout_seconds` and return its first truthy value."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, (
            f"wait_until timed out: timeout_seconds={timeout_seconds}, last value {value!r}"
        )
        time.sleep(poll_interval)
    return value


class ManagedProcess:
    """A restartable subprocess that runs in its own process group."""

    def __init__(self, command, log_path, ready_check, **popen_options):
        self.command, self.log_path = command, log_path
        self._ready_check, self._popen_options = ready_check, popen_options
        self.popen, self._process_group_ids = None, []

    def start(self, wait=True):
        with self.log_path.open("ab") as log_file:
            self._log_offset = log_file.tell()
            self.popen = subprocess.Popen(
                self.command,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
                **self._popen_options,
            )
        self._process_group_ids.append(self.popen.pid)
        return self.wait_until_ready() if wait else self

    def wait_until_ready(self):
        """Wait until the readiness check passes; fail if the process exits first."""

        def is_ready():
            assert self.popen.poll() is None, self.log_path.read_text()
            with suppress(httpx.TransportError, redis.RedisError, psycopg.OperationalError):
                return self._ready_check(self)

        wait_until(is_ready, STARTUP_TIMEOUT_SECONDS, poll_interval=0.05)
        return self

    def read_output(self):
        """Return the output written since the process was last started."""
        return self.log_path.read_bytes()[self._log_offset :].decode()

    def list_descendants(self):
        return psutil.Process(self.popen.pid).children(recursive=True)

    def stop(self, signal_number=signal.SIGTERM):
        """Send `signal_number` to the group leader only, and return its exit status."""
        self.popen.send_signal(signal_number)
        return self.popen.wait(30)

    def close(self):
        """Kill every process group that `start` created."""
        for process_group_id in self._process_group_ids:
            with suppress(ProcessLookupError):
                os.killpg(process_group_id, signal.SIGKILL)
        if self.popen:
            self.popen.wait()


class Deployment:
    """A context manager that runs the service in `mode`.

    `settings` become ELENGINE_ environment variables, as in `lease_seconds=2`.
    """

    def __init__(self, mode, workers=2, **settings):
        self.mode, self.api_key, self._exit_stack = mode, secrets.token_hex(16), ExitStack()
        inherited_environment = {
            name: value for name, value in os.environ.items() if "ELENGINE_" not in name
        }
        self.environment = inherited_environment | {"PYTHONPATH": str(ROOT)}
        self.configure(**{"api_key": self.api_key, "workers": workers} | settings)

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self._exit_stack.close()
            raise
        return self

    def __exit__(self, *exc_info):
        self._exit_stack.close()

    def configure(self, **settings):
        """Apply `settings` to the processes that are started after this call."""
        self.environment |= {
            f"ELENGINE_{name.upper()}": str(value) for name, value in settings.items()
        }

    def create_client(self, key=None, **options):
        """Return a `Client` that uses `key`, or the deployment's API key by default."""
        return self._exit_stack.enter_context(Client(self.url, key or self.api_key, **options))

    def create_http_client(self, key=None, url=None):
        """Return an httpx client with `key`: None selects `api_key`, and "" sends no key."""
        key = self.api_key if key is None else key
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        client = httpx.Client(
            base_url=url or self.url, headers=headers, timeout=120, trust_env=False
        )
        return self._exit_stack.enter_context(client)

    def run_cli(self, *arguments, **options):
        """Run the `elengine` command with `arguments` and this deployment's settings."""
        command = self._resolve_command(["elengine", *map(str, arguments)])
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, **options
        )

    def open_store(self):
        """Return a `Store` on this deployment's database."""
        url = self.environment.get("ELENGINE_DATABASE_URL")
        return Store(Settings(data_dir=self.data_dir, database_url=url, storage_url=None))

    def create_api_key(self, owner, scopes="read,write,patients"):
        """Create an API key for `owner` with the comma-separated `scopes`; return its secret."""
        secret, store = keys.generate_secret(), self.open_store()
        keys.create_key(store, secret, owner, map(keys.Scope, scopes.split(",")), "")
        store.database.engine.dispose()
        return secret

    def add_gateway(self):
        """Return a new, unstarted gateway process on a free port."""
        port = find_free_port()
        url = f"http://127.0.0.1:{port}"
        command = [
            *COMPOSE_SERVICES["gateway"]["command"],
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]

        def is_ready(process):
            return httpx.get(f"{url}/health/ready", trust_env=False, timeout=1).is_success

        gateway = self._create_process(
            "gateway", self._resolve_command(command), is_ready, env=self.environment
        )
        gateway.url = url
        return gateway

    def add_worker(self):
        """Return a new, unstarted Celery worker process."""
        command = self._resolve_command(COMPOSE_SERVICES["worker"]["command"])
        return self._create_process(
            "worker",
            command,
            lambda process: "worker_ready" in process.read_output(),
            env=self.environment,
        )

    def read_logs(self):
        """Return the concatenated logs of all gateways and workers."""
        return "".join(path.read_text() for path in self.temp_directory.glob("elengine-*.log"))

    def _start(self):
        self.temp_directory = Path(self._exit_stack.enter_context(tempfile.TemporaryDirectory()))
        self.data_dir = Path(
            self.environment.get("ELENGINE_DATA_DIR", self.temp_directory / "data")
        )
        self.configure(data_dir=self.data_dir)
        if self.mode == "celery":
            self.redis, self.postgres = self._start_redis(), self._start_postgres()
        self.gateway = self.add_gateway().start(wait=False)
        self.url = self.gateway.url
        if self.mode == "celery":  # concurrently, so that their migrations race
            self.worker = self.add_worker().start()
        self.gateway.wait_until_ready()

    def _start_redis(self):
        port, password = find_free_port(), secrets.token_hex(8)
        url = f"redis://:{password}@127.0.0.1:{port}/0"
        self.configure(broker_url=url)
        executable_name, *options, _ = COMPOSE_SERVICES["redis"]["command"]
        local_options = [
            "--port",
            str(port),
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            "--dir",
            self.temp_directory,
        ]
        command = [find_executable(executable_name), *options, password, *local_options]
        return self._create_process(
            "redis", command, lambda process: redis.Redis.from_url(url).ping()
        ).start()

    def _start_postgres(self):
        port, data_directory = (
            find_free_port(),
            self._exit_stack.enter_context(tempfile.TemporaryDirectory()),
        )
        url = f"postgresql://elengine@127.0.0.1:{port}/postgres"
        self.configure(database_url=url)
        initdb, options = find_executable("initdb"), {"cwd": data_directory}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(data_directory, "postgres")
            options["user"] = "postgres"
        initdb_command = [
            initdb,
            "-D",
            data_directory,
            "-U",
            "elengine",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run([*initdb_command, "--no-locale"], check=True, capture_output=True, **options)
        command = [
            find_executable("postgres"),
            "-D",
            data_directory,
            "-p",
            str(port),
            "-h",
            "127.0.0.1",
            "-k",
            "",
        ]

        def accepts_connections(process):
            with psycopg.connect(url):
                return True

        postgres = self._create_process("postgres", command, accepts_connections, **options)
        # Its backends have process groups of their own, so it must stop them itself.
        self._exit_stack.callback(lambda: postgres.stop(signal.SIGQUIT))
        return postgres.start()

    def _create_process(self, name, command, ready_check, **options):
        prefix = "elengine-" * (name in ("gateway", "worker"))
        log_path = self.temp_directory / f"{prefix}{name}-{secrets.token_hex(4)}.log"
        process = ManagedProcess(command, log_path, ready_check, **options)
        self._exit_stack.callback(process.close)
        return process

    @staticmethod
    def _resolve_command(command):
        """Rewrite `command` to run this checkout's `elengine`, regardless of the PATH."""
        assert command[0] == "elengine"
        return [sys.executable, "-m", "service", *command[1:]]
