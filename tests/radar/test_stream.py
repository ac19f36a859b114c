from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from verglas import radar
from verglas.errors import VerglasError

ROW = pl.int_range(pl.len())
CHANNELS = pl.col("^ch.*$")


def scaled(log, rows, factor):
    return log.with_columns(CHANNELS * pl.when(ROW.is_in(list(rows))).then(factor).otherwise(1))


def blanked(log, rows, columns):
    return log.with_columns(pl.when(~ROW.is_in(list(rows))).then(pl.col(columns)).name.keep())


@pytest.fixture(scope="module")
def rough_log(spells):
    log = spells(("dry", 60), ("ice", 30), ("water", 40), ("dry", 30), vehicles=0.1)
    log = blanked(blanked(blanked(log, [7], "^ch.*$"), range(20, 30), "ch03"), [41], "time")
    jumps = pl.duration(minutes=(ROW > 70) * 2 + (ROW > 100) * 500 - (ROW > 110) * 1 - (ROW > 140) * 9)
    return log.with_columns(pl.col("time") + jumps, recording=(ROW // 125).cast(pl.String))


@pytest.mark.parametrize("smooth", ["none", "paper", "ema", "hmm"])
def test_one_at_a_time_equals_the_whole_log(any_model, rough_log, smooth):
    stream = any_model.stream(smooth)
    singly = [
        stream.push(row, row["time"] or np.nan, saturated=row["saturated"], recording=row["recording"])[:4]
        for row in rough_log.iter_rows(named=True)
    ]
    whole = any_model.stream(smooth).extend(rough_log)
    assert singly == whole.select("label", "state", "confidence", "reason").rows()


@given(cut=st.integers(0, 160), timed=st.booleans())
def test_answers_use_the_past_only_and_parts_do_not_matter(model, rough_log, cut, timed):
    log, stream = rough_log if timed else rough_log.drop("time"), model.stream()
    parts = pl.concat([stream.extend(log[:cut]), stream.extend(log[cut:])])
    assert_frame_equal(parts, model.stream().extend(log), check_exact=True)


def test_every_similarity_follows_the_surface(any_model, spells):
    log = spells(("dry", 60), ("water", 60))
    assert (any_model.classify(log)["label"] == log["label"]).mean() > 0.8


def test_rows_in_any_order_get_the_same_answers(model, spells):
    log = spells(("dry", 30), ("ice", 30), vehicles=0.1).with_columns(recording=(ROW // 40).cast(pl.String))
    order = np.random.default_rng(0).permutation(60)
    assert_frame_equal(model.classify(log[order]), model.classify(log)[order])


def test_elapsed_seconds_that_start_again_are_a_new_run(model, spells):
    log = spells(("ice", 20), ("dry", 20)).drop("recording").with_columns(time=ROW % 20 * 60.0)
    assert model.classify(log)["label"].to_list() == log["label"].to_list()


def test_a_repeated_time_still_counts(model, spells):
    log = spells(("dry", 20), ("water", 10)).with_columns(pl.col("time").first())
    assert model.classify(log, "ema")["state"][-1] == "water"


def test_a_vehicle_does_not_count(model, spells):
    log = spells(("dry", 40))
    answers = model.classify(scaled(log, [20, 21], 6))
    assert set(answers["state"]) == {"dry"}
    assert answers["reason"][20] == "unlike any training reading; last answer held"
    assert_frame_equal(answers[22:], model.classify(pl.concat([log[:20], log[22:]]))[20:])


def test_vehicles_in_the_training_log_are_not_learnt(model, training_log):
    assert 5 <= model.training["filtered_out"] <= 30
    vehicles = training_log.filter(pl.col("ch03") > 1.5)
    assert vehicles.height
    assert set(model.classify(vehicles, "none")["state"]) == {"unknown"}


def test_a_moved_sensor_says_so(model, spells):
    answers = model.classify(scaled(spells(("dry", 40)), range(20, 40), 4))
    assert answers["state"].to_list() == ["dry"] * 23 + ["unknown"] * 17
    assert answers.row(-1)[2:] == ("unknown", "unknown", 0.0, "unlike any training reading")


def test_nothing_is_held_across_a_long_wait(model, spells):
    log = scaled(spells(("dry", 21)), [20], 4).with_columns(
        pl.col("time") + pl.duration(minutes=ROW // 20 * 10)
    )
    assert model.classify(log)["state"][-1] == "unknown"


def test_saturated_sweeps_do_not_count(model, spells):
    log = spells(("ice", 20), ("dry", 20)).with_columns(saturated=ROW >= 20)
    assert model.classify(log)["state"].to_list()[20:] == ["ice"] * 5 + ["unknown"] * 15


@pytest.mark.parametrize("value", [None, np.nan, np.inf, 0.0, 65535.0, -9999.0])
def test_a_dead_channel_is_left_out(model, spells, value):
    log = spells(("dry", 30), ("water", 30)).with_columns(ch01=pl.lit(value, pl.Float64))
    answers = model.classify(log)
    assert (answers["label"] == log["label"]).mean() > 0.9
    assert answers["reason"][-1] == "dead channel left out"


@pytest.mark.parametrize(("dry", "ice", "contrast"), [(400, 400, 8), (600, 40, 8), (600, 40, 1.5)])
def test_a_dead_channel_that_matters_gives_unknown(dry, ice, contrast):
    random, is_ice = np.random.default_rng(0), pl.Series([0] * dry + [1] * ice)
    log = pl.DataFrame(random.normal(10, 0.3, (dry + ice, 8)), list("abcdefgh"))
    log = log.with_columns(pl.col("a") + contrast * is_ice, label=pl.Series(["dry", "ice"]).gather(is_ice))
    unseen = pl.DataFrame(random.normal(10, 0.3, (200, 8)), list("abcdefgh")).with_columns(a=None)
    answers = radar.train(log, similarity="svm").classify(unseen)
    assert (answers["state"] == "unknown").mean() > 0.9
    assert "dry" not in answers["state"]


@pytest.fixture(scope="module")
def slow_model(training_log):
    return radar.train(training_log.with_columns(time=ROW * 600.0), similarity="svm")


@pytest.mark.parametrize(("label", "after"), [("dry", "unknown"), ("ice", "ice")])
def test_a_slow_sensor_holds_a_hazard_but_never_dry(slow_model, spells, label, after):
    log = scaled(spells((label, 11)), [10], 6).with_columns(time=ROW * 600.0)
    assert slow_model.classify(log)["state"].to_list()[9:] == [label, after]


def test_a_slow_sensor_is_frozen_after_an_hour(slow_model, spells):
    log = spells(("dry", 8)).with_columns(CHANNELS.first(), time=ROW * 600.0)
    assert slow_model.classify(log)["state"].to_list() == ["dry"] * 6 + ["unknown"] * 2


def test_an_unreadable_row_is_unknown_at_once(model, spells):
    answers = model.classify(blanked(blanked(spells(("dry", 20)), [10], "^ch.*$"), [15], "time"))
    assert answers.filter(state="unknown")["reason"].to_list() == ["unreadable", "no readable time"]


def test_a_frozen_sensor_turns_unknown(model, spells):
    answers = model.classify(spells(("dry", 70)).with_columns(CHANNELS.first()))
    assert (answers["state"][10], answers["state"][-1]) == ("dry", "unknown")


def test_a_decision_carries_what_fusion_needs(model, spells):
    stream, sweeps = model.stream(), spells(("ice", 5)).select(CHANNELS).to_numpy()
    decision = [stream.push(sweep) for sweep in sweeps][-1]
    assert model.can_tell == ("dry", "water", "ice")
    assert (decision.state, decision.held) == ("ice", False)
    assert decision.probabilities["ice"] == decision.confidence > 0.8
    assert sum(decision.probabilities.values()) == pytest.approx(1)
    assert stream.push(sweeps[0], saturated=True).held
    assert stream.push(sweeps[0] * np.nan).probabilities == {"unknown": 1}


@pytest.mark.parametrize(
    ("values", "time", "message"),
    [
        ([1.0], None, "1 values"),
        ({"ch00": 1.0}, None, "lacks 15 of the model's 16 channels: ch01"),
        ([1.0] * 16, datetime(2024, 1, 1), "no zone"),
        (["x"] * 16, None, "numbers"),
    ],
)
def test_a_bad_reading_is_refused(model, values, time, message):
    with pytest.raises(VerglasError, match=message):
        model.stream().push(values, time)


def test_why_shows_similarities_and_past_readings(any_model, training_log):
    answers = any_model.classify(blanked(training_log[30:33], [2], "^ch.*$"), detail="why")
    first = answers.row(0, named=True)
    assert (first["match1_time"], first["match1_label"]) == (training_log["time"][30], "dry")
    assert first["match1_cosine"] == pytest.approx(1)
    assert first["similarity_dry"] > first["similarity_water"]
    assert set(answers.row(2)[6:]) == {None}


def test_similar_readings(model, training_log):
    similar = model.similar(training_log.row(130, named=True), k=4)
    assert (similar.height, similar["time"][0]) == (4, training_log["time"][130])
    assert similar["cosine"].is_sorted(descending=True)
