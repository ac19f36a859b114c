"""A full disk, a lost database and SIGKILL."""

import subprocess
import sys

import pytest
from sqlalchemy import make_url

READING = "station,time,surface_temp_c\nS01,2026-02-10T15:{minute:02}:00Z,1.5\n"


def upload(client, minute):
    return client.post("/api/v1/readings", content=READING.format(minute=minute))


def assert_recovered(running, logger):
    assert upload(logger, 2).json()["stored"] == 1
    running.room.refresh()
    assert running.stranger().get("/healthz").status_code == 200
    assert len(logger.get("/api/v1/sites/S01/readings").json()) == 2


def test_a_full_disk(serve):
    resource = pytest.importorskip("resource")
    running = serve()
    logger, screen = running.token("operator"), running.browser("wall")
    upload(logger, 1).raise_for_status()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    journal = running.room.settings.data / "verglas.db-wal"
    resource.setrlimit(resource.RLIMIT_FSIZE, (journal.stat().st_size, limits[1]))
    try:
        refused, board = upload(logger, 2), screen.get("/api/v1/sites")
        pulse = running.stranger().get("/healthz")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (
        refused.status_code == 503 and "disk" in refused.json()["detail"] and refused.headers["retry-after"]
    )
    assert (board.status_code, pulse.status_code) == (200, 503)
    assert_recovered(running, logger)


def assert_refuses(running, logger):
    refused = upload(logger, 2)
    assert refused.status_code == 503 and "database" in refused.json()["detail"]
    assert running.stranger().get("/healthz").json() == {"status": "unavailable"}
    page = running.stranger().post("/sign-in", data={"name": "ona", "password": "x"})
    assert page.status_code == 503 and running.room.store.database.name not in page.text + refused.text


def test_a_lost_sqlite_file(serve):
    running = serve()
    logger, file = running.token("operator"), running.room.settings.data / "verglas.db"
    upload(logger, 1).raise_for_status()
    away = file.rename(file.with_name("away"))
    assert_refuses(running, logger)
    away.rename(file)
    assert_recovered(running, logger)


def test_a_lost_postgresql(postgres, serve):
    url, server = postgres
    running, name = serve(database=url), make_url(url).database
    logger = running.token("operator")
    upload(logger, 1).raise_for_status()
    server.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    server.exec_driver_sql(
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    assert_refuses(running, logger)
    server.exec_driver_sql(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert_recovered(running, logger)


def test_kills_under_load_lose_nothing_and_repeat_nothing(request):
    check = "from benchmarks.service_kills import killed_under_load; killed_under_load(False, kills=2)"
    run = subprocess.run(
        [sys.executable, "-c", check],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(" 0 lost") == 5
