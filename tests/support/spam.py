"""Made-up spam and wanted mail that share their small words and differ in the rest."""

import random
from email.message import EmailMessage

WORDS = {
    "en": {
        "both": "the a to of and you your for is on this we please today",
        "spam": "free winner cash prize!!! viagra casino click unsubscribe million offer bonus cheap",
        "ham": "meeting agenda minutes invoice schedule review draft budget quarter project regards",
    },
    "ja": {
        "both": "です。 の を に 本日 こちら",
        "spam": "無料 登録料 援助 出会い 当選 ★ 現金 今すぐ 限定 高収入",
        "ham": "御中 会議 資料 見積書 お世話になります 議事録 日程 担当 確認 請求書",
    },
}


def mail(kind, number, language="en", charset="utf-8", headers=()):
    rng = random.Random(f"{kind} {number}")
    words = {name: listed.split() for name, listed in WORDS[language].items()}
    space = " " if language == "en" else ""

    def line(length):
        return space.join(rng.choice(words[kind if rng.random() < 0.7 else "both"]) for _ in range(length))

    message = EmailMessage()
    message["From"] = "sato@example.co.jp"
    message["To"] = "kato@alpha.example"
    message["Subject"] = line(3)
    message["Message-ID"] = f"<{rng.getrandbits(64)}@example.co.jp>"
    for name, value in headers:
        message[name] = value
    message.set_content("\n".join(line(8) for _ in range(6)), charset=charset)
    return bytes(message)


def write_folder(folder, kind, numbers, **options):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        (folder / f"{number}.eml").write_bytes(mail(kind, number, **options))
    return folder


def write_examples(folder, count=20, **options):
    """Gives the options of `spam train`."""
    spam, ham = (write_folder(folder / kind, kind, range(count), **options) for kind in ("spam", "ham"))
    return "--spam", spam, "--ham", ham
