"""Why a recipient is doubtful, in words for the sender.

A reason names only what the sender already knows: the message itself, and the sender's own past mail.
Other people's contacts and messages count toward the risk but are never named or hinted at.
What it says of the past is hedged, since the model has seen neither today's mail nor all of the old.
"""

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import OSA, Prefix

from sekisho.detect.classifiers.content import Stage
from sekisho.detect.record import Addressee
from sekisho.detect.signals.columns import COLUMN
from sekisho.detect.signals.context import IS_AUTHOR
from sekisho.detect.signals.knowledge import Knowledge
from sekisho.detect.signals.lookalikes import Twin
from sekisho.detect.signals.memory import pair
from sekisho.detect.signals.names import COMPANY_FITS, NAME_FITS
from sekisho.detect.signals.scene import Scene
from sekisho.detect.signals.terms import fact
from sekisho.detect.verdict import Reason
from sekisho.mail.organizations import INTERNAL

MOST_REASONS = 3
LONG_AGO_DAYS = 120
WRONG_ATTACHMENT = "wrong-attachment"

_INTERNAL_CONTENT = Reason(
    "internal-content",
    "This reads like mail that stays inside the company.",
    "社内向けのメールに似た内容です。",
)
_FIRST_CONTACT = Reason(
    "first-contact",
    "This looks like your first message to this address.",
    "この宛先へは初めての送信のようです。",
)
_UNUSUAL_COMPANY = Reason(
    "unusual-combination",
    "You do not usually write to this address together with the other recipients.",
    "この宛先は、ふだんほかの宛先と一緒には指定されていません。",
)
_NOT_IN_THREAD = Reason(
    "not-in-thread",
    "This address does not appear in the message that you are answering.",
    "返信元のメールに、この宛先は含まれていません。",
)


