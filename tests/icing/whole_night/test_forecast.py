import subprocess
import sys
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from verglas import icing
from verglas.icing.outlook import onset_minutes
from verglas.icing.whole_night.blend import default_blend

NUMBERS = ["station", "lead_min", "surface_temp_c", "low_c", "high_c", "p_freeze", "p_ice"]


def numbers(result, station=None):
    curves = result.curves.select(NUMBERS).sort("station", "lead_min")
    return curves.filter(station=station) if station else curves


def test_the_curve_reaches_48_hours_without_a_jump_and_follows_the_road(network):
    result = network.forecast()
    curve = numbers(result, "S01")
    assert curve["lead_min"].to_list() == [*range(15, 361, 15), *range(420, 2881, 60)]
    assert result.sites["basis"].to_list() == ["heat balance"] * 3
    now = result.sites.filter(station="S01")["now_c"].item()
    assert abs(curve["surface_temp_c"][0] - now) < 0.7
    hourly = curve.filter(pl.col("lead_min") % 60 == 0)
    for name in ("surface_temp_c", "low_c", "high_c"):
        assert np.abs(np.diff(hourly[name][4:8], 2)).max() < 0.4
    valid = result.curves.with_columns(time=pl.col("issued") + pl.duration(minutes="lead_min"))
    both = valid.join(network.whole_log, on=["station", "time"])
    assert (both["surface_temp_c"] - both["surface_temp_c_right"]).abs().mean() < 1.3


def test_nothing_after_the_issue_time_is_read_from_the_log_nor_a_surface_from_the_weather(network):
    later = pl.col("time") > network.at
    garbled = network.whole_log.with_columns(
        pl.col("surface_temp_c", "air_temp_c", "dew_point_c") + 2 * later
    )
    telling = network.whole_log.with_columns(pl.col("surface_temp_c") - 9, subsurface_temp_c=30.0)
    expected = network.forecast(log=network.whole_log.filter(~later)).curves
    assert_frame_equal(network.forecast(log=garbled, weather=telling).curves, expected)


def test_the_backtest_gives_the_forecast_of_that_hour_and_scores_long_leads(network):
    parts, hour = [], timedelta(hours=1)
    period = {"start": network.at - 2 * hour, "end": network.at + hour, "weather": network.weather}
    result = icing.backtest(network.whole_log, network.stations, keep=parts.append, **period)
    kept = pl.concat(parts).filter(issued=network.at).select(NUMBERS).sort("station", "lead_min")
    assert_frame_equal(kept, numbers(network.forecast()), abs_tol=0.011)
    assert result.scores["lead_min"].to_list() == [60, 120, 180, 360, 720, 1440, 2880]
    erring = icing.backtest(network.whole_log, network.stations, forecast_error=True, **period)
    assert erring.scores["mae_c"].sum() != result.scores["mae_c"].sum()


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda rows, at: rows.filter(pl.col("time") <= at), "stale"),
        (lambda rows, at: rows.filter(pl.col("time") < at - timedelta(days=2)), "stale: it ended 48 h"),
        (lambda rows, at: rows.filter(pl.col("time") >= at + timedelta(hours=9)), "nothing for the next 9 h"),
        (lambda rows, at: rows.filter(pl.col("time") <= at + timedelta(minutes=15)), "within the hour"),
        (lambda rows, at: rows.clear(), "no rows for this station"),
        (lambda rows, at: rows.with_columns(air_temp_c=999.0), "no air temperature"),
        (lambda rows, at: rows.with_columns(latitude=50.0, longitude=10.0), "km away"),
    ],
)
def test_a_site_without_usable_weather_has_the_nowcast_and_says_why(network, change, note):
    own = pl.col("station") == "S02"
    weather = pl.concat(
        [network.weather.filter(~own), change(network.weather.filter(own), network.at)], how="diagonal"
    )
    result = network.forecast(weather=weather)
    assert_frame_equal(numbers(result, "S02"), numbers(network.forecast(weather=None), "S02"))
    assert_frame_equal(numbers(result, "S01"), numbers(network.forecast(), "S01"))
    site = result.sites.filter(own).row(0, named=True)
    assert site["basis"] == "nowcast"
    assert note in site["weather_note"]


