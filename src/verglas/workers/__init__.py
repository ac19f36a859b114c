"""Where work runs: this machine's threads, or a Dask cluster. Each is a ``concurrent.futures.Executor``."""

from verglas.workers.addresses import Tls, connect
from verglas.workers.parcels import SentOnce
from verglas.workers.streams import in_order, in_pairs, running_on
from verglas.workers.trouble import ClusterTrouble

__all__ = ["ClusterTrouble", "SentOnce", "Tls", "connect", "in_order", "in_pairs", "running_on"]
