"""Many possible nights for each road, and how many of them bring ice.

Members differ in their error of temperature and dew point, in when and how much it rains, and in how fast
the road dries and loses its salt. They are the same in every forecast, so equal inputs give equal answers.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numba import njit

from verglas.icing.arrays import Floats, Integers
from verglas.icing.heat_balance import fluxes, stores
from verglas.icing.heat_balance.stores import FROST, ICE, SALT, SNOW, TRACE_MM, WATER

MEMBERS = 200
FREEZING_RAIN, SNOWFALL, HOAR_FROST, REFREEZING = range(4)
_MELTING_W_M2_K = 40.0
_FALLING_MM_H = 0.05


class Members(NamedTuple):
    """By member, and the first also by lead."""

    error: Floats
    """In halves of the band: a tenth of the members lie above 1, and a tenth below -1."""
    dew_point_error_c: Floats
    delay_h: Integers
    precipitation_factor: Floats
    drying_factor: Floats
    salt_life_s: Floats
    luck: Floats
    """Evenly spread from 0 to 1."""


class Night(NamedTuple):
    """By (road, lead), where lead 0 is the issue time. Precipitation is by (road, hour ahead)."""

    surface_temp_c: Floats
    below_c: Floats
    above_c: Floats
    freezing_point_c: Floats
    p_moist: Floats
    """The chance that the road is moist whatever the stores say."""
    dew_point_c: Floats
    exchange_wm2_k: Floats
    salt_g_m2: Floats
    rainfall_mm_h: Floats
    snowfall_mm_h: Floats


@dataclass(frozen=True)
class Risk:
    """Shares of the members, by (road, lead)."""

    p_freeze: Floats
    p_ice: Floats
    p_ice_then: Floats
    freezing_point_c: Floats
    """The members' mean."""
    causes: Floats
    """By (road, lead, cause), of the members whose first ice comes then."""


def risk(night: Night, start: Floats, leads_min: Integers) -> Risk:
    """Follow the stores from ``start``, by (road, store). ``leads_min`` begins with 0."""
    shape = night.surface_temp_c.shape
    counts = Risk(np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros(shape), np.zeros((*shape, 4)))
    members = _members(tuple(leads_min.tolist()))
    night = Night(*(np.array(values, np.float64, order="C") for values in night))
    _follow(night, start, members, leads_min.astype(np.int64), *vars(counts).values())
    return Risk(*(total / MEMBERS for total in vars(counts).values()))


@cache
def _members(leads_min: tuple[int, ...]) -> Members:
    random = np.random.default_rng(0)
    evenly = (np.arange(MEMBERS) + 0.5) / MEMBERS
    logistic = np.log(evenly / (1 - evenly)) / np.log(9)
    dew_point, delay, amount, drying, salt, luck = (random.permutation(MEMBERS) for _ in range(6))
    # An error changes quickly at first, while it is small, and later lasts through the night.
    hours = np.array(leads_min) / 60
    kept = np.exp(-np.diff(0.25 * np.log(hours + 0.5) + hours / 20))
    paths = random.standard_normal((len(hours), MEMBERS))
    for lead, share in enumerate(kept, 1):
        paths[lead] = share * paths[lead - 1] + np.sqrt(1 - share**2) * paths[lead]
    return Members(
        np.ascontiguousarray(logistic[paths.argsort(axis=1).argsort(axis=1)].T),
        logistic[dew_point],
        np.rint(1.5 * logistic[delay]).astype(np.int64),
        2 ** logistic[amount],
        0.3 * 3 ** logistic[drying],
        stores.SALT_LIFE_S * 2 ** logistic[salt],
        evenly[luck],
    )


@njit(cache=True, nogil=True, error_model="numpy")
def _follow(
    night: Night,
    start: Floats,
    members: Members,
    leads_min: Integers,
    froze: Floats,
    iced: Floats,
    icy: Floats,
    freezing_points: Floats,
    causes: Floats,
) -> None:
    surface, below, above, measured_c, p_moist, dew_c, exchange, salt, rainfall, snowfall = night
    error, dew_error, delay, amount, drying, salt_life, luck = members
    leads, last_hour = len(leads_min), rainfall.shape[1] - 1
    seconds = 60.0 * np.diff(np.concatenate((leads_min[:1], leads_min)))
    rates = [[stores.wear_rates(step, life) for step in seconds] for life in salt_life]
    lying = np.empty(stores.STORES)
    for road in range(len(surface)):
        # Vapour is linear in a member's small departures from the central temperatures.
        vapour = fluxes.vapour_pressure(dew_c[road])
        settling = fluxes.condensation(exchange[road], vapour, surface[road]) * seconds
        per_warmth = fluxes.condensation(exchange[road], vapour, surface[road] + 1) * seconds - settling
        for member in range(MEMBERS):
            for store in range(stores.STORES):
                lying[store] = start[road, store]
            has_frozen = has_iced = False
            wearing = rates[member]
            for lead in range(leads):
                z, doubt = error[member, lead], min(leads_min[lead] / 360, 1.0)
                off = z * (above[road, lead] if z > 0 else below[road, lead])
                temp = surface[road, lead] + off
                hour = (leads_min[lead] + 59) // 60
                hour = min(max(hour - int(delay[member] * min(hour / 3, 1)), 0), last_hour)
                rain, snow = amount[member] * rainfall[road, hour], amount[member] * snowfall[road, hour]
                lying[WATER] += rain * seconds[lead] / 3600
                lying[SNOW] += snow * seconds[lead] / 3600
                lying[SALT] += salt[road, lead]
                point = min(measured_c[road, lead], stores.freezes_at(lying))
                # Half of a temperature error is the whole air mass's, and moves the dew point with it.
                offered = settling[lead] + per_warmth[lead] * (off / 2 - doubt * dew_error[member])
                stores.exchange_vapour(lying, offered * (drying[member] if offered < 0 else 1), temp < point)
                stores.melt(lying, _MELTING_W_M2_K * (temp - point) * seconds[lead] / fluxes.FUSION_J_KG)
                stores.wear(lying, wearing[lead])

                wet = lying[WATER] + stores.frozen(lying) >= TRACE_MM
                is_cold = temp <= point
                is_icy = is_cold and (wet or offered > 0 or luck[member] < p_moist[road, lead])
                if is_icy and not has_iced:
                    if snow > _FALLING_MM_H or lying[SNOW] > max(lying[WATER] + lying[ICE], TRACE_MM):
                        cause = SNOWFALL
                    elif rain > _FALLING_MM_H:
                        cause = FREEZING_RAIN
                    elif lying[FROST] > lying[WATER] + lying[ICE]:
                        cause = HOAR_FROST
                    else:
                        cause = REFREEZING
                    causes[road, lead, cause] += wet or offered > 0
                has_frozen, has_iced = has_frozen or is_cold, has_iced or is_icy
                froze[road, lead] += has_frozen
                iced[road, lead] += has_iced
                icy[road, lead] += is_icy
                freezing_points[road, lead] += point
