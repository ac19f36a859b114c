"""Pictures and sweeps over HTTP, and a camera's password."""

import io
import re
import socket

import polars as pl
from fastapi.routing import iter_route_contexts
from PIL import Image

from verglas.icing.simulation import SIMULATED_EVENING
from verglas.radar import simulated_log, train


def test_a_picture_its_zone_and_a_correction(serve, request):
    model = request.config.rootpath / "tests/camera/stored/classic-v1.verglas"
    operator = serve(sites=[{"id": "C1", "camera": {"model": model}}]).token("operator")
    site = "/api/v1/sites/C1"
    assert operator.get(f"{site}/picture.jpg").status_code == 404
    assert operator.post(f"{site}/pictures", content=b"<html>Camera offline</html>").status_code == 422
    Image.effect_noise((320, 240), 40).convert("RGB").save(file := io.BytesIO(), "PNG")
    assert operator.post(f"{site}/pictures", content=file.getvalue()).json()["stored"] == 1
    plain, overlay = (operator.get(f"{site}/picture.jpg?overlay={flag}") for flag in ("false", "true"))
    assert plain.headers["content-type"] == "image/jpeg" and plain.content != overlay.content
    assert Image.open(io.BytesIO(plain.content)).size == (320, 240)
    zone = [[[0.1, 0.9], [0.5, 0.2], [0.9, 0.9]]]
    assert operator.put(f"{site}/camera/zone", json={"polygons": zone}).json()["zone"] == zone
    operator.post(f"{site}/camera/corrections", json={"state": "snow"}).raise_for_status()
    camera = operator.get(f"{site}/camera").json()
    assert (camera["corrected_to"], camera["labels"]) == ("snow", 1)


def test_sweeps_give_the_site_its_state(serve, tmp_path):
    log = simulated_log(600, channels=4)
    train(log, similarity="bayes").save(tmp_path / "radar.verglas")
    running = serve(sites=[{"id": "R1", "station": False, "radar": {"model": tmp_path / "radar.verglas"}}])
    sweeps = log.filter(label="snow").head(20).drop("label", "recording", strict=False)
    sweeps = sweeps.with_columns(
        time=SIMULATED_EVENING - pl.duration(seconds=pl.len() - pl.int_range(pl.len()))
    )
    logger = running.token("operator")
    logger.post("/api/v1/sites/R1/sweeps", content=sweeps.write_csv()).raise_for_status()
    running.room.refresh()
    assert logger.get("/api/v1/sites/R1").json()["state"] == "snow"


def test_a_failing_cameras_password_shows_nowhere(serve, caplog):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://admin:s3cret@127.0.0.1:{deaf.getsockname()[1]}/snap?pwd=s3cret"
        running = serve(sites=[{"id": "C1", "camera": {"url": url}}])
        running.room.start()
        for _ in range(60):
            if not running.room.board().banners:
                running.room.wait_for_change(running.room.board().version, 1)
    admin = running.token("admin")
    paths = [
        route.path for route in iter_route_contexts(running.app.routes) if "GET" in (route.methods or ())
    ]
    shown = "".join(
        admin.get(re.sub(r"\{.*?\}", "C1", path) + "?id=C1").text for path in paths if "events" not in path
    )
    assert "the camera cannot be reached" in shown and "s3cret" not in shown + caplog.text
