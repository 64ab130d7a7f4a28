"""The addresses and domains behind the memory's keys, with the display name that each address last had."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.record import Addressee
from sekisho.detect.signals.terms import fact

_CACHED = 50_000


@dataclass(frozen=True, slots=True)
class Directory:
    keys: NDArray[np.int64]  # sorted
    starts: NDArray[np.int64]
    text: NDArray[np.uint8]  # for each entry the address, a line feed and the name
    _found: dict[int, Addressee] = field(default_factory=dict, compare=False)

    @classmethod
    def of(cls, entries: Iterable[Addressee]) -> "Directory":
        lines = {
            fact(entry.address): f"{entry.address}\n{entry.name}".encode(errors="replace")
            for entry in entries
        }
        keys = sorted(lines)
        starts = np.cumsum([0, *(len(lines[key]) for key in keys)], dtype=np.int64)
        return cls(
            np.array(keys, np.int64), starts, np.frombuffer(b"".join(map(lines.__getitem__, keys)), np.uint8)
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Directory":
        return cls(arrays["directory_keys"], arrays["directory_starts"], arrays["directory_text"])

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"directory_keys": self.keys, "directory_starts": self.starts, "directory_text": self.text}

    def __getitem__(self, key: int) -> Addressee:
        """The key must be in the directory."""
        entry = self._found.get(key)
        if entry is None:
            if len(self._found) > _CACHED:
                self._found.clear()
            at = self.keys.searchsorted(key)
            line = self.text.data[self.starts[at] : self.starts[at + 1]]
            address, _, name = str(line, "utf-8").partition("\n")
            entry = self._found[key] = Addressee(address, name)
        return entry

    def several(self, keys: Iterable[int]) -> list[Addressee]:
        return [self._found.get(key) or self[key] for key in keys]

    def domains(self) -> list[str]:
        marks = np.append(0, np.cumsum(self.text == ord("@"), dtype=np.int32))[self.starts]
        return [self[key].address for key in self.keys[np.diff(marks) == 0].tolist()]

    def extended(self, entries: Iterable[Addressee]) -> "Directory":
        """A new entry replaces an old one only if it has a name."""
        entries = list(entries)
        named = Directory.of(entry for entry in entries if entry.name)
        parts = (named, self, Directory.of(entry for entry in entries if not entry.name))
        keys = np.concatenate([part.keys for part in parts])
        starts = np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)]), dtype=np.int64)
        joined = Directory(keys, starts, np.concatenate([part.text for part in parts]))
        return joined._take(np.unique(keys, return_index=True)[1])

    def only(self, keys: NDArray[np.int64]) -> "Directory":
        return self._take(np.flatnonzero(np.isin(self.keys, keys)))

    def _take(self, chosen: NDArray[np.intp]) -> "Directory":
        lengths = np.diff(self.starts)[chosen]
        starts = np.append(0, np.cumsum(lengths))
        positions = np.arange(starts[-1]) + (self.starts[chosen] - starts[:-1]).repeat(lengths)
        return Directory(self.keys[chosen], starts, self.text[positions])
