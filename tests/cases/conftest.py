from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

MINUTES = {"Rear end": 10, "Sideswipe": 12, "Rollover": 60}


def simulate(count, seed=0):
    """Simulated accidents that take longer by their type and their vehicles, and by nothing else."""
    random = np.random.default_rng(seed)
    types = random.choice(list(MINUTES), count, p=[0.5, 0.3, 0.2])
    vehicles = random.integers(1, 5, count)
    usual = np.array([MINUTES[kind] for kind in types]) * 1.3 ** (vehicles - 1)
    minutes = np.sort(random.choice(300 * 1440, count, replace=False))
    return pl.DataFrame(
        {
            "id": [f"A{seed}-{number}" for number in range(count)],
            "time": [datetime(2023 + seed, 1, 1) + timedelta(minutes=int(minute)) for minute in minutes],
            "route": random.choice(["E6", "E18"], count),
            "km": (random.random(count) * 100).round(1),
            "type": types,
            "weather": random.choice(["clear", "snow"], count),
            "vehicles": vehicles,
            "response": np.where(types == "Rollover", "crane; police", "police"),
            "clearance_min": (usual * random.lognormal(0, 0.3, count)).round(1),
        }
    )


@pytest.fixture(scope="session")
def accidents():
    return simulate


@pytest.fixture
def written(tmp_path):
    def write(text, name="cases.csv"):
        path = tmp_path / name
        path.write_text(
            "\n".join(line.strip() for line in text.strip().splitlines()) + "\n", encoding="utf-8"
        )
        return path

    return write


@pytest.fixture
def small(written):
    return written("""
        id,time,route,km,type,response,clearance_min
        007,2023-01-05T08:30+01:00,E6,K108+300,Rear End,tow,20
        A-2,2023-01-06T23:50+01:00,E6,"130,800",rear  end,Tow; salt,30
        A-3,2023-12-31T12:00+01:00,E18,108.3,Rollover,crane,90
        A-4,2023-07-01T12:00+02:00,e6,10,NULL,,15
        """)


@pytest.fixture
def saved(small, verglas, tmp_path):
    path = tmp_path / "base.verglas"
    assert verglas("cases", "build", small, "--weights", "entropy", "-o", path).code == 0
    return path
