"""Arguments and options that several commands take. None always means "not given"."""

import dataclasses
from pathlib import Path
from typing import Annotated, Any

import typer

from codemods.settings import Compaction, OnMismatch, Platform, Settings


def given(context: typer.Context, *others: str) -> dict[str, Any]:
    """The settings, and any `others`, that were given on the command line."""
    names = {field.name for field in dataclasses.fields(Settings)}.union(others)
    flags = context.params.items()
    return {name: flag for name, flag in flags if name in names and flag not in (None, [], ())}


def complete_rule(incomplete: str) -> list[str]:
    from codemods.rules import RULES

    return [name for name in RULES if name.startswith(incomplete)]


PathsArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="PATH",
        help="Files and folders. [default: the working directory]",
        show_default=False,
    ),
]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", metavar="ID", help="The model to move the conversations to."),
]
PlatformOption = Annotated[
    Platform | None,
    typer.Option("--platform", help="Where requests go. [default: what the client class says]"),
]
CompactionOption = Annotated[
    Compaction | None,
    typer.Option("--compaction", help="What replaces a history limit. [default: auto]"),
]
OnMismatchOption = Annotated[
    OnMismatch | None,
    typer.Option(
        "--on-mismatch",
        help="What migrated code does if a prefix still differs: fail, or go on without the"
        " spoiled thinking. By default a rewritten loop fails, and the ledger goes on.",
    ),
]
RuntimeOption = Annotated[
    str | None,
    typer.Option(
        "--runtime",
        metavar="REQUIREMENT",
        help="Require your own build of the helpers, instead of copying them. See build-runtime.",
    ),
]
SelectOption = Annotated[
    list[str] | None,
    typer.Option(
        "--select", metavar="RULES", autocompletion=complete_rule, help="Run only these rules."
    ),
]
IgnoreOption = Annotated[
    list[str] | None,
    typer.Option(
        "--ignore", metavar="RULES", autocompletion=complete_rule, help="Leave out these rules."
    ),
]
ReportErrorsOnlyOption = Annotated[
    bool | None,
    typer.Option("--errors-only/--no-errors-only", help="Leave out warnings.", show_default=False),
]
ErrorsOnlyOption = Annotated[
    bool | None,
    typer.Option(
        "--errors-only/--no-errors-only",
        help="Leave warnings as they are, or mend them too. [default: errors-only]",
        show_default=False,
    ),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="PATTERN", help="Skip paths that match, as in .gitignore."),
]
