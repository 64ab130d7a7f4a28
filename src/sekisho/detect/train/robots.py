"""Tell programs from people, so that a newsletter or an order system does not use up the people's budget."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from sekisho.detect.train.examples import Prepared

_NAME = re.compile(
    r"(?:no[-_.]?reply|do[-_.]?not[-_.]?reply|bounces?|newsletters?|notifications?|alerts?|magazine)\b"
)
LEAST_AUDIENCES = 25
LEAST_TO_CLEAR = 5  # messages
USUAL = 0.8


def is_robot(sender: str, known: Collection[str]) -> bool:
    return sender in known or _NAME.match(sender) is not None


def robots_after(cycle: Iterable[Prepared], known: Collection[str]) -> set[str]:
    """A robot writes to many organizations, nearly always marked as bulk or under one or two subjects.

    A person who once sent a mail merge is a person again as soon as they write like one.
    """
    by_sender = defaultdict(list)
    for each in cycle:
        if each.example.organizations:
            by_sender[each.trace.sender].append(each)
    found = set(known)
    for sender, sent in by_sender.items():
        formulaic = sum(count for _, count in Counter(each.pattern for each in sent).most_common(2))
        if max(formulaic, sum(each.bulk for each in sent)) < USUAL * len(sent):
            if len(sent) >= LEAST_TO_CLEAR:
                found.discard(sender)
        elif len({each.example.organizations for each in sent}) >= LEAST_AUDIENCES:
            found.add(sender)
    return found
