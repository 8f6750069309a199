"""Prints a report in the chosen format, importing only what that format needs."""

import sys

from codemods.findings import Report
from codemods.report import Format
from codemods.report.wording import printable, where_it_looked


def print_report(report: Report, output_format: Format) -> None:
    match output_format:
        case Format.TEXT:
            from codemods.report.terminal import Page

            return Page().report(report).print()
        case Format.JSON:
            from codemods.report.json_form import render
        case Format.SARIF:
            from codemods.report.sarif import render
        case Format.GITHUB:
            from codemods.report.github import render
        case Format.MARKDOWN:
            from codemods.report.markdown import render
    sys.stdout.buffer.write(render(report).encode() + b"\n")  # UTF-8 whatever the locale
    sys.stdout.buffer.flush()


def explain_empty_search(report: Report) -> None:
    """On stderr, where it reaches a person whatever the format."""
    if report.search.folders and not report.files:
        print(printable(where_it_looked(report.search)), file=sys.stderr)
