from collections import Counter

import numpy as np

from sekisho.learn.table import Table, tally


def features(values):
    return np.array(values, np.uint64)


def test_counts_agree_with_a_dictionary_while_the_table_grows():
    rng, table, expected = np.random.default_rng(0), Table(Table.blank(1), 10**8, True), Counter()
    first_size = len(table.rows)
    for _ in range(120):
        batch, label = features(rng.integers(0, 9000, 400)), int(rng.integers(1, 6))
        table.add(batch, label)
        expected.update((label, feature) for feature in batch.tolist())
    assert len(table.rows) > first_size
    for label in range(1, 7):
        assert table.get(features(range(9000)), label).tolist() == [expected[label, f] for f in range(9000)]


def test_a_full_table_forgets_the_rare_and_keeps_the_frequent_and_the_new():
    table, frequent = Table(Table.blank(1), 500_000, True), features(range(100))
    for step in range(1, 600):
        rare = features(range(step * 1000, step * 1000 + 900))
        table.add(frequent, 1)
        table.add_total(1, 1)
        table.add(rare, 1)
    assert table.rows.nbytes <= 500_000
    assert table.get(rare, 1).all()
    assert not table.get(features(range(1000, 1900)), 1).any()
    # A feature of every message still is one: counts and sizes fade together.
    assert set(table.get(frequent, 1).tolist()) == {table.total(1)}


def test_a_lowered_limit_shrinks_the_table_when_it_next_fills():
    table = Table(Table.blank(1), 10**8, True)
    table.add(features(range(100_000)), 1)
    smaller = Table(table.rows, 400_000, True)
    for step in range(100):
        smaller.add(features(range(step * 1000, step * 1000 + 1000)), 2)
    assert smaller.rows.nbytes <= 400_000 < table.rows.nbytes


def test_tally():
    firsts, counts = tally(features([7, 0, 7, 3, 0, 7]))
    assert (firsts.tolist(), counts.tolist()) == ([0, 1, 3], [3, 2, 1])
    assert len(tally(features([]))[0]) == 0
