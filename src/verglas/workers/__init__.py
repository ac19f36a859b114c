"""Where work runs: on this machine's threads, or on a Dask cluster. Both are a ``concurrent.futures.Executor``.

with connect("tcp://scheduler:8786") as cluster:
    model = camera.train(examples, executor=cluster)
"""

from verglas.workers.addresses import Tls, connect
from verglas.workers.parcels import SentOnce
from verglas.workers.streams import in_order, running_on
from verglas.workers.trouble import ClusterTrouble

__all__ = ["ClusterTrouble", "SentOnce", "Tls", "connect", "in_order", "running_on"]
