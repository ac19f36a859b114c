"""Simulated past accidents, and the one that happens tonight."""

from datetime import timedelta

import numpy as np
import polars as pl

from verglas.demo.places import OPENING, PLACES, place_named
from verglas.service.views import NewIncident

# Each type's usual minutes to clear, and what it calls for.
_TYPES = {
    "rear end": (22, "police"),
    "run off road": (38, "tow truck"),
    "jackknife": (75, "heavy recovery; close a lane"),
    "rollover": (95, "crane; ambulance; diversion"),
}
_SURFACES = {"dry": 1.0, "wet": 1.05, "snow": 1.35, "ice": 1.5}

TONIGHT = NewIncident(
    route="R4",
    km=place_named("Raven Summit").km + 0.4,
    description="Simulated: lorry jackknifed below the summit, one lane blocked",
    facts={"type": "jackknife", "vehicles": 2, "lanes_blocked": 1},
)


def simulated_accidents(count: int = 900) -> pl.DataFrame:
    """Five winters of accidents. Type, surface, vehicles and lanes decide how long each takes to clear."""
    random = np.random.default_rng(2)
    rows = []
    for _ in range(count):
        place = PLACES[random.integers(len(PLACES))]
        surface = str(random.choice(list(_SURFACES), p=[0.1, 0.2, 0.1, 0.6] if place.bridge else None))
        slippery = surface in ("snow", "ice")
        kind = str(
            random.choice(list(_TYPES), p=[0.25, 0.4, 0.25, 0.1] if slippery else [0.6, 0.3, 0.04, 0.06])
        )
        vehicles, lanes = int(random.integers(1, 4)), int(random.integers(0, 3))
        usual, response = _TYPES[kind]
        minutes = usual * _SURFACES[surface] * 1.12 ** (vehicles + lanes - 2) * random.lognormal(0, 0.22)
        extras = {"gritter": 0.85 * slippery, "warning signs": 0.4}
        ago = timedelta(days=365 * int(random.integers(1, 6)), minutes=int(random.integers(-60_000, 100_000)))
        rows.append(
            {
                "time": (OPENING - ago).replace(tzinfo=None),
                "route": place.route,
                "km": round(abs(place.km + random.normal(0, 2.5)), 1),
                "type": kind,
                "surface": surface,
                "vehicles": vehicles,
                "lanes_blocked": lanes,
                "response": "; ".join([response, *(x for x, p in extras.items() if random.random() < p)]),
                "clearance_min": round(minutes),
            }
        )
    numbers = pl.format("SIM-{}", pl.int_range(1, count + 1)).alias("id")
    return pl.DataFrame(rows).sort("time").select(numbers, pl.all())
