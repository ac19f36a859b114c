import numpy as np
import pytest

from verglas.icing.heat_balance import fluxes, sky, stores


def test_vapour_pressure_matches_tables():
    assert fluxes.vapour_pressure(np.array([-10, 0, 20])) == pytest.approx([2.865, 6.112, 23.39], rel=3e-3)
    assert fluxes.surface_vapour_pressure(np.array([-10, 20])) == pytest.approx([2.599, 23.39], rel=3e-3)


@pytest.mark.parametrize(("percent", "tabulated_c"), [(0, 0), (2, -1.19), (5, -3.05), (10, -6.56)])
def test_the_freezing_point_of_brine_matches_tables(percent, tabulated_c):
    assert stores.freezing_point(1000 * percent / (100 - percent), 1.0) == pytest.approx(tabulated_c, abs=0.1)


def test_no_amount_of_salt_is_trusted_below_minus_nine():
    assert stores.freezing_point(100.0, 0.0) == -9


def test_the_sky_radiates_as_worked_by_hand():
    # At 0 °C, saturated: w = 1.0405 cm, so the emissivity is 1 − 2.0405 exp(−2.0788) = 0.7448 of 315.66 W/m².
    assert sky.longwave(0.0, 0.0, np.array([0, 1])) == pytest.approx([235.1, 306.2], abs=0.1)


def test_a_cold_road_exchanges_less_heat_than_a_warm_one():
    cold, neutral, warm = fluxes.exchange_coefficient(2.0, 0.0, np.array([-5, 0, 5]))
    assert neutral == pytest.approx(1280 * 0.16 / (7.601 * 8.294) * 5**0.5, rel=1e-3)
    assert cold < neutral < warm
