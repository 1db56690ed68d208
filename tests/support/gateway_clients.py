"""Raw sockets, costly requests and a webhook receiver, for tests of the gateway's limits."""

import base64
import http.client
import socket
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import orjson

from tests.support.process_memory import read_memory_megabytes
from tests.support.workloads import OUTCOME, make_restricted_mean_spec

WEBHOOK_SECRET = "whsec_" + base64.b64encode(b"a secret for the tests").decode()
# On a cohort with 200 sites, its design has 200 columns.
WIDE_ANALYSIS = {"kind": "transformation_model", "outcome": OUTCOME, "covariates": "age + C(site)"}
# Its result has several numbers for each row.
DIAGNOSTICS_ANALYSIS = make_restricted_mean_spec(diagnostics={})


def make_wrong_fields_body(field_count):
    return orjson.dumps({f"field{index:07}": 0 for index in range(field_count)})


def open_socket(service, data=b""):
    """Connect to the gateway of `service`, and send `data`."""
    client_socket = socket.create_connection(("127.0.0.1", httpx.URL(service.url).port), timeout=60)
    client_socket.sendall(data)
    return client_socket


def format_request(service, method, path, *header_lines):
    """Return the bytes of an authenticated request, up to the end of its headers."""
    lines = [f"{method} {path} HTTP/1.1", "Host: test", f"Authorization: Bearer {service.api_key}"]
    return "\r\n".join([*lines, *header_lines, "", ""]).encode()


def start_waiting_request(service, path):
    """Return a socket whose request waits for the job or batch at `path`."""
    return open_socket(service, format_request(service, "GET", path, "Prefer: wait=600"))


def read_json_response(client_socket):
    with client_socket, http.client.HTTPResponse(client_socket) as response:
        response.begin()
        return orjson.loads(response.read())


def read_until_closed(client_socket):
    """Return the bytes received before the peer closes the connection."""
    received = bytearray()
    with client_socket, suppress(ConnectionResetError):
        while chunk := client_socket.recv(2**20):
            received += chunk
    return bytes(received)


def reset_peak_memory(process):
    """Reset the peak RSS of the `ManagedProcess`, and return its current RSS in MB."""
    Path(f"/proc/{process.popen.pid}/clear_refs").write_text("5")
    return read_peak_megabytes(process)


def read_peak_megabytes(process):
    return read_memory_megabytes("VmHWM", process.popen.pid)


class Certificate:
    """A self-signed certificate for 127.0.0.1, written to `directory`."""

    def __init__(self, directory):
        self.path, self.key_path = directory / "certificate.pem", directory / "key.pem"
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1"
        names = ["-subj", f"/CN={directory.name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        paths = ["-out", self.path, "-keyout", self.key_path]
        subprocess.run([*command.split(), *names, *paths], check=True, capture_output=True)

    def create_client_context(self):
        return ssl.create_default_context(cafile=self.path)


class _WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.paths.append(self.path)
        if self.path.startswith("/slow"):
            self.server.release_event.wait(600)
        with suppress(OSError):  # the gateway may have timed out
            self.send_response(204)
            self.end_headers()

    def log_message(self, *arguments):
        pass


class _WebhookServer(ThreadingHTTPServer):
    request_queue_size = 128


@contextmanager
def run_webhook_receiver(certificate=None):
    """Yield a loopback server that records `paths`, and answers /slow only on `release_event`."""
    with _WebhookServer(("127.0.0.1", 0), _WebhookHandler) as server:
        if certificate:
            ssl_context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            ssl_context.load_cert_chain(certificate.path, certificate.key_path)
            server.socket = ssl_context.wrap_socket(server.socket, server_side=True)
        server.paths, server.release_event = [], threading.Event()
        server.url = f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.release_event.set()
            server.shutdown()
