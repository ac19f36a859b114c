import pytest

from verglas.icing import duration


@pytest.fixture(scope="session")
def films():
    return duration.simulated_films()


@pytest.fixture(scope="session")
def film_model(films):
    return duration.fit(duration.Examples.from_frame(films))
