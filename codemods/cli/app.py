"""The `appendonly` command."""

import atexit
import gc
import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Annotated

import typer

from codemods.cli.audit import audit
from codemods.cli.batch import batch, batch_merge
from codemods.cli.build_runtime import build_runtime
from codemods.cli.check import check
from codemods.cli.explain import explain
from codemods.cli.fix import fix
from codemods.cli.serve import serve
from codemods.cli.verify import verify
from codemods.settings import UsageError

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,  # rich's help pages take longer to import than a check takes to run
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(check)
app.command()(fix)
app.command()(explain)
# Options after the program's name are the program's own.
app.command(context_settings={"allow_interspersed_args": False})(verify)
app.command()(serve)
app.command()(audit)
app.command()(batch)
app.command()(batch_merge)
app.command()(build_runtime)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"appendonly {version('appendonly-codemod')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Migrate hand-written Claude agent loops to be append-only."""


def _leave_ascii_locale() -> None:
    """Starts again in UTF-8 mode, as only a new interpreter can change how it reads file names.

    Under ASCII, a name such as `é.py` matches no import and no pattern, and cannot be printed.
    """
    if sys.getfilesystemencoding() == "ascii":
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        _leave_ascii_locale()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # a legacy code page must not end the run
    if arguments is None and sys.argv[1:2] in (["check"], ["fix"]):
        # Syntax trees live until the end. Collecting them would take a fifth of the run.
        gc.disable()
        atexit.register(gc.freeze)
    try:
        app(arguments, prog_name="appendonly")
    except UsageError as error:
        from codemods.report.terminal import Page

        Page(stderr=True).error(str(error)).print()
        sys.exit(2)
    except Exception:
        traceback.print_exc()
        sys.exit(2)  # Python's own 1 would read as "findings"
