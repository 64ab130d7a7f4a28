"""Reads every file in mail-samples.tar.xz, and compares with the expected results that come with some."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import xxhash

from benchmarks import harness
from sekisho.mail.archives import Skip, read_archives
from sekisho.mail.documents import read_document
from sekisho.mail.html import html_text
from sekisho.mail.message import Message
from sekisho.mail.reader import read_message

NOT_SAMPLES = ("LICENSE", "COPYING", "NOTICE", "SOURCE", "MIT")


def squeezed(text: str) -> str:
    return "".join(text.replace("\0", "").split())


def stalwart_differences(message: Message, expected: dict[str, Any]) -> Iterator[str]:
    """Subject, addresses, the text of each part, and the bytes and name of each file."""
    for field in expected["parts"][0]["headers"]:
        name, value = field["name"], field["value"]
        if name == "subject" and value != "Empty" and squeezed(value["Text"]) != squeezed(message.subject):
            yield "subject"
        if name in ("to", "cc") and value != "Empty":
            groups = value["Address"].get("Group") or [{"addresses": value["Address"]["List"]}]
            wanted = [
                box["address"].lower() for group in groups for box in group["addresses"] if box["address"]
            ]
            if wanted != [box.address for box in getattr(message, name)]:
                yield name
    yield from part_differences(message, expected)


def part_differences(message: Message, expected: dict[str, Any]) -> Iterator[str]:
    text = squeezed("".join((message.body, message.other_text, *(file.text for file in message.attachments))))
    digests = {file.digest for file in message.attachments}
    for part in expected["parts"]:
        ((kind, content),) = part["body"].items()
        if kind == "Message":
            yield from part_differences(message, content)
        elif kind in ("Text", "Html"):
            if squeezed(html_text(content) if kind == "Html" else content) not in text:
                yield "text"
        elif kind != "Multipart" and xxhash.xxh3_128_hexdigest(bytes(content)) not in digests:
            yield "a file's bytes"
        types = (field["value"] for field in part["headers"] if field["name"] == "content_disposition")
        for each in (each for value in types for each in value["ContentType"]["attributes"] or ()):
            if each["name"] == "filename" and not any(
                f.name.endswith(each["value"]) for f in message.attachments
            ):
                yield "a file's name"


def msgreader_differences(message: Message, expected: dict[str, Any]) -> Iterator[str]:
    """Subject, body, recipients, and the name and size of each file, in attached messages too."""
    if squeezed(expected.get("subject", "")) != squeezed(message.subject):
        yield "subject"
    if squeezed(expected.get("body", "")) not in squeezed(message.body):
        yield "text"
    wanted = {box.get("smtpAddress", box.get("email", "")).lower() for box in expected["recipients"]}
    if wanted != set(message.recipients):
        yield "recipients"
    files = list(expected["attachments"])
    for file in files:
        if inner := file.get("innerMsgContentFields"):
            files += inner["attachments"]
            if not any(
                squeezed(inner.get("body", "")) in squeezed(each.text) for each in message.attachments
            ):
                yield "an attached message"
        elif not any(
            each.name.endswith(file["fileName"]) and each.size == file["contentLength"]
            for each in message.attachments
        ):
            yield "a file"


def examine(path: Path) -> tuple[list[str], list[str] | None]:
    """What could not be read, and the differences from the expected result if there is one."""
    if path.suffix not in (".eml", ".msg", ".pst"):
        files, unreadable = read_document(path.name, path.read_bytes())
        differences = None
        if path.name == "quick-winmail.dat":
            originals = (path.parent / "quick-contents").glob("quick.*")
            digests = {file.digest for file in files}
            differences = [
                f.name for f in originals if xxhash.xxh3_128_hexdigest(f.read_bytes()) not in digests
            ]
        return [f"{each.obstacle}: {each.detail}" for each in unreadable], differences
    faults, differences = [], None
    for entry in read_archives([path]):
        if entry.skip:
            if entry.skip is not Skip.NOT_MAIL or path.suffix != ".pst":  # contacts and appointments
                faults.append(f"{entry.skip}: {entry.detail}")
            continue
        message = read_message(entry.raw)
        faults += [f"{each.obstacle}: {each.detail}" for each in message.unreadable]
        if "\ufffd" in message.subject + message.body:
            faults.append("some characters became U+FFFD")
        if path.with_suffix(".json").exists():
            compare = msgreader_differences if path.suffix == ".msg" else stalwart_differences
            differences = list(compare(message, json.loads(path.with_suffix(".json").read_bytes())))
    return faults, differences


def main() -> None:
    options = harness.parser(__doc__).parse_args()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    exceptions: dict[str, list[str]] = defaultdict(list)
    with harness.workspace() as folder:
        root = harness.unpack(options.data, "mail-samples.tar.xz", folder)
        files = (path for path in root.glob("*/**/*") if path.is_file() and path.suffix != ".json")
        for path in sorted(path for path in files if not path.name.startswith(NOT_SAMPLES)):
            faults, differences = examine(path)
            name = path.relative_to(root)
            counts[name.parts[0]].update(
                files=1, read=not faults, expected=differences is not None, agree=differences == []
            )
            for cause in {*faults, *(f"differs in {each}" for each in differences or ())}:
                exceptions[cause].append(str(name))
    counts["All"] = sum(counts.values(), Counter())
    harness.table(
        "Samples",
        ("Collection", "Files", "Read in full", "With an expected result", "Agree"),
        (
            (name, *(int(row[key]) for key in ("files", "read", "expected", "agree")))
            for name, row in counts.items()
        ),
    )
    harness.table(
        "Exceptions", ("Cause", "Files"), ((k, ", ".join(v)) for k, v in sorted(exceptions.items()))
    )


if __name__ == "__main__":
    main()
