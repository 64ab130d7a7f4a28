"""The compiled searches against the same sums written plainly, on seeded random mail."""

import numpy as np
import pytest

from sekisho.detect.record import DAY, Addressee, File, Record
from sekisho.detect.signals import likeness
from sekisho.detect.signals.memory import Memory, Trace
from sekisho.detect.signals.profiles import PROFILE, PROFILED, profiles
from sekisho.detect.signals.reading import read
from sekisho.detect.signals.terms import (
    MOST_WORDS,
    TAG,
    Channel,
    fact,
    file_query,
    message_query,
    remembered_terms,
    term,
)
from sekisho.mail.organizations import Organizations
from sekisho.text.hashes import hash_spaced, hash_words
from sekisho.text.words import spaced, words

ORGANIZATIONS = Organizations(["our.example"])
SENDERS = [f"{name}@our.example" for name in "abc"]
RECIPIENTS = ["kim@x.example", "lee@y.example", "ito@our.example"]


def site(seed, count):
    """Terms that agree in their low bits, so that the hash tables collide."""
    rng = np.random.default_rng(seed)
    vocabulary = rng.permutation(np.add.outer(np.arange(150), likeness.SLOTS * np.arange(20)).ravel())

    def text(size):
        return np.unique(vocabulary[(len(vocabulary) * rng.random(size) ** 3).astype(int)])

    traces = [
        Trace(
            at * DAY / 20,
            rng.choice(SENDERS),
            (Addressee(rng.choice(RECIPIENTS)),),
            text(rng.integers(0, 200)).astype(np.uint32),
        )
        for at in range(count)
    ]
    return traces, Memory.empty().extended(traces, ORGANIZATIONS).indexed().tables, text(120)


@pytest.mark.parametrize(("seed", "count", "cutoff"), [(0, 40, 0), (1, 40, 25), (2, 2600, 2500)])
def test_neighbours_and_profiles_agree_with_plain_sums(seed, count, cutoff):
    traces, t, terms = site(seed, count)
    has = np.array([np.isin(terms, trace.terms) for trace in traces])[:cutoff]
    weights = np.log((cutoff + 2) / (has.sum(0) + 1)) ** 2
    lengths = np.sqrt(t.norms[:cutoff] + 30.0)
    text = has @ weights / lengths / np.sqrt(weights.sum() + 30)
    went = np.array([trace.recipients[0].address for trace in traces])[:cutoff]
    own = np.array([trace.sender == SENDERS[0] for trace in traces])[:cutoff]
    outward = np.flatnonzero(own & (went != RECIPIENTS[2]))[-likeness.SENDERS_EXTERNAL :]
    inward = np.flatnonzero(own & (went == RECIPIENTS[2]))[-likeness.SENDERS_INTERNAL :]
    votes = has @ (weights * (has.sum(0) <= likeness.RARE)) / lengths
    others = [at for at in range(cutoff) if votes[at] and at not in (*outward, *inward)]
    nearest = sorted(others, key=lambda at: -votes[at])[: likeness.NEAREST]

    probe = likeness.survey(t, cutoff, fact(SENDERS[0]), terms, np.full(len(terms), Channel.FRESH, np.int8))
    assert probe.neighbours.tolist() == [*outward, *inward, *nearest]
    assert probe.alike[:-1, Channel.TEXT] == pytest.approx(text[probe.neighbours])

    usual = (has[outward].sum(0) + 30 * (has.sum(0) + 0.5) / (cutoff + 1)) / (len(outward) + 30)
    for address, row in zip(
        RECIPIENTS, profiles(t, probe, np.array([fact(a) for a in RECIPIENTS[:2]])), strict=False
    ):
        found, theirs = dict(zip(PROFILE, row, strict=True)), np.flatnonzero(went == address)
        assert found["count"] == len(theirs)
        if len(last := theirs[-PROFILED:]):
            evidence = np.log(0.5 + 0.5 * (has[last].sum(0) / usual + 1) / (len(last) + 1)).sum()
            expected = text[last].mean(), text[last].max(), evidence / np.sqrt(len(terms) + 3)
            assert (found["mean_text"], found["text"], found["fresh_words"]) == pytest.approx(
                expected, abs=1e-5
            )
        else:
            assert np.isnan(row[1:]).all()


def test_a_profile_does_not_depend_on_the_key_before_it():
    went = [RECIPIENTS[at] for at in (0, 1, 1, 0)] + [RECIPIENTS[at] for at in (0, 1, 0, 1, 1, 0)]
    traces = [
        Trace(at * DAY, SENDERS[0], (Addressee(address),), np.array([at], np.uint32))
        for at, address in enumerate(went)
    ]
    t = Memory.empty().extended(traces, ORGANIZATIONS).indexed().tables
    keys = np.array([fact(name) for name in (*RECIPIENTS[:2], "y.example", "z.example", "x.example")])
    for cutoff in range(len(went) + 1):
        probe = likeness.survey(t, cutoff, fact(SENDERS[0]), np.array([1, 6]), np.ones(2, np.int8))
        alone = [profiles(t, probe, keys[at : at + 1])[0] for at in range(len(keys))]
        np.testing.assert_array_equal(profiles(t, probe, keys), alone)


@pytest.mark.parametrize("seed", range(5))
def test_a_text_hashes_as_its_words_do(seed):
    rng = np.random.default_rng(seed)
    for letters in ("aB1 _-\n\0", "aB \n\0é見積書をＡ。\u3000"):
        for size in range(40):
            text = "".join(letters[at] for at in rng.integers(0, len(letters), size))
            assert hash_spaced(spaced(text)).tolist() == hash_words(words(text)).tolist()


def test_a_query_takes_each_word_once_and_the_senders_own_first():
    fresh, quoted = [f"w{n}" for n in range(170)], [f"w{n}" for n in range(100, 400)]
    body = f"Hi Kim,\n{' '.join(fresh + fresh)}\n> {' '.join(quoted)}"
    reading = read(Record("key", 0, SENDERS[0], (Addressee(RECIPIENTS[0]),), topic="w0 plan", body=body))
    terms, channels = message_query(reading)
    own = ["w0", "plan", "hi", "kim", *fresh[1:147]]
    for channel, expected in (
        (Channel.FRESH, own),
        (Channel.TEXT, quoted[47 : 47 + MOST_WORDS - len(own)]),
        (Channel.GREETING, ["kim"]),
        (Channel.NAMED, [word for word in own[:80] if word != "kim"]),
    ):
        assert terms[channels == channel].tolist() == [term(channel, word) for word in expected]
    assert set(remembered_terms(reading, ORGANIZATIONS)) > set(terms[channels != Channel.NAMED])


def test_a_revised_file_keeps_most_of_its_sketch_and_another_file_none():
    def sketch(text):
        terms, channels = file_query(File("a.txt", text[:9], text), hash_spaced(text))
        assert (terms[channels == Channel.FILE] >= TAG).all()
        return set(terms[channels == Channel.FILE])

    first, other = (" ".join(f"{letter}{n}" for n in range(400)) for letter in "wx")
    assert len(sketch(first)) == len(sketch(f"{first} {first}")) == 25
    assert len(sketch(first) & sketch(first.replace("w20 ", "changed "))) >= 20
    assert not sketch(first) & sketch(other)
