"""The judge as every front end uses it."""

from dataclasses import replace

from sekisho.detect.judge import Judge
from sekisho.detect.verdict import RecipientVerdict, Verdict
from sekisho.gateway.spam import OutboundCheck
from sekisho.mail.addresses import canonical
from sekisho.mail.envelope import Envelope
from sekisho.mail.message import Message
from sekisho.store.site import Site


def site_judge(site: Site, batch: bool = False) -> Judge:
    """Detection and the spam rules know nothing of each other, so they are joined here."""
    return _ArchiveSparingJudge(site, [OutboundCheck(site)], batch)


def without_archives(site: Site, envelope: Envelope) -> Envelope:
    """The envelope less `reading.archive_addresses`, which nobody chose as recipients."""
    if archives := set(map(canonical, site.settings.reading.archive_addresses)):
        others = tuple(address for address in envelope.recipients if canonical(address) not in archives)
        return replace(envelope, recipients=others)
    return envelope


class _ArchiveSparingJudge(Judge):
    """An archive's address is never learned, so if it were judged it would be a stranger on every message."""

    def judge_message(self, envelope: Envelope, message: Message, raw: bytes = b"") -> Verdict:
        chosen = without_archives(self._site, envelope)
        verdict = super().judge_message(chosen, message, raw)
        if len(chosen.recipients) == len(envelope.recipients):
            return verdict
        judged = {recipient.address: recipient for recipient in verdict.recipients}
        return Verdict(
            tuple(
                judged.get(address) or RecipientVerdict(address, self._organizations.of(address))
                for address in dict.fromkeys(map(canonical, envelope.recipients))
            )
        )
