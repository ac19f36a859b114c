"""An empty database of each kind."""

import os
from secrets import token_hex

import pytest
from sqlalchemy import create_engine, make_url

from verglas.store import Store


@pytest.fixture(scope="session")
def postgres():
    """A connection to the test server that may make and drop databases."""
    address = os.environ.get("VERGLAS_TEST_POSTGRES")
    if not address:
        pytest.skip("needs a PostgreSQL server: set VERGLAS_TEST_POSTGRES to its URL")
    engine = create_engine(
        make_url(address).set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT"
    )
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.fixture
def postgres_url(postgres):
    name = f"verglas_test_{token_hex(4)}"
    postgres.exec_driver_sql(f"CREATE DATABASE {name}")
    yield postgres.engine.url.set(drivername="postgresql", database=name).render_as_string(
        hide_password=False
    )
    postgres.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path / 'verglas.db'}"
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def store(url):
    with Store(url) as opened:
        yield opened
