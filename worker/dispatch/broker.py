"""The broker URL, translated to Celery settings. kombu makes every connection to the broker."""

import ssl
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

CONNECT_TIMEOUT_SECONDS = 2
_SOCKET_SCHEMES = ("redis+socket", "socket", "unix")
_TLS_OPTIONS = {
    "ssl_ca_certs",
    "ssl_ca_path",
    "ssl_cert_reqs",
    "ssl_certfile",
    "ssl_check_hostname",
    "ssl_keyfile",
    "ssl_password",
}
_OPTIONS_BY_SCHEME = {
    "redis": _TLS_OPTIONS,
    "rediss": _TLS_OPTIONS,
    "sentinel": _TLS_OPTIONS | {"master_name", "sentinel_password"},
    **{scheme: {"db", "virtual_host"} for scheme in _SOCKET_SCHEMES},
}
_VERIFY_MODES = {
    "required": ssl.CERT_REQUIRED,
    "optional": ssl.CERT_OPTIONAL,
    "none": ssl.CERT_NONE,
}


def build_broker_config(broker_url: str) -> dict[str, Any]:
    """Return Celery's `broker_*` settings for `broker_url`, or raise `ValueError`.

    The query is parsed here, because kombu disables certificate verification when
    `ssl_cert_reqs` is missing or misspelt, and accepts no Sentinel options in a URL.
    """
    address, _, query = broker_url.partition("?")
    scheme, options = address.partition("://")[0], dict(parse_qsl(query))
    if scheme not in _OPTIONS_BY_SCHEME:
        raise ValueError(f"the URL scheme must be one of {', '.join(_OPTIONS_BY_SCHEME)}")
    if options.keys() - _OPTIONS_BY_SCHEME[scheme]:  # not quoted: it may be part of a password
        valid_names = ", ".join(sorted(_OPTIONS_BY_SCHEME[scheme]))
        raise ValueError(f"unknown query option; a {scheme} URL accepts {valid_names}")
    _validate_addresses(address, scheme)
    tls_options = _build_tls_options(scheme, options)
    timeouts = {
        "socket_connect_timeout": CONNECT_TIMEOUT_SECONDS,
        # Without it, one read that gets no reply blocks the queue indefinitely.
        "socket_timeout": 2 * CONNECT_TIMEOUT_SECONDS,
    }
    # Acknowledge in memory: maintenance replaces lost messages. An acknowledgement sent to an
    # unavailable Redis fails, and leaves its process idle indefinitely.
    transport_options: dict[str, Any] = {"ack_emulation": False, **timeouts}
    if scheme == "sentinel":
        if "master_name" not in options:
            raise ValueError("a sentinel URL must end with ?master_name=NAME")
        transport_options["master_name"] = options["master_name"]
        transport_options["sentinel_kwargs"] = {
            "password": options.get("sentinel_password"),
            "ssl": bool(tls_options),
            **tls_options,
            **timeouts,
        }
    elif scheme in _SOCKET_SCHEMES:
        socket_query = urlencode({"virtual_host": next(iter(options.values()), 0)})
        address = f"redis+socket{address.removeprefix(scheme)}?{socket_query}"
    return {
        "broker_url": address,
        "broker_use_ssl": tls_options or False,
        "broker_transport_options": transport_options,
    }


def _validate_addresses(addresses: str, scheme: str) -> None:
    """Check the scheme and the port of each of the semicolon-separated `addresses`."""
    for address in addresses.split(";"):
        try:
            is_valid = urlsplit(address).scheme == scheme and urlsplit(address).port != 0
        except ValueError:
            is_valid = False
        if not is_valid:
            raise ValueError(
                f"each address must have the form {scheme}://:PASSWORD@HOST:PORT/DATABASE, "
                "with a percent-encoded password"
            )


def _build_tls_options(scheme: str, options: dict[str, str]) -> dict[str, Any]:
    """Return redis-py's TLS arguments: empty without TLS, and verifying by default."""
    tls_options = {name: value for name, value in options.items() if name in _TLS_OPTIONS}
    if scheme != "rediss" and not tls_options:
        return {}
    mode_name = options.get("ssl_cert_reqs", "required").lower().removeprefix("cert_")
    if mode_name not in _VERIFY_MODES:
        raise ValueError(f"ssl_cert_reqs must be one of {', '.join(_VERIFY_MODES)}")
    is_hostname_checked = options.get("ssl_check_hostname", "true").lower() != "false"
    return tls_options | {
        "ssl_cert_reqs": _VERIFY_MODES[mode_name],
        "ssl_check_hostname": is_hostname_checked and mode_name != "none",
    }
