import time

import numpy as np
import pytest
from sqlalchemy import JSON, Boolean, Float, Integer, LargeBinary, func, select
from support.held import ADMINISTRATOR, ITO, KATO, put_on_hold

from sekisho.detect.verdict import Decider
from sekisho.gateway import holds
from sekisho.gateway.upkeep import run_due
from sekisho.store import audit, models
from sekisho.store import holds as stored
from sekisho.store.holds import State
from sekisho.store.schema import all_tables
from sekisho.store.secrets import secret
from sekisho.store.site import Site


def publish(site, number):
    return models.publish(site, "detector", {"x": np.array([number])}, {})


def test_restoring_a_running_site_undoes_training_but_no_hold_or_decision(site, sink, cli, tmp_path):
    publish(site, 1)
    released = put_on_hold(site)
    assert cli("--home", site.home, "backup", tmp_path / "b.zip").status == 0
    assert (tmp_path / "b.zip").stat().st_mode & 0o077 == 0
    holds.approve(site, released.id, ADMINISTRATOR)
    later = put_on_hold(site, [ITO])
    publish(site, 2), publish(site, 3)

    assert cli("--home", site.home, "restore", tmp_path / "b.zip").status == 0
    run_due(site)
    assert models.load(site, "detector").arrays["x"] == 1
    assert [hold.id for hold in stored.page(site)] == [later.id]
    assert len(sink.to(KATO)) == 1
    assert {"backup", "restore", "released"} <= {entry.action for entry in audit.page(site)}


def test_a_backup_rebuilds_a_lost_site_and_sends_nothing_unasked(site, sink, make_site, cli, tmp_path):
    publish(site, 1)
    key = secret(site, "links")
    delayed = put_on_hold(site, decider=Decider.TIMER, delay_minutes=1)
    approved = holds.approve(site, put_on_hold(site).id, ADMINISTRATOR, wait=False)
    cli("--home", site.home, "backup", tmp_path / "b.zip")

    spare = make_site(gateway={"relay": sink.address})
    own_version = publish(spare, 7)
    assert cli("--home", spare.home, "restore", tmp_path / "b.zip").status == 0
    model = models.load(spare, "detector")
    assert (model.arrays["x"], model.version != own_version, secret(spare, "links")) == (1, True, key)
    run_due(spare, time.time() + 3600)
    assert not sink.to(KATO)
    assert stored.count_recipients(spare, State.HELD) == 2
    for hold in (delayed, approved):
        holds.approve(spare, hold.id, ADMINISTRATOR)
    assert [delivery.raw for delivery in sink.to(KATO)] == [
        stored.raw(site, h.id) for h in (delayed, approved)
    ]


def test_an_empty_home_gets_the_settings_but_a_shared_database_is_not_touched_unasked(site, cli, tmp_path):
    hold = put_on_hold(site)
    cli("--home", site.home, "backup", tmp_path / "b.zip")
    outcome = cli("--home", tmp_path / "new", "restore", tmp_path / "b.zip")
    assert (tmp_path / "new/sekisho.yaml").read_text() == site.config.read_text()
    assert ("restore again" in outcome.err) == (outcome.status == 1) == bool(site.settings.database)
    assert [line["id"] for line in cli("--home", tmp_path / "new", "held", "list", "--json").json] == [
        hold.id
    ]


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-50], lambda data: data[:-1500] + bytes(99) + data[-1401:], lambda _: b"text"],
)
def test_a_damaged_backup_changes_nothing(make_site, cli, tmp_path, damage):
    site, file = make_site(), tmp_path / "b.zip"
    publish(site, 1)
    cli("--home", site.home, "backup", file)
    assert "already exists" in cli("--home", site.home, "backup", file).err
    publish(site, 2)
    file.write_bytes(damage(file.read_bytes()))
    outcome = cli("--home", site.home, "restore", file)
    assert (outcome.status, outcome.err.count("\n"), models.current_version(site, "detector")) == (1, 1, 2)
    assert not list(site.home.glob(".*"))


def sample(column):
    samples = {
        JSON: {"名": [1]},
        Boolean: True,
        Float: 1767225600.123456,
        Integer: 7,
        LargeBinary: b"\x00\xff",
    }
    return next((value for kind, value in samples.items() if isinstance(column.type, kind)), "見積")


def test_a_move_takes_every_table_and_the_models(make_site, postgresql, cli):
    site, url = make_site(language="ja"), postgresql.new_database()
    publish(site, 1)
    tables = [table for table in all_tables().sorted_tables if table not in (models.models, models.chunks)]
    with site.engine.begin() as connection:
        for table in tables:
            connection.execute(table.insert(), {column.name: sample(column) for column in table.c})
        before = {table: connection.execute(select(table)).one() for table in tables}
    site.close()

    assert cli("--home", site.home, "move", url).status == 0
    moved = Site.open(site.home)
    assert moved.settings == site.settings.model_copy(update={"database": url})
    assert "# Your own mail domains" in moved.config.read_text()
    other_node = make_site(database=url)
    assert models.load(other_node, "detector").arrays["x"] == 1
    with other_node.engine.connect() as connection:
        for table, row in before.items():
            assert row in connection.execute(select(table)).all()
            if (serial := table.autoincrement_column) is not None:
                assert connection.scalar(select(func.nextval(f"{table.name}_{serial.name}_seq"))) == 8

    second = make_site()
    assert "already holds a site" in cli("--home", second.home, "move", url).err
    assert Site.open(second.home).settings.database is None
    site.config.write_text("domains: example.co.jp")
    assert "has moved" in cli("--home", site.home, "held", "list").err
