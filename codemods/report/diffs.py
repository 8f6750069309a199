"""Coloured diffs for reading. The patch for `git apply` is made in `codemods.files.patch`."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice

from codemods.files.changes import Changes, FileChange
from codemods.files.paths import relative
from codemods.report.terminal import Page

_STYLES = {"+": "green", "-": "red", "@": "cyan", " ": ""}


def add_changes(page: Page, changes: Changes) -> Page:
    """Each edit in full, and the copied helpers in one line."""
    for file in changes.own_files:
        add_diff(page, relative(file.path), file)
    return page.helpers(changes, written=False).blank() if changes.copies else page


def add_diff(page: Page, title: str, file: FileChange) -> None:
    page.line((title, "bold"))
    for line in diff_lines(file):
        page.line((line, _STYLES[line[0]]))
    page.blank()


def diff_lines(file: FileChange) -> Iterator[str]:
    before, after = (
        [line.decode("utf-8-sig", "replace") for line in content.splitlines()]
        for content in (file.before or b"", file.after or b"")
    )
    return islice(unified_diff(before, after, lineterm=""), 2, None)
