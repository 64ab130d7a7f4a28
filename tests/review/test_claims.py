import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.collection import TRUTH
from support.postgresql import PostgreSQL

from sekisho.review import decisions, desk, export, loading
from sekisho.review.plan import Plan
from sekisho.review.rows import Columns
from sekisho.store import review_labels, reviews


@pytest.fixture(params=["sqlite", "postgresql"])
def any_site(request, make_site):
    if request.param == "sqlite":
        yield make_site()
        return
    with PostgreSQL() as server:
        yield make_site(database=server.new_database())


def test_reviewers_at_once_never_get_the_same_document(any_site, table, tmp_path):
    site = any_site
    review = loading.create(site, "case", [str(table)], Columns(), Plan(), "test")

    def read(reviewer):
        own, seen = desk.Desk(site, review), []
        while handout := own.current(review, reviewer, decisions.progress(site, review)):
            seen.append(handout.document.id)
            review_labels.decide(site, review.key, reviewer, {handout.document.row: TRUTH[seen[-1]]})
        return seen

    with ThreadPoolExecutor(3) as pool:
        seen = [id for ids in pool.map(read, "abc") for id in ids]
    assert sorted(seen) == sorted(TRUTH)
    assert export.export(site, review, tmp_path / "out", "test").found == sum(TRUTH.values())
    reviews.delete(site, review)
    assert reviews.every(site) == []


def test_an_abandoned_document_goes_to_somebody_else_whose_decision_stands(site, monkeypatch):
    assert review_labels.claim(site, "key", "sato", [5, 6], 1, keep=True) == [5]
    assert review_labels.claim(site, "key", "kato", [5, 6], 1, keep=True) == [6]
    later = time.time() + 60 * site.settings.review.claim_minutes + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert review_labels.claim(site, "key", "kato", [5, 6], 1, keep=True) == [5]
    assert review_labels.decide(site, "key", "kato", {5: True}, overrule=False)
    assert not review_labels.decide(site, "key", "sato", {5: False}, overrule=False)
    assert review_labels.labels(site, "key") == {5: True}
