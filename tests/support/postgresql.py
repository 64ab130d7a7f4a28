"""A private PostgreSQL server on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.sink import free_port


class PostgreSQL:
    """Use as `with PostgreSQL() as server`."""

    def __init__(self):
        found = [*Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), *filter(None, [shutil.which("pg_ctl")])]
        if not found:
            pytest.skip("PostgreSQL is missing: apt-get install postgresql")
        self._psycopg = pytest.importorskip("psycopg", reason="pip install '.[postgresql]'")
        self._pg_ctl = found[0]
        self._user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        self._numbers = itertools.count()
        self.port = free_port()

    def __enter__(self):
        # pytest's own temporary folders are closed to other users.
        self._folder = Path(tempfile.mkdtemp(prefix="sekisho-postgresql-"))
        if self._user:
            shutil.chown(self._folder, self._user)
        self._control("initdb", "-o", "--auth=trust --username=sekisho --encoding=UTF8 --no-locale --no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} -k '' -c fsync=off -c shared_buffers=32MB"
        self._control("start", "--timeout=120", "-l", self._folder / "log", "-o", options)

    def stop(self):
        """As in a crash: no checkpoint, and every client is cut off."""
        self._control("stop", "--timeout=120", "--mode=immediate")

    def new_database(self):
        name = f"site{next(self._numbers)}"
        with self._psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://sekisho@127.0.0.1:{self.port}/{name}"

    def _control(self, *arguments):
        command = [self._pg_ctl, "-D", self._folder / "data", *arguments]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
