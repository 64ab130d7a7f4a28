"""The options that several review commands share."""

from typing import Annotated

import typer

Name = Annotated[str, typer.Argument(metavar="NAME", help="The review.")]
IdColumn = Annotated[
    str,
    typer.Option(
        metavar="C", help="A table's column of unique ids. Default: id or record_id, if it has one."
    ),
]
TextColumns = Annotated[
    list[str] | None,
    typer.Option(
        metavar="C", help="A table's column of text; repeatable. Default: title, abstract, text, body."
    ),
]
Relevant = Annotated[list[str] | None, typer.Option(metavar="ID", help="A relevant document; repeatable.")]
Irrelevant = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="An irrelevant document; repeatable.")
]
Reviewer = Annotated[str, typer.Option(metavar="NAME", help="Who is reading. Default: your login.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="Fixes the random choices.")]
