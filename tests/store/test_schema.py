import pkgutil

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from support.sink import free_port

import sekisho.store
from sekisho.errors import SekishoError
from sekisho.store import schema
from sekisho.store.database import connect
from sekisho.store.site import Site


def test_the_migrations_make_the_tables_that_the_code_defines(site):
    engine = connect(site.settings.database or site.home / "migrated.db")
    with engine.begin() as connection:
        schema.migrate(connection)
        differences = compare_metadata(MigrationContext.configure(connection), schema.all_tables())
    engine.dispose()
    assert differences == [], "run scripts/write-migration"
    assert ScriptDirectory(str(schema.MIGRATIONS)).get_current_head() == schema.REVISION


def test_every_module_with_a_table_is_listed():
    for found in pkgutil.iter_modules(sekisho.store.__path__):
        source = (schema.MIGRATIONS.parent / f"{found.name}.py").read_text()
        if "Table(\n" in source:
            assert found.name in schema.MODULES


def test_an_older_database_is_migrated_and_a_newer_one_refused(site, tmp_path, monkeypatch):
    site.engine.dispose()
    (tmp_path / "migrations/versions").mkdir(parents=True)
    for name in ("env.py", *(f"versions/{file.name}" for file in schema.MIGRATIONS.glob("versions/*.py"))):
        (tmp_path / "migrations" / name).write_text((schema.MIGRATIONS / name).read_text())
    (tmp_path / "migrations/versions/9999.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999', '{schema.REVISION}'\n"
        "def upgrade(): op.execute('CREATE TABLE later (x int)')\n"
    )
    with monkeypatch.context() as later_release:
        later_release.setattr(schema, "MIGRATIONS", tmp_path / "migrations")
        later_release.setattr(schema, "REVISION", "9999")
        schema.prepare(site.engine)
    with site.engine.connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM later").scalar() == 0
    with pytest.raises(SekishoError, match="newer Sekisho"):
        schema.prepare(site.engine)


def test_an_unusable_database_is_named_without_its_password(make_site):
    pytest.importorskip("psycopg", reason="pip install '.[postgresql]'")
    site = make_site(database=f"postgresql://sekisho:hunter2@127.0.0.1:{free_port()}/none")
    with pytest.raises(SekishoError, match=r"sekisho:\*\*\*@127.0.0.1.*refused") as failure:
        _ = site.engine
    assert "hunter2" not in str(failure.value)

    home = make_site().home
    (home / "sekisho.db").write_bytes(b"not a database" * 100)
    with pytest.raises(SekishoError, match="not a database"):
        _ = Site.open(home).engine
