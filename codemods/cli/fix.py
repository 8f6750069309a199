"""`appendonly fix`"""

from pathlib import Path
from typing import Annotated

import typer

from codemods.cli import options


def fix(
    context: typer.Context,
    paths: options.PathsArgument = None,
    diff: Annotated[
        bool, typer.Option("--diff", help="Write nothing; print a patch for git apply.")
    ] = False,
    interactive: Annotated[
        bool, typer.Option("--interactive", "-i", help="Accept or skip each conversation.")
    ] = False,
    model: options.ModelOption = None,
    platform: options.PlatformOption = None,
    compaction: options.CompactionOption = None,
    on_mismatch: options.OnMismatchOption = None,
    runtime: options.RuntimeOption = None,
    select: options.SelectOption = None,
    ignore: options.IgnoreOption = None,
    errors_only: options.ErrorsOnlyOption = None,
    exclude: options.ExcludeOption = None,
) -> None:
    """Rewrite agent loops so that they only append.

    Mends errors, and warnings only with --no-errors-only. Exits with 0 if all of those are mended,
    1 if some are left or files went unchecked, and 2 on an error. With --diff, 1 means that
    something would change.
    """
    from codemods.config import load_settings
    from codemods.files.paths import common_parent
    from codemods.report.fix_run import run_fix

    paths = paths or [Path()]
    settings = load_settings(common_parent(paths), **options.given(context))
    raise typer.Exit(run_fix(paths, settings, diff=diff, interactive=interactive))
