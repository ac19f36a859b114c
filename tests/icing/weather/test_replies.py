import json
from datetime import UTC, datetime

import pytest

from verglas.errors import VerglasError
from verglas.icing.weather import from_met_norway, from_open_meteo, read_weather


def open_meteo(units=(), **hourly):
    return {
        "latitude": 55.0,
        "longitude": 24.0,
        "utc_offset_seconds": 7200,
        "hourly_units": {
            "temperature_2m": "°C",
            "precipitation": "mm",
            "shortwave_radiation": "W/m²",
            **dict(units),
        },
        "hourly": {"time": [f"2026-03-29T0{hour}:00" for hour in (2, 3, 4)], "temperature_2m": [1, None, 3.5]}
        | hourly,
    }


def met_norway():
    def step(hour, **periods):
        following = {
            name: {"details": {"precipitation_amount": mm}, "summary": {"symbol_code": "lightsnow"}}
            for name, mm in periods.items()
        }
        return {
            "time": f"2026-03-29T{hour:02}:00:00Z",
            "data": {"instant": {"details": {"air_temperature": -hour}}, **following},
        }

    steps = [
        step(0, next_1_hours=0.0, next_6_hours=9.0),
        step(1, next_1_hours=2.0),
        step(2, next_6_hours=3.0),
        step(8),
    ]
    return {"geometry": {"coordinates": [24.0, 55.0, 90]}, "properties": {"timeseries": steps}}


def test_both_services_put_the_same_shower_in_the_same_hour():
    preceding, following = (
        from_open_meteo(open_meteo(precipitation=[0, 0, 2.0])),
        from_met_norway(met_norway()),
    )
    for frame in (preceding, following):
        assert frame.filter(precipitation_mm_h=2)["time"].to_list() == [datetime(2026, 3, 29, 2, tzinfo=UTC)]
        assert frame.select("latitude", "longitude").row(0) == (55, 24)
    assert following["precipitation_mm_h"].to_list() == [None, 0, 2, 0.5]
    assert following["precipitation_type"][-1] == "snow"


def test_one_offset_holds_across_a_clock_change_and_unix_times_take_none():
    expected = [datetime(2026, 3, 29, hour, tzinfo=UTC) for hour in (0, 1, 2)]
    assert from_open_meteo(open_meteo())["time"].to_list() == expected
    assert (
        from_open_meteo(open_meteo(time=[int(t.timestamp()) for t in expected]))["time"].to_list() == expected
    )


def test_units_are_converted_and_nulls_stay_missing():
    units = {"temperature_2m": "°F", "wind_speed_10m": "km/h", "snowfall": "cm", "cloud_cover": "undefined"}
    frame = from_open_meteo(
        open_meteo(
            units,
            temperature_2m=[32, None, 14],
            wind_speed_10m=[36, 0, 18],
            snowfall=[0, 0.7, 0],
            cloud_cover=[None] * 3,
            shortwave_radiation=[0, 100, 300],
        )
    )
    assert frame["air_temp_c"].to_list() == [0, None, pytest.approx(-10)]
    assert frame["wind_speed_ms"].to_list() == pytest.approx([10, 0, 5])
    assert frame["snowfall_mm_h"].to_list() == pytest.approx([0, 1, 0])
    assert frame["radiation_wm2"].to_list() == [50, 200, 300]
    assert "cloud_cover_pct" not in frame.columns


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"error": true, "reason": "Latitude must be in range"}', "Latitude must be in range"),
        (json.dumps(open_meteo())[:-30], "not valid JSON"),
        (json.dumps(open_meteo({"temperature_2m": "K"})), "is in 'K'"),
        (json.dumps(open_meteo(temperature_2m=[1])), "not a whole hourly forecast"),
        (json.dumps(open_meteo(temperature_2m=[None] * 3)), "no air temperature"),
        ('{"generationtime_ms": 1, "current": {}}', "lacks 'hourly'"),
        ('{"geometry": {"coordinates": [1, 2]}, "properties": {"timeseries": []}}', "MET Norway"),
        ('{"status_code": 429, "data": null}', "not a whole hourly forecast"),
    ],
)
def test_a_broken_reply_is_refused_by_name(tmp_path, text, cause):
    (tmp_path / "reply.json").write_text(text)
    with pytest.raises(VerglasError, match=f"reply.json.*{cause}"):
        read_weather(tmp_path / "reply.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_of_replies_is_read_as_any_shell_saved_them(tmp_path, encoding):
    for name, reply in (("a.json", [open_meteo(), open_meteo()]), ("b.json", met_norway())):
        (tmp_path / name).write_text(json.dumps(reply, ensure_ascii=False), encoding)
    assert read_weather(tmp_path).frame.height == 10


@pytest.mark.parametrize(
    ("file", "first", "air_c"),
    [
        ("open-meteo/forecast-new-york-2026-02.json", "2026-02-06T05:00Z", None),
        ("open-meteo/forecast-germany-2026-03-72h.json", "2026-03-01T23:00Z", None),
        ("met-norway/compact-oslo-2026-02.json", "2026-02-06T21:00Z", -5.8),
        ("met-norway/complete-london-2020-with-headers.json", "2020-07-20T11:00Z", 18.8),
    ],
)
def test_recorded_replies(reference, file, first, air_c):
    frame = read_weather(reference / "formats" / file).frame
    assert frame["time"][0] == datetime.fromisoformat(first)
    assert air_c in (None, frame["air_temp_c"][0])
    assert frame["precipitation_mm_h"].count() >= 48
