"""SIGKILL under load, and with a receiver down.

Three clients send readings, decisions and incidents as fast as they are taken, and the server is killed at a
random moment. A request that got no answer is sent again after the restart, as a logger would. The exit
status is 1 if anything acknowledged is lost, or anything counts twice.
"""

import io
import os
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import httpx
import polars as pl

from benchmarks.measure import report, slow
from benchmarks.outputs import Receiver
from benchmarks.service_rig import Service, network, service, until

KILLS, KILLS_WHILE_DOWN, WETTED_A_LIFE = 50, 12, 25
MOST_REQUESTS_A_LIFE = 2000
MOST_SECONDS_A_LIFE = 120


class Sender:
    """Sends a script of requests in order. The script moves on only when one is acknowledged."""

    def __init__(self, script: Iterator[tuple[str, dict]]) -> None:
        self._script = script
        self._request = next(script)
        self._is_retry = False
        self.acknowledged = self.cut_off = 0

    def send(self, server: Service, most: int = MOST_REQUESTS_A_LIFE) -> None:
        deadline = time.monotonic() + MOST_SECONDS_A_LIFE
        with server.client() as client:
            for _ in range(most):
                path, content = self._request
                try:
                    reply = client.post(path, **content)
                except httpx.TransportError:
                    self._is_retry = True
                    self.cut_off += 1
                    return
                # Closing again what was closed just before the kill is rightly a conflict.
                if not (reply.is_success or (self._is_retry and reply.status_code == 409)):
                    raise RuntimeError(f"{path}: {reply.status_code} {reply.text}")
                self.acknowledged += 1
                self._request, self._is_retry = next(self._script), False
                if time.monotonic() > deadline:
                    return


class Night:
    """The scripts, and all that the server has acknowledged or shown."""

    def __init__(self, log: pl.DataFrame, cold: list[str]) -> None:
        self._latest = log.group_by("station", maintain_order=True).last()
        self.sites, self.dry, self.wet = self._latest["station"].to_list(), cold, []
        self.readings = [log]
        self.decisions: list[str] = []
        self.incidents: list[str] = []
        self.closed: list[str] = []
        self.alerts: set[str] = set()

    def reading_script(self) -> Iterator[tuple[str, dict]]:
        while True:
            state = pl.when(pl.col("station").is_in(self.wet)).then(pl.lit("wet")).otherwise("surface_state")
            rows = self._latest.with_columns(time=datetime.now(UTC), surface_state=state)
            yield "/readings", {"content": rows.write_csv()}
            self.readings.append(rows)

    def decision_script(self) -> Iterator[tuple[str, dict]]:
        for number in count():
            decision = {"action": "no_action", "reason": f"reason {number}", "id": f"d{number}"}
            yield f"/sites/{random.choice(self.sites)}/decisions", {"json": decision}
            self.decisions.append(decision["id"])

    def incident_script(self) -> Iterator[tuple[str, dict]]:
        for number in count():
            incident = {"site_id": random.choice(self.sites), "id": f"i{number}", "facts": {"vehicles": 2}}
            yield "/incidents", {"json": incident}
            self.incidents.append(incident["id"])
            yield f"/incidents/{incident['id']}/close", {"json": {"response": "towed"}}
            self.closed.append(incident["id"])

    def faults(self, client: httpx.Client) -> dict[str, tuple[int, int, int]]:
        """For each kind of record: how many were acknowledged, lost and doubled."""

        def table(path: str) -> pl.DataFrame:
            return pl.read_csv(io.BytesIO(client.get(path).raise_for_status().content), infer_schema=False)

        def compared(expected: list, found: list) -> tuple[int, int, int]:
            return (
                len(expected),
                len(set(expected) - set(found)),
                (Counter(found) - Counter(set(expected))).total(),
            )

        sent = pl.concat(self.readings).select("station", "time", "surface_temp_c")
        kept = pl.concat(
            table(f"/sites/{site}/readings.csv").select(
                station=pl.lit(site),
                time=pl.col("time").str.to_datetime(time_zone="UTC"),
                surface_temp_c=pl.col("surface_temp_c").cast(float),
            )
            for site in self.sites
        )
        alerts = table("/alerts.csv")
        raisings = [
            (alert["kind"], alert["site_id"], alert["feed_id"])
            for alert in alerts.iter_rows(named=True)
            for event in client.get(f"/alerts/{alert['id']}/history").json()
            if event["change"] == "raised"
        ]
        unraised = {("ice", site, None) for site in self.wet} - set(raisings)
        vanished = self.alerts - set(alerts["id"])
        cases = client.get("/cases").json()["cases"]
        return {
            "Readings": compared(sent.rows(), kept.rows()),
            "Decisions": compared(self.decisions, table("/decisions.csv")["id"].to_list()),
            "Incidents": compared(self.incidents, table("/incidents.csv")["id"].to_list()),
            "Cases": (len(self.closed), max(0, len(self.closed) - cases), max(0, cases - len(self.closed))),
            "Alerts": (alerts.height, len(unraised) + len(vanished), len(raisings) - len(set(raisings))),
        }


