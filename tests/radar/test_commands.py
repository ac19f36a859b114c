import io
import json
import subprocess
import sys

import h5py
import numpy as np
import polars as pl
import pytest

from verglas import radar
from verglas.cases import CaseBase

ROW = pl.int_range(pl.len())


@pytest.fixture
def saved(tmp_path):
    def save(log, name="log.csv", **options):
        log.write_csv(tmp_path / name, **options)
        return tmp_path / name

    return save


@pytest.fixture
def classify(verglas, model_path):
    return lambda *arguments: verglas(
        "radar", "classify", *arguments, "--model", model_path, "--format", "csv"
    )


def test_train_then_classify(verglas, saved, training_log, tmp_path):
    log, model = (
        saved(training_log.with_columns(pl.col("label").replace("ice", "shiny"))),
        tmp_path / "m.verglas",
    )
    trained = verglas("radar", "train", log, "-o", model, "--format", "csv")
    assert trained.csv()["similarity"].to_list() == [
        "commonest label",
        "svm",
        "bayes",
        "cosine",
        "forest",
        "history",
    ]
    assert "unknown: shiny. Give one with --state" in trained.err
    answers = verglas("radar", "classify", log, "--model", model, "--format", "csv").csv()
    assert answers.select("time", "label", "state").row(200) == (
        "2024-01-01T03:20:00+00:00",
        "shiny",
        "unknown",
    )


def test_bad_rows_keep_their_places(classify, saved, spells):
    path = saved(spells(("dry", 20)))
    header, *rows = path.read_text().splitlines()
    rows[5] = ",".join(rows[5].split(",")[:4] + ["ERROR"] * 16)
    rows[8] = "??," + rows[8].partition(",")[2]
    rows[11] = rows[11][:45]
    rows[14], rows[16], rows[17] = rows[13], rows[17], rows[16]
    path.write_text("\n".join([header, *rows]))
    answers = classify(path).csv()
    assert answers["state"].to_list() == ["unknown" if row in (5, 8, 11) else "dry" for row in range(20)]
    assert answers["time"][16] > answers["time"][17]


def test_channels_match_by_name(classify, saved, spells):
    log = spells(("dry", 10), ("ice", 10))
    expected = classify(saved(log)).out
    other = log[log.columns[::-1]].rename(str.upper).rename({"CH07": "middle"})
    path = saved(other, separator=";", decimal_comma=True)
    assert classify(path, "--map", "ch07=middle").out == expected
    refused = classify(path)
    assert (refused.code, refused.out) == (1, "")
    assert f"{path}: The log lacks 1 of the model's 16 channels: ch07" in refused.err


@pytest.mark.parametrize(
    ("name", "options"), [("time", []), ("t_s", []), ("elapsed", []), ("up", ["--map", "time=up"])]
)
def test_elapsed_seconds(classify, saved, spells, name, options):
    log = spells(("dry", 10)).drop("time").with_columns((ROW * 0.5).alias(name))
    assert classify(saved(log), *options).csv()["time"].to_list() == [row / 2 for row in range(10)]


def test_no_clock(classify, saved, spells):
    answers = classify(saved(spells(("ice", 10)).drop("time"))).csv()
    assert set(answers.select("time", "state").rows()) == {(None, "ice")}


def test_times_without_a_zone_need_one(classify, saved, spells):
    path = saved(spells(("dry", 5)).with_columns(pl.col("time").dt.replace_time_zone(None)))
    assert "--timezone" in classify(path).err
    assert classify(path, "--timezone", "Europe/Oslo").csv()["time"][0] == "2024-01-01T00:00:00+01:00"


def test_each_file_of_a_folder_is_a_recording(classify, saved, spells, tmp_path):
    for label in ("ice", "dry"):
        saved(spells((label, 5)).drop("recording"), f"{label}.csv")
    saved(pl.DataFrame({"station": ["a"], "km": [1]}), "stations.csv")
    outcome = classify(tmp_path)
    assert outcome.csv().select("recording", "state").rows() == [("dry", "dry")] * 5 + [("ice", "ice")] * 5
    assert "stations.csv" in outcome.err
    saved(spells(("dry", 5)).drop("ch02"), "short.csv")
    assert "short.csv: The log lacks 1" in classify(tmp_path).err


def test_a_pipe_is_answered_as_rows_arrive(classify, saved, spells, model_path):
    path = saved(spells(("dry", 6), ("ice", 6)))
    header, *rows = path.read_text().splitlines(keepends=True)
    command = [
        sys.executable,
        "-m",
        "verglas",
        "radar",
        "classify",
        "-",
        "--model",
        model_path,
        "--format",
        "csv",
    ]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1
    ) as process:
        process.stdin.write(header + rows[0])
        lines = [process.stdout.readline(), process.stdout.readline()]
        for row in rows[1:]:
            process.stdin.write(row)
            lines.append(process.stdout.readline())
    assert "".join(lines) == classify(path).out


def test_an_input_is_never_overwritten(verglas, saved, training_log, model_path, tmp_path):
    log = saved(training_log)
    before = log.read_bytes()
    for arguments in (
        ["train", log, "-o", log],
        ["train", tmp_path, "-o", log],
        ["add", log, "--model", model_path, "-o", model_path],
    ):
        assert "the inputs" in verglas("radar", *arguments).err
    assert log.read_bytes() == before


