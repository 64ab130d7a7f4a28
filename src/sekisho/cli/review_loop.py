"""Reading a review in the terminal."""

import sys
from collections.abc import Sequence

import typer

from sekisho.cli.output import print_table, print_text
from sekisho.review.decisions import progress
from sekisho.review.desk import Desk, Handout
from sekisho.review.marks import SHOWN_CHARACTERS, marked
from sekisho.store import review_labels
from sekisho.store.reviews import Review, StoredDocument
from sekisho.store.site import Site
from sekisho.text.safe import one_line, terminal
from sekisho.text.words import normalize

_FIRST_CHARACTERS = 2500
_PROMPT = "[r] relevant  [i] irrelevant  [m] more  [u] undo  [q] quit > "


def run(site: Site, review: Review, reviewer: str) -> None:
    """Each decision is saved before the next document appears."""
    desk = Desk(site, review)
    while True:
        state = progress(site, review)
        handout = desk.current(review, reviewer, state)
        print_text(f"\n{'─' * 20} read {state.read:,} of {state.size:,}, relevant {state.found:,} {'─' * 20}")
        key = _ask(handout)
        if key == "q":
            review_labels.release(site, review.key, reviewer)
            return
        if key == "u" and review_labels.undo(site, review.key, reviewer) is None:
            print_text("You have no decision to take back.")
        elif key != "u" and handout:
            said = {handout.document.row: key == "r"}
            if not review_labels.decide(site, review.key, reviewer, said, overrule=False):
                print_text("Somebody else decided this one meanwhile. Their decision stands.")


def print_document(document: StoredDocument, words: Sequence[str], most: int) -> None:
    duplicates = [("Duplicates", len(document.copies) - 1)] if len(document.copies) > 1 else []
    causes = [("CANNOT READ", cause) for cause in document.unreadable]
    origin = [("Id", document.id), ("Source", document.copies[0].source)]
    print_table((), [*origin, *document.facts.items(), *duplicates, *causes])
    for text in filter(None, (one_line(document.title), terminal(document.text[:most]))):
        pieces = (typer.style(piece, reverse=True) if mark else piece for piece, mark in marked(text, words))
        typer.echo("\n" + "".join(pieces))
    if len(document.text) > most:
        print_text(f"\n({len(document.text) - most:,} more characters)")


def _ask(handout: Handout | None) -> str:
    if handout is None:
        print_text("Nothing is left: every document is decided, or with another reviewer.")
        return _key("[u] undo  [q] quit > ", "uq")
    if handout.is_sample:
        print_text("This document is in the validation sample.")
    most = _FIRST_CHARACTERS
    while True:
        print_document(handout.document, handout.words, most)
        if (key := _key(f"\n{_PROMPT}", "rimuq")) != "m":
            return key
        most = max(most * 2, SHOWN_CHARACTERS)


def _key(prompt: str, allowed: str) -> str:
    """One key on a terminal, one line from a pipe. The end of input quits."""
    print(prompt, end="", flush=True)
    while True:
        try:
            typed = typer.getchar() if sys.stdin.isatty() else input()
        except (EOFError, KeyboardInterrupt):
            typed = "q"
        key = normalize(typed.strip())
        if len(key) == 1 and key in allowed:
            print(key)
            return key
