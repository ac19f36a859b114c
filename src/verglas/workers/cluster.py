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
# As Dask's own ``allowed-failures``, whose count starts anew whenever a call is asked again.
_MOST_DEATHS = 3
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
        self._alive: set[str] = set()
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
        while not await self._workers() and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        if not await self._workers():
            raise ClusterTrouble(self._no_workers)
        await self._check_workers()

    async def _workers(self) -> set[str]:
        """The addresses of those that the scheduler takes to be alive."""
        try:
            threads = await asyncio.wait_for(self._client.nthreads(), self._patience_s)
        except Exception as error:
            raise ClusterTrouble(self._scheduler_lost) from error
        self.appetite = max(1, _CALLS_PER_THREAD * sum(threads.values()))
        self._alive = set(threads)
        return self._alive

    async def _check_workers(self) -> None:
        for trouble in await asyncio.gather(*map(self._trouble_with, await self._workers())):
            if trouble:
                raise ClusterTrouble(trouble)

    async def _trouble_with(self, worker: str) -> str | None:
        """A worker may be set up wrongly, or hang. One that is merely gone is Dask's to deal with."""
        try:
            async with asyncio.timeout(self._patience_s):
                reply = (await self._on_workers([worker], remote.check, remote.versions()))[worker]
        except _LOST:
            is_listed = worker in await self._workers()
            return f"The worker {worker} does not answer. End it, or start it again." if is_listed else None
        if not isinstance(reply, ImportError | ClusterTrouble):
            return None
        fault = reply if isinstance(reply, ClusterTrouble) else f"cannot load this Verglas ({reply})"
        return (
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
                if await self._workers():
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
        supplied: list[str] = []
        while True:
            asked_at = time.monotonic()
            try:
                reply = await self._ask(order, supplied[-1] if supplied else None)
                if not isinstance(reply, remote.Lacking):
                    return reply
                await self._deliver(reply, asked_at)
            except KilledWorker as error:
                raise _deadly(error.last_worker.address) from error
            except Exception as error:
                await self._check_workers()
                raise ClusterTrouble(f"{self.address}: the cluster failed ({error!r}).") from error
            supplied.append(reply.worker)
            if len(supplied) > _MOST_DEATHS:
                # One that was supplied twice has started again at its old address.
                deaths = len(supplied) - len(await self._workers() & set(supplied))
                if deaths > _MOST_DEATHS:
                    raise _deadly(supplied[-2])

    async def _ask(self, order: bytes, worker: str | None) -> bytes | remote.Lacking:
        """``worker`` is preferred, or one call might wait while every worker in turn is supplied."""
        if worker:
            answer = asyncio.create_task(self._run(order, workers=[worker], allow_other_workers=True))
            try:
                # If it dies as the last worker, Dask gives its calls to none that joins later.
                while True:
                    await asyncio.wait([answer], timeout=2 * _LOOK_EVERY_S)
                    if answer.done():
                        return answer.result()
                    if worker not in self._alive:
                        break
            finally:
                answer.cancel()
        return await self._run(order)

    async def _run(self, order: bytes, **placing: Any) -> bytes | remote.Lacking:
        future = self._client.submit(pickle.loads, order, pure=False, **placing)
        try:
            return await future
        finally:
            # A cancelled call's traceback holds the future, so the cluster would keep its work until a sweep.
            future.release()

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


def _deadly(worker: str) -> ClusterTrouble:
    return ClusterTrouble(
        f"Several workers died on the same piece of work, last {worker}. "
        "See their logs: they may need more memory."
    )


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
