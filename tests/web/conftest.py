import pytest
from support.browser import chromium, serve_pages  # noqa: F401
from support.sink import Sink


@pytest.fixture
def sink():
    with Sink() as running:
        yield running


@pytest.fixture
def site(make_site, sink):
    return make_site(gateway={"relay": sink.address})
