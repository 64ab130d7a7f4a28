"""`sekisho spam`: learn, apply, show and measure the spam rules.

The rules start numba, so each command imports them itself and `--help` stays quick.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sekisho.cli.context import open_site
from sekisho.cli.output import JsonOption, print_json, print_remark, print_table, print_text
from sekisho.errors import SekishoError
from sekisho.progress import track
from sekisho.text.safe import one_line

if TYPE_CHECKING:
    from sekisho.settings.spam import SpamSettings
    from sekisho.spam.explanation import Explanation
    from sekisho.spam.text import Text
    from sekisho.spam.weights import Share
    from sekisho.store.site import Site

BATCH = 128  # messages; few enough to stay in the processor's cache

app = typer.Typer(rich_markup_mode=None)


class Method(StrEnum):
    VOTE = "vote"
    TREE = "tree"


Spam = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Spam; repeatable. Default: spam_folders.")
]
Ham = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Wanted mail; repeatable. Default: ham_folders.")
]
MethodOption = Annotated[Method | None, typer.Option(help="A vote of trees and words, or one tree alone.")]
IndexSize = Annotated[int | None, typer.Option(metavar="N", help="The most groups of symbols, 2 to 6.")]
PatternLength = Annotated[int | None, typer.Option(metavar="N", help="The most words in a pattern, 1 to 16.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="The same seed gives the same result.")]
Loss = Annotated[
    float | None, typer.Option(metavar="SHARE", help="Wanted mail that may be lost, such as 0.001.")
]
Headers = Annotated[bool, typer.Option(help="Without headers, only the subject and the text are read.")]


@app.command()
def train(
    spam: Spam = None,
    ham: Ham = None,
    method: MethodOption = None,
    index_size: IndexSize = None,
    pattern_length: PatternLength = None,
    seed: Seed = None,
) -> None:
    """Learn the rules from examples. They replace the old ones."""
    from sekisho.spam import training
    from sekisho.spam.caution import ENOUGH_WANTED

    site = open_site()
    settings = _settings(site, method=method, index_size=index_size, pattern_length=pattern_length, seed=seed)
    done = training.train(site, settings, spam or (), ham or ())
    _report_left_out(done.examples.left_out)
    print_text(f"Learned from {len(done.examples.spam)} spam and {len(done.examples.ham)} wanted messages.")
    rows = []
    for use, learned, loss in (
        ("check and inbound marks", done.with_headers, settings.max_wanted_loss),
        ("check --no-headers", done.without_headers, settings.max_wanted_loss),
        ("outbound holds", done.without_headers, settings.max_false_holds),
    ):
        cut = learned.cut(loss)
        rows.append((use, f"{cut:.3f}", *map(_percent, learned.trial.rates(cut))))
    print_table(("Estimated for", "Cut", "Spam caught", "Wanted lost"), rows)
    if settings.hold_outbound and settings.method == "tree":
        print_remark("A single tree is seldom sure enough to hold outbound mail; use --method vote for that.")
    if len(done.examples.ham) < ENOUGH_WANTED:
        print_remark(f"With fewer than {ENOUGH_WANTED} wanted examples, more may be lost than estimated.")


@app.command()
def check(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Messages, archives, folders or -.")],
    json: JsonOption = False,
    explain: Annotated[bool, typer.Option("--explain", help="Show each tree's path and the words.")] = False,
    headers: Headers = True,
    max_wanted_loss: Loss = None,
) -> None:
    """Say of each message whether it is spam. The status is 0 whatever the answers."""
    from sekisho.mail.archives import Skip, read_archives
    from sekisho.mail.limits import Limits
    from sekisho.spam import explanation
    from sekisho.spam.text import read_text
    from sekisho.spam.training import load_rules

    site = open_site()
    learned = load_rules(site, headers)
    cut = learned.cut(_settings(site, max_wanted_loss=max_wanted_loss).max_wanted_loss)

    def messages() -> "Iterator[tuple[str, str, Text]]":
        for entry in read_archives(paths, limits=Limits.of_site(site.settings)):
            if entry.skip:
                print_remark(f"{entry.source}: {entry.skip}{f': {entry.detail}' if entry.detail else ''}")
            if entry.skip is not Skip.NOT_MAIL:
                yield entry.source, entry.skip or "", read_text(entry.raw)

    waiting, is_empty = messages(), True
    while batch := list(islice(waiting, BATCH)):
        is_empty = False
        scores = learned.scores([text for _, _, text in batch]).tolist()
        for (source, unreadable, text), score in zip(batch, scores, strict=True):
            fields = {"source": source, "spam": score > cut, "score": score, "cut": cut}
            why = explanation.explain(learned, text) if explain and not unreadable else None
            if unreadable:
                fields |= {"spam": False, "score": 0.0, "unreadable": unreadable}
            if json:
                print_json(fields | asdict(why) if why else fields)
            else:
                answer = "unread" if unreadable else "spam" if fields["spam"] else "wanted"
                print_text(f"{answer:6} {fields['score']:+.3f}  {one_line(source)}")
                if why:
                    _print_explanation(why, cut)
    if is_empty:
        raise SekishoError(f"no messages were found in {', '.join(paths)}")


@app.command()
def rules(
    svg: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the trees in this file, or -.")
    ] = None,
    tree: Annotated[int | None, typer.Option(metavar="N", help="Only this tree.")] = None,
    json: JsonOption = False,
    headers: Headers = True,
) -> None:
    """Show the trees, with the examples at each node and real phrases behind each pattern."""
    from sekisho.spam import explanation, picture
    from sekisho.spam.training import load_rules

    learned = load_rules(open_site(), headers)
    drawings = explanation.drawings(learned)
    if tree is not None:
        if not 1 <= tree <= len(drawings):
            raise SekishoError(f"there is no tree {tree}: the rules have {len(drawings)}")
        drawings = [drawings[tree - 1]]
    if svg == Path("-"):
        print_text(picture.svg(drawings))
    elif svg:
        svg.write_text(picture.svg(drawings), encoding="utf-8")
    elif json:
        for drawing in drawings:
            print_json(asdict(drawing))
    else:
        print_text("\n".join(explanation.LEGEND))
        for drawing in drawings:
            print_text("\n".join(["", drawing.title, *explanation.outline(drawing.root)]))
        if learned.weights and tree is None:
            print_text(f"\nThe trees' mean vote is {learned.tree_share:.0%} of the score. The rest is words:")
            print_text("\n".join(map(_share, explanation.telling_words(learned))))


@app.command()
def evaluate(
    spam: Spam = None,
    ham: Ham = None,
    examples: Annotated[
        list[int] | None,
        typer.Option(
            metavar="N", min=5, help="How many of each class to learn; repeatable. Default: 500, 50, 10."
        ),
    ] = None,
    draws: Annotated[int, typer.Option(metavar="N", min=1, help="Random draws to average.")] = 5,
    json: JsonOption = False,
    headers: Headers = True,
    method: MethodOption = None,
    index_size: IndexSize = None,
    pattern_length: PatternLength = None,
    seed: Seed = None,
    max_wanted_loss: Loss = None,
) -> None:
    """Measure precision and recall on your examples, without touching the live rules."""
    from sekisho.spam import evaluation
    from sekisho.spam.training import site_examples

    site = open_site()
    settings = _settings(
        site,
        method=method,
        index_size=index_size,
        pattern_length=pattern_length,
        seed=seed,
        max_wanted_loss=max_wanted_loss,
    )
    found = site_examples(site, spam or (), ham or ())
    _report_left_out(found.left_out)
    asked = examples or evaluation.SIZES
    sizes = evaluation.fitting_sizes(asked, len(found.spam), len(found.ham))
    for size in sorted(set(asked) - set(sizes)):
        print_remark(f"Too few messages to learn {size} of each class and test others.")
    outcomes = {
        size: evaluation.evaluate(found.spam, found.ham, size, draws, settings, headers)
        for size in track(sizes, "Evaluating")
    }
    if json:
        for size, outcome in outcomes.items():
            print_json({"examples": size, "draws": draws, **outcome.shares(), **asdict(outcome)})
        return
    columns = [
        {name: f"{count / draws:.1f}" for name, count in asdict(outcome).items()}
        | {name: _percent(share) for name, share in outcome.shares().items()}
        for outcome in outcomes.values()
    ]
    rows = [
        (name.replace("_", " ").capitalize(), *(column[name] for column in columns)) for name in columns[0]
    ]
    print_table(("Examples of each class", *map(str, outcomes)), rows)


def _settings(site: "Site", **options: object) -> "SpamSettings":
    """The site's settings, with the options that were given in their place."""
    from pydantic import ValidationError

    given = {name: value for name, value in options.items() if value is not None}
    try:
        return site.settings.spam.model_validate(site.settings.spam.model_dump(mode="json") | given)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SekishoError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg']}") from None


def _report_left_out(causes: Counter[str]) -> None:
    if causes:
        print_remark(f"Left out: {', '.join(f'{count} {cause}' for cause, count in causes.most_common())}.")


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _share(share: "Share") -> str:
    return f'  {share.margin:+.3f}  {share.zone:6}  "{share.word}"'


def _print_explanation(why: "Explanation", cut: float) -> None:
    print_text(
        f"  Trees give {why.from_trees:+.3f} and words {why.from_words:+.3f}. Above {cut:+.3f} is spam."
    )
    for number, path in enumerate(why.paths, 1):
        print_text(f"  Tree {number} votes {path.vote:+.2f}")
        for question in path.questions:
            answer = "no" if question.matched is None else f'yes: "{question.matched}"'
            print_text(f"    {question.pattern} ?  {answer}")
    if why.words:
        print_text("\n".join(["  Strongest words", *(f"  {_share(share)}" for share in why.words)]))
