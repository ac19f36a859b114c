import polars as pl
import pytest

from verglas import radar
from verglas.readings import ReadOptions

SWEEP = pl.int_range(pl.len()).over("recording")


@pytest.fixture(scope="module")
def folder(reference):
    return reference / "data" / "radar"


@pytest.fixture(scope="module")
def road(folder):
    log = radar.read_log(folder / "acconeer-a111-road/tidy.csv.gz").frame
    return log.filter(pl.col("label").is_in(["dry_asphalt", "wet_asphalt", "water"]))


def by_default(log, model=None):
    return radar.evaluate(log, model).scores.row(-1, named=True)


def test_acconeer_early_sweeps_against_late(road):
    model = radar.train(road.filter(SWEEP < 60))
    scores = by_default(road.filter(SWEEP >= 70), model)
    assert (len(model.channels), model.can_tell) == (62, ("dry", "wet", "water"))
    assert scores["accuracy"] >= 0.98
    assert scores["robustness"] >= 0.99
    assert scores["doubted_dry"] == 0
    for channel in model.channels[::10]:
        late = road.filter(SWEEP >= 70).with_columns(pl.lit(0.0).alias(channel))
        assert (model.classify(late)["label"] == late["label"]).mean() > 0.95


@pytest.mark.parametrize("angle", [0, 30, 45, 60])
def test_acconeer_at_an_unseen_angle(road, angle):
    model = radar.train(road.filter(pl.col("angle_deg") != angle))
    assert by_default(road.filter(angle_deg=angle), model)["wrong"] <= 0.2


def test_teconer_in_eight_time_blocks(folder):
    scores = by_default(radar.read_log(folder / "teconer-rcm411/tidy.csv").frame)
    assert scores["balanced_accuracy"] >= 0.90
    assert scores["robustness"] >= 0.98
    assert scores["true_changes"] == 14
    assert scores["missed_changes"] <= 2
    assert scores["wrongly_dry"] == 0


def test_a111_recording_equals_the_tidy_table(folder, road):
    read = radar.read_log(folder / "acconeer-a111-road/original/water_0_0.h5").frame
    tidy = road.filter(recording="water_0_0")
    assert read["saturated"].to_list() == tidy["saturated"].to_list()
    assert read.select("^ch.*$").to_numpy() == pytest.approx(tidy.select("^ch.*$").to_numpy(), abs=0.051)


def test_a121_recording(folder):
    path = folder / "format-samples/a121_parking_ground_default.h5"
    log = radar.read_log(path).frame
    assert log.select("^ch.*$").shape == (26, 16)
    assert log["ch00"][0] == pytest.approx(abs(-49 - 10j))
    assert log["time"][1] == pytest.approx(10, abs=1e-3)
    timed = radar.read_log(path, ReadOptions(timezone="Europe/Stockholm")).frame
    assert timed["time"][0].isoformat() == "2024-04-12T11:48:00+00:00"


def test_a_log_with_no_clock(folder):
    model = radar.train(radar.read_log(folder / "ti-ice-wet-dry/tidy.csv").frame)
    assert model.channels == ("bin3", "bin4", "bin5", "bin6")


def test_a_log_in_elapsed_seconds(folder):
    log = radar.read_log(folder / "borealtc/original").frame
    assert (log["time"].dtype, log["recording"].n_unique()) == (pl.Float64, 4)
