"""Recording decisions, drawing the validation sample, and saying how far a review is. Quick to import."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from sekisho.errors import SekishoError
from sekisho.review.recall import Recall, estimate_recall, sample_size
from sekisho.store import review_labels, reviews
from sekisho.store.review_labels import Sample
from sekisho.store.reviews import Review
from sekisho.store.site import Site
from sekisho.text.safe import storable


@dataclass(frozen=True, slots=True)
class Progress:
    size: int
    labels: dict[int, bool]  # people's only, in the order of reading
    sample: Sample | None

    @property
    def read(self) -> int:
        return len(self.labels)

    @property
    def found(self) -> int:
        return sum(self.labels.values())

    @property
    def sample_unread(self) -> list[int]:
        return [row for row in self.sample.rows if row not in self.labels] if self.sample else []

    @property
    def recall(self) -> Recall | None:
        if self.read == self.size and self.found:
            return Recall(1.0, 1.0, 1.0, 0.0, 0)
        if self.sample is None:
            return None
        return estimate_recall(self.size, self.labels, self.sample.read_before, self.sample.rows)


def progress(site: Site, review: Review) -> Progress:
    labels = review_labels.labels(site, review.key)
    return Progress(review.size, labels, review_labels.latest_sample(site, review.key))


def label(
    site: Site, review: Review, reviewer: str, relevant: Sequence[str], irrelevant: Sequence[str]
) -> int:
    """Records all the decisions or none, and returns how many documents they concern."""
    said = [(storable(id.strip()), ids is relevant) for ids in (relevant, irrelevant) for id in ids]
    rows = reviews.rows_of(site, review, [id for id, _ in said])
    labels: dict[int, bool] = {}
    for id, is_relevant in said:
        if labels.setdefault(rows[id], is_relevant) != is_relevant:
            raise SekishoError(
                f"{id}, or a duplicate of it, is given as both relevant and irrelevant; nothing was changed"
            )
    review_labels.decide(site, review.key, reviewer, labels)
    return len(labels)


def suggested_sample_size(site: Site, state: Progress) -> int:
    return sample_size(state.found, state.size - state.read, site.settings.review.target_recall)


def cancel_sample(site: Site, review: Review) -> None:
    """Decisions already made in it stand."""
    state = progress(site, review)
    if state.sample is None or not state.sample_unread:
        raise SekishoError("no sample is being read")
    review_labels.cancel_sample(site, review.key, state.sample.number)


def draw_sample(site: Site, review: Review, size: int | None = None) -> int:
    """Nobody can choose the seed, so nobody can choose the sample. Returns its size."""
    state = progress(site, review)
    if state.sample_unread:
        raise SekishoError(
            f"{len(state.sample_unread)} documents of the sample are unread; read them first, or cancel it"
        )
    unread = [row for row in range(review.size) if row not in state.labels]
    if not unread:
        raise SekishoError("every document has been read, so there is nothing to estimate")
    if size is None and not state.found:
        raise SekishoError("nothing relevant has been found yet; read on, or give the sample's --size")
    rows = secrets.SystemRandom().sample(unread, min(size or suggested_sample_size(site, state), len(unread)))
    review_labels.add_sample(site, review.key, rows, list(state.labels))
    return len(rows)
