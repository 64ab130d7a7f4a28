"""Find the names that a message opens with."""

import re

from sekisho.text.words import words

MOST_NAMES = 6
_NAME = r"[^\W\d_][\w'.]*"
_OPENER = (
    r"(?:hi|hello|hey|dear|hallo|hola|bonjour|greetings|good (?:morning|afternoon|evening)"
    r"|thanks|thank you|sorry|ok|yes|attn)"
)
_OPENED = re.compile(rf"{_OPENER}\b[ ,:-]*({_NAME}(?:(?: |, ?| ?[/&] ?){_NAME}){{0,3}}) *(?:[,:;!.-]|$)")
_BARE = re.compile(
    rf"({_NAME}(?: {_NAME})?(?:(?:,? and |, ?| ?[/&] ?){_NAME}){{0,4}})"
    r" *(?::(?!/)|;|[-\u2013\u2014](?!\w)|,?$)"
    rf"|({_NAME}(?: and {_NAME})?) *[,!]"
)
_HONORIFIC = re.compile(r"(?<![仕同模多異一])様(?![々子式])|さま|さん|殿|どの|御中|先生|各位|-san\b|-sama\b")
_BETWEEN_NAMES = frozenset(
    ("and", "all", "dear", "dr", "hi", "madam", "miss", "mr", "mrs", "ms", "or", "prof", "team")
)
_NOT_NAMES = frozenset(
    """
    a about actually again agreed all also am and anyway are as at attached awesome buddy bummer but by
    call can congratulations cool dear did do done dr dude enjoy everyone excellent fax fine folks for
    from fyi gentlemen good great guys ha have hello help here hey hi however http https i if in is it
    just ladies lot madam man maybe me miss mr mrs ms much my never nice no nope not note now of oh ok
    okay on or our per perfect phone please prof ps question re really right sama san see sir sirs so
    sorry sounds subject sure team thank thanks that the there this thx to today tomorrow too
    unfortunately update very was we well what will with wow www yeah yep yes you your
    株式 会社 株式会社 有限 合同 法人 株 様 さま さん 殿 どの 御中 先生 各位 皆 みな
    皆さん お ご 御 客 担当 者 部 課 室 部長 課長 社長 関係 の へ
    """.split()  # noqa: SIM905
)


def greeted(fresh: str, as_written: str) -> list[str]:
    """The words that name the people or company addressed, in the normalized text that the sender wrote."""
    lines = [line.strip() for line in fresh.lstrip()[:300].split("\n")[:5]]
    phrase = _japanese(lines) or _western(lines[0], as_written.lstrip()[:80])
    names = (word for word in words(phrase) if word not in _NOT_NAMES) if phrase else ()
    return [name for name in dict.fromkeys(names) if len(name) > 1 or not name.isascii()][:MOST_NAMES]


def _japanese(lines: list[str]) -> str:
    """A letter opens with the company, the department and the person, often on a line each."""
    names: list[str] = []
    pending: list[str] = []
    for line in lines:
        marks = [mark for mark in _HONORIFIC.finditer(line[:60]) if "疲れ" not in line[: mark.start()]]
        if marks and "。" not in line[: marks[0].start()]:
            names += [*pending, line[: marks[-1].start()].partition("。")[0]]
            pending = []
        elif len(line) > 40 or "。" in line or "、" in line:
            break
        else:
            pending.append(line)
    return " ".join(names)


def _western(line: str, as_written: str) -> str:
    found = _OPENED.match(line) or _BARE.match(line)
    phrase = found[found.lastindex or 0] if found else ""
    # Unspaced scripts greet with an honorific; without one, a first line is just a sentence.
    if not phrase or max(phrase) >= "\u3000":
        return ""
    names = [word for word in words(phrase) if word not in _BETWEEN_NAMES]
    # "Thanks for the offer." and "Any interest" are sentences too. Names would have capitals.
    is_prose = any(word in _NOT_NAMES or word in as_written for word in names[1:] if len(word) > 2)
    return "" if not names or names[0] in _NOT_NAMES or is_prose else phrase
