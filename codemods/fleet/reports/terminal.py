"""Progress and the result table for a terminal."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress
from rich.text import Text

from codemods.files.paths import relative
from codemods.fleet.results import Result, Results, Status
from codemods.report.terminal import Page
from codemods.report.wording import printable

_LONGEST_NAME = 24  # a longer one gets a line to itself
_STYLES = {
    Status.MIGRATED: "green",
    Status.PARTLY: "yellow",
    Status.ALREADY_FINE: "cyan",
    Status.NO_CLAUDE_CALLS: "dim",
    Status.FAILED: "bold red",
}


@contextlib.contextmanager
def progress(total: int) -> Iterator[Callable[[Result], None]]:
    """A bar on a terminal; in a log, a line for each service."""
    console, counter = Console(stderr=True), itertools.count(1)
    bar = Progress(
        *("Services", BarColumn(), MofNCompleteColumn()),
        console=console,
        auto_refresh=False,  # its thread could hold a lock while a worker is forked
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task("", total=total)

    def done(result: Result) -> None:
        bar.update(task, advance=1, refresh=True)
        line = Text(f"[{next(counter)}/{total}] {printable(result.name)}: ")
        if not console.is_terminal or result.status is Status.FAILED:
            console.print(line.append(result.status, _STYLES[result.status]), soft_wrap=True)

    with bar if console.is_terminal else contextlib.nullcontext():
        yield done


def print_table(results: Results, review_page: Path) -> None:
    page = Page()
    name_width = min(max((len(each.name) for each in results), default=0), _LONGEST_NAME)
    widths = max(name_width, len("Service")) + 2, max(map(len, Status)) + 2
    indent = " " * sum(widths)
    page.line(("Service".ljust(widths[0]) + "Result".ljust(widths[1]) + "Reason", "dim"))
    for result in results:
        name = (result.name.ljust(widths[0]), "bold")
        status = (result.status.ljust(widths[1]), _STYLES[result.status])
        if not page.console.is_terminal:  # a log has no width, and is searched by line
            page.line(name, status, ("; ".join(filter(None, [result.reason, result.delivery])), ""))
            continue
        if len(result.name) > _LONGEST_NAME:
            page.line((result.name, "bold"))
            name = (" " * widths[0], "")
        page.hanging([name, status], result.reason).paragraph(result.delivery, "cyan", indent)
    page.blank().paragraph(f"{results.summary()} {results.heading.describe()}", "bold")
    if on_warnings := results.on_warnings():
        page.line((on_warnings, ""))
    page.line(("Findings and diffs: ", ""), (relative(review_page), "cyan")).print()
