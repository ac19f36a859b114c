import json
import pickle

import numpy as np
import pytest
from PIL import Image

from verglas.camera import Road
from verglas.errors import VerglasError


@pytest.fixture
def bare_between_snow(simulated):
    frame = simulated("snow", size=(280, 280))
    frame[:, 110:170] = simulated("dry", size=(280, 60))
    return frame


def test_every_form_of_road_keeps_the_verges_out(classic, bare_between_snow, tmp_path):
    mask = np.zeros((140, 140), np.uint8)
    mask[:, 55:85] = 1
    red = np.dstack([mask * 255, mask * 0, mask * 0])
    files = {
        "white.png": mask * 255,
        "one.png": mask,
        "soft.jpg": mask * 255,
        "red.png": red,
        "codes.png": mask + 1,
    }
    files["alpha.png"] = np.dstack([mask * 0] * 3 + [mask * 255])
    for name, pixels in files.items():
        Image.fromarray(pixels).save(tmp_path / name)
    (tmp_path / "road.json").write_text(json.dumps([[110, 0], [169, 0], [169, 280], [110, 280]]))

    assert classic.classify(bare_between_snow).state == "snow"
    for source in (*tmp_path.iterdir(), "0.4,0 0.6,0 0.6,1 0.4,1", "110, 0; 169, 0; 169, 279; 110, 279"):
        verdict = classic.classify(bare_between_snow, Road.read(source))
        assert (verdict.state, verdict.shares["snow"]) == ("dry", 0), source


@pytest.mark.parametrize("text", ["0,0 1,1", "0,0 0.5,0.5 1,1", "0,0 1,0 1", "-5,0 9,0 9,9", "missing.png"])
def test_a_road_that_is_none_is_refused(text):
    with pytest.raises(VerglasError, match=text):
        Road.read(text)


def test_a_blank_mask_or_a_photograph_is_refused(simulated):
    for levels in (np.zeros((9, 9)), simulated("dry")[..., 0]):
        with pytest.raises(VerglasError, match="Paint the road white"):
            Road.from_mask(levels)


def test_a_road_stays_small_and_follows_the_frames_size(classic, simulated):
    road = Road.read("0,0 0.5,0 0.5,1 0,1")
    for side in (140, 700, 140):
        frame = np.hstack([simulated(state, size=(side, side // 2)) for state in ("wet", "snow")])
        assert classic.classify(frame, road).shares["wet"] == pytest.approx(1)
        assert len(pickle.dumps(road)) < 5000


def test_a_road_of_another_camera_gives_unknown(classic, simulated):
    assert (
        "does not fit" in classic.classify(simulated("dry"), Road.from_mask(np.ones((90, 160), bool))).reason
    )
    assert "outside" in classic.classify(simulated("dry"), Road.read("0,0 900,0 900,900")).reason
