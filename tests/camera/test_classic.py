import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.color import rgb2gray, rgb2hsv
from skimage.feature import graycomatrix, graycoprops

from verglas.camera import block_features
from verglas.errors import VerglasError


def by_scikit_image(block):
    hsv = rgb2hsv(block).reshape(-1, 3)
    moments = [hsv.mean(axis=0), hsv.std(axis=0), np.cbrt(((hsv - hsv.mean(axis=0)) ** 3).mean(axis=0))]
    # The small term settles a grey that lies exactly between two levels.
    grey = np.minimum(rgb2gray(block) * 16 + 1e-9, 15).astype(np.uint8)
    matrix = graycomatrix(grey, [1], np.arange(4) * np.pi / 4, 16, symmetric=True, normed=True)
    texture = [graycoprops(matrix, name).mean() for name in ("ASM", "entropy", "contrast", "correlation")]
    return np.array([*np.transpose(moments).ravel(), *texture])


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(2, 40), st.sampled_from([1, 2, 8, 60, 256]))
def test_features_agree_with_scikit_image(seed, height, width, spread):
    random = np.random.default_rng(seed)
    rgb = (random.integers(0, 257 - spread, 3) + random.integers(0, spread, (85, 90, 3))).astype(np.uint8)
    features = block_features(rgb, (height, width))
    assert features.shape == (85 // height, 90 // width, 13)
    for row, column in ((0, 0), (len(features) - 1, features.shape[1] - 1)):
        found = features[row, column]
        expected = by_scikit_image(rgb[row * height :, column * width :][:height, :width])
        # Near zero the cube root magnifies float32 rounding, so the third moments are compared cubed.
        found[2:9:3], expected[2:9:3] = found[2:9:3] ** 3, expected[2:9:3] ** 3
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_chessboard_by_hand():
    board = np.zeros((2, 2, 3), np.uint8)
    board[0, 0] = board[1, 1] = 255
    # Across and down, levels 0 and 15 alternate. Each diagonal is one level.
    expected = [0, 0, 0, 0, 0, 0, 0.5, 0.5, 0, 0.75, np.log(2) / 2, 112.5, 0]
    np.testing.assert_allclose(block_features(board, (2, 2))[0, 0], expected, atol=1e-6)


def test_views_and_read_only_arrays_give_the_same(simulated):
    rgb = simulated("ice")[::-1, ::2]
    frozen = rgb.copy()
    frozen.flags.writeable = False
    np.testing.assert_array_equal(block_features(rgb, (20, 20)), block_features(frozen, block=(20, 20)))


@pytest.mark.parametrize(
    ("shape", "dtype", "block"),
    [
        ((9, 9, 3), float, (3, 3)),
        ((9, 9), "u1", (3, 3)),
        ((9, 9, 3), "u1", (1, 3)),
        ((9, 9, 3), "u1", (3, 10)),
    ],
)
def test_refusals(shape, dtype, block):
    with pytest.raises(VerglasError):
        block_features(np.zeros(shape, dtype), block)
