import itertools
import json
from dataclasses import dataclass

import pytest

from sekisho.cli.main import main
from sekisho.store.site import Site


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail every test or module that skips")


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome = "failed"
        report.longrepr = f"--no-skips: {report.longrepr}"
        vars(report).pop("wasxfail", None)  # pytest would not count the failure otherwise
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


@pytest.fixture
def make_site(tmp_path):
    """Makes a site for example.co.jp with the given settings, which are also written to its sekisho.yaml."""
    sites = []
    numbers = itertools.count()

    def make(domains=("example.co.jp",), **settings):
        sites.append(Site.create(tmp_path / f"home{next(numbers)}", domains, **settings))
        return sites[-1]

    yield make
    for site in sites:
        site.close()


@pytest.fixture
def site(make_site):
    return make_site()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    """Runs the command in this process: `cli("--home", site.home, "held", "list")`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run
