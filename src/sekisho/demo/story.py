"""The demo, step by step. Each step is checked before it is told."""

import secrets
import shlex
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from email import message_from_bytes, policy
from pathlib import Path

from sekisho.demo.company import DOMAIN, INTERNAL, Company, Letter, write_mbox
from sekisho.demo.stage import HOST, Stage, free_ports, running
from sekisho.detect.train.training import train
from sekisho.detect.verdict import RecipientVerdict
from sekisho.errors import SekishoError
from sekisho.gateway import holds as decisions
from sekisho.gateway import links
from sekisho.store import accounts, holds
from sekisho.store.holds import Hold
from sekisho.store.site import Site

ARCHIVE_SIZE = 1500


@dataclass(frozen=True, slots=True)
class _Slip:
    """A name picked from the address book in place of a like one."""

    sender: str
    meant: str
    picked: str
    copied: str


_SLIPS = {
    "ja": _Slip("sato", "kato@aoba-foods.example", "kato@kitano-kensetsu.example", f"suzuki@{DOMAIN}"),
    "en": _Slip(
        "emma", "john.miller@northwind-marine.example", "john.mills@bluepeak-labs.example", f"raj@{DOMAIN}"
    ),
}


def _require(has_happened: object, step: str) -> None:
    if not has_happened:
        raise SekishoError(f"the demo failed: {step}")


