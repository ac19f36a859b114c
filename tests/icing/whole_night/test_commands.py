import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from verglas import icing
from verglas.readings import ReadOptions, read_station_log


@pytest.fixture
def files(tmp_path, cold_front, verglas):
    log, weather = cold_front("wet", 1.0)
    log.write_csv(tmp_path / "log.csv")
    weather.write_csv(tmp_path / "weather.csv")
    weather.head(100).write_csv(tmp_path / "old.csv")
    (tmp_path / "matrix.csv").write_text(verglas("icing", "example-matrix").out, "utf-8")
    (tmp_path / "stations.csv").write_text("station,latitude,longitude,bridge,route_min\nA,55,0,Yes,15\n")
    return lambda *names: [part for name in names for part in (f"--{name}", tmp_path / f"{name}.csv")]


def test_the_table_shows_days_the_strip_advice_and_salt(verglas, files, tmp_path):
    options = [
        *files("weather", "stations", "matrix"),
        "--salt-at",
        "20:00",
        "--plot",
        tmp_path / "night.png",
    ]
    shown = verglas("icing", "forecast", tmp_path / "log.csv", *options)
    for words in ("for 30 h", "ice likely", "|█", "EXAMPLE ONLY", "Mon 20:00", "ice % unsalted"):
        assert words in shown.out
    assert (tmp_path / "night.png").stat().st_size > 10_000
    row = json.loads(verglas("icing", "forecast", tmp_path / "log.csv", *options, "--format", "json").out)[-1]
    assert (row["lead_min"], row["salted_at"]) == (1800, "2026-01-12T20:00:00+00:00")
    ahead = datetime.fromisoformat(row["treat_by"]) - datetime.fromisoformat(row["issued"])
    assert ahead.total_seconds() / 60 == row["minutes_to_ice_low"] - 45 - 15


def test_stale_weather_is_said_aloud(verglas, files, tmp_path):
    shown = verglas(
        "icing", "forecast", tmp_path / "log.csv", "--weather", tmp_path / "old.csv", "--format", "csv"
    )
    assert shown.csv()["lead_min"].max() == 360
    assert "Only the nowcast, as the weather is stale: it ended 21 h before" in shown.err


def test_the_backtest_takes_weather(verglas, files, tmp_path):
    period = ["--from", "2026-01-10", "--to", "2026-01-10", "--format", "csv"]
    shown = verglas("icing", "backtest", tmp_path / "log.csv", *files("weather"), *period)
    assert shown.csv().filter(lead_min=1440)["forecasts"].item() == 24
    assert "perfect forecast" in shown.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--salt-at", "25:00"], "25:00"),
        (["--salt-at", "2026-02-01 10:00"], "more than 48 h"),
        (["--salt-at", "21:00", "--salt-rate", "-1"], "cannot be supposed"),
        (["--weather", "absent.json"], "absent.json"),
    ],
)
def test_refusals(verglas, files, tmp_path, options, cause):
    shown = verglas("icing", "forecast", tmp_path / "log.csv", *options)
    assert shown.code == 1
    assert cause in shown.err


def test_a_stockholm_week_with_the_observed_weather_as_a_perfect_forecast(reference):
    file = next((reference / "data/stations/stockholm-nortrip").glob("*meteorology*"))
    log = read_station_log(file, ReadOptions(timezone="+01:00")).frame
    week = {"start": datetime(2011, 2, 1, tzinfo=UTC), "end": datetime(2011, 2, 8, tzinfo=UTC)}
    day = icing.backtest(log, weather=log.drop("radiation_wm2"), **week).scores.filter(lead_min=1440)
    assert day["mae_c"].item() < min(1.0, day["mae_no_change_c"].item())


def test_the_peers_examples_are_within_one_and_a_half_degrees(reference, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(Path(__file__).parents[3] / "benchmarks"), *sys.path])
    from heat_balance_peers import IMPOSSIBLE, metro_cases, roadsurf_case

    folder = reference / "data/stations/peer-examples"
    for cases in (
        [case for case in metro_cases(folder) if case.name not in IMPOSSIBLE],
        [roadsurf_case(folder)],
    ):
        assert pl.Series([case.differences()["difference"].abs().mean() for case in cases]).mean() < 1.5


def test_a_recorded_reply_serves_a_station_beside_it_and_no_other(verglas, reference, tmp_path):
    rows = [
        f"{name},2026-02-06T{hour}:00Z,-{hour / 4},-5.{hour % 3}" for name in "AB" for hour in range(12, 22)
    ]
    (tmp_path / "log.csv").write_text("\n".join(["station,time,surface_temp_c,air_temp_c", *rows]))
    (tmp_path / "stations.csv").write_text("station,latitude,longitude\nA,59.9,10.8\nB,60.4,5.3\n")
    reply = reference / "formats/met-norway/compact-oslo-2026-02.json"
    options = ["--stations", tmp_path / "stations.csv", "--weather", reply, "--format", "csv"]
    shown = verglas("icing", "forecast", tmp_path / "log.csv", *options)
    oslo, bergen = (shown.csv().filter(station=name) for name in "AB")
    assert (oslo["lead_min"].max(), bergen["lead_min"].max()) == (2880, 360)
    assert oslo.filter(pl.col("lead_min").is_in([15, 60, 120]))["precipitation_mm_h"].to_list() == [
        0.5,
        0.5,
        0.7,
    ]
    assert "Only the nowcast, as the weather is for a place 306 km away (B)" in shown.err


def test_stockholm_saltings_lower_the_risk_beside_the_warning(verglas, reference):
    folder = reference / "data/stations/stockholm-nortrip"
    log, activity = (next(folder.glob(f"*{name}*")) for name in ("meteorology", "activity"))
    options = ["--weather", log, "--saltings", activity, "--timezone", "+01:00", "--at", "2010-11-07 02:00"]
    morning = verglas("icing", "forecast", log, *options, "--format", "csv").csv().filter(lead_min=300)
    assert morning["salted_at"].item() == "2010-11-07T02:00:00+01:00"
    assert morning["p_ice_salted"].item() < morning["p_ice"].item() / 2


@pytest.mark.parametrize("option", ["--weather", "--stations", "--saltings", "--matrix"])
def test_a_further_table_is_not_mended_with_map(verglas, files, tmp_path, option):
    (tmp_path / "odd.csv").write_text("x,air_temp_c\n1,2\n")
    assert (
        "rename the column"
        in verglas("icing", "forecast", tmp_path / "log.csv", option, tmp_path / "odd.csv").err
    )


def test_salt_without_weather_says_what_its_chances_cover(verglas, files, tmp_path):
    shown = verglas("icing", "forecast", tmp_path / "log.csv", "--salt-at", "15:00")
    assert "ice before the salting included" in shown.out
