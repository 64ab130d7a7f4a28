import math
import random
from collections import Counter

import numpy as np
import pytest

from sekisho.learn.entropy import Contexts
from sekisho.learn.osb import Bigrams
from sekisho.learn.table import Table
from sekisho.text.hashes import hash_words


def score(view, ours, theirs):
    table = Table(Table.blank(1), 10**7, True)
    for label, texts in enumerate((ours, theirs), 1):
        for text in texts:
            text.learn(table, label)
    return view.odds(table.get(view.features, 1), table.total(1), table.get(view.features, 2), table.total(2))


def bigrams(text):
    return Bigrams.of(hash_words(text.split()))


def test_a_word_pairs_with_the_four_before_it_and_a_pair_counts_once():
    assert Counter(bigrams("a b c d e f").weights.tolist()) == {24: 5, 14: 4, 7: 3, 4: 2}
    assert len(bigrams("a a a a a a a a").features) == 4
    assert not set(bigrams("a b").features) & {*bigrams("b a").features, *bigrams("a x b").features}


def test_osb_follows_the_published_formula_for_balanced_classes():
    ours, theirs = [bigrams("a b")] * 3, [bigrams("a b"), bigrams("c d"), bigrams("c d")]
    local = 0.5 + (2 * 3 * 24 - 4 * 24) / (16 * (4 * 24 + 1))
    assert score(bigrams("a b"), ours, theirs) == pytest.approx(math.log10(local / (1 - local)))


@pytest.mark.parametrize("view", [bigrams, lambda text: Contexts.of(text.encode())])
def test_the_larger_class_has_no_advantage(view):
    ours, theirs = [view("the price of steel")] * 2, [view("the price of flour")]
    assert score(view("the price of steel"), ours, theirs * 200) > 0
    assert score(view("the price of"), ours, theirs * 200) == pytest.approx(0, abs=1e-5)
    assert score(view(""), ours, theirs) == 0


def test_counting_at_byte_ends_gives_the_length_of_a_bit_by_bit_code():
    def steps(text):
        bits = "".join(f"{byte:08b}" for byte in bytes(3) + text)
        return [(bits[at // 8 * 8 - 24 : at], bits[at]) for at in range(24, len(bits))]

    def length(text, learned):
        seen = Counter(steps(learned))
        total = 0.0
        for context, bit in steps(text):
            prior = 32 * 4 / 2 ** (len(context) - 24)  # the background gives any byte 1/64
            before = seen[context, "0"] + seen[context, "1"] + (prior if len(context) > 24 else 32)
            total -= math.log2((seen[context, bit] + prior / 2) / before)
        return total

    rng = random.Random(0)
    text, ours, theirs = (bytes(rng.choices(letters, k=400)) for letters in (b"ab\xe3", b"ab\xe3", b"abcd"))
    expected = (length(text, theirs) - length(text, ours)) / len(text)
    assert score(Contexts.of(text), [Contexts.of(ours)], [Contexts.of(theirs)]) == pytest.approx(
        expected, 1e-4
    )


def test_long_texts_do_not_overflow():
    words = np.arange(30_000, dtype=np.uint64) ** 2
    assert 0.08 < score(Bigrams.of(words), [Bigrams.of(words)], [bigrams("a b")]) < math.log10(9 / 7)
