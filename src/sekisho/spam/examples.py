"""The spam and the wanted mail to learn from, checked before anything is learned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import xxhash

from sekisho.errors import SekishoError
from sekisho.mail.archives import read_archives
from sekisho.mail.limits import Limits
from sekisho.progress import track
from sekisho.spam.text import Text, read_text

MIN_EXAMPLES = 5
MAX_EXAMPLES = 20_000  # of each class


@dataclass(frozen=True, slots=True)
class Examples:
    """Each class is in the order of its digests, so the names and order of the files do not matter."""

    spam: list[Text]
    ham: list[Text]
    left_out: Counter[str]  # by cause


def read_examples(spam: Sequence[str], ham: Sequence[str], limits: Limits) -> Examples:
    for paths, option in ((spam, "--spam"), (ham, "--ham")):
        if not paths:
            raise SekishoError(f"both spam and wanted mail are needed, and {option} PATH is missing")
    left_out: Counter[str] = Counter()
    spam_texts, spam_sources = _read_class("spam", spam, limits, left_out)
    ham_texts, ham_sources = _read_class("wanted mail", ham, limits, left_out)
    if both := sorted((spam_sources[key], ham_sources[key]) for key in spam_sources.keys() & ham_sources):
        more = f" (and {len(both) - 1} more)" if len(both) > 1 else ""
        raise SekishoError(
            f"the same message is in both classes: {both[0][0]} as spam "
            f"and {both[0][1]} as wanted mail{more}; remove it from one"
        )
    return Examples(spam_texts, ham_texts, left_out)


def _read_class(
    name: str, paths: Sequence[str], limits: Limits, left_out: Counter[str]
) -> tuple[list[Text], dict[bytes, str]]:
    texts: dict[bytes, Text] = {}
    sources: dict[bytes, str] = {}
    for entry in track(read_archives(paths, limits=limits), f"Reading {name}"):
        if entry.skip:
            left_out[entry.skip.value] += 1
            continue
        text = read_text(entry.raw)
        # Without the route, so that a copy which came another way is still the same message.
        key = xxhash.xxh3_128_digest(b" ".join((*text.author.split(), *text.body.split())))
        if key in sources:
            left_out["duplicate"] += 1
            continue
        sources[key], texts[key] = entry.source, text
        if len(texts) == 2 * MAX_EXAMPLES:
            texts = _sampled(texts)
    if len(sources) < MIN_EXAMPLES:
        raise SekishoError(
            f"too few examples of {name}: found {len(sources)} in {', '.join(paths)}, "
            f"and at least {MIN_EXAMPLES} different messages are needed"
        )
    if len(sources) > MAX_EXAMPLES:
        left_out[f"beyond {MAX_EXAMPLES:,} of a class"] += len(sources) - MAX_EXAMPLES
    return list(_sampled(texts).values()), sources


def _sampled(texts: dict[bytes, Text]) -> dict[bytes, Text]:
    return dict(sorted(texts.items())[:MAX_EXAMPLES])
