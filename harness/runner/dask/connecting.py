"""Connects to a Dask scheduler.

Dask's protocol is pickle, so each end can run code on the other. It is spoken only on loopback, or
over TLS to a scheduler that has shown a certificate.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from harness.core.errors import InputError
from sim_bridge.link.keys import is_loopback

_SETTINGS = {
    "distributed.admin.large-graph-warning-threshold": "1TB",  # frames and models are the task
    "distributed.comm.timeouts.connect": "10s",
}
_TLS = "DASK_DISTRIBUTED__COMM__TLS__"


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask logs one when the scheduler goes. The run's own error says so."""

    def has_none(record: logging.LogRecord) -> bool:
        return not record.exc_info

    logger = logging.getLogger("distributed.client")
    logger.addFilter(has_none)
    try:
        yield
    finally:
        logger.removeFilter(has_none)


def check_address(address: str) -> None:
    found = re.fullmatch(r"(tcp|tls)://([\w.-]+|\[[\da-fA-F:.]+\]):(\d{1,5})", address)
    if not found or int(found[3]) > 65535:
        raise InputError(f"--scheduler {address}: write it as tcp://HOST:PORT or tls://HOST:PORT.")
    if found[1] == "tcp" and not is_loopback(found[2]):
        raise InputError(
            f"--scheduler {address}: not on loopback, and whoever answers there could run code on "
            "this machine. Use tls://HOST:PORT, or an SSH tunnel and tcp://127.0.0.1:PORT."
        )


@contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yields a Dask client."""
    check_address(address)
    try:
        import dask
        from distributed import Client, Security
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask. In eyechart's folder, run: pip install '.[dask]'"
        ) from error
    security = Security(require_encryption=address.startswith("tls"))
    if security.require_encryption and not (security.tls_ca_file and security.tls_client_cert):
        raise InputError(
            f"--scheduler {address}: name the certificates in {_TLS}CA_FILE, {_TLS}CLIENT__CERT "
            f"and {_TLS}CLIENT__KEY, or in Dask's configuration file."
        )
    with dask.config.set(_SETTINGS), _without_tracebacks():
        try:
            client = Client(
                address, security=security, set_as_default=False, direct_to_workers=False
            )
        except OSError as error:
            raise InputError(
                f"--scheduler {address}: cannot connect ({error.__cause__ or error}). "
                "Start `dask scheduler` there, and check the address and any certificates."
            ) from error
        with client:
            yield client
