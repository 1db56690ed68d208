"""A deployment with a path prefix, a short stall timeout and HTTPS webhook receivers."""

import pytest

from tests.support import gateway_clients as clients
from tests.support.deployment import Deployment


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return clients.Certificate(tmp_path_factory.mktemp("trusted"))


@pytest.fixture(scope="session")
def proxied_service(certificate, tmp_path_factory):
    untrusted_certificate = clients.Certificate(tmp_path_factory.mktemp("untrusted"))
    with (
        clients.run_webhook_receiver(certificate) as trusted,
        clients.run_webhook_receiver(untrusted_certificate) as untrusted,
    ):
        service = Deployment(
            "embedded",
            workers=1,
            root_path="/elengine",
            stall_seconds=1,
            webhook_hosts=f"127.0.0.1:{trusted.server_port},127.0.0.1:{untrusted.server_port}",
            webhook_secret=clients.WEBHOOK_SECRET,
        )
        service.environment["SSL_CERT_FILE"] = str(certificate.path)
        service.trusted_receiver, service.untrusted_receiver = trusted, untrusted
        with service:
            yield service
