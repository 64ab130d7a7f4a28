"""One installation: its home folder, its settings and its database."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Engine

from sekisho.errors import SekishoError
from sekisho.settings import Settings
from sekisho.settings.loader import load_settings, validate_settings
from sekisho.settings.template import commented_settings
from sekisho.store.database import connect
from sekisho.store.files import private_file
from sekisho.store.lookups import Lookups
from sekisho.store.schema import prepare

SETTINGS_FILE = "sekisho.yaml"
DATABASE_FILE = "sekisho.db"
MOVED_FILE = "sekisho.db.moved"


def find_home(home: Path | None = None) -> Path:
    if chosen := home or os.environ.get("SEKISHO_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("sekisho")


def make_home(home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    if not any(home.iterdir()):  # a folder that is in use for other things is not ours to close
        home.chmod(0o700)


class Site:
    """May be shared by threads and sent to other processes; each process makes its own connections."""

    def __init__(self, home: Path, settings: Settings, config: Path | None = None) -> None:
        self.home = home
        self.settings = settings
        self.config = config or home / SETTINGS_FILE
        self._connections: dict[int, Lookups] = {}
        self._connecting = threading.Lock()

    @classmethod
    def open(cls, home: Path | None = None, config: Path | None = None) -> Self:
        home = find_home(home)
        config = config.absolute() if config else home / SETTINGS_FILE
        return cls(home, load_settings(config), config)

    @classmethod
    def create(
        cls, home: Path | None, domains: Iterable[str], config: Path | None = None, **settings: Any
    ) -> Self:
        """Writes a commented configuration in which `domains` and `settings` are set."""
        home = find_home(home)
        config = config or home / SETTINGS_FILE
        if config.exists():
            raise SekishoError(f"{config} already exists; edit it, or choose another folder with --home")
        values = {"domains": list(domains), **settings}
        values["domains"] = list(dict.fromkeys(validate_settings(values, "init").domains))
        make_home(home)
        with private_file(config) as file:
            file.write(commented_settings(values).encode())
        return cls.open(home, config)

    @property
    def engine(self) -> Engine:
        return self.lookups.engine

    @property
    def lookups(self) -> Lookups:
        process = os.getpid()
        if process not in self._connections:
            with self._connecting:
                if process not in self._connections:
                    self._connections[process] = Lookups(self._connect())
        return self._connections[process]

    def folder(self, name: str = "") -> Path:
        """A private folder in the home, made if it is missing."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (self.home / name).mkdir(mode=0o700, exist_ok=True)
        return self.home / name

    def close(self) -> None:
        if lookups := self._connections.pop(os.getpid(), None):
            lookups.close()
            lookups.engine.dispose()

    def __reduce__(self) -> tuple[type[Self], tuple[Path, Settings, Path]]:
        return type(self), (self.home, self.settings, self.config)

    def _connect(self) -> Engine:
        if not self.settings.database and (self.home / MOVED_FILE).exists():
            raise SekishoError(f"this site has moved to PostgreSQL; set `database` in {self.config}")
        try:
            engine = connect(self.settings.database or self.folder() / DATABASE_FILE)
        except OSError as error:
            raise SekishoError(f"cannot use the home folder {self.home}: {error.strerror}") from None
        prepare(engine)
        return engine
