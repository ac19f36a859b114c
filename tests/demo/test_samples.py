import json

from verglas.camera import read_examples
from verglas.readings import read_station_log, read_stations


def test_the_samples_say_that_they_are_simulated_and_belong_together(verglas, tmp_path):
    assert verglas("samples", tmp_path / "try").code == 0
    assert "simulated" in (tmp_path / "try/SIMULATED.txt").read_text()
    log, stations = read_station_log(tmp_path / "try/logs"), read_stations(tmp_path / "try/stations.csv")
    assert set(log.frame["station"]) == set(stations.frame["station"])
    fitted, held_out = (
        read_examples(tmp_path / "try" / name)[0] for name in ("labels.csv", "other-labels.csv")
    )
    assert {example.group for example in fitted}.isdisjoint(example.group for example in held_out)


def test_a_folder_with_files_in_it_is_left_alone(verglas, tmp_path):
    (tmp_path / "stations.csv").write_text("mine")
    outcome = verglas("samples", tmp_path)
    assert (outcome.code, "is not empty" in outcome.err) == (1, True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_the_log_beside_the_camera_gives_each_frame_the_state_in_its_name(verglas, tmp_path):
    verglas("samples", tmp_path)
    outcome = verglas(
        "camera", "label", tmp_path / "frames", "--log", tmp_path / "camera-log.csv", "--format", "json"
    )
    labels = json.loads(outcome.out)
    assert len(labels) == 24
    assert all(label["file"].endswith(f"-{label['state']}.jpg") for label in labels)
