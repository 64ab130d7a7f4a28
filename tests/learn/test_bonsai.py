import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sekisho.learn import bonsai
from sekisho.learn.bonsai_bias import SYMBOLS, deal, rewrite, word_symbols
from sekisho.learn.bonsai_patterns import WILDCARD, Strings, best_pattern, first_match


def pack(strings, length=7):
    bounds = np.cumsum([0, *map(len, strings)])
    return Strings.pack(np.array([s for string in strings for s in string], np.int8), bounds, 6, length)


def spell(symbols):
    return "".join(SYMBOLS[symbol] for symbol in symbols)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(st.integers(-1, 2), min_size=1, max_size=16).filter(lambda p: max(p) >= 0), st.integers(0, 999)
)
def test_matching_agrees_with_a_regular_expression(pattern, seed):
    rng = np.random.default_rng(seed)
    strings = [rng.integers(3, size=rng.integers(200)) for _ in range(20)]
    expression = "".join("." if letter == WILDCARD else str(letter) for letter in pattern).strip(".")
    expected = [re.search(expression, "".join(map(str, string))) for string in strings]
    pattern = np.array(pattern, np.int8)
    assert pack(strings, len(pattern)).contain(pattern, np.arange(20)).tolist() == list(map(bool, expected))
    trimmed = pattern[np.argmax(pattern >= 0) :]
    assert [first_match(string, trimmed) for string in strings] == [m and slice(*m.span()) for m in expected]


def test_a_match_is_found_at_every_position_and_never_across_strings():
    pattern = np.array([1, -1, -1, -1, -1, -1, 2], np.int8)
    strings = [[0] * at + [1, 0, 0, 0, 0, 0, 2] for at in range(200)] + [[1, 0, 0], [0, 0, 0, 2], []]
    assert pack(strings).contain(pattern, np.arange(203)).tolist() == [True] * 200 + [False] * 3


def test_the_climb_finds_where_a_wildcard_is_needed():
    strings = pack([[1, middle, 1] for middle in (0, 2)] + [[1, 0, 0], [2, 2, 1], [0, 0, 1], [1, 2, 0]], 3)
    positive = np.arange(6) < 2
    found = best_pattern(strings, np.arange(6), positive, 3, np.array([[1, 1, 1]], np.int8))
    assert found.tolist() == [1, WILDCARD, 1]


def test_no_pattern_is_offered_for_strings_that_are_alike():
    seeds = np.zeros((1, 7), np.int8)
    assert best_pattern(pack([[0] * 9] * 4), np.arange(4), np.arange(4) < 2, 1, seeds) is None


def planted(rng, count):
    """The positive strings hold five symbols in a row that are each 0 or 3; the others at most three."""
    strings = []
    for row in range(count):
        string = rng.choice([1, 2, 4, 5], 60)
        for start, length in ((5, 3), (20, 3), (40, 5 if row % 2 else 3)):
            string[start : start + length] = rng.choice([0, 3], length)
        strings.append(string)
    return pack(strings), np.arange(count) % 2 == 1


@pytest.mark.parametrize("index_size", [2, 6])
def test_the_search_finds_the_indexing_that_a_pattern_needs(index_size):
    rng = np.random.default_rng(1)
    strings, positive = planted(rng, 200)
    trees = [bonsai.search(strings, positive, np.arange(100), index_size, rng) for _ in range(4)]
    tree = max(trees, key=lambda tree: tree.accuracy)
    assert tree.index[0] == tree.index[3]
    assert tree.index.max() < index_size
    new, truth = planted(rng, 100)
    assert ((tree.votes[bonsai.leaves([tree], new)[0]] > 0) == truth).all()
    for node in tree.nodes():
        if not tree.is_leaf(node):
            assert (tree.counts[node] == tree.counts[2 * node + 1] + tree.counts[2 * node + 2]).all()


def test_symbols_follow_the_papers_bounds():
    in_spam = [10, 8, 7, 6, 5, 4, 3, 2, 1, 0]
    spam, ham = np.repeat(np.arange(10), in_spam), np.repeat(np.arange(10), 10 - np.array(in_spam))
    bounds = np.array([0, len(spam), 100])
    assert spell(word_symbols(np.append(spam, ham), bounds, np.array([True, False]), 11)) == "xxyyzzbbaao"


def test_a_larger_class_does_not_tilt_a_word_that_every_example_has():
    assert spell(word_symbols(np.zeros(10, int), np.arange(11), np.arange(10) < 1, 1)) == "z"


def test_an_example_is_rewritten_without_its_own_words():
    positive = np.arange(6) < 3
    words = np.array([[0 if positive[row] else 1, 2, 3 + row] for row in range(6)]).ravel()
    folds = deal(positive, 3, np.random.default_rng(0))
    assert spell(rewrite(words, np.arange(0, 19, 3), positive, folds)) == "xzo" * 3 + "azo" * 3


def test_a_common_word_near_a_bound_does_not_give_the_class_away():
    positive = np.arange(20) < 10
    bounds = np.cumsum([0, *np.where(positive, 2, 3)])  # a bias of just 0.4
    folds = deal(positive, 5, np.random.default_rng(0))
    assert len(set(rewrite(np.zeros(50, int), bounds, positive, folds))) == 1