def one_life(server: Service, night: Night, senders: list[Sender]) -> None:
    """Each life wets another freezing road, so that an alert is being raised near the kill."""
    server.start()
    before = [sender.acknowledged for sender in senders]
    with ThreadPoolExecutor(len(senders)) as pool, server.client() as client:
        sending = [pool.submit(sender.send, server) for sender in senders]
        try:
            until(
                MOST_SECONDS_A_LIFE,
                lambda: (
                    all(s.acknowledged > n for s, n in zip(senders, before, strict=True))
                    or any(job.done() for job in sending)
                ),
            )
            night.wet.append(night.dry.pop())
            time.sleep(random.uniform(0, 0.8))
            night.alerts |= {alert["id"] for alert in client.get("/alerts?limit=5000").json()}
        finally:
            server.kill()
    for job in sending:
        job.result()


def killed_under_load(postgres: bool, kills: int = KILLS) -> None:
    random.seed(1)
    log, stations, cold = network(kills + 10, 2, kills)
    night = Night(log, cold)
    senders = [
        Sender(script()) for script in (night.reading_script, night.decision_script, night.incident_script)
    ]
    with service(stations, postgres) as server:
        server.start()
        server.load(log)
        server.kill()
        for _ in range(kills):
            one_life(server, night, senders)
        server.start()
        for sender in senders:
            sender.send(server, most=2)
        with server.client() as client:
            # An alert that never comes is counted as lost below.
            with suppress(TimeoutError):
                until(
                    30,
                    lambda: set(night.wet) <= {a["site_id"] for a in client.get("/alerts?limit=5000").json()},
                )
            faults = night.faults(client)
    report("Kills", str(kills), f"{sum(sender.cut_off for sender in senders)} requests got no answer")
    for kind, (total, lost, doubled) in faults.items():
        report(f"{kind}: {total:,}", f"{lost} lost", f"{doubled} repeated")
    if any(lost or doubled for _, lost, doubled in faults.values()):
        sys.exit("Records were lost or repeated.")


@slow
def sqlite(_: Path) -> None:
    """Readings, decisions, incidents and alerts through 50 kills, in SQLite."""
    killed_under_load(postgres=False)


@slow
def postgresql(_: Path) -> None:
    """The same in PostgreSQL, where VERGLAS_TEST_POSTGRES names a server."""
    if os.environ.get("VERGLAS_TEST_POSTGRES"):
        killed_under_load(postgres=True)
    else:
        report("Kills in PostgreSQL", "not run", "set VERGLAS_TEST_POSTGRES")


@slow
def deliveries(_: Path) -> None:
    """Alerts that reach a webhook, which by turns is down, answers 503, and answers too late for the kill."""
    random.seed(1)
    wetted = KILLS_WHILE_DOWN * WETTED_A_LIFE
    # The last simulated stations are faulty, and so can raise no ice alert.
    log, stations, cold = network(wetted + 10, 1, wetted)
    latest, shown = log.group_by("station", maintain_order=True).last(), set()
    with service(stations, False) as server, Receiver() as receiver:
        with (server.folder / "verglas.toml").open("a") as settings:
            settings.write("\n[[outputs.webhooks]]\n")
            settings.writelines(f'{key} = "{value}"\n' for key, value in receiver.settings("depot").items())
        for life in range(KILLS_WHILE_DOWN):
            receiver.manner = ("down", "failing", "slow")[life % 3]
            server.start()
            if not life:
                server.load(log)
            wet = latest.filter(pl.col("station").is_in(cold[life::KILLS_WHILE_DOWN]))
            rows = wet.with_columns(time=datetime.now(UTC), surface_state=pl.lit("wet"))
            with server.client() as client:
                client.post("/readings", content=rows.write_csv()).raise_for_status()
                time.sleep(random.uniform(0, 3))
                shown |= {alert["id"] for alert in client.get("/alerts?limit=5000").json()}
            server.kill()
        receiver.manner = "well"
        server.start()
        with server.client() as client:
            with suppress(TimeoutError):
                until(120, lambda: set(cold) <= {each["after"]["site_id"] for each in receiver.accepted[:]})
                until(120, lambda: not client.get("/recipients").json()[0]["waiting"])
            shown |= {alert["id"] for alert in client.get("/alerts?limit=5000").json()}
    raisings = [(each["after"]["id"], each["id"]) for each in receiver.seen if each["type"] == "new"]
    ids = Counter(alert_id for alert_id, _ in set(raisings))
    lost = shown - {each["after"]["id"] for each in receiver.accepted if each["type"] == "new"}
    renamed = sum(number > 1 for number in ids.values())
    report(
        f"Alerts through {KILLS_WHILE_DOWN} kills: {len(shown)}",
        f"{len(lost)} lost",
        f"{renamed} under two ids",
    )
    report("Requests that repeated one under its id", str(len(raisings) - len(set(raisings))))
    if lost or renamed:
        sys.exit("Alerts were lost, or came under two ids.")


SECTIONS = (sqlite, postgresql, deliveries)
