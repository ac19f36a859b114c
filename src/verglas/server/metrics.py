"""The service's figures for Prometheus."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from verglas.icing import Status
from verglas.network.terms import AlertKind
from verglas.service.room import ControlRoom
from verglas.store import StoreUnavailable
from verglas.surface import State

_METHODS = frozenset({"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"})


class Metrics(Collector):
    """One app's registry. The room's figures are read when they are asked for."""

    def __init__(self, room: ControlRoom) -> None:
        self._room = room
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._requests = Histogram(
            "verglas_http_request_seconds",
            "Time until a reply starts.",
            ["method", "route", "status"],
            buckets=(0.01, 0.03, 0.1, 0.3, 1, 3, 10),
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        board, health = self._room.board(), self._room.health()
        yield GaugeMetricFamily("verglas_healthy", "1 while the service can do its job.", health.ok)
        yield GaugeMetricFamily("verglas_exercise", "1 in a demo or replay.", bool(self._room.exercise))
        yield GaugeMetricFamily(
            "verglas_refresh_seconds", "How long the last refresh took.", health.refresh_s
        )
        yield GaugeMetricFamily(
            "verglas_refresh_timestamp_seconds", "When the last refresh was.", board.time.timestamp()
        )
        yield CounterMetricFamily(
            "verglas_readings", "Readings stored since the start.", health.readings_taken
        )
        yield _counts("verglas_sites", "Sites by outlook.", "status", Status, (s.status for s in board.sites))
        yield _counts("verglas_surfaces", "Sites by surface.", "state", State, (s.state for s in board.sites))
        yield _counts(
            "verglas_open_alerts", "Open alerts.", "kind", AlertKind, (a.kind for a in board.alerts)
        )
        troubled = sum(feed.silent or bool(feed.trouble) for feed in board.feeds)
        yield GaugeMetricFamily("verglas_troubled_feeds", "Feeds that are silent or failing.", troubled)
        yield from self._recipients()

    def _recipients(self) -> Iterator[Metric]:
        outputs, labels = self._room.outputs, ["recipient"]
        failing = GaugeMetricFamily(
            "verglas_recipient_failing", "1 while it is failing or gone.", labels=labels
        )
        waiting = GaugeMetricFamily("verglas_deliveries_waiting", "Messages in the outbox.", labels=labels)
        for name, is_troubled in outputs.troubled().items():
            failing.add_metric([name], is_troubled)
        # The other figures matter most while the database is away.
        with suppress(StoreUnavailable):
            for recipient in outputs.recipients():
                waiting.add_metric([recipient.id], recipient.waiting)
        yield from (failing, waiting)

    def timing(self, app: ASGIApp) -> ASGIApp:
        """Time every request. Labels come from fixed sets, so that no caller can add series."""

        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started = time.perf_counter()

            async def noted(message: Message) -> None:
                if message["type"] == "http.response.start":
                    method = scope["method"] if scope["method"] in _METHODS else "other"
                    route = getattr(scope.get("route"), "path_format", "other")
                    self._requests.labels(method, route, message["status"]).observe(
                        time.perf_counter() - started
                    )
                await send(message)

            await app(scope, receive, noted)

        return timed


def _counts(name: str, meaning: str, label: str, kinds: type[StrEnum], found: Iterable[StrEnum]) -> Metric:
    counted, family = Counter(found), GaugeMetricFamily(name, meaning, labels=[label])
    for kind in kinds:
        family.add_metric([kind.value], counted[kind])
    return family
