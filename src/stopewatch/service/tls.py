"""The certificate and key with which `serve` speaks HTTPS."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from stopewatch.domain.errors import StopewatchError


@dataclass(frozen=True)
class Tls:
    certificate: Path
    key: Path


def tls_files(certificate: Path | None, key: Path | None) -> Tls | None:
    """Try the pair now, so that a mistake is explained before anything is started."""
    if certificate is None:
        if key is not None:
            raise StopewatchError("--key needs --certificate as well.")
        return None
    tls = Tls(certificate, key or certificate)
    for path in (tls.certificate, tls.key):
        # OpenSSL would not say which file is missing or unreadable.
        path.read_bytes()
    try:
        # With no password given, OpenSSL would wait for one to be typed.
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, "")
    except ssl.SSLError:
        raise StopewatchError(
            f"{tls.certificate} and {tls.key} are not a certificate and its key. Give both in PEM "
            "form (text that starts with -----BEGIN), and the key without a passphrase."
        ) from None
    return tls
