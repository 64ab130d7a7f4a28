import pytest
from support.browser import chromium, serve_pages  # noqa: F401
from support.collection import write_table


@pytest.fixture
def table(tmp_path):
    return write_table(tmp_path / "cases.csv")


@pytest.fixture
def review(cli, site):
    """Runs `sekisho review ...`, and expects it to succeed unless it `fails`."""

    def run(*arguments, fails=False):
        outcome = cli("--home", site.home, "review", *arguments)
        assert outcome.status == int(fails), outcome.err
        return outcome

    return run


@pytest.fixture
def case(review, table):
    """The review "case", with one decision of each kind."""
    review("create", "case", table)
    review("label", "case", "--relevant", "d0", "--irrelevant", "d1")