class Story:
    def __init__(self, site: Site, show: Callable[[str], None]) -> None:
        self._site = site
        self._show = show
        self._company = Company()
        self._language = site.settings.language

    def _say(self, en: str, ja: str) -> None:
        self._show(ja if self._language == "ja" else en)

    def learn(self) -> None:
        self._say(
            "Hakone Instruments, its clients and its mail are made up. Nothing leaves this machine.\n\n"
            f"1. Learning from {ARCHIVE_SIZE:,} sent messages in Japanese and English ...",
            "箱根計測株式会社とその取引先、メールはすべて架空のものです。外部への通信は行いません。\n\n"
            f"1. 日本語と英語の送信済みメール {ARCHIVE_SIZE:,} 通を学習します ...",
        )
        train(self._site, [write_mbox(self._site.home / "sent.mbox", self._company.sent_mail(ARCHIVE_SIZE))])
        self._say("2. Starting the SMTP proxy ...", "2. SMTP プロキシを起動します ...")

    def send_right(self, stage: Stage) -> None:
        slip = _SLIPS[self._language]
        letter = self._company.letter(slip.sender, [slip.meant])
        self._say("\n3. A message to the right person:", "\n3. 正しい宛先へのメール:")
        self._send(stage, letter)
        _require(stage.mailboxes.copies(letter, slip.meant) == 1, "the right message was not delivered")
        self._say(f"   Delivered to {slip.meant}", f"   配送しました: {slip.meant}")

    def send_wrong_and_approve(self, stage: Stage) -> None:
        slip = _SLIPS[self._language]
        letter = self._misdirected(slip)
        self._say(
            f"\n4. A message meant for {slip.meant}, with a like name picked by mistake:",
            f"\n4. {slip.meant} のつもりで、同姓の別人を選んでしまったメール:",
        )
        self._send(stage, letter)
        hold = self._hold_of(letter)
        _require(
            [r.address for r in hold.recipients] == [slip.picked], "not just the wrong recipient was held"
        )
        _require(not stage.mailboxes.copies(letter, slip.picked), "the wrong recipient got the message")
        _require(
            stage.mailboxes.copies(letter, slip.copied) == 1, "the copied colleague did not get the message"
        )
        verdict = RecipientVerdict.from_json(hold.recipients[0].verdict)
        _require(verdict.reasons, "the hold has no reason")
        self._say(f"   Delivered to {slip.copied}", f"   配送しました: {slip.copied}")
        self._say(
            f"   HELD for {slip.picked} (hold {hold.id})", f"   保留しました: {slip.picked}（ID {hold.id}）"
        )
        for reason in verdict.reasons:
            self._show(f"     - {reason.text(self._language)}")
        if meant := verdict.suggestion:
            self._say(f"     Did you mean {meant}?", f"     正しい宛先の候補: {meant}")
        notice = stage.wait_for(lambda: stage.mailboxes.of(hold.sender), "the notice to the sender")[0]
        subject = message_from_bytes(notice, policy=policy.default)["Subject"]
        self._say(f"   The sender got a notice: {subject}", f"   送信者に通知が届きました: {subject}")

        self._say(
            f"\n5. The sender would cancel it. To show a release, approve it: sekisho held approve {hold.id}",
            f"\n5. 本来は取り消す場面ですが、ここでは承認してみます: sekisho held approve {hold.id}",
        )
        decisions.approve(self._site, hold.id, decisions.Actor("demo", is_administrator=True))
        _require(
            stage.mailboxes.copies(letter, slip.picked) == 1, "the approved message was not delivered once"
        )
        self._say(
            f"   Delivered to {slip.picked}, once and unchanged",
            f"   内容を変えずに、1 通だけ配送しました: {slip.picked}",
        )

    def open_pages(self, stage: Stage) -> None:
        """Leaves a few messages waiting, and says where to decide on them."""
        letters = [self._misdirected(slip, attach=True) for slip in _SLIPS.values()]
        leak = self._company.letter(
            "tanaka", ["yamada@minato-hospital.example"], about=INTERNAL, mark="【社外秘】"
        )
        for letter in (leak, *letters):
            stage.send(letter)
        hold = self._hold_of(letters[list(_SLIPS).index(self._language)])
        link = links.url(self._site, links.Link(hold.id, hold.sender, links.Role.SENDER, hold.expires))
        password = secrets.token_hex(8)
        accounts.add(self._site, "admin", accounts.Role.ADMINISTRATOR, password)
        console, home = self._site.settings.web.public_url, shlex.quote(str(self._site.home))
        self._say(
            f"\nMore mail is waiting for you. The sender's page:\n  {link}\n"
            f"The console (user admin, password {password}):\n  {console}/\n"
            f"The command line:\n  sekisho --home {home} held list\nPress Ctrl-C to end the demo.",
            f"\n保留中のメールを用意しました。送信者の確認ページ:\n  {link}\n"
            f"管理コンソール（ユーザー名 admin、パスワード {password} ）:\n  {console}/\n"
            f"コマンドライン:\n  sekisho --home {home} held list\n終了するには Ctrl-C を押してください。",
        )

    def _misdirected(self, slip: _Slip, attach: bool = False) -> Letter:
        about = slip.meant.partition("@")[2]
        return self._company.letter(slip.sender, [slip.picked], [slip.copied], about=about, attach=attach)

    def _send(self, stage: Stage, letter: Letter) -> None:
        envelope = letter.envelope
        self._show(f"   From: {envelope.sender}\n   To: {', '.join(envelope.recipients)}")
        self._show(f"   Subject: {letter.subject}")
        stage.send(letter)

    def _hold_of(self, letter: Letter) -> Hold:
        found = holds.page(self._site, search=letter.message_id)
        _require(found, "the misdirected message was not held")
        return found[0]


def run_demo(language: str, web: bool, show: Callable[[str], None]) -> None:
    """With `web` it runs until it is interrupted."""
    proxy, relay, pages = free_ports(3)
    gateway = {"proxy": f"{HOST}:{proxy}", "relay": f"{HOST}:{relay}", "workers": 1, "stop_seconds": 5}
    with tempfile.TemporaryDirectory(prefix="sekisho-demo-") as folder:
        site = Site.create(
            Path(folder),
            [DOMAIN],
            language=language,
            training={"processes": 1},  # starting more would take longer than this little mail does
            gateway=gateway | ({"web": f"{HOST}:{pages}"} if web else {}),
            web={"public_url": f"http://{HOST}:{pages}"} if web else {},
        )
        try:
            story = Story(site, show)
            story.learn()
            with running(site, proxy, relay) as stage:
                story.send_right(stage)
                story.send_wrong_and_approve(stage)
                if web:
                    story.open_pages(stage)
                while web:
                    stage.check()
                    time.sleep(0.5)
        finally:
            site.close()
