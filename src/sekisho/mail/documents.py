"""Reading files, and the files inside them, within one budget."""

import mimetypes
from dataclasses import astuple
from typing import Any

import xxhash

from sekisho.errors import SekishoError
from sekisho.mail.formats.kinds import is_light, reader_for
from sekisho.mail.formats.pieces import Blocked, Budget, Member, Reader
from sekisho.mail.isolation import as_blocked, isolated
from sekisho.mail.limits import DEFAULT_LIMITS, Limits
from sekisho.mail.message import Attachment, Obstacle, Unreadable

MOST_CHARACTERS = 32_000_000  # of all the files of one message
_TOO_MUCH_TEXT = f"more than {MOST_CHARACTERS:,} characters"
_MOST_NAME = 1000


def read_document(
    name: str, data: bytes, limits: Limits = DEFAULT_LIMITS
) -> tuple[tuple[Attachment, ...], tuple[Unreadable, ...]]:
    """The file itself, followed by the files inside it, and what could not be inspected."""
    inspection = Inspection(Budget(limits))
    inspection.add(Member(name, data))
    return tuple(inspection.attachments), tuple(inspection.unreadable)


class Inspection:
    """Collects what the files of one message hold."""

    def __init__(self, budget: Budget, in_child: bool = False) -> None:
        self.budget = budget
        self.attachments: list[Attachment] = []
        self.unreadable: list[Unreadable] = []
        self._in_child = in_child

    def report(self, name: str, blocked: Blocked) -> None:
        """A limit is named once, though every file after it may run into it too."""
        same = (each for each in self.unreadable if each.detail == blocked.detail)
        if not any(each.name == name or each.obstacle is Obstacle.LIMIT for each in same):
            self.unreadable.append(Unreadable(name, blocked.obstacle, blocked.detail))

    def add(self, file: Member, depth: int = 0) -> None:
        place = len(self.attachments)
        text = self.text_of(file, depth)
        media_type = file.media_type or mimetypes.types_map.get(f".{file.name.rpartition('.')[2].lower()}")
        digest = xxhash.xxh3_128_hexdigest(file.data)
        self.attachments.insert(
            place,
            Attachment(
                file.name, media_type or "application/octet-stream", len(file.data), digest, text, file.inline
            ),
        )

    def text_of(self, file: Member, depth: int = 0) -> str:
        """The file's own text, as far as it can be read. The files inside it are added."""
        texts: list[str] = []
        try:
            if depth > self.budget.limits.depth:
                raise Blocked(Obstacle.LIMIT, f"files nested more than {self.budget.limits.depth} deep")
            if self.budget.characters >= MOST_CHARACTERS:
                raise Blocked(Obstacle.LIMIT, _TOO_MUCH_TEXT)
            if reader := reader_for(file):
                if not self._in_child and not is_light(reader, file):
                    return self._read_in_child(file, depth)
                self._read(reader, file, depth, texts)
        except SekishoError:
            raise  # our own passing failure, not the file's
        except Exception as error:
            self.report(file.name, as_blocked(error))
        return "\n".join(texts).replace("\r\n", "\n").replace("\0", "")

    def _read(self, reader: Reader, file: Member, depth: int, texts: list[str]) -> None:
        for piece in reader(file, self.budget):
            if isinstance(piece, Blocked):
                self.report(file.name, piece)
            elif isinstance(piece, Member):
                name = f"{file.name[:_MOST_NAME]}/{piece.name[:_MOST_NAME]}"
                self.add(Member(name, piece.data, piece.media_type, piece.charset, piece.inline), depth + 1)
            elif piece:
                room = MOST_CHARACTERS - self.budget.characters
                texts.append(piece[:room])
                self.budget.characters += len(texts[-1])
                if len(piece) > room:
                    raise Blocked(Obstacle.LIMIT, _TOO_MUCH_TEXT)

    def _read_in_child(self, file: Member, depth: int) -> str:
        budget = self.budget
        seconds = budget.seconds_left()
        spent = (budget.parts, budget.expanded, budget.characters)
        labels = (file.name, file.media_type, file.charset)
        try:
            answer, text = isolated(
                _inspect, file.data, labels, depth, astuple(budget.limits), spent, seconds=seconds
            )
        except Blocked as failure:
            # A message must not cost a fresh child for each of a thousand files.
            budget.seconds_elsewhere += budget.limits.seconds / (
                1 if failure.obstacle is Obstacle.LIMIT else 3
            )
            raise
        attachments, unreadable, (budget.parts, budget.expanded, budget.characters), seconds = answer
        budget.seconds_elsewhere += seconds
        self.attachments += [Attachment(*each) for each in attachments]
        self.unreadable += [
            Unreadable(name, Obstacle(obstacle), detail) for name, obstacle, detail in unreadable
        ]
        return text.decode(errors="surrogatepass")


def _inspect(
    data: bytes, labels: list[str], depth: int, limits: list[Any], spent: list[int]
) -> tuple[Any, bytes]:
    """The child's side of `Inspection._read_in_child`."""
    name, media_type, charset = labels
    budget = Budget(Limits(*limits), *spent)
    inspection = Inspection(budget, in_child=True)
    text = inspection.text_of(Member(name, data, media_type, charset), depth)
    found = (
        [astuple(each) for each in inspection.attachments],
        [astuple(each) for each in inspection.unreadable],
    )
    answer = (*found, (budget.parts, budget.expanded, budget.characters), budget.seconds_used())
    return answer, text.encode(errors="surrogatepass")  # it may be long, and JSON is slow
