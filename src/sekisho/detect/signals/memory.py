"""What the model remembers of each sent message: its terms, its sender and its recipients.

Messages are numbered in the order learned, and every look-up takes a `cutoff` number. So one memory
serves both live mail and training rows, which may see only mail older than themselves.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sekisho.detect.record import DAY, Addressee
from sekisho.detect.signals.directory import Directory
from sekisho.detect.signals.terms import FACT, TAG, fact
from sekisho.jit import jit, read_only
from sekisho.learn.postings import causal_norms, invert, span
from sekisho.mail.organizations import INTERNAL, Organizations, registered_domain

MOST_MESSAGES = 1_500_000
MOST_TEXTS = 200_000  # beyond these, only who wrote to whom is remembered
DAYS_PER_RANK = 10
# Paired with a sender, each finds one kind of that sender's mail. PRIVATE is mail to consumer addresses.
OUTWARD, INWARD, PRIVATE, BUSINESS, FIRST_CONTACTS = range(1, 6)


class Tables(NamedTuple):
    days: NDArray[np.float64]
    senders: NDArray[np.int64]
    term_starts: NDArray[np.int64]
    terms: NDArray[np.uint32]
    recipient_starts: NDArray[np.int64]
    addresses: NDArray[np.int64]
    organizations: NDArray[np.int64]  # 0 for a colleague; these come last within a message
    postings: NDArray[np.int64]
    norms: NDArray[np.float32]


_TYPES = (np.float64, np.int64, np.int64, np.uint32, np.int64, np.int64, np.int64, np.int64, np.float32)


class Trace(NamedTuple):
    """One message, ready to be remembered."""

    date: float
    sender: str
    recipients: tuple[Addressee, ...]
    terms: NDArray[np.uint32]


@jit
def pair(sender: Any, other: Any) -> Any:
    """The key of a sender together with an address or organization. Takes numbers or arrays."""
    return (sender + 3 * other) % FACT + FACT


def organization_key(organization: str) -> int:
    return 0 if organization == INTERNAL else fact(organization)


@dataclass(frozen=True, slots=True)
class Memory:
    tables: Tables
    directory: Directory

    @classmethod
    def empty(cls) -> "Memory":
        arrays = [
            np.zeros(int("starts" in name), kind) for name, kind in zip(Tables._fields, _TYPES, strict=True)
        ]
        return cls(_frozen(arrays), Directory.of([]))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> "Memory":
        return cls(_frozen([arrays[name] for name in Tables._fields]), Directory.from_arrays(arrays))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self.tables._asdict() | self.directory.arrays()

    def __len__(self) -> int:
        return len(self.tables.days)

    def count(self, key: int, cutoff: int) -> int:
        start, end = span(self.tables.postings, key, cutoff)
        return end - start

    def extended(self, traces: Sequence[Trace], organizations: Organizations) -> "Memory":
        """This memory and the new messages. It can be searched once it is `indexed`."""
        old = self.tables
        entries = {entry.address: entry for trace in traces for entry in trace.recipients if entry.name}
        entries = {entry.address: entry for trace in traces for entry in trace.recipients} | entries
        keys = {a: (fact(a), organization_key(organizations.of(a))) for a in entries}
        listed = [
            found
            for trace in traces
            for found in sorted((keys[entry.address] for entry in trace.recipients), key=lambda k: not k[1])
        ]
        added = np.array(listed, np.int64).reshape(-1, 2)
        tables = old._replace(
            days=np.append(old.days, [trace.date / DAY for trace in traces]),
            senders=np.append(old.senders, np.array([fact(trace.sender) for trace in traces], np.int64)),
            term_starts=_more_starts(old.term_starts, [len(trace.terms) for trace in traces]),
            terms=np.concatenate([old.terms, *(trace.terms for trace in traces)]),
            recipient_starts=_more_starts(old.recipient_starts, [len(trace.recipients) for trace in traces]),
            addresses=np.append(old.addresses, added[:, 0]),
            organizations=np.append(old.organizations, added[:, 1]),
        )
        domains = {registered_domain(address.rpartition("@")[2]) for address in entries}
        return Memory(tables, self.directory.extended([*entries.values(), *map(Addressee, domains)]))

    def indexed(self) -> "Memory":
        t = self.tables
        numbers = np.arange(len(self), dtype=np.int32)
        outside = t.organizations != 0
        sent = numbers.repeat(np.diff(t.recipient_starts))
        pairs = pair(t.senders[sent], t.addresses)
        outward, addresses, organizations = sent[outside], t.addresses[outside], t.organizations[outside]
        senders = t.senders[outward]
        firsts = outward[np.unique(pairs[outside], return_index=True)[1]]
        facts = [
            (pairs, sent),
            (addresses, outward),
            (organizations, outward),
            (pair(senders, organizations), outward),
            (pair(senders, np.where(addresses == organizations, PRIVATE, BUSINESS)), outward),
            (pair(t.senders, np.where(outside[t.recipient_starts[:-1]], OUTWARD, INWARD)), numbers),
            (pair(t.senders[firsts], FIRST_CONTACTS), firsts),
        ]
        postings = np.concatenate(
            [
                invert(t.terms, numbers.repeat(np.diff(t.term_starts))),
                invert(*map(np.concatenate, zip(*facts, strict=True))),
            ]
        )
        return replace(
            self, tables=_frozen(t._replace(postings=postings, norms=causal_norms(postings, len(self), TAG)))
        )

    def pruned(self) -> "Memory":
        """Within the limits, so that a busy correspondence does not push out a rare one."""
        t = self.tables
        lengths, listed = np.diff(t.term_starts), np.diff(t.recipient_starts)
        if len(self) <= MOST_MESSAGES and np.count_nonzero(lengths) <= MOST_TEXTS:
            return self
        # A message's rank is the number of newer ones between the same two people, at the least.
        pairs = pair(t.senders.repeat(listed), np.where(t.organizations != 0, t.addresses, INWARD))
        order = np.argsort(pairs, kind="stable")
        ranks = np.empty(len(pairs), np.int64)
        ranks[order] = np.searchsorted(pairs[order], pairs[order], side="right") - 1 - np.arange(len(pairs))
        worth = t.days - DAYS_PER_RANK * np.minimum.reduceat(ranks, t.recipient_starts[:-1])
        best = np.argsort(-worth, kind="stable")[:MOST_MESSAGES]
        kept, worded = np.zeros((2, len(self)), bool)
        kept[best] = True
        worded[best[lengths[best] > 0][:MOST_TEXTS]] = True
        tables = t._replace(
            days=t.days[kept],
            senders=t.senders[kept],
            term_starts=_more_starts(t.term_starts[:1], (lengths * worded)[kept]),
            terms=t.terms[worded.repeat(lengths)],
            recipient_starts=_more_starts(t.recipient_starts[:1], listed[kept]),
            addresses=t.addresses[kept.repeat(listed)],
            organizations=t.organizations[kept.repeat(listed)],
        )
        return Memory(tables, self.directory.only(np.append(tables.addresses, tables.organizations)))


def _more_starts(starts: NDArray[np.int64], lengths: Sequence[int] | NDArray[np.int64]) -> NDArray[np.int64]:
    return np.append(starts, starts[-1] + np.cumsum(lengths, dtype=np.int64))


def _frozen(arrays: Sequence[NDArray[Any]]) -> Tables:
    return Tables(*map(read_only, arrays))