def test_a_missing_folder_is_refused_before_training(verglas, saved, spells, tmp_path):
    log = saved(spells(("dry", 5)))
    assert "no folder" in verglas("radar", "train", log, "-o", tmp_path / "none" / "m.verglas").err


@pytest.mark.parametrize(("clock", "unit"), [("", "counts"), ("UTC", "a.u."), ("", "linear amplitude")])
def test_a_row_of_units_is_no_reading(classify, saved, spells, clock, unit):
    path = saved(spells(("dry", 5)))
    expected, (header, *rows) = classify(path).out, path.read_text().splitlines()
    path.write_text("\n".join([header, ",".join([clock, "", "", "", *[unit] * 16]), *rows]))
    assert classify(path).out == expected


@pytest.mark.parametrize(("time", "value"), [("", "NaN"), ("ERROR", "ERROR"), ("2024-01-01T00:00Z", "off")])
def test_a_failed_first_reading_is_no_row_of_units(classify, saved, spells, time, value):
    path = saved(spells(("dry", 5)))
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, ",".join([time, "", "", "", *[value] * 16]), *rows]))
    assert classify(path).csv()["state"].to_list() == ["unknown"] + ["dry"] * 5


def test_a_labelled_first_reading_without_values_is_no_row_of_units(classify, saved, spells):
    path = saved(spells(("dry", 5)))
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([header, ",".join(["", "", "dry", "", *["off"] * 16]), *rows]))
    assert classify(path).csv().height == 6


def test_add_with_a_label(verglas, saved, spells, model_path, tmp_path):
    log = saved(spells(("snow", 40)).drop("label").with_columns(pl.col("time") + pl.duration(days=1)))
    arguments = "--label", "packed", "--state", "packed=snow", "-o", tmp_path / "new.verglas"
    assert verglas("radar", "add", log, "--model", model_path, *arguments).code == 0
    assert "snow" in radar.Model.load(tmp_path / "new.verglas").can_tell


def test_evaluate_with_plot(verglas, saved, training_log, tmp_path):
    options = "--blocks", 2, "--similarity", "svm", "--plot", tmp_path / "p.svg", "--format", "csv"
    scores = verglas("radar", "evaluate", saved(training_log), *options).csv()
    assert scores["smoothing"].to_list() == ["commonest label", "none", "paper", "ema", "hmm", "auto"]
    assert scores.select("accuracy", "true_changes", "wrongly_dry").row(0) == (0.5, 5, 240)
    assert scores["accuracy"][-1] > 0.9
    assert "wrongly decided" in (tmp_path / "p.svg").read_text()


def test_the_papers_sweep(verglas, saved, spells, model_path):
    log = saved(spells(("dry", 50), ("water", 50), seed=5))
    table = verglas("radar", "evaluate", log, "--model", model_path, "--sweep", "--format", "csv").csv()
    assert table.select("similarity", "k", "w", "alpha").n_unique() == 5 * 10
    assert table.filter(similarity="bayes")["accuracy"].min() > 0.9


def test_scoring_on_the_training_log_is_called_out(verglas, saved, training_log, model_path):
    assert "flatter" in verglas("radar", "evaluate", saved(training_log), "--model", model_path).err


def test_simulated_readings_say_so(verglas):
    outcome = verglas("radar", "simulate", "--readings", 200)
    assert "simulated" in outcome.err
    assert pl.read_csv(io.StringIO(outcome.out))["recording"].to_list() == ["simulated"] * 200


def write_a111(path, sweeps):
    with h5py.File(path, "w") as file:
        file["data"] = np.arange(sweeps * 45, dtype=np.uint16).reshape(sweeps, 1, 45)
        file["sample_times"] = 1.6e9 + np.arange(sweeps) / 2
        file["session_info"] = json.dumps({"step_length_m": 0.000484})
        file["data_info"] = json.dumps([[{"data_saturated": sweep == 1}] for sweep in range(sweeps)])


def test_a111_bins_are_pooled(tmp_path):
    write_a111(tmp_path / "wet_asphalt_0_30.h5", 2)
    log = radar.read_log(tmp_path).frame
    assert log.row(1)[1:] == ("wet_asphalt_0_30", "wet_asphalt", True, 54.5, 74.5, 87.0)
    assert log["time"][1].timestamp() == 1.6e9 + 0.5


def test_a_damaged_or_empty_recording_is_refused(classify, tmp_path):
    write_a111(tmp_path / "empty.h5", 0)
    (tmp_path / "cut.h5").write_bytes((tmp_path / "empty.h5").read_bytes()[:900])
    assert "no readings" in classify(tmp_path / "empty.h5").err
    assert "damaged, or not an Acconeer" in classify(tmp_path / "cut.h5").err


def test_a_model_never_replaces_a_case_base(verglas, training_log, tmp_path):
    training_log.write_csv(log := tmp_path / "log.csv")
    CaseBase.from_frame(pl.DataFrame({"km": [1, 2]})).save(base := tmp_path / "base.verglas")
    assert "would be lost" in verglas("radar", "train", log, "-o", base).err
    assert len(CaseBase.load(base)) == 2
