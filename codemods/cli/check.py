"""`appendonly check`"""

from pathlib import Path
from typing import Annotated

import typer

from codemods.cli import options
from codemods.report import Format


def check(
    context: typer.Context,
    paths: options.PathsArgument = None,
    output_format: Annotated[Format, typer.Option("--format", help="How to report.")] = Format.TEXT,
    model: options.ModelOption = None,
    platform: options.PlatformOption = None,
    compaction: options.CompactionOption = None,
    select: options.SelectOption = None,
    ignore: options.IgnoreOption = None,
    errors_only: options.ReportErrorsOnlyOption = None,
    exclude: options.ExcludeOption = None,
) -> None:
    """Find code that edits a conversation's past.

    Writes nothing. Exits with 0 if clean, 1 for findings or files that could not be checked, and
    2 on an error.
    """
    from codemods.config import load_settings
    from codemods.engine import examine
    from codemods.files.paths import common_parent
    from codemods.report.formats import explain_empty_search, print_report
    from codemods.report.progress import progress_line
    from codemods.report.wording import is_complete

    paths = paths or [Path()]
    flags = options.given(context)
    # The flag only chooses what is shown. The plans stay those of a plain `fix`.
    flags.pop("errors_only", None)
    settings = load_settings(common_parent(paths), **flags)
    hides_warnings = settings.errors_only if errors_only is None else errors_only
    with progress_line() as progress:
        report = examine(paths, settings, progress, checks_fixes=False).report
    if hides_warnings:
        report = report.without_warnings()
    print_report(report, output_format)
    explain_empty_search(report)
    raise typer.Exit(0 if is_complete(report) and not report.findings else 1)
