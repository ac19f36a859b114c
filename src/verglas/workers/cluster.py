"""An executor on Dask distributed.

Nothing is scattered, as that would be lost with its worker. Each call carries its own input, so Dask can
run it again elsewhere. A worker that lacks a ``SentOnce`` object says so, is sent it, and is asked again.
"""

import asyncio
import logging
import os
import pickle
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Coroutine
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from threading import Lock, Thread
from typing import Any, TypeVar

from distributed import Client, KilledWorker, Security

from verglas.workers import remote
from verglas.workers.addresses import Tls
from verglas.workers.parcels import Packer, Parcel
from verglas.workers.trouble import ClusterTrouble

Result = TypeVar("Result")
_LOOK_EVERY_S = 0.5
_CLOSING_S = 2
# While a thread works on one call, others are on their way there and back.
_CALLS_PER_THREAD = 3
_LOST = (OSError, TimeoutError)


class Cluster(Executor):
    """Make one with ``connect``. Any thread may submit. After a ``trouble`` it stays broken."""

    def __init__(self, address: str, tls: Tls, patience_s: float) -> None:
        self.address, self._patience_s = address, patience_s
        self.trouble: str | None = None
        self.appetite = 1
        """How many calls under way keep every worker busy."""
        self.deliveries = Counter[tuple[str, str]]()
        """How often each kind of ``SentOnce`` object was sent, by class name and worker."""
        self._standing = Lock()
        self._packer = Packer()
        self._delivered_at: dict[str, dict[str, float]] = defaultdict(dict)
        self._doors: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._calls: set[asyncio.Task[Any]] = set()
        self._client: Any = None
        self._loop = asyncio.new_event_loop()
        # Dask logs a traceback for each failure that is told here in a sentence, and for its own timers.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL + 1)
        self._loop.set_exception_handler(lambda loop, context: None)
        self._thread = Thread(target=self._loop.run_forever, name="verglas-cluster", daemon=True)
        self._thread.start()
        try:
            self._start(self._open(tls)).result()
        except BaseException:
            self.shutdown()
            raise
        self._start(self._watch())

    def submit(self, work: Callable[..., Result], /, *arguments: Any, **named: Any) -> Future[Result]:
        """Run ``work`` on a worker. It must be importable there, and may be run twice."""
        call = partial(work, *arguments, **named)
        parcel = self._packer.pack(call)
        with self._standing:
            if self.trouble:
                raise ClusterTrouble(self.trouble)
            return self._start(self._guarded(call, parcel))

    def give_up(self, trouble: str) -> None:
        """Fail all work under way, and all that comes later, with this message."""
        with self._standing:
            if not self.trouble:
                self.trouble = trouble
                self._loop.call_soon_threadsafe(self._cancel_calls)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Give up what is under way, take back what was sent, and leave the cluster running."""
        if not self._loop.is_closed():
            self.give_up(f"{self.address}: the connection was closed.")
            self._start(self._close()).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _start(self, job: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(job, self._loop)

    async def _open(self, tls: Tls) -> None:
        security, wait_s = _security(self.address, tls), self._patience_s / 6
        try:
            async with asyncio.timeout(2 * wait_s):
                self._client = Client(
                    self.address,
                    security=security,
                    timeout=wait_s,
                    name="verglas",
                    asynchronous=True,
                    set_as_default=False,
                )
                await self._client
        except Exception as error:  # Dask passes on whatever a socket, TLS or a stranger's reply raises.
            cause = str(error.__cause__ or error).rpartition(">: ")[2].rstrip(".") or "no answer"
            raise ClusterTrouble(
                f"{self.address}: cannot reach a Dask scheduler ({cause}). Check that it runs, its address"
                f"{' and the certificates' if self.address.startswith('tls') else ', and whether it wants tls://'}."
            ) from error
        deadline = time.monotonic() + wait_s
        while not await self._count_threads() and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        if not await self._count_threads():
            raise ClusterTrouble(self._no_workers)
        await self._check_workers()

    async def _count_threads(self) -> int:
        try:
            threads = sum((await asyncio.wait_for(self._client.nthreads(), self._patience_s)).values())
        except Exception as error:
            raise ClusterTrouble(self._scheduler_lost) from error
        self.appetite = max(1, _CALLS_PER_THREAD * threads)
        return threads

    async def _check_workers(self) -> None:
        """Name a worker that is set up wrongly. One that is merely gone is Dask's to deal with."""
        replies = {}
        with suppress(*_LOST):
            async with asyncio.timeout(self._patience_s):
                replies = await self._on_workers(None, remote.check, remote.versions())
        for worker, reply in replies.items():
            if isinstance(reply, ImportError | ClusterTrouble):
                fault = reply if isinstance(reply, ClusterTrouble) else f"cannot load this Verglas ({reply})"
                raise ClusterTrouble(
                    f"The worker {worker} {fault}. Install the same versions on every worker as here "
                    f"(verglas[cluster] {remote.versions()['verglas']}), and start it again."
                )

    async def _on_workers(
        self, workers: list[str] | None, function: Callable[..., None], *arguments: Any
    ) -> dict[str, Exception | None]:
        order = remote.order(function, *arguments)
        return await self._client.run(pickle.loads, order, workers=workers, on_error="return")

    async def _watch(self) -> None:
        """Dask would wait for ever for a worker, or for a scheduler that has gone silent."""
        staffed_at = time.monotonic()
        try:
            while time.monotonic() - staffed_at < self._patience_s:
                await asyncio.sleep(_LOOK_EVERY_S)
                if await self._count_threads():
                    staffed_at = time.monotonic()
                await self._take_back([key for key in self._delivered_at if key not in self._packer.parcels])
            self.give_up(self._no_workers)
        except ClusterTrouble as trouble:
            self.give_up(str(trouble))

    def _cancel_calls(self) -> None:
        for call in self._calls:
            call.cancel()

    async def _guarded(self, call: Callable[[], Result], parcel: Parcel) -> Result:
        """Holding ``call`` keeps its parcels alive."""
        task = asyncio.current_task()
        assert task is not None
        self._calls.add(task)
        try:
            if self.trouble:
                raise ClusterTrouble(self.trouble)
            succeeded, outcome = pickle.loads(await self._reply(parcel))
        except asyncio.CancelledError:
            if task.cancelling() and not self.trouble:
                raise
            raise ClusterTrouble(self.trouble or self._scheduler_lost) from None
        finally:
            self._calls.discard(task)
        if not succeeded:
            raise outcome
        return outcome

    async def _reply(self, parcel: Parcel) -> bytes:
        order = remote.order(remote.call, remote.versions(), parcel.content, parcel.needs)
        where: dict[str, Any] = {}
        while True:
            asked_at = time.monotonic()
            try:
                reply = await self._client.submit(pickle.loads, order, pure=False, **where)
                if not isinstance(reply, remote.Lacking):
                    return reply
                await self._deliver(reply, asked_at)
            except KilledWorker as error:
                raise ClusterTrouble(
                    f"Several workers died on the same piece of work, last {error.last_worker.address}. "
                    "See their logs: they may need more memory."
                ) from error
            except Exception as error:
                await self._count_threads()
                await self._check_workers()
                raise ClusterTrouble(f"{self.address}: the cluster failed ({error!r}).") from error
            where = {"workers": [reply.worker], "allow_other_workers": True}

    async def _deliver(self, lacking: remote.Lacking, asked_at: float) -> None:
        worker = lacking.worker
        async with self._doors[worker]:
            for key in lacking.keys:
                # Several calls find the same thing lacking, and only the first of them sends it.
                if self._delivered_at[key].get(worker, -1) > asked_at:
                    continue
                replies = await self._on_workers([worker], remote.keep, key, self._packer.parcels[key])
                if isinstance(error := replies[worker], (*_LOST, KeyError)):
                    return  # It has died or restarted, and whoever gets the call next will ask again.
                if error:
                    raise error
                self._delivered_at[key][worker] = time.monotonic()
                self.deliveries[key.partition("-")[0], worker] += 1

    async def _take_back(self, keys: list[str]) -> None:
        for key in keys:
            del self._delivered_at[key]
        if keys:
            with suppress(Exception):
                await asyncio.wait_for(self._on_workers(None, remote.forget, keys), _CLOSING_S)

    async def _close(self) -> None:
        await self._take_back(list(self._delivered_at))
        if self._client is not None:
            with suppress(Exception):
                await asyncio.wait_for(self._client.close(), _CLOSING_S)
        rest = asyncio.all_tasks() - {asyncio.current_task()}
        for task in rest:
            task.cancel()
        if rest:
            await asyncio.wait(rest, timeout=_CLOSING_S)

    @property
    def _no_workers(self) -> str:
        return f"{self.address}: the scheduler has no workers. Start some with `dask worker {self.address}`."

    @property
    def _scheduler_lost(self) -> str:
        return f"{self.address}: the scheduler has stopped answering. Start it again."


def _security(address: str, tls: Tls) -> Security:
    files = {"tls_ca_file": tls.ca_file, "tls_client_cert": tls.cert, "tls_client_key": tls.key}
    given = {name: str(path) for name, path in files.items() if path}
    security, is_encrypted = Security(**given), address.startswith("tls")
    if given and not is_encrypted:
        raise ClusterTrouble(f"{address}: certificates are given, but this address is not tls://.")
    if is_encrypted and not (security.tls_ca_file and security.tls_client_cert):
        raise ClusterTrouble(
            f"{address}: TLS needs a certificate and its authority's. Give them under [cluster] in the "
            "service's settings, or under distributed.comm.tls in Dask's configuration."
        )
    for path in filter(None, (getattr(security, name) for name in files)):
        if not os.access(path, os.R_OK):
            raise ClusterTrouble(
                f"{path}: cannot read this file, which TLS needs. Check its name and rights."
            )
    return security
