"""What the built-in rules find, in the words that a sender reads."""

from collections.abc import Sequence

from sekisho.detect.verdict import Action, Decider, Finding, Reason
from sekisho.mail.message import Obstacle, Unreadable
from sekisho.settings.policy import Rule

_ACTIONS = {
    "deliver": (Action.DELIVER, Decider.SENDER),
    "flag": (Action.FLAG, Decider.SENDER),
    "delay": (Action.HOLD, Decider.TIMER),
    "hold": (Action.HOLD, Decider.SENDER),
    "approve": (Action.HOLD, Decider.APPROVER),
    "reject": (Action.REJECT, Decider.SENDER),
}
_RULE_WORDS = {
    "deliver": ("lets this through", "により配送します"),
    "flag": ("records this", "により記録します"),
    "delay": ("delays this by {minutes:g} min", "により送信を{minutes:g}分間保留します"),
    "hold": ("asks the sender to confirm this", "により送信者の確認が必要です"),
    "approve": ("requires approval for this", "により承認が必要です"),
    "reject": ("forbids this", "により送信できません"),
}
_OBSTACLE_WORDS = {
    Obstacle.ENCRYPTED: ("is encrypted", "暗号化されている"),
    Obstacle.UNSUPPORTED: ("is in a format that cannot be opened", "対応していない形式である"),
    Obstacle.SCAN: ("is a scanned image", "スキャン画像である"),
    Obstacle.DAMAGED: ("is damaged", "破損している"),
    Obstacle.LIMIT: ("is past a limit of the inspection", "検査の上限を超えている"),
}
_MOST_NAMES = 3
_LONGEST_NAME = 120

APPROVED_BEFORE = Reason(
    "approved-before",
    "This recipient was already approved in this thread.",
    "この宛先は同じスレッドで承認済みです。",
)
WITH_OTHERS = Reason(
    "held-with-others",
    "The whole message waits because another recipient is held.",
    "他の宛先が保留されたため、メール全体を保留しています。",
)


def _finding(action: str, reason: Reason, rule: str) -> Finding:
    return Finding(_ACTIONS[action][0], (reason,), rule, _ACTIONS[action][1])


def _quoted(names: Sequence[str]) -> tuple[str, str]:
    shown = [n if len(n) <= _LONGEST_NAME else "…" + n[-_LONGEST_NAME:] for n in names[:_MOST_NAMES]]
    en, ja = ", ".join(f'"{name}"' for name in shown), "".join(f"「{name}」" for name in shown)
    more = len(names) - len(shown)
    return (f"{en} and {more} more", f"{ja}ほか{more}件") if more else (en, ja)


def of_rule(rule: Rule, approvers: Sequence[str], deputies: Sequence[str]) -> Finding:
    en, ja = (words.format(minutes=rule.minutes) for words in _RULE_WORDS[rule.action])
    reason = Reason(
        "rule",
        f'The rule "{rule.name}" {en}. {rule.explanation}'.strip(),
        f"ルール「{rule.name}」{ja}。{rule.explanation}",
    )
    action, decider = _ACTIONS[rule.action]
    return Finding(
        action, (reason,), rule.name, decider, rule.minutes or 0, tuple(approvers), tuple(deputies)
    )


def confidential(action: str, keywords: Sequence[str], files: Sequence[str]) -> Finding:
    """`files` are the attachments that bear the marks; none if the message itself does."""
    marks_en, marks_ja = _quoted(keywords)
    en, ja = _quoted(files) if files else ("The message", "件名または本文")
    reason = Reason(
        "confidential-keyword",
        f"{en} {'are' if len(files) > 1 else 'is'} marked {marks_en}.",
        f"{ja}に機密を示す語句{marks_ja}が含まれています。",
    )
    return _finding(action, reason, "confidential-keyword")


def unreadable(action: str, parts: Sequence[Unreadable]) -> Finding:
    """`parts` have one obstacle in common."""
    names = list(dict.fromkeys(part.name for part in parts if part.name))
    en, ja = _quoted(names) if names else ("The message", "メール本体")
    cause_en, cause_ja = _OBSTACLE_WORDS[parts[0].obstacle]
    reason = Reason(
        "unreadable",
        f"{en} could not be inspected: {'each' if len(names) > 1 else 'it'} {cause_en}.",
        f"{ja}は{cause_ja}ため、内容を検査できませんでした。",
    )
    return _finding(action, reason, "unreadable")


def bcc_meant(organizations: int) -> Finding:
    reason = Reason(
        "bcc-meant",
        f"To and Cc show the addresses of {organizations} outside organizations to each other. "
        "Did you mean to use Bcc?",
        f"宛先（To・Cc）に社外の{organizations}組織のアドレスがあり、互いに見える状態です。"
        "Bccで送るつもりではありませんか。",
    )
    return _finding("hold", reason, "bcc-meant")


def password_follow_up(hold_id: str) -> Finding:
    reason = Reason(
        "password-follow-up",
        f"An encrypted file for this recipient is held ({hold_id}). This message may carry its password, "
        "so it is sent or cancelled with that one.",
        f"この宛先への暗号化ファイルが保留中です（{hold_id}）。パスワードを含む可能性があるため、"
        "そのメールと一緒に送信または取り消しされます。",
    )
    return _finding("hold", reason, "password-follow-up")
