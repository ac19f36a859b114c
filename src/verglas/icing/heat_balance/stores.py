"""Water, snow, ice, frost and salt on the road. Amounts are mm of water (kg/m²), and salt is in g/m²."""

import numpy as np
from numba import njit

from verglas.icing.arrays import Floats

WATER, SNOW, ICE, FROST, SALT = range(5)
STORES = 5
TRACE_MM = 0.01
"""Less than this is a dry road."""
COLDEST_SALTED_C = -9.0
"""Brine stays liquid to -21 °C, but below this salt dissolves too slowly to be relied on."""
SALT_LIFE_S = 10 * 3600.0
_THINNEST_BRINE_MM = 0.05
_HELD_BY_TEXTURE_MM = 0.3
_DRAINING_S = 1200.0
_CLEARING_S = 8 * 3600.0
_WHOLLY_WET_MM = 0.3


@njit(cache=True, nogil=True)
def freezing_point(salt_g_m2: float, water_mm: float) -> float:
    """The freezing point in °C of sodium chloride in this much water, no lower than ``COLDEST_SALTED_C``.

    Blagden's law with two ions and an osmotic coefficient of 0.92: within 0.3 °C of tables up to 12 %.
    """
    molality = salt_g_m2 / 58.44 / max(water_mm, _THINNEST_BRINE_MM)
    return max(-1.86 * 2 * 0.92 * molality, COLDEST_SALTED_C)


@njit(cache=True, nogil=True)
def frozen(stores: Floats) -> float:
    """Snow, ice and frost together."""
    return stores[SNOW] + stores[ICE] + stores[FROST]


@njit(cache=True, nogil=True)
def freezes_at(stores: Floats) -> float:
    """The temperature above which the salt can keep all that lies on the road liquid."""
    return freezing_point(stores[SALT], stores[WATER] + frozen(stores))


@njit(cache=True, nogil=True)
def exchange_vapour(stores: Floats, offered_mm: float, below_freezing: bool) -> tuple[float, float]:
    """Settle vapour, or dry the road if the offer is negative. Returns the liquid and the solid gained."""
    if offered_mm >= 0:
        stores[FROST if below_freezing else WATER] += offered_mm
        return (0.0, offered_mm) if below_freezing else (offered_mm, 0.0)
    total = stores[WATER] + frozen(stores)
    if total <= 0:
        return 0.0, 0.0
    # A thin film lies in patches, and so dries ever more slowly.
    share = min(-offered_mm / max(total, _WHOLLY_WET_MM), 1.0)
    liquid, solid = share * stores[WATER], share * frozen(stores)
    for store in (WATER, SNOW, ICE, FROST):
        stores[store] *= 1 - share
    return -liquid, -solid


@njit(cache=True, nogil=True)
def melt(stores: Floats, most_mm: float) -> float:
    """Melt up to ``most_mm``, or freeze water if it is negative. Returns what melted, less what froze."""
    if most_mm < 0:
        freezing = min(-most_mm, stores[WATER])
        stores[WATER] -= freezing
        stores[ICE] += freezing
        return -freezing
    solid = frozen(stores)
    melting = min(most_mm, solid)
    if melting > 0:
        for store in (SNOW, ICE, FROST):
            stores[store] *= 1 - melting / solid
        stores[WATER] += melting
    return melting


@njit(cache=True, nogil=True)
def wear_rates(seconds: float, salt_life_s: float) -> tuple[float, float, float]:
    """The shares of loose water, of snow and ice, and of salt that leave the road in this time."""
    return (
        -np.expm1(-seconds / _DRAINING_S),
        -np.expm1(-seconds / _CLEARING_S),
        -np.expm1(-seconds / salt_life_s),
    )


@njit(cache=True, nogil=True)
def wear(stores: Floats, rates: tuple[float, float, float]) -> float:
    """Let water drain with its salt, and traffic carry off snow, ice and salt. Returns the mm that left."""
    draining, clearing, scattering = rates
    lost = max(stores[WATER] - _HELD_BY_TEXTURE_MM, 0.0) * draining
    if lost > 0:
        stores[SALT] *= 1 - lost / stores[WATER]
        stores[WATER] -= lost
    stores[SALT] *= 1 - scattering
    for store in (SNOW, ICE):
        # What is packed into the texture stays until it melts or sublimates.
        cleared = max(stores[store] - _HELD_BY_TEXTURE_MM, 0.0) * clearing
        stores[store] -= cleared
        lost += cleared
    return lost
