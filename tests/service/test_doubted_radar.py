from dataclasses import replace

from verglas import radar


def test_a_doubted_dry_counts_as_the_likeliest_other_state(open_room, clock, radar_model, sweeps, tmp_path):
    model = radar.Model.load(radar_model)
    smoothings = {name: replace(each, dry_trust=0.4) for name, each in model.smoothings.items()}
    replace(model, smoothings=smoothings).save(tmp_path / "doubting.verglas")
    log = sweeps(["dry"] * 30, clock.now)
    assert (
        radar.Model.load(tmp_path / "doubting.verglas").classify(log).row(-1, named=True)["state"]
        == "unknown"
    )

    room = open_room({"id": "a", "radar": {"model": tmp_path / "doubting.verglas"}})
    room.intake.sweeps_frame("a", log, "radar")
    assert room.refresh().sites[0].state in ("wet", "water", "snow", "ice")
