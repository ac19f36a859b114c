import os
import sys
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest

from verglas.readings import Column, ReadOptions, read_batches, read_stations, read_table, sources

CASES = [Column("id", "text"), Column("time", "time"), Column("km", "number", ("post",))]
SENSOR = [Column("time", "time", required=True), Column("label", "text")]


def test_declared_columns_are_typed_and_others_inferred(save):
    path = save(
        """
        Kind;POST;ID;Cars;Code;Empty
        rear;130,800;007;2;010;
        NULL;145,5;A8;ERROR;11;
        """
    )
    assert read_table(path, CASES, others="infer").frame.to_dict(as_series=False) == {
        "id": ["007", "A8"],
        "km": [130.8, 145.5],
        "Kind": ["rear", None],
        "Cars": [2, None],
        "Code": ["010", "11"],
        "Empty": [None, None],
    }
    assert read_table(path, CASES).frame.columns == ["id", "km"]
    assert read_table(path, CASES, others="text").frame["Cars"].to_list() == ["2", "ERROR"]


def test_files_with_other_columns_and_orders_combine(save):
    first, second = save("km,Road kind\n1,a\n", "a.csv"), save("cars;road_kind;post\n2;b;2,5\n", "b.csv")
    assert read_table([first, second], CASES, others="infer").frame.rows() == [(1, "a", None), (2.5, "b", 2)]


def test_a_table_of_words_keeps_its_first_row(save):
    columns = [Column("file", "text", required=True), Column("state", "state", ("label",))]
    frame = read_table(save("file,label\nc,Slush\nf,odd\nk,\n"), columns).frame
    assert frame.rows() == [("c", "snow"), ("f", "unknown"), ("k", None)]


def test_rows_are_kept_even_when_their_declared_cells_are_empty(save):
    assert read_table(save("note,km\nx,\n,\ny,2\nTotal,2\n"), CASES).frame["km"].to_list() == [None, 2]


def test_columns_may_bear_any_name(save):
    frame = read_table(save("row,sheet,^a.*$,*,row,1\n1,2,3,4,5,6\n"), others="infer").frame
    assert frame.columns == ["row", "sheet", "[^a.*$]", "[*]", "row_2", "1"]
    assert frame.rows() == [(1, 2, 3, 4, 5, 6)]


def test_quotes_and_line_breaks_in_cells(save, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 16)
    path = save('km,note\n1,5" of snow\n2,"two\nlines, ""quoted"""\n3,plain\n4,6" more\n')
    notes = ['5" of snow', 'two\nlines, "quoted"', "plain", '6" more']
    assert read_table(path, CASES, others="text").frame["note"].to_list() == notes
    monkeypatch.undo()
    assert read_table(path, CASES, others="text").frame["note"].to_list() == notes


def test_map_and_its_mistakes(save, refusal):
    path = save("km,Stelle\n1,2\n")
    assert read_table(path, CASES, ReadOptions({"km": "stelle"}), "infer").frame.to_dicts() == [
        {"km": 2, "km_2": 1}
    ]
    assert "no column 'Stele'" in refusal(read_table, path, CASES, ReadOptions({"km": "Stele"}))
    assert "not a name here" in refusal(read_table, path, CASES, ReadOptions({"kn": "Stelle"}))
    assert "--map time=COLUMN" in refusal(read_table, path, SENSOR)
    assert "could both be km" in refusal(read_table, save("km,km\n1,2\n"), CASES)


def test_batches_add_up_to_the_whole_across_a_clock_change(save, monkeypatch):
    true = pl.datetime_range(
        datetime(2021, 10, 30, 22), datetime(2021, 10, 31, 4), "1m", time_zone="UTC", eager=True
    )
    wall = true.dt.convert_time_zone("Europe/Vilnius").dt.to_string("%d/%m/%Y %H:%M")
    path = save(
        "time,label,a\n" + "".join(f"{t},dry,{'ERROR' if n == 300 else n}\n" for n, t in enumerate(wall))
    )
    options = ReadOptions(timezone="Europe/Vilnius")
    whole = read_table(path, SENSOR, options, "infer").frame
    monkeypatch.setattr(sources, "BLOCK_BYTES", 500)
    batches = [batch.frame for batch in read_batches(path, SENSOR, options, "infer")]
    assert len(batches) > 10
    assert pl.concat(batches).equals(whole)
    assert whole["time"].to_list() == true.to_list()


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,a\n", "2024-01-13T17:0{0}:00Z,{0}\r\n"),
        ("", '{{"time": "2024-01-13T17:0{0}:00Z", "a": {0}}}\n'),
    ],
)
def test_a_pipe_gives_each_row_as_it_arrives(monkeypatch, header, row):
    reading, writing = os.pipe()
    # A read that would wait ends the stream instead, so that the test fails and does not hang.
    os.set_blocking(reading, False)
    with os.fdopen(reading) as stdin, os.fdopen(writing, "wb", buffering=0) as pipe:
        monkeypatch.setattr(sys, "stdin", stdin)
        batches = read_batches("-", SENSOR, others="infer")
        pipe.write(header.encode())
        for minute in range(3):
            pipe.write(row.format(minute).encode())
            time = datetime(2024, 1, 13, 17, tzinfo=UTC) + timedelta(minutes=minute)
            assert next(batches).frame.rows() == [(time, minute)]


def test_stations_take_degrees_and_not_a_national_grid(save, refusal):
    path = save("station_UID,station_name,lat_LKS94,lat_WGS84,long_WGS84\n007,Pass,576155,54.6,25.2\n")
    assert read_stations(path).frame.rows() == [("007", "Pass", 54.6, 25.2)]
    assert read_stations(save("name,geometry\nA,POINT (25.2 54.6)\n")).frame.rows() == [("A", 54.6, 25.2)]
    assert "WGS 84" in refusal(read_stations, save("station,lat,lon\nA,6056858,576155\n"))
    assert "two places" in refusal(read_stations, save("station,lat,lon\nA,1,2\nA,1,3\n"))


def test_letters_that_look_like_units_are_data_when_no_numbers_follow(save):
    assert read_table(save("grade,side\nC,F\nK,M\n"), others="text").frame.height == 2


def test_stations_have_their_bridge_and_crew_times(save, refusal):
    table = read_stations(save("station,Is bridge,callout_min,route_min\nA,Yes,30,\nB,no,,90\n"))
    assert table.frame.rows() == [("A", True, 30, None), ("B", False, None, 90)]
    assert "'A' has bridge 'perhaps'" in refusal(read_stations, save("station,bridge\nA,perhaps\n"))
    assert "0 to 1440" in refusal(read_stations, save("station,route_min\nA,-5\n"))
