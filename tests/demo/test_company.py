from datetime import UTC, datetime, timedelta

from sekisho.demo.company import Company, write_mbox
from sekisho.mail.archives import read_archives
from sekisho.mail.reader import read_message

NOW = datetime(2026, 4, 1, tzinfo=UTC)


def test_a_seed_gives_the_same_mail():
    first, again, other = (list(Company(seed, now=NOW).sent_mail(30)) for seed in (1, 1, 2))
    assert first == again != other


def test_the_archive_reads_back_dated_threaded_and_wholly_made_up(tmp_path):
    letters = list(Company(now=NOW).sent_mail(200, days=30))
    entries = read_archives([write_mbox(tmp_path / "sent.mbox", letters)])
    seen, last = set(), NOW - timedelta(days=30)
    for letter, entry in zip(letters, entries, strict=True):
        message = read_message(entry.raw)
        assert (message.subject, message.recipients) == (letter.subject, letter.envelope.recipients)
        assert all(address.endswith(".example") for address in message.recipients)
        assert last <= message.date <= NOW
        assert set(message.references) <= seen
        assert not message.unreadable
        seen.add(message.message_id)
        last = message.date