def explain(
    scene: Scene, entry: Addressee, row: NDArray[np.float32]
) -> tuple[tuple[Reason, ...], str | None]:
    """The reasons, the most telling first, and the address that may have been meant."""
    signal = dict(zip(COLUMN, row.tolist(), strict=True))
    reading, organization = scene.reading, scene.knowledge.organizations.of(entry.address)
    found, suggestion = [], _better_address(scene, entry, signal)
    if (twin := scene.knowledge.twin(entry.address)) and not signal["pair_count"]:
        reason, meant = mistyped(scene.knowledge, reading.record.sender, entry.address, twin)
        if meant:
            found, suggestion = [reason], meant
    greets_nobody = (
        signal["greeting_fit"] < COMPANY_FITS and not signal["others_greeting_fit"] >= COMPANY_FITS
    )
    if greets_nobody and signal["greeting_is_name"] > 0.2 and not signal["pair_greeted_share"] > 0.3:
        names = " ".join(word.title() for word in reading.greeting)
        found.append(
            Reason(
                "greeting-mismatch",
                f'The message greets "{names}", but this address does not look like theirs.',
                f"本文の宛名「{names}」が、この宛先と一致しないようです。",
            )
        )
    if (
        reading.reply
        and reading.author_words
        and not signal["place"]
        and signal["author_fit"] + signal["audience_fit"] < 5
    ):
        found.append(_NOT_IN_THREAD)
    rival = _rival(scene)
    if (
        signal["outsiders"] == 1
        and signal["inside_all_words"] > max(signal["peers_all_words"], 0)
        and not rival
    ):
        found.append(_INTERNAL_CONTENT)
    elif rival and signal["lead_text"] < 0:
        text = (
            f"This reads like your mail for {rival}.",
            f"これまで {rival} 宛てに送ったメールに似た内容です。",
        )
        found.append(Reason("content-mismatch", *text))
    if not signal["pair_count"]:
        found.append(_FIRST_CONTACT)
    elif signal["listed"] > 1 and not signal["known_best_overlap"]:
        found.append(_UNUSUAL_COMPANY)
    elif signal["pair_idle"] > LONG_AGO_DAYS:
        months = int(signal["pair_idle"] // 30)
        text = (
            f"You seem not to have written to this address for {months} months.",
            f"この宛先への送信は{months}か月ぶりのようです。",
        )
        found.append(Reason("long-unused", *text))
    return tuple(found[:MOST_REASONS] or [refused(Stage.ORGANIZATION, organization)]), suggestion


def refused(stage: Stage, organization: str) -> Reason:
    """The same words for a known and an unknown organization: the difference is other people's mail."""
    if stage is Stage.CONFIDENTIAL:
        return _INTERNAL_CONTENT
    return Reason(
        "content-mismatch",
        f"This does not read like mail for {organization}.",
        f"{organization} 宛てのメールとしては、ふだんと異なる内容です。",
    )


def mistyped(knowledge: Knowledge, sender: str, address: str, twin: Twin) -> tuple[Reason, str | None]:
    domain, known = address.rpartition("@")[2], twin.address.rpartition("@")[2]
    organization = knowledge.organizations.of(twin.address)
    is_senders = twin.public or knowledge.count(pair(fact(sender), fact(organization)))
    if is_senders and not _is_typo(knowledge, twin.address):
        text = f"{domain} looks like a misspelling of {known}.", f"{domain} は {known} の入力誤りのようです。"
        return Reason("mistyped-domain", *text), twin.address
    text = (
        f"{domain} may be misspelled. Check it letter by letter.",
        f"{domain} のつづりに誤りがないか確認してください。",
    )
    return Reason("mistyped-domain", *text), None


def wrong_file(scene: Scene, entry: Addressee) -> Reason:
    name = scene.doubtful_files[entry.address]
    return Reason(
        WRONG_ATTACHMENT,
        f'The attachment "{name}" does not look like one for this message\'s recipients. '
        "Check that it is the right file.",
        f"添付ファイル「{name}」は、このメールの宛先向けのものではないようです。正しいファイルか確認してください。",
    )


def _is_typo(knowledge: Knowledge, address: str) -> bool:
    """The archive has its own slips, and they are not to be offered."""
    twin = knowledge.twin(address)
    return twin is not None and twin.mistyped


def _rival(scene: Scene) -> str | None:
    """The organization, of those the sender writes to and left off, that the text clearly suits."""
    of = scene.knowledge.organizations.of
    listed = {of(entry.address) for entry in scene.reading.record.recipients}
    likeliest = scene.contact_entries[:1]
    name = of(likeliest[0].address) if likeliest and scene.contact_vote > 0.1 else None
    return name if name not in listed else None


def _better_address(scene: Scene, entry: Addressee, signal: dict[str, float]) -> str | None:
    record, context = scene.reading.record, scene.context
    listed = {record.sender, *record.addresses}
    author = scene.reading.author
    if author and author not in listed and scene.reading.reply and not scene.reading.forward:
        is_colleague = scene.knowledge.organizations.of(author) == INTERNAL
        if signal["listed"] == 1 or not (is_colleague or signal["others_place"] == IS_AUTHOR):
            return author
    contacts = (each for each in scene.contact_entries if each.address not in listed)
    absent = [each for each in contacts if not _is_typo(scene.knowledge, each.address)]
    if not signal["known_count"] and (
        near := [e for e in absent if OSA.distance(e.address, entry.address) <= 2]
    ):
        return near[0].address
    if not signal["others_greeting_fit"] >= NAME_FITS:
        greeted = [each for each in absent[:30] if context.named(each)[0] == NAME_FITS]
        if greeted and (signal["greeting_fit"] < NAME_FITS or greeted[0] == absent[0]):
            return greeted[0].address
    rival = _rival(scene)
    suited = [each for each in absent[:8] if scene.knowledge.organizations.of(each.address) == rival]
    # Where others on the list fit, the address is one too many, and nobody else was meant.
    if suited and signal["outsiders"] == 1 and signal["lead_text"] < 0:
        return max(suited, key=lambda each: Prefix.similarity(each.address, entry.address) > 2).address
    return None
