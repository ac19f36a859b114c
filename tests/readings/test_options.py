import pytest

from verglas.cli.table_options import read_options
from verglas.readings import ReadOptions, read_station_log

MAPPING = """
    timezone = "Europe/Berlin"
    date_order = "dmy"
    station = "Pass"
    missing = [-77, "kaputt"]

    [columns]
    time = "When"
    surface_temp_c = "Tfb"
    surface_state = "Zust"

    [units]
    Tfb = "°F"

    [codes.surface_state]
    1 = "dry"
    2 = "frost"
"""


def test_a_mapping_file_explains_a_strange_log(save):
    path = save(
        "When,Tfb,Zust\n02/01/2024 10:00,41,1.0\n02/01/2024 11:00,-77.0,2\n02/01/2024 12:00,kaputt,9\n"
    )
    frame = read_station_log(path, ReadOptions.from_file(save(MAPPING, "map.toml"))).frame
    assert frame["time"][0].isoformat() == "2024-01-02T09:00:00+00:00"
    assert frame.drop("time").rows() == [
        ("Pass", 5, "dry", "dry"),
        ("Pass", None, "frost", "ice"),
        ("Pass", None, "9", "unknown"),
    ]


@pytest.mark.parametrize(
    ("mapping", "key"),
    [
        ('timzone = "UTC"', "timzone"),
        ('timezone = "Mars/Olympus"', "timezone"),
        ("timezone = 1", "timezone"),
        ('date_order = "dym"', "date_order"),
        ('decimal = ";"', "decimal"),
        ('encoding = "base64"', "encoding"),
        ('columns = "time"', "columns"),
        ("[columns]\ntime = 3", "columns.time"),
        ("[codes]\nsurface_state = 1", "codes.surface_state"),
        ("missing = [[1]]", "missing"),
        ("timezone = UTC", "line 1"),
    ],
)
def test_mistakes_name_the_file_and_the_key(save, refusal, mapping, key):
    message = refusal(ReadOptions.from_file, save(mapping + "\n", "map.toml"))
    assert "map.toml" in message
    assert key in message


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"units": {"surface_temp_c": "mph"}}, "units.surface_temp_c"),
        ({"units": {"nonsense": "F"}}, "units.nonsense"),
        ({"codes": {"surface": {"1": "dry"}}}, "codes.surface"),
        ({"columns": {"surfce_temp_c": "time"}}, "surfce_temp_c"),
    ],
)
def test_settings_that_fit_no_log_are_refused(log, refusal, settings, key):
    assert key in refusal(log, "time,surface_temp_c\n2024-01-13 17:00,1\n", **settings)


def test_the_command_line_overrules_the_file(save, refusal):
    options = read_options(["surface_temp_f = Tfb"], save(MAPPING, "map.toml"), "UTC", "MDY")
    assert options.columns == {"time": "When", "surface_state": "Zust", "surface_temp_f": "Tfb"}
    assert (options.timezone, options.date_order, options.station) == ("UTC", "mdy", "Pass")
    assert "NAME=COLUMN" in refusal(read_options, ["time"])
    assert "twice" in refusal(read_options, ["time=a", "time=b"])