def test_weather_without_names_goes_by_distance_or_to_all(network):
    shared = network.weather.filter(station="S01").drop("station")
    assert (network.forecast(weather=shared).sites["horizon_min"] == 2880).all()
    there = network.stations.filter(station="S01").row(0, named=True)
    placed = shared.with_columns(latitude=there["latitude"], longitude=there["longitude"])
    moved = network.stations.with_columns(pl.col("latitude") + 3 * (pl.col("station") != "S01"))
    assert network.forecast(weather=placed, stations=moved).sites.sort("station")["basis"].to_list() == [
        "heat balance",
        "nowcast",
        "nowcast",
    ]
    assert (
        network.forecast(weather=placed, stations=None).sites["weather_note"].str.contains("to check").all()
    )


@pytest.mark.parametrize(("hours", "horizon_min"), [(1, 360), (3, 360), (24, 1440)])
def test_the_forecast_ends_with_the_weather_but_not_before_six_hours(network, hours, horizon_min):
    ahead = pl.col("time").is_between(network.at, network.at + timedelta(hours=hours), closed="right")
    result = network.forecast(weather=network.weather.filter(ahead))
    assert result.sites.select("basis", "horizon_min").unique().rows() == [("heat balance", horizon_min)]
    assert result.curves["lead_min"].max() == horizon_min


def test_a_faulty_station_stays_unknown_whatever_the_weather(network):
    silent = network.whole_log.filter(pl.col("time") < network.at - timedelta(hours=5))
    result = network.forecast(log=silent, salt_at=network.at)
    assert result.sites["status"].to_list() == ["unknown"] * 3
    assert result.curves["p_ice"].count() == 0


