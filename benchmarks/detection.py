"""What each family of signals adds to the default detector, and how results grow with the archive."""

import re
from datetime import UTC, datetime

import numpy as np

from benchmarks import harness
from sekisho.detect import combiner
from sekisho.detect.evaluate.outcomes import REAL as REAL_MAIL
from sekisho.detect.evaluate.outcomes import Outcomes
from sekisho.detect.evaluate.schedule import Schedule
from sekisho.detect.evaluate.trial import trial
from sekisho.detect.model import Model
from sekisho.detect.record import DAY, Record
from sekisho.detect.signals.columns import FITTED, SIGNALS
from sekisho.detect.train.examples import Letter
from sekisho.detect.train.importing import read_records
from sekisho.detect.train.learning import Mail, advance
from sekisho.detect.train.lessons import REAL, Lessons
from sekisho.detect.train.pool import Pool
from sekisho.detect.train.slips import KINDS
from sekisho.learn import boosting
from sekisho.mail.organizations import Organizations
from sekisho.settings import Settings

# In the order added. A signal belongs to the last family whose pattern it matches; the first takes the rest.
FAMILIES = {
    "f_0 and the f_i": r"cascade_",
    "Who writes to whom": r"sender_|_count|_idle|_age$|_lately|(pair|recent)_share|consumer",
    "Likeness to earlier mail": r"_text$|_words|_vote$|_lift|_fresh$"
    r"|covered|subject|manner|length|lead_|^rank",
    "Who is addressed together": r"field|listed|outsiders$|organizations|in_to|same_|_with_"
    r"|overlap|alone|mixes|copies|follows|open_|fellows|list_|bridged|circle_|others_known|missing_(vote|kind)",
    "Hearsay": r"heard_|mentioned|writers|_copied_in$|teammates",
    "Thread and quoted headers": r"thread|reply|forward|author|audience|place|_quoted|absent",
    "Greeting and names": r"greet|name|company_in|^kin|spelled|^tie|with_tie|opening",
    "Look-alike addresses": r"twin_|near_|missing_prefix",
}
TRIED_FROM = datetime(2000, 11, 6, tzinfo=UTC).timestamp()
HEADER = ("Caught at 1% false holds", "At 5%")


def shares(outcomes: Outcomes) -> list[str]:
    return [f"{outcomes.share(None, false_holds):.0%}" for false_holds in (0.01, 0.05)]


def family_of(signal: str) -> int:
    if signal.startswith("cascade_"):
        return 0
    return max((at for at, pattern in enumerate(FAMILIES.values()) if re.search(pattern, signal)), default=2)


def outcomes_of(lessons: Lessons, scores: np.ndarray) -> Outcomes:
    real = combiner.highest_by_message(scores, lessons.messages, lessons.kinds == REAL)
    wrong = lessons.kinds >= 0
    kinds = np.concatenate([np.full(len(real), REAL_MAIL), np.array(KINDS)[lessons.kinds[wrong]]])
    return Outcomes(kinds, np.concatenate([real, scores[wrong]]), np.zeros(len(kinds), bool))


def families(records: list[Record], settings: Settings) -> None:
    is_internal = Organizations.of_site(settings).is_internal
    external = np.array([not all(map(is_internal, record.addresses)) for record in records])
    letters = [Letter([record.encode()]) for record in records]
    mail = Mail.of(np.array([record.date for record in records]), external, letters)
    lessons = advance(Model.empty(settings), mail, settings, Pool()).lessons
    real = lessons.real_messages()
    is_later = lessons.messages >= real[len(real) * 6 // 10]
    older, later = lessons.where(~is_later), lessons.where(is_later)
    rows = []
    for last, name in enumerate(FAMILIES):
        columns = [at for at in FITTED if family_of(SIGNALS[at]) <= last]
        trees = boosting.fit(
            older.rows, older.kinds >= 0, combiner.row_weights(older), columns, combiner.ROUNDS
        )
        rows.append([f"+ {name}" if last else name, *shares(outcomes_of(later, trees.scores(later.rows)))])
    harness.table(f"Tried on {len(later.real_messages()):,} later messages", ("Signals", *HEADER), rows)


def growth(records: list[Record], settings: Settings, weeks: int) -> None:
    rows = []
    for months in (1, 3, 12):
        kept = [record for record in records if record.date >= TRIED_FROM - months * 30 * DAY]
        found = trial(kept, settings, Schedule(TRIED_FROM, 7, weeks)).detectors["combined"]
        archive = sum(record.date < TRIED_FROM for record in kept)
        held = f"{found.share(None):.0%} / {found.share(REAL_MAIL):.1%}"
        rows.append([months, f"{archive:,}", *shares(found), held])
    header = ("Months of archive", "Messages", *HEADER, "As set: caught / real mail held")
    harness.table(f"The next {weeks} weeks: {found.count(REAL_MAIL):,} real messages", header, rows)


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    settings = Settings(domains=harness.ENRON_DOMAINS)
    records, _ = read_records([str(options.data / harness.ENRON)], settings)
    families(records[-3000:] if options.quick else records, settings)
    growth(records, settings, 1 if options.quick else 6)


if __name__ == "__main__":
    main()
