"""`sekisho train`, `sekisho forget` and `sekisho model`."""

from typing import Annotated

import typer

from sekisho.cli.context import open_site, operator
from sekisho.cli.output import JsonOption, local_time, print_json, print_remark, print_table, print_text
from sekisho.errors import SekishoError

app = typer.Typer()


def train(
    paths: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PATH]...", help="Sent mail: archives, folders, or - for standard input."),
    ] = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Learn all stored mail again from the start.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Make the model live even if it fails its check.")
    ] = False,
    json: JsonOption = False,
) -> None:
    """Add sent mail to what the site knows, then update the model.

    It also learns the configured archives, the mail that passed the gateway, and the decisions on holds.
    """
    from sekisho.detect.progress import model_status
    from sekisho.detect.train import training

    site = open_site()
    report = training.train(site, paths or (), rebuild, force)
    status, summary = model_status(site), report.summary
    if json:
        skipped = {cause.value: count for cause, count in summary.skipped.items()}
        counts = {"imported": summary.sent, "skipped": skipped, "expired": report.expired}
        print_json({**counts, "learned": report.learned, "rebuilt": report.rebuilt, "model": status})
        return
    if summary.sent or summary.skipped:
        for line in summary.lines():
            print_text(line)
    if report.expired:
        print_text(f"Erased {report.expired:,} messages that are older than training.keep_days.")
    if report.version is None:
        print_text("There is nothing new to learn.")
    else:
        print_text(
            f"Learned {report.learned:,} messages. Model {report.version} is live: "
            f"{status['messages']:,} messages, {status['organizations']:,} organizations, "
            f"stage {status['stage']}."
        )


def forget(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="An address, a domain, or a Message-ID in <angle brackets>."),
    ],
) -> None:
    """Remove addresses, domains or messages from all that was learned, and rebuild the model.

    Mail sent until now stays forgotten even if its archive is read again. Later mail is learned as usual.
    """
    from sekisho.detect.train import training
    from sekisho.detect.train.forgetting import name_of

    site = open_site()
    changed = training.forget(site, [name_of(name, site.settings.domains) for name in names], operator())
    if changed:
        print_text(
            f"Removed from {changed:,} messages. The model was rebuilt, and the one before was erased."
        )
    else:
        print_remark("No stored message matches. It will be left out of earlier mail that is imported later.")


@app.command("list")
def list_models(json: JsonOption = False) -> None:
    """Show the live model and the one before it."""
    from sekisho.detect.progress import MODEL
    from sekisho.store import models

    known = models.versions(open_site(), MODEL)
    rows = []
    for state, info in zip(("live", "previous"), known, strict=False):
        messages, caught = info.meta["messages"], info.meta["caught"]
        if json:
            facts = {"trained_at": info.published_at, "messages": messages, "simulated_caught": caught}
            print_json({"version": info.version, "state": state, **facts})
        rows.append(
            (
                info.version,
                state,
                local_time(info.published_at),
                messages,
                "-" if caught is None else f"{caught:.0%}",
            )
        )
    if not json:
        print_table(("Version", "State", "Trained", "Messages", "Simulated mistakes caught"), rows)


@app.command()
def restore() -> None:
    """Make the previous model live again. A second call undoes the first."""
    from sekisho.detect.model import is_outdated
    from sekisho.detect.progress import MODEL
    from sekisho.store import audit, models

    site = open_site()
    if any(is_outdated(info.meta) for info in models.versions(site, MODEL)[1:]):
        raise SekishoError("the previous model was made by another version of Sekisho, so the live one stays")
    version = models.restore_previous(site, MODEL)
    audit.record(site, operator(), "restore-model", detail=f"version {version}")
    print_text(f"Model {version} is live.")
