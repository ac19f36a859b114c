from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from verglas import icing
from verglas.icing.duration import Examples, film_outlook, fit, latest_conditions
from verglas.icing.simulation import simulated_network

NOW = {"station": "a", "surface_temp_c": 1.0, "air_temp_c": -1.0, "minutes_to_freeze": 30, "state": "wet"}
LEADS = np.arange(15, 361, 15)
CURVE = pl.DataFrame({"station": "a", "lead_min": LEADS, "surface_temp_c": 1 - LEADS / 30})


def linear_model(constant, **slopes):
    """A model that has learnt an exact linear rule, so that answers can be worked by hand."""
    random = np.random.default_rng(0)
    inputs = {name: random.uniform(-6, 2, 120) for name in slopes}
    minutes = constant + sum(slope * inputs[name] for name, slope in slopes.items())
    return fit(Examples.from_frame(pl.DataFrame(inputs | {"minutes": minutes})))


@pytest.fixture(scope="module")
def at_the_start():
    return linear_model(100, surface_temp_c=2, surface_trend_c_h=5, air_temp_c=5)


def outlook(model, curve=CURVE, **changes):
    now = NOW | {"surface_trend_c_h": -2.0} | changes
    return film_outlook(model, pl.DataFrame([now]), curve).row(0)[1:]


def test_an_episodes_model_gets_the_conditions_at_the_freezing_point(at_the_start):
    # The surface is then at 0 °C and falling by 2 °C an hour, and the air is still 2 °C below it.
    minutes, low, high, note = outlook(at_the_start)
    assert minutes == pytest.approx(30 + 100 - 10 - 10, abs=1)
    assert low <= minutes <= high
    assert note is None


def test_the_papers_averages_come_from_the_curve_over_the_freezing_itself():
    # Over d minutes the surface averages -d/60 and the air 2 less: d = 140 - 10·d/60 - 10·(d/60 + 2) = 90.
    model = linear_model(140, mean_surface_temp_c=10, mean_air_temp_c=10)
    assert outlook(model)[0] == pytest.approx(30 + 90, abs=2)


def test_the_papers_seven_inputs_work_and_a_missing_one_is_named(film_model):
    weather = {"humidity_pct": 80.0, "radiation_wm2": 0.0, "wind_speed_ms": 1.0}
    assert outlook(film_model, **weather, water_film_mm=1.0)[0] > 30
    assert outlook(film_model, **weather) == (None, None, None, "missing: water_film_mm")


def test_the_onsets_range_widens_the_interval(at_the_start):
    minutes, low, high, _ = outlook(at_the_start, minutes_to_freeze_low=10, minutes_to_freeze_high=90)
    assert (minutes - low, high - minutes) == pytest.approx((20, 60), abs=1)


def test_a_road_below_freezing_may_have_frozen_already(at_the_start):
    _, low, _, note = outlook(at_the_start, surface_temp_c=-1.0, minutes_to_freeze=0)
    assert low == 0
    assert "may have frozen" in note


@pytest.mark.parametrize(
    ("changes", "minutes", "note"),
    [
        ({"state": "ice"}, 0, "the sensor reports ice"),
        ({"state": "dry"}, None, "the sensor reports dry, not a water film"),
        ({"minutes_to_freeze": None}, None, "not forecast to reach its freezing point"),
        ({"curve": CURVE.with_columns(surface_temp_c=None)}, None, "no forecast of the surface temperature"),
        ({"air_temp_c": float("nan")}, None, "missing: air_temp_c"),
    ],
)
def test_answers_without_the_model_say_why(at_the_start, changes, minutes, note):
    assert outlook(at_the_start, **changes) == (minutes, minutes, minutes, note)


def test_on_a_real_forecast_the_film_never_freezes_before_the_road(at_the_start):
    forecast = icing.forecast(*simulated_network())
    films = film_outlook(at_the_start, latest_conditions(forecast.sites, forecast.recent), forecast.curves)
    assert films["station"].equals(forecast.sites["station"])
    later = films["minutes_to_film_frozen"] - forecast.sites["minutes_to_freeze"]
    assert later.min() >= 0
    assert later.max() > 0
    assert films.filter(pl.col("minutes_to_film_frozen").is_null())["film_note"].null_count() == 0


def test_the_forecast_says_when_its_model_is_no_better_than_the_median(at_the_start):
    useless = replace(at_the_start, scores=at_the_start.scores | {"beats_median": False})
    assert outlook(useless)[3] == "the model is no better than the median duration"
