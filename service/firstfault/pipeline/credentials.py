"""Secrets and certificates, read at start. No message here quotes one."""

import ssl
import uuid

from firstfault.config.secrets import read_file, resolve
from firstfault.config.service import Config
from firstfault.errors import ConfigError

TENANT_HEADER = "x-scope-orgid"
SENDER_HEADER = "x-firstfault-instance"
"""On all that we export, so that we know a request of our own by whatever way it comes back."""


def tls_context(*, server: bool, cert_file: str | None, key_file: str | None, ca_file: str | None) -> ssl.SSLContext:
    """A server with a `ca_file` demands client certificates. A client without one trusts the system's authorities."""
    files = [path for path in (cert_file, key_file, ca_file) if path]
    for path in files:
        read_file(path)  # OpenSSL would not say which one is missing.
    try:
        context = ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH if server else ssl.Purpose.SERVER_AUTH, cafile=ca_file
        )
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password=b"")
    except ssl.SSLError as error:
        problem = f"not PEM certificates with a matching, unencrypted key ({error.reason or 'unreadable'})"
        raise ConfigError(f"{', '.join(files)}: {problem}") from error
    if server and ca_file:
        context.verify_mode = ssl.CERT_REQUIRED
    return context


class Access:
    """What the receivers ask of senders. Raises ConfigError."""

    def __init__(self, config: Config) -> None:
        self.instance = uuid.uuid4().hex
        self.token = None if config.token is None else resolve(config.token, "token")
        self.tls = None
        if config.tls_cert_file:
            self.tls = tls_context(
                server=True,
                cert_file=config.tls_cert_file,
                key_file=config.tls_key_file,
                ca_file=config.tls_client_ca_file,
            )
