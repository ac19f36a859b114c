"""The ``--scheduler`` option of the commands that can run on a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from verglas.service.settings import Settings

SchedulerOption = Annotated[
    str | None,
    typer.Option(
        "--scheduler", metavar="ADDRESS", help="Work on this Dask scheduler's workers. Default: this machine."
    ),
]


@contextmanager
def executor_at(scheduler: str | None) -> Iterator["Executor | None"]:
    """The cluster or, without an address, nothing: the engines then use this machine."""
    if scheduler is None:
        yield None
        return

    from verglas.workers import connect

    with connect(scheduler) as cluster:
        yield cluster


def with_scheduler(settings: "Settings", scheduler: str | None) -> "Settings":
    """The settings with the option in the place of ``cluster.scheduler``."""
    if scheduler is None:
        return settings

    from verglas.service.settings import ClusterSettings
    from verglas.workers.addresses import scheduler_address

    address = scheduler_address(scheduler)
    cluster = settings.cluster or ClusterSettings(scheduler=address)
    return settings.model_copy(update={"cluster": cluster.model_copy(update={"scheduler": address})})