def test_the_nowcast_does_not_load_numba():
    code = (
        "import sys; from verglas import icing; from verglas.icing.simulation import simulated_network\n"
        "icing.forecast(*simulated_network(2)); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def site(log, weather, **given):
    return icing.forecast(log, weather=weather, **given).sites.row(0, named=True)


def test_a_dry_road_in_dry_air_freezes_without_ice(cold_front):
    found = site(*cold_front())
    assert found["status"] in ("cold but dry", "ice possible")
    assert found["p_freeze"] > 0.95
    assert found["p_ice"] < 0.25


def test_forecast_rain_before_the_frost_brings_ice_to_a_dry_road(cold_front):
    found = site(*cold_front(dew_point_depression=1.5, rain_at_h=[5, 6, 7]))
    assert (found["status"], found["cause"]) == ("ice likely", "wet road refreezing")
    assert 8 * 60 < found["minutes_to_ice"] < 15 * 60


def test_snow_on_a_frozen_road_is_named(cold_front):
    found = site(*cold_front(rain_at_h=[22, 23, 24]))
    assert (found["status"], found["cause"]) == ("ice likely", "snow")


@pytest.mark.parametrize("lacking", ["sensor", "precipitation_mm_h", "dew_point_c"])
def test_moisture_that_is_not_known_never_counts_as_dry(cold_front, lacking):
    log, weather = cold_front(state=None if lacking == "sensor" else "dry")
    curves = icing.forecast(log, weather=weather.drop(lacking, strict=False)).curves
    assert curves["p_ice"][-1] == curves["p_freeze"][-1] > 0.95


def test_a_measured_freezing_point_is_not_trusted_for_the_next_day(cold_front):
    assert site(*cold_front("wet", 1.0, freezing_point_c=-8.0))["p_freeze"] > 0.8


def test_a_bridge_gets_colder_than_the_road(cold_front):
    log, weather = cold_front()
    log = log.tail(3)
    road, bridge = (
        site(log, weather, stations=pl.DataFrame({"station": ["A"], "bridge": flag}))
        for flag in (False, True)
    )
    assert bridge["lowest_c"] < road["lowest_c"] - 0.05


def test_salt_shows_beside_the_unsalted_risk_and_changes_nothing_else(cold_front):
    log, weather = cold_front("wet", 1.0)
    noon, plain = log["time"].max(), icing.forecast(log, weather=weather)

    def risk_in_the_night(**salt):
        result = icing.forecast(log, weather=weather, **salt)
        assert_frame_equal(result.sites.select(plain.sites.columns), plain.sites)
        assert_frame_equal(result.curves.select(plain.curves.columns), plain.curves)
        return result.curves.filter(lead_min=13 * 60)["p_ice_salted"].item()

    def logged(hours):
        return pl.DataFrame({"time": [noon + timedelta(hours=hours)], "salt_g_m2": 20.0})

    unsalted = plain.curves.filter(lead_min=13 * 60)["p_ice"].item()
    in_time = risk_in_the_night(salt_at=noon + timedelta(hours=8), salt_g_m2=20)
    assert in_time < 0.3 < 0.6 < unsalted
    assert in_time < risk_in_the_night(saltings=logged(-1)) < unsalted
    assert risk_in_the_night(salt_at=noon + timedelta(hours=20)) == unsalted
    assert risk_in_the_night(saltings=logged(8)) is None


def test_rain_washes_the_salt_away(cold_front):
    log, weather = cold_front("wet", 1.0, rain_at_h=range(2, 9))
    found = site(log, weather, salt_at=log["time"].max())
    assert found["p_ice_salted"] > 0.9 * found["p_ice"]
    assert found["salt_fails_at"] is not None


def test_salt_also_works_on_the_nowcast_alone(cold_front):
    log = cold_front("wet", 1.0)[0].with_columns(pl.col("^.*_c$") - 3.2)
    found = site(log, None, salt_at=log["time"].max())
    assert (found["basis"], found["horizon_min"]) == ("nowcast", 360)
    assert found["p_ice_salted"] < found["p_ice"] / 2


def test_a_certain_frost_tomorrow_does_not_hide_a_likely_one_tonight():
    leads = np.arange(60, 2881, 60)
    chance = np.interp(leads, [300, 420, 1700, 1800], [0, 0.45, 0.45, 1])[None]
    assert onset_minutes(chance, leads, np.array([False]))[1] == pytest.approx(360)


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([0.1, 3, 30, 200]), st.floats(-25, 25))
def test_any_holes_and_any_history_give_whole_ordered_answers(network, seed, history_h, warmer):
    random = np.random.default_rng(seed)
    log = network.whole_log.filter(pl.col("time") > network.at - timedelta(hours=history_h))
    log, weather = (
        frame.with_columns(pl.col("^.*_c$") + warmer).drop(name for name in names if random.random() < 0.4)
        for frame, names in (
            (log, ("air_temp_c", "dew_point_c", "precipitation_mm_h", "surface_state")),
            (
                network.weather.filter(random.random(network.weather.height) < 0.3),
                ("dew_point_c", "precipitation_mm_h"),
            ),
        )
    )
    curves = network.forecast(
        log=log, weather=weather, stations=network.stations if seed % 2 else None
    ).curves
    assert curves.select(NUMBERS).null_count().sum_horizontal().item() == 0
    assert curves.select(
        (pl.col("low_c") <= pl.col("surface_temp_c")).all()
        & (pl.col("surface_temp_c") <= pl.col("high_c")).all()
        & pl.col("surface_temp_c").is_between(warmer - 15, warmer + 25).all()
        & pl.col("p_ice").is_between(0, "p_freeze").all()
        & (pl.col("p_ice").diff().over("station") >= 0).all()
    ).item()


def test_the_shipped_blend_names_its_data():
    assert len(default_blend().training["data"]) == len(default_blend().training["licence"]) == 2
