from pathlib import Path

import numpy as np
import pytest

from verglas.icing.whole_night.blend import Blend, Candidates


def test_a_blend_of_format_1_still_opens():
    blend = Blend.load(Path(__file__).parent / "stored/blend-v1.verglas")
    # Its one correction has half of its one input as weight.
    surface, half_band = blend(
        Candidates(np.full((1, 48), -2.0), np.full((1, 48, 1), 3.0), np.ones((1, 48, 1)))
    )
    assert surface == pytest.approx(-0.5)
    assert half_band == pytest.approx(1.25)
