"""Reaching a scheduler. Dask is an extra, and loads only here."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from verglas.errors import VerglasError

if TYPE_CHECKING:
    from verglas.workers.cluster import Cluster

_USUAL_PORT = 8786


@dataclass(frozen=True)
class Tls:
    """PEM files. One that is not given comes from Dask's own configuration."""

    ca_file: Path | None = None
    cert: Path | None = None
    key: Path | None = None


def scheduler_address(text: str) -> str:
    """An address in full.

    >>> scheduler_address("head-node")
    'tcp://head-node:8786'
    """
    try:
        parts = urlsplit(text if "://" in text else f"tcp://{text}")
        if (
            parts.scheme in ("tcp", "tls")
            and parts.hostname
            and not (parts.path.strip("/") or parts.username)
        ):
            return f"{parts.scheme}://{parts.netloc}{'' if parts.port else f':{_USUAL_PORT}'}"
    except ValueError:
        pass
    raise VerglasError(
        f"'{text}' is not a scheduler's address. Give tcp://HOST:PORT or tls://HOST:PORT, "
        "as `dask scheduler` prints it."
    )


def require_dask() -> None:
    """Refuse to go on without the extra."""
    if not find_spec("distributed"):
        raise VerglasError("A scheduler needs Dask. Install Verglas with its extra: verglas[cluster].")


def connect(address: str, tls: Tls | None = None, *, patience_s: float = 30) -> "Cluster":
    """An executor on the workers of a Dask scheduler. Close it, or use it in a ``with``.

    Its work fails with ``ClusterTrouble`` once the scheduler has been silent, or has had no worker, for
    ``patience_s``. Connecting waits a sixth of that.
    """
    address = scheduler_address(address)
    require_dask()

    from verglas.workers.cluster import Cluster

    return Cluster(address, tls or Tls(), patience_s)
