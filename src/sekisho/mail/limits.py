"""How much one message may cost."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from sekisho.settings import Settings

MB = 1 << 20


@dataclass(frozen=True, slots=True)
class Limits:
    message_bytes: int = 100 * MB
    parts: int = 1000  # MIME parts and the members of containers, together
    depth: int = 10  # containers and attached messages within one another
    expanded_bytes: int = 200 * MB  # everything decompressed
    seconds: float = 10.0  # CPU time in this process and the child together

    @property
    def too_large(self) -> str:
        return f"larger than {self.message_bytes // MB} MiB"

    @classmethod
    def of_site(cls, settings: "Settings") -> Self:
        chosen = settings.reading
        return cls(
            chosen.message_mb * MB, chosen.parts, chosen.depth, chosen.expanded_mb * MB, chosen.seconds
        )


DEFAULT_LIMITS = Limits()
