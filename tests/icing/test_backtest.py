from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from verglas.errors import VerglasError
from verglas.icing import backtest
from verglas.icing.simulation import SIMULATED_EVENING

END = SIMULATED_EVENING - timedelta(days=1)
START = END - timedelta(days=4)


@pytest.fixture(scope="module")
def run(network):
    parts = []
    result = backtest(*network, start=START, end=END, keep=parts.append)
    return result, pl.concat(parts)


def test_scores_agree_with_joins_on_the_log(network, run):
    result, forecasts = run
    readings = network[0].select("station", "time", reading="surface_temp_c")
    rows = forecasts.filter(lead_min=180)
    for name, minutes in {
        "then": -1440,
        "then_later": -1260,
        **{f"t{m}": m for m in range(0, 181, 15)},
    }.items():
        shifted = readings.select(
            "station", pl.col("reading").alias(name), issued=pl.col("time") - timedelta(minutes=minutes)
        )
        rows = rows.join(shifted, on=["station", "issued"])
    now, truth = rows["t0"], rows["t180"]
    froze = rows.select(pl.min_horizontal(r"^t\d+$") <= 0).to_series().filter(now > 0)
    warned = rows["p_freeze"].filter(now > 0) >= 0.4
    scores = result.scores.filter(lead_min=180).row(0, named=True)
    assert scores["forecasts"] == rows.height == 8 * 97
    assert scores["freezings"] == froze.sum() > 20
    expected = {
        "mae_c": (rows["surface_temp_c"] - truth).abs().mean(),
        "mae_no_change_c": (now - truth).abs().mean(),
        "mae_yesterday_c": (now + rows["then_later"] - rows["then"] - truth).abs().mean(),
        "band_coverage": truth.is_between(rows["low_c"], rows["high_c"]).mean(),
        "csi": (froze & warned).sum() / (froze | warned).sum(),
        "brier": ((rows["p_freeze"].filter(now > 0) - froze) ** 2).mean(),
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.007)
    assert result.reliability["forecasts"].sum() == len(froze)


def test_forecasts_are_issued_on_the_full_hours_of_the_local_clock(network):
    parts = []
    start = START.astimezone(ZoneInfo("Asia/Kolkata"))
    backtest(*network, start=start, end=start + timedelta(hours=2), keep=parts.append)
    assert pl.concat(parts)["issued"].unique().sort().to_list() == [
        START + timedelta(minutes=m) for m in (30, 90)
    ]


def test_a_period_without_freezing_has_no_freezing_scores(make_log):
    log = make_log(15 + np.sin(np.arange(100)))
    scores = backtest(log, start=log["time"][0], end=log["time"][-1]).scores
    assert scores["csi"].null_count() == scores.height
    assert scores["mae_c"].null_count() == 0


def test_an_empty_or_reversed_period_is_refused(network):
    with pytest.raises(VerglasError, match="no readings"):
        backtest(*network, start=START + timedelta(days=99), end=END + timedelta(days=99))
    with pytest.raises(VerglasError, match="before it starts"):
        backtest(*network, start=END, end=START)
