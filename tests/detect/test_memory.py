"""Seeded properties of the index, the trees, the memory and the cycles."""

import time
from dataclasses import replace

import numpy as np
import pytest
import xgboost
from support.sent_mail import DOMAIN, note, usual_mail

from sekisho.detect.model import Model
from sekisho.detect.record import DAY, Addressee, Record, condense, record_of
from sekisho.detect.signals import memory
from sekisho.detect.signals.directory import Directory
from sekisho.detect.signals.enclosures import owners
from sekisho.detect.signals.memory import Memory, Trace, pair
from sekisho.detect.signals.terms import fact
from sekisho.detect.train import cycles
from sekisho.detect.train.examples import Letter, prepare
from sekisho.detect.train.learning import Mail, advance
from sekisho.detect.train.pool import Pool
from sekisho.learn import boosting
from sekisho.learn.postings import DOCUMENT_MASK, KEY_MASK, causal_norms, invert, span, spans
from sekisho.mail.envelope import Direction
from sekisho.mail.organizations import Organizations
from sekisho.mail.reader import read_message
from sekisho.text.keywords import Keywords

ORGANIZATIONS = Organizations([DOMAIN])


def records_of(letters):
    return [condense(letter.envelope, read_message(letter.raw)) for letter in letters]


def memory_of(records):
    traces = [prepare(record, ORGANIZATIONS, Keywords([])).trace for record in records]
    return Memory.empty().extended(traces, ORGANIZATIONS).indexed()


