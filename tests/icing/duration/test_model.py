from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from verglas.errors import VerglasError
from verglas.icing.duration import DurationModel, Examples, compare, fit, simulated_films
from verglas.icing.duration.baseline import beats_median
from verglas.icing.duration.scales import TargetScale


@given(st.lists(st.floats(allow_nan=False, min_value=-1e14, max_value=1e14), min_size=7, max_size=7))
def test_answers_are_ordered_and_never_negative(film_model, row):
    minutes, low, high, *_ = film_model.answers(np.array([row])).row(0)
    assert 0 <= low <= minutes <= high < np.inf


@given(st.sampled_from([1, 0.5, 0, -0.25]), st.lists(st.integers(0, 700), min_size=2).filter(any))
def test_a_target_scale_goes_there_and_back(power, minutes):
    targets = np.array(minutes, dtype=float)
    scale = TargetScale.of(targets, power)
    assert scale.back(scale.forward(targets)) == pytest.approx(targets, abs=1e-6)


def test_rows_are_marked_when_outside_or_incomplete(film_model, films):
    rows = films.head(3).with_columns(water_film_mm=pl.Series([1.5, 9.0, None]), station=pl.lit("a"))
    answers = film_model.predict(rows)
    assert answers.columns[:2] == ["station", "minutes"]
    assert answers["outside_training"].to_list() == [False, True, False]
    assert answers["note"].to_list() == [
        None,
        "outside the training range: water_film_mm",
        "missing: water_film_mm",
    ]
    assert answers["minutes"].is_null().to_list() == [False, False, True]


def test_a_constant_input_changes_no_answer_but_is_still_watched(films):
    model = fit(Examples.from_frame(films.with_columns(radiation_wm2=0.1)), "rsm-svr")
    night, day = (model.predict(films.head(1).with_columns(radiation_wm2=sun)) for sun in (0.1, 400))
    assert night["minutes"][0] == day["minutes"][0]
    assert model.predict(films.head(1).drop("radiation_wm2")).equals(night)
    assert (night["outside_training"][0], day["outside_training"][0]) == (False, True)


def test_an_input_that_was_often_missing_may_be_missing(films):
    gappy = films.with_columns(humidity_pct=pl.when(pl.int_range(188) % 4 > 0).then("humidity_pct"))
    answers = fit(Examples.from_frame(gappy), "svr").predict(gappy)
    assert answers["minutes"].null_count() == 0
    assert answers["note"].to_list()[:2] == ["median used for missing: humidity_pct", None]


def test_a_saved_model_gives_the_same_answers(film_model, films, tmp_path):
    film_model.save(tmp_path / "m.verglas")
    assert DurationModel.load(tmp_path / "m.verglas").predict(films).equals(film_model.predict(films))


def test_format_1_opens_and_gives_its_pinned_answer():
    model = DurationModel.load(Path(__file__).parent / "stored" / "duration-v1.verglas")
    answer = model.answers(np.array([[-4, -1.3, -7, 70, 0, 1, 1.5]])).row(0)
    assert answer[:3] == pytest.approx((24.8786, 19.6813, 29.888), abs=0.001)


def test_columns_that_identify_or_hold_text_are_not_inputs(films):
    table = films.with_columns(id=pl.int_range(188), station=pl.int_range(188) % 7, remark=pl.lit("calm"))
    examples = Examples.from_frame(table)
    assert examples.inputs == films.columns[:7]
    assert "Not inputs, as they hold text, not numbers: remark." in examples.notes
    for train, test in examples.splits(5):
        assert not set(train.keys) & set(test.keys)


def test_by_time_every_test_follows_its_training(films):
    start = datetime(2024, 1, 1, tzinfo=UTC)
    times = [start + timedelta(hours=int(hour)) for hour in np.random.default_rng(0).permutation(188) // 2]
    splits = list(Examples.from_frame(films.with_columns(time=pl.Series(times))).splits(4))
    assert len(splits) == 4
    assert all(train.keys.max() < test.keys.min() for train, test in splits)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda films: films.head(14), "too few rows: 14"),
        (lambda films: films.drop("minutes"), "no column 'minutes'"),
        (lambda films: films.with_columns(minutes=30), "constant"),
        (lambda films: films.with_columns(minutes=pl.lit("long")), "holds text"),
        (
            lambda films: films.with_columns(minutes=-pl.col("minutes")),
            "data row 1, and a duration cannot be",
        ),
        (lambda films: films.select("minutes", a=1, b=pl.lit("x")), "no column of varying numbers"),
        (lambda films: films.select("minutes"), "no column of varying numbers"),
    ],
)
def test_refusals_name_the_cause(films, change, cause):
    with pytest.raises(VerglasError, match=cause):
        Examples.from_frame(change(films))


def test_scores_are_scikit_learns_metrics():
    comparison = compare(Examples.from_frame(simulated_films(60)), splits=3)
    peers = {
        "r2": metrics.r2_score,
        "mae": metrics.mean_absolute_error,
        "mape": metrics.mean_absolute_percentage_error,
        "mse": metrics.mean_squared_error,
    }
    scores = comparison.scores.row(by_predicate=pl.col("method") == "hybrid", named=True)
    for part, prefix in (("test", ""), ("train", "train_")):
        splits = comparison.predictions.filter(method="hybrid", part=part).partition_by("split")
        for name, peer in peers.items():
            values = [peer(split["measured"], split["predicted"]) for split in splits]
            assert scores[prefix + name] == pytest.approx(np.mean(values))
            assert scores[f"{prefix}{name}_sd"] == pytest.approx(np.std(values, ddof=1))


@pytest.mark.parametrize("name", ["Run", "Data Set", "sample_no", "Test number", "#", "trialID"])
def test_a_row_counter_is_not_an_input(films, name):
    table = films.with_columns(pl.int_range(188).alias(name), biot_number=pl.col("water_film_mm") ** 2)
    assert Examples.from_frame(table).inputs == [*films.columns[:7], "biot_number"]


def test_a_copy_of_the_target_is_pointed_out(films):
    notes = Examples.from_frame(films.with_columns(hours=(pl.col("minutes") / 60).round(3))).notes
    assert [note.split()[1] for note in notes if note.startswith("Warning")] == ["hours"]


def test_a_lead_over_the_median_must_be_more_than_luck():
    median_errors = np.full(100, 100.0)
    scatter = np.tile([-20, 20], 50)  # a standard error of 2
    assert not beats_median(median_errors - 3 + scatter, median_errors)
    assert beats_median(median_errors - 5 + scatter, median_errors)
