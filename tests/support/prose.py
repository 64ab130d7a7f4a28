"""Made-up messages for the content model: each topic has words of its own, among words that all share."""

import random
from functools import cache

from sekisho.detect.classifiers.content import Content, Example
from sekisho.text.hashes import hash_words


@cache
def _vocabulary(topic, size):
    letters = random.Random(topic)
    return [
        "".join(letters.choices("abcdefghijklmnopqrstuvwxyz", k=letters.randint(3, 8))) for _ in range(size)
    ]


def text(topic, rng, length=40):
    return " ".join(rng.choices(_vocabulary(topic, 20) + _vocabulary("common", 20), k=length))


def content(topic, rng, length=40):
    written = text(topic, rng, length)
    return Content(hash_words(written.split()), written.encode())


def examples(topics, count, rng):
    """Mail on each topic in turn, sent to the organization of that name; "inside" stays inside."""
    names = [topics[i % len(topics)] for i in range(count)]
    return [Example(content(name, rng), () if name == "inside" else (name,)) for name in names]