@pytest.mark.parametrize("seed", range(5))
def test_postings_agree_with_brute_force(seed):
    rng = np.random.default_rng(seed)
    keys, documents = rng.choice([0, 1, 2, 7, 900, KEY_MASK], 300), rng.integers(0, 60, 300)
    postings = invert(keys, documents)
    postings.flags.writeable = False
    for key in (0, 1, 2, 3, 7, 900, KEY_MASK):
        for cutoff in range(62):
            start, end = span(postings, key, cutoff)
            expected = sorted(set(documents[(keys == key) & (documents < cutoff)]))
            assert (postings[start:end] & DOCUMENT_MASK).tolist() == expected
            assert np.array(spans(postings, np.array([5, key]), cutoff))[:, 1].tolist() == [start, end]
    holders = {key: set(documents[keys == key]) for key in (0, 1, 2, 7)}
    norms = [
        sum(np.log((n + 2) / (sum(m < n for m in have) + 1)) ** 2 for have in holders.values() if n in have)
        for n in range(60)
    ]
    assert causal_norms(postings.copy(), 60, 900) == pytest.approx(norms, rel=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_exported_trees_score_every_row_as_xgboost_does(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    rows = np.column_stack([rng.normal(size=(600, 4)), rng.integers(0, 3, 600), np.ones(600)]).astype("f4")
    rows[rng.random(rows.shape) < [0.2, 0, 0.5, 0, 0.1, 0]] = np.nan
    labels = (np.nan_to_num(rows[:, 0], nan=1) + rows[:, 1] * np.isnan(rows[:, 2])) > rng.normal(size=600)
    train, expected = xgboost.train, []

    def watched(options, data, rounds):
        model = train(options, data, rounds)
        expected.append(model.predict(data, output_margin=True))
        return model

    monkeypatch.setattr(xgboost, "train", watched)
    scores = boosting.fit(rows, labels, rng.uniform(0.5, 2, 600), range(rows.shape[1]), 40).scores(rows)
    assert np.ptp(scores - expected[-1]) < 1e-4
    assert scores[labels].mean() > scores[~labels].mean() + 1


def test_a_training_row_is_the_same_whatever_came_after_it(site):
    # Later mail brings a new domain one slip from an old one, and a new name for an old address.
    future = [note("sato", "Renamed Person <kato@aoba-foods.example>, kato@aoba-food.example")]
    records = records_of(usual_mail(240, seed=3) + future)
    dates, external = np.array([record.date for record in records]), np.ones(len(records), bool)
    letters = [Letter([record.encode()]) for record in records]
    cut = cycles.plan(dates, external, 0)[-3].end
    then, later = (
        advance(
            Model.empty(site.settings),
            Mail.of(dates[:end], external[:end], letters[:end]),
            site.settings,
            Pool(),
        ).lessons
        for end in (cut, len(records))
    )
    assert 300 < len(then.rows) < len(later.rows)
    for one, other in zip(then, later.where(later.messages < cut), strict=True):
        np.testing.assert_array_equal(one, other)


def test_learning_in_steps_gives_the_memory_of_learning_at_once():
    records = records_of(usual_mail(90))
    traces = [prepare(record, ORGANIZATIONS, Keywords([])).trace for record in records[40:]]
    stepped = memory_of(records[:40]).extended([], ORGANIZATIONS).extended(traces, ORGANIZATIONS).indexed()
    for name, array in memory_of(records).arrays().items():
        np.testing.assert_array_equal(stepped.arrays()[name], array, strict=True)


@pytest.mark.parametrize("seed", range(3))
def test_pruning_keeps_to_the_limits_and_spares_a_rare_correspondence(seed, monkeypatch):
    monkeypatch.setattr(memory, "MOST_MESSAGES", 120)
    monkeypatch.setattr(memory, "MOST_TEXTS", 40)
    rng, sender = np.random.default_rng(seed), f"sato@{DOMAIN}"
    busy = [Addressee(address) for address in ("a@busy.example", "b@busy.example", f"ito@{DOMAIN}")]
    audiences = [(Addressee("kim@rare.example"),)]
    audiences += [tuple(busy[at] for at in rng.permutation(3)[: rng.integers(1, 4)]) for _ in range(500)]
    traces = [
        Trace(number * DAY / 10, sender, audience, np.full(rng.integers(1, 5), number, np.uint32))
        for number, audience in enumerate(audiences)
    ]
    pruned = Memory.empty().extended(traces, ORGANIZATIONS).pruned().indexed()
    t = pruned.tables
    assert (len(pruned), np.count_nonzero(np.diff(t.term_starts))) == (120, 40)
    assert pruned.count(pair(fact(sender), fact("kim@rare.example")), 120) == pruned.count(0, 120) == 1
    assert pruned.pruned() is pruned
    for at, day in enumerate(t.days):
        trace = traces[round(day * 10)]
        assert t.terms[t.term_starts[at] : t.term_starts[at + 1]].tolist() in ([], trace.terms.tolist())
        keys = t.addresses[t.recipient_starts[at] : t.recipient_starts[at + 1]].tolist()
        assert {pruned.directory[key] for key in keys} == set(trace.recipients)


def test_a_word_belongs_to_the_organization_that_nearly_all_its_mail_went_to():
    a, b, inside = "kim@a.example", "lee@b.example", f"ito@{DOMAIN}"
    went = {1: [a] * 90 + [b] + [inside] * 50, 2: [a] * 40 + [b] * 40, 3: [inside] * 9, 4: [b], 5: []}
    traces = [
        Trace(0, inside, (Addressee(address),), np.array([term], np.uint32))
        for term, addresses in went.items()
        for address in addresses
    ]
    tables = Memory.empty().extended(traces, ORGANIZATIONS).indexed().tables
    found, claims = owners(tables, len(traces), np.array(list(went)))
    assert found[[0, 2, 3]].tolist() == [fact("a.example"), 0, fact("b.example")]
    assert min(claims[0], claims[2]) > 0.5 > claims[3] > claims[1] == claims[4] == 0


def test_the_directory_keeps_a_name_until_another_replaces_it():
    known = Directory.of([Addressee("a@x.example", "加藤"), Addressee("b@x.example", "Old")])
    later = known.extended(
        [Addressee("a@x.example"), Addressee("b@x.example", "New"), Addressee("x.example")]
    )
    assert [later[fact(f"{name}@x.example")].name for name in "ab"] == ["加藤", "New"]
    assert later.domains() == ["x.example"]


@pytest.mark.parametrize("days", [0, 1, 30, 3000])
@pytest.mark.parametrize("count", [1, 30, 40_000])
def test_cycles_cover_the_mail_once_and_bound_the_study(count, days):
    rng = np.random.default_rng(count + days)
    external = rng.random(count) < 0.5
    planned = cycles.plan(np.sort(rng.uniform(0, days * DAY, count)), external, 0)
    assert [0, *(cycle.end for cycle in planned)] == [*(cycle.start for cycle in planned), count]
    assert all(cycle.quota <= external[cycle.start : cycle.end].sum() for cycle in planned)
    assert planned[0].quota == 0
    assert min(count // 30, 1) <= sum(cycle.quota for cycle in planned) <= cycles.MOST_STUDIED


def test_passing_mail_is_learned_as_of_now_unless_it_is_inbound_or_automatic():
    letter, began = note("sato", "kim@a.example", days_ago=400), time.time()
    message = read_message(letter.raw)
    assert record_of(letter.envelope, message).date >= began
    assert record_of(replace(letter.envelope, direction=Direction.INBOUND), message) is None
    assert record_of(letter.envelope, replace(message, automatic=True)) is None


def test_a_record_survives_storage():
    (record,) = records_of([note("sato", "加藤 <kato@a.example>", "見積", files=[("見積.txt", "単価")])])
    odd = replace(record, body="\ud800\0", references=("<a@b>",))
    assert Record.decode(odd.encode()) == odd
