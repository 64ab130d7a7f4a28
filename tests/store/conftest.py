import pytest
from support.postgresql import PostgreSQL
from support.sink import Sink


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def sink():
    with Sink() as sink:
        yield sink


@pytest.fixture(params=["sqlite", "postgresql"])
def new_site(request, make_site, sink):
    """Makes sites that relay to the sink, once on each kind of database."""

    def make(**settings):
        if request.param == "postgresql":
            settings["database"] = request.getfixturevalue("postgresql").new_database()
        return make_site(gateway={"relay": sink.address}, **settings)

    return make


@pytest.fixture
def site(new_site):
    return new_site()
