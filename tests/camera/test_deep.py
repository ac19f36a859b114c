from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter

from verglas.camera import Road, evaluate, read_examples, train
from verglas.camera.pictures import decode
from verglas.surface import State


@pytest.fixture(scope="module")
def web(pictures):
    """Photographs that the default model was never fitted on."""
    return read_examples(pictures / "web-photos")[0]


@pytest.fixture(scope="module")
def street(pictures):
    return read_examples(pictures / "street-masks")[0]


def some(examples, state, count, start=0):
    return [example for example in examples if example.state == state][start : start + count]


def test_the_card_says_what_the_default_cannot_do(default):
    assert default.states == ("dry", "wet", "water", "snow")
    assert not default.knows_night
    assert "unconfirmed" in default.training["licence"] and "cannot tell ice" in default.training["limits"]


def test_the_default_reads_unseen_photographs(default, web):
    evaluation = evaluate(
        default, [each for state in ("dry", "wet", "snow") for each in some(web, state, 20)]
    )
    assert evaluation.accuracy > 0.85
    assert evaluation.false_dry <= 0.05


def test_no_road_is_never_dry(default, street):
    scene = Image.fromarray(decode(street[0].picture))
    noise = np.random.default_rng(0).normal(0, 6, (256, 256, 3))
    fogged = (np.asarray(scene.filter(ImageFilter.GaussianBlur(40))) + noise).clip(0, 255).astype(np.uint8)
    for picture in (
        np.asarray(scene.crop((0, 0, 256, 110))),
        fogged,
        (128 + 4 * noise).clip(0, 255).astype(np.uint8),
    ):
        assert "no road" in default.classify(picture).reason


def test_a_marked_road_that_is_hidden_is_blocked(default, street):
    upper_half = Road.read("0,0 1,0 1,0.4 0,0.4")
    assert "blocked" in default.classify(street[0].picture, upper_half).reason


def test_a_dry_road_is_not_dry_at_night(default, street):
    day = decode(street[0].picture)
    assert default.classify(day).state == "dry"
    dusk = default.classify(day // 3)
    assert dusk.night and dusk.state != "dry"


def test_half_a_road_of_snow_shows_in_the_map(default, street):
    dry, snow = (decode(some(street, state, 1, 3)[0].picture) for state in ("dry", "snow"))
    verdict = default.classify(np.hstack([dry[:, :128], snow[:, 128:]]))
    assert verdict.state == "snow"
    assert "snow" not in verdict.blocks.states[:, :2] and "dry" not in verdict.blocks.states[:, 5:]


def test_a_few_pictures_add_ice_and_keep_the_rest(default, street):
    plain = [replace(example, road=None) for example in street]

    def glazed(example):
        return replace(
            example, picture=(decode(example.picture) * [0.6, 1, 0.9]).astype(np.uint8), state=State.ICE
        )

    model = train([*some(plain, "dry", 6), *map(glazed, some(plain, "wet", 8))])
    assert model.states == ("dry", "wet", "water", "snow", "ice")
    unseen = [*some(plain, "dry", 6, 6), *map(glazed, some(plain, "wet", 6, 8)), *some(plain, "snow", 6)]
    assert evaluate(model, unseen).table()["accuracy"].min() > 0.6
