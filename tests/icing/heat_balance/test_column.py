import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verglas.icing.heat_balance.column import Forcing, simulate
from verglas.icing.heat_balance.fluxes import black_body
from verglas.icing.heat_balance.pavement import BRIDGE, ROAD, Layer, Pavement
from verglas.icing.heat_balance.stores import FROST, ICE, SALT, SNOW, WATER


def weather(hours, **given):
    values = {"air_temp_c": 0, "dew_point_c": -30, "wind_speed_ms": 3, "longwave_wm2": 280} | given
    return Forcing(*(np.broadcast_to(values.get(name, 0.0), (1, hours + 1)) for name in Forcing._fields))


def free_run(pavement, start_c, forcing):
    return simulate(pavement, forcing, np.array([start_c]), np.full(forcing.air_temp_c.shape, np.nan))


def at_hour(hour, amount, hours):
    return amount * (np.arange(hours + 1) == hour)


@pytest.mark.parametrize(("nodes", "step_s", "within_c"), [(60, 120, 0.03), (12, 1800, 0.25)])
@pytest.mark.parametrize("days", [12, 12.25])
def test_a_periodic_surface_temperature_gives_the_analytic_damped_wave(nodes, step_s, within_c, days):
    # Carslaw and Jaeger's half-space. The second case is the grid and step that forecasts use.
    conductivity, capacity, amplitude, omega = 1.4, 2.0e6, 8.0, 2 * np.pi / 86400
    pavement = Pavement.of(Layer(2.5, conductivity, capacity), nodes=nodes)
    seconds = np.arange(0, days * 86400 + 1, step_s)
    surface = 10 + amplitude * np.sin(omega * seconds)
    run = simulate(pavement, weather(len(seconds) - 1), np.array([10.0]), surface[None], step_s, substeps=1)
    depth = pavement.depth_m / np.sqrt(2 * conductivity / capacity / omega)
    exact = 10 + amplitude * np.exp(-depth) * np.sin(omega * seconds[-1] - depth)
    assert run.profile_c[0] == pytest.approx(exact, abs=within_c)


@given(st.integers(0, 10_000), st.sampled_from([ROAD, BRIDGE]), st.booleans())
def test_energy_and_water_are_conserved_in_any_weather(seed, pavement, tied):
    random, hours = np.random.default_rng(seed), 72
    air = random.normal(0, 3) + 5 * np.sin(np.arange(hours + 1) / 4)

    def showers(most):
        return random.uniform(0, most, hours + 1) * (random.random(hours + 1) < 0.2)

    forcing = weather(
        hours,
        air_temp_c=air,
        dew_point_c=air - random.uniform(0, 4, hours + 1),
        wind_speed_ms=random.uniform(0, 20, hours + 1),
        radiation_wm2=showers(500),
        rainfall_mm_h=showers(4),
        snowfall_mm_h=showers(2),
        salt_g_m2=showers(10),
    )
    measured = np.where(tied & (np.arange(hours + 1) < 40), air - 1, np.nan)[None]
    run = simulate(pavement, forcing, np.array([2.0]), measured)
    stored_j_m2 = pavement.capacity_j_m2_k @ (run.profile_c[0] - 2)
    assert stored_j_m2 == pytest.approx(run.heat_gained_j_m2[0], abs=1e-2)
    assert run.stores[0, -1, :SALT].sum() == pytest.approx(run.water_gained_mm[0], abs=1e-9)
    assert (run.stores >= 0).all()


def test_a_road_in_equilibrium_with_air_and_sky_stays_as_it_is():
    run = free_run(ROAD, 5.0, weather(48, air_temp_c=5, dew_point_c=5, longwave_wm2=black_body(5.0)))
    assert run.surface_temp_c == pytest.approx(5, abs=1e-6)


def test_freezing_water_holds_the_road_at_zero_and_gives_off_its_latent_heat():
    night = {"air_temp_c": -1, "dew_point_c": -1, "longwave_wm2": 260}
    dry = free_run(ROAD, 1.0, weather(12, **night | {"dew_point_c": -30}))
    wet = free_run(ROAD, 1.0, weather(12, **night, rainfall_mm_h=1.0))
    assert wet.surface_temp_c[0, 4:] == pytest.approx(0, abs=1e-9)
    assert dry.surface_temp_c[0, -1] < -1
    # By hand: 0.95 × (316 − 260) W/m² of radiation and some 17 to the air and rain, less 15 from below,
    # freeze about 0.6 mm an hour, of which traffic takes a part.
    assert 3 < wet.stores[0, -1, ICE] < 7


def test_a_clear_moist_night_lays_frost_and_the_sun_takes_it():
    sun = 500.0 * (np.arange(25) > 12)
    run = free_run(
        ROAD, -2.0, weather(24, air_temp_c=-2, dew_point_c=-2.2, longwave_wm2=220, radiation_wm2=sun)
    )
    assert run.stores[0, 12, FROST] > 0.03
    assert run.stores[0, -1, FROST] == 0


def test_snow_lies_on_a_cold_road_and_melts_on_a_warm_one():
    snowfall = {"snowfall_mm_h": 0.5, "longwave_wm2": 310, "dew_point_c": -1, "air_temp_c": -1}
    cold, warm = (free_run(ROAD, start, weather(3, **snowfall)).stores[0, -1] for start in (-4.0, 8.0))
    assert cold[SNOW] > 1
    assert cold[WATER] == warm[SNOW] == 0
    assert warm[WATER] > 0.2


def test_salt_keeps_a_wet_road_liquid_until_it_wears_off():
    cold = {"air_temp_c": -2, "dew_point_c": -2.3, "longwave_wm2": black_body(-2.0)}
    wetted = cold | {"rainfall_mm_h": at_hour(1, 0.2, 30)}
    plain, salted = (
        free_run(ROAD, -2.0, weather(30, **wetted, salt_g_m2=at_hour(1, salt, 30))).stores[0]
        for salt in (0, 15)
    )
    assert plain[3, ICE] > 0.15
    assert salted[3, ICE] == 0
    assert salted[-1, ICE] > 0.1


def test_a_bridge_cools_faster_than_a_road():
    road, bridge = (free_run(pavement, 6.0, weather(24, air_temp_c=-5)) for pavement in (ROAD, BRIDGE))
    assert bridge.surface_temp_c[0, -1] < road.surface_temp_c[0, -1] - 0.2
