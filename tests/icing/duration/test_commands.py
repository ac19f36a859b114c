import numpy as np
import polars as pl
import pytest

from verglas.cli.icing_duration import MethodName
from verglas.icing.duration import DurationModel
from verglas.icing.duration.methods import METHODS


@pytest.fixture
def table(films, tmp_path):
    films.head(60).write_csv(tmp_path / "films.csv")
    return tmp_path / "films.csv"


def test_the_command_offers_every_method():
    assert list(MethodName) == list(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_fit_then_predict(verglas, table, tmp_path, method):
    model = tmp_path / "m.verglas"
    assert (
        verglas(
            "icing", "duration", "fit", table, "--target", "minutes", "--method", method, "-o", model
        ).code
        == 0
    )
    answers = verglas("icing", "duration", "predict", table, "--model", model, "--format", "csv").csv()
    assert np.corrcoef(answers["minutes"], pl.read_csv(table)["minutes"])[0, 1] > 0.8


def test_predict_reads_other_spellings_and_names_a_missing_column(verglas, film_model, films, tmp_path):
    model, rows = tmp_path / "m.verglas", tmp_path / "rows.csv"
    film_model.save(model)
    films.rename(str.upper).rename({"WATER_FILM_MM": "h"}).write_csv(rows, separator=";", decimal_comma=True)
    command = ("icing", "duration", "predict", rows, "--model", model, "--format", "csv")
    assert "water_film_mm" in verglas(*command).err
    answers = verglas(*command, "--map", "water_film_mm=h").csv()
    assert answers["minutes"].to_list() == pytest.approx(
        film_model.predict(films)["minutes"].to_list(), abs=0.001
    )


@pytest.mark.parametrize("target", ["time", "Time (min)", "icing_time", "group"])
def test_a_target_may_be_named_like_a_time_or_group(verglas, films, tmp_path, target):
    films.rename({"minutes": target}).write_csv(tmp_path / "t.csv")
    model = tmp_path / "m.verglas"
    verglas(
        "icing", "duration", "fit", tmp_path / "t.csv", "--target", target, "--method", "svr", "-o", model
    )
    assert DurationModel.load(model).inputs == films.columns[:7]


def test_ignored_columns_play_no_part(verglas, films, tmp_path):
    films.with_columns(Seconds=60 * pl.col("minutes"), time=pl.int_range(188)).write_csv(tmp_path / "t.csv")
    model = tmp_path / "m.verglas"
    verglas(
        "icing", "duration", "fit", tmp_path / "t.csv", "--ignore", "seconds", "--ignore", "time", "-o", model
    )
    assert DurationModel.load(model).inputs == films.columns[:7]


def test_compare_prints_one_table_and_draws(verglas, table, tmp_path):
    command = ("icing", "duration", "compare", table, "--splits", 2)
    scores = verglas(*command, "--format", "csv", "--plot", tmp_path / "p.svg").csv()
    assert scores.columns[:5] == ["method", "r2", "mae", "mape", "mse"]
    assert scores["method"].to_list() == ["svr", "pso-svr", "rsm-svr", "hybrid", "median"]
    assert "±15 %" in (tmp_path / "p.svg").read_text()
    assert f"{scores['mae'][3]:.2f} ± {scores['mae_sd'][3]:.2f}" in verglas(*command).out


def test_the_model_never_replaces_the_table(verglas, table):
    before = table.read_bytes()
    assert verglas("icing", "duration", "fit", table, "-o", table).code == 1
    assert table.read_bytes() == before


def test_episodes_feed_fit_without_a_leak(verglas, tmp_path):
    random = np.random.default_rng(0)
    lines = ["station,time,surface_temp_c,air_temp_c,surface_state"]
    for day in range(1, 25):
        air, wet_steps = random.uniform(-5, 0), random.integers(1, 6)
        for step in range(12):
            time = f"2024-01-{day:02} {step // 4:02}:{15 * (step % 4):02}"
            state = "wet" if step < 5 + wet_steps else "icy"
            lines.append(f"{100 + day % 3},{time},{0.9 - 0.2 * step:.1f},{air - 0.1 * step:.1f},{state}")
    (tmp_path / "log.csv").write_text("\n".join(lines))
    cut = verglas("icing", "episodes", tmp_path / "log.csv", "--timezone", "Europe/Oslo", "--format", "csv")
    assert "24 iced, and 0 never iced" in cut.err
    (tmp_path / "e.csv").write_text(cut.out)
    verglas(
        "icing", "duration", "fit", tmp_path / "e.csv", "--target", "minutes", "-o", tmp_path / "m.verglas"
    )
    model = DurationModel.load(tmp_path / "m.verglas")
    assert model.inputs == ["surface_temp_c", "surface_trend_c_h", "air_temp_c"]
    assert model.training["split_by"] == "time"


@pytest.mark.parametrize("name", ["Ts", "T_s (°C)", "valid"])
def test_a_measure_may_be_named_like_a_time(verglas, films, tmp_path, name):
    dated = films.rename({"mean_surface_temp_c": name}).with_columns(date=pl.int_range(188).cast(pl.Date))
    dated.write_csv(tmp_path / "t.csv")
    path = tmp_path / "m.verglas"
    assert verglas("icing", "duration", "fit", tmp_path / "t.csv", "--method", "svr", "-o", path).code == 0
    model = DurationModel.load(path)
    assert (name in model.inputs, len(model.inputs), model.training["split_by"]) == (True, 7, "time")
    answers = verglas("icing", "duration", "predict", tmp_path / "t.csv", "--model", path, "--format", "csv")
    assert answers.csv()["minutes"].count() == 188


def test_a_model_that_has_learnt_nothing_says_so_wherever_it_is_used(verglas, films, table, tmp_path):
    noise, model = tmp_path / "noise.csv", tmp_path / "m.verglas"
    films.head(60).with_columns(pl.col("minutes").shuffle(1)).write_csv(noise)
    for source, is_useless in ((noise, True), (table, False)):
        said = (
            verglas("icing", "duration", "fit", source, "-o", model).err,
            verglas("icing", "duration", "predict", source, "--model", model).out,
        )
        assert ["no better than" in text for text in said] == [is_useless] * 2
        compared = verglas("icing", "duration", "compare", source, "--splits", 2).err
        assert ("no method is better" in compared) == is_useless
