from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from verglas.icing import check
from verglas.icing.quality import screen

WAVE = [2.1, 2.3, 2.2, 2.0]


def faults(log, stations=None):
    return check(log, stations).select("station", "variable", "check", "flagged").rows()


def removed(log, column="surface_temp_c"):
    return (screen(log)[column].is_null() & log[column].is_not_null()).arg_true().to_list()


def test_a_healthy_log_has_no_faults(make_log):
    assert faults(make_log(WAVE * 30, air_temp_c=[1.1, 1.4, 1.2] * 40)) == []


@pytest.mark.parametrize(
    ("column", "good", "bad"),
    [
        ("air_temp_c", -60, -60.1),
        ("wind_speed_ms", 75, 999),
        ("humidity_pct", 100, 0),
        ("water_film_mm", 0, -1),
    ],
)
def test_range_at_its_boundary(make_log, column, good, bad):
    assert faults(make_log(WAVE[:3], **{column: [good, bad, None]})) == [("A", column, "range", 1)]


@pytest.mark.parametrize(
    ("surface", "expected"),
    [
        ([2.0, 2.1, 19.0, 2.2, 2.3], [2]),
        ([2.0, 2.1, 9.5, 9.6], []),
        ([2.0, 2.1, 9.7, 9.8], [2, 3]),
        ([2.0, 179.2, 2.1], [1]),
        ([2.0, np.nan, np.nan, np.nan, 16.0], []),
        ([2.0, *np.linspace(20, 21, 10)], list(range(1, 9))),
        ([2.0, *[-30.0] * 12, 2.5], list(range(1, 13))),
    ],
    ids=["spike", "within", "beyond", "after range", "slow", "new level", "jump and stick"],
)
def test_step(make_log, surface, expected):
    assert removed(make_log(surface)) == expected


def test_a_shower_may_take_a_sunlit_road_down_to_the_air(make_log):
    surface = [12.0, 12.4, 0.6, 0.9]
    assert removed(make_log(surface, air_temp_c=[1.0, 1.1, 0.9, 0.8])) == []
    assert removed(make_log(surface, air_temp_c=[11.0, 11.1, 10.9, 10.8])) == [2, 3]


@pytest.mark.parametrize("step_min", [1, 10, 60])
def test_stuck_is_flagged_from_six_hours_and_reported_from_its_start(make_log, step_min):
    steady = 8 * 60 // step_min + 1
    log = make_log([*WAVE, *[4.2] * steady], step_min=step_min)
    assert removed(log)[0] == len(WAVE) + 6 * 60 // step_min
    assert check(log).select("check", "start", "end").rows() == [("stuck", log["time"][4], log["time"][-1])]


@pytest.mark.parametrize(
    ("level", "air", "freezing_point", "stuck"),
    [
        (0.0, -2, None, False),
        (0.0, None, None, False),
        (-3.1, -5, -3.0, False),
        (0.0, 12, None, True),
        (-3.1, -5, None, True),
    ],
)
def test_a_road_at_its_freezing_point_is_not_stuck_unless_the_air_says_so(
    make_log, level, air, freezing_point, stuck
):
    columns = {"air_temp_c": air + np.sin(np.arange(42))} if air is not None else {}
    columns |= {"freezing_point_c": freezing_point} if freezing_point else {}
    assert bool(removed(make_log([0.4, 0.3, *[level] * 40], **columns))) == stuck


def test_zero_for_days_is_stuck_after_all(make_log):
    assert removed(make_log([0.3, *[0.0] * 40], step_min=60)) == [37, 38, 39, 40]


def test_whole_degrees_calm_and_fog_may_last(make_log):
    log = make_log([7, 6, 5, 4, *[3] * 12], step_min=60, wind_speed_ms=0.0, humidity_pct=100.0)
    assert faults(log) == []


def test_an_outage_does_not_count_as_stuck(make_log):
    assert removed(make_log([4.2, *[np.nan] * 30, 4.2, 4.2])) == []


def test_one_stations_readings_say_nothing_about_the_next(make_log):
    first = make_log([7, 6, 5, 4], station="A", end=make_log([0])["time"][0] - timedelta(hours=7))
    second = make_log([20.0] * 26, station="B")
    assert faults(pl.concat([first, second])) == [("B", "surface_temp_c", "stuck", 2)]


def test_of_twins_apart_the_cold_one_is_believed_unless_absurd(make_log):
    warm = make_log(WAVE, surface_temp_2_c=np.add(WAVE, 8), air_temp_c=9.0)
    absurd = make_log(WAVE, surface_temp_2_c=np.add(WAVE, -25), air_temp_c=3.0)
    close = make_log(WAVE, surface_temp_2_c=np.add(WAVE, 3), air_temp_c=3.0)
    assert faults(warm) == faults(absurd) == [("A", "surface_temp_2_c", "twin", 4)]
    assert faults(close) == []


def test_a_surface_that_copies_the_air_is_flagged(make_log):
    assert faults(make_log(WAVE * 5, air_temp_c=WAVE * 5)) == [("A", "surface_temp_c", "twin", 8)]


@pytest.fixture
def cluster(make_log):
    def make(count, odd_surface, odd_air=1.0):
        logs = [
            make_log(
                np.add(WAVE * 2, 0 if n else odd_surface), station=str(n), air_temp_c=1.0 if n else odd_air
            )
            for n in range(count)
        ]
        names = [str(n) for n in range(count)]
        return pl.concat(logs), pl.DataFrame(
            {"station": names, "latitude": 55 + np.arange(count) / 20, "longitude": 24.0}
        )

    return make


def test_neighbours(cluster):
    assert [fault[:3] for fault in faults(*cluster(6, 11))] == [("0", "surface_temp_c", "neighbours")]
    assert [fault[:3] for fault in faults(*cluster(6, 0, 5.0))] == [("0", "air_temp_c", "neighbours")]
    assert faults(*cluster(6, 9)) == []
    assert faults(*cluster(5, 11)) == []
    assert faults(cluster(6, 11)[0]) == []


def test_a_shaded_road_among_sunlit_ones_is_believed(cluster):
    log, stations = cluster(6, -14)
    assert faults(log.with_columns(pl.col("surface_temp_c") + 12), stations) == []
    assert len(faults(log, stations)) == 1


readings = st.lists(
    st.tuples(
        st.integers(0, 6),
        st.integers(0, 60),
        st.sampled_from([0.0, 0.0, 1.5, 1.5, 14.0, -20.0, 200.0, None]),
        st.integers(-9, 9),
    ),
    min_size=1,
    max_size=200,
    unique_by=lambda reading: reading[:2],
)


@given(readings, st.integers(0, 60))
def test_later_readings_change_no_flag(make_log, rows, cut):
    start = make_log([0])["time"][0]
    log = pl.DataFrame(
        [
            (str(s), start + timedelta(minutes=20 * t), surface, air)
            for s, t, surface, air in [(0, 0, 1.0, 1), *rows]
        ],
        schema={
            "station": pl.String,
            "time": pl.Datetime("us", "UTC"),
            "surface_temp_c": float,
            "air_temp_c": float,
        },
        orient="row",
    )
    stations = pl.DataFrame(
        {"station": list("0123456"), "latitude": 55 + np.arange(7) / 20, "longitude": 24.0}
    )
    known = pl.col("time") <= start + timedelta(minutes=20 * cut)
    assert_frame_equal(screen(log.filter(known), stations), screen(log, stations).filter(known))
