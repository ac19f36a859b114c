import json

import polars as pl
import pytest

from verglas.cases import CaseBase


def test_build_shows_the_roles(verglas, small, tmp_path):
    shown = verglas("cases", "build", small, "-o", tmp_path / "b.verglas", "--format", "csv").csv()
    assert shown["role"].to_list() == ["id", "time", "route", "post", "category", "response", "outcome"]


def test_similar_gives_one_table_and_a_summary(verglas, saved):
    outcome = verglas(
        "cases", "similar", saved, "Route=e6", "km=K108+300", "type=REAR END", "-k", 2, "--format", "json"
    )
    best = json.loads(outcome.out)[0]
    assert (best["id"], best["similarity"], best["km"], best["type"]) == ("007", 1, 108.3, "Rear End")
    assert best["time"] == "2023-01-05T08:30:00+01:00"
    assert best["share_km"] + best["share_route"] + best["share_type"] == pytest.approx(1)
    assert "Most used response: tow (2), salt (1)" in outcome.err
    assert "Expected clearance_min" in verglas("cases", "similar", saved, "type=rollover", "--varied").out


def test_estimate_gives_a_row_for_each_row(verglas, saved, written):
    table = written("Kind;KM\nRollover;108,3\nRollover;108,3\nrear end;", "new.csv")
    answers = verglas("cases", "estimate", saved, table, "--map", "type=Kind", "--format", "csv").csv()
    assert answers["estimate"][0] == answers["estimate"][1] > answers["estimate"][2]
    assert answers["estimate"].is_between(answers["low"], answers["high"]).all()


def test_an_added_case_is_found_and_guarded_from_a_new_build(verglas, saved, small):
    assert verglas("cases", "add", saved, "id=N1", "type=elk", "clearance_min=40").code == 0
    assert verglas("cases", "similar", saved, "type=Elk", "--format", "csv").csv()["id"][0] == "N1"
    assert "would be lost" in verglas("cases", "build", small, "-o", saved).err
    assert verglas("cases", "build", saved, "--weights", "learned", "-o", saved).code == 0
    assert len(CaseBase.load(saved)) == 5
    assert "would be lost" in verglas("cases", "build", small, "-o", saved).err
    assert verglas("cases", "build", small, "-o", saved, "--force").code == 0


def test_build_never_replaces_a_table(verglas, small):
    before = small.read_bytes()
    assert verglas("cases", "build", small.parent, "-o", small, "--force").code == 1
    assert small.read_bytes() == before


def test_hotspots_and_evaluate(verglas, accidents, tmp_path):
    path, plot = tmp_path / "base.verglas", tmp_path / "spots.png"
    crowded = pl.when(pl.int_range(pl.len()) % 10 == 0).then(42.5).otherwise("km")
    CaseBase.from_frame(accidents(400).with_columns(km=crowded)).save(path)
    spots = verglas("cases", "hotspots", path, "--route", "e6", "--plot", plot, "--format", "csv").csv()
    assert spots.select("route", "km").row(0) == ("E6", 42)
    assert plot.read_bytes().startswith(b"\x89PNG")
    scores = verglas("cases", "evaluate", path, "--plot", tmp_path / "errors.svg", "--format", "csv").csv()
    assert "Mean absolute error on 80 later cases" in (tmp_path / "errors.svg").read_text()
    assert scores["test"].to_list() == ["estimates"] * 4 + ["retrieval"] * 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("similar", "rollover"), "not NAME=VALUE"),
        (("similar", "km=1", "km=2"), "given twice"),
        (("hotspots", "--route", "E99"), "The routes are E18, E6"),
        (("add", "nowhere.csv"), "no such file"),
    ],
)
def test_refusals(verglas, saved, arguments, message):
    outcome = verglas("cases", arguments[0], saved, *arguments[1:])
    assert outcome.code == 1
    assert message in outcome.err


def test_a_base_is_not_read_as_a_table(verglas, saved, small, tmp_path):
    assert "not a table" in verglas("cases", "build", saved, small, "-o", tmp_path / "both.verglas").err


def test_a_column_called_sub_base_keeps_its_values(verglas, written, tmp_path):
    path = tmp_path / "base.verglas"
    verglas("cases", "build", written("type,sub_base\na,gravel"), "-o", path)
    shown = verglas("cases", "similar", path, "type=a", "--varied", "--format", "csv").csv()
    assert shown.select("sub_base_", "sub_base").row(0) == ("gravel", 1)


@pytest.mark.filterwarnings("error")
def test_a_route_in_any_script_is_plotted_and_named(verglas, tmp_path):
    path = tmp_path / "base.verglas"
    CaseBase.from_frame(pl.DataFrame({"route": ["國1", "國1"], "km": [1, 5]})).save(path)
    assert "spots.png: 國1" in verglas("cases", "hotspots", path, "--plot", tmp_path / "spots.png").err
