"""Writes files that only their owner can read, and that appear whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sekisho.errors import SekishoError


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """What is written takes the place of `path`, synced, when the block ends without an error."""
    draft = None
    try:
        with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".draft-", delete=False) as file:
            draft = Path(file.name)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise SekishoError(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft:
            draft.unlink(missing_ok=True)
