"""Findings as GitHub Actions workflow commands, which annotate a pull request."""

from pathlib import Path

from codemods.files.paths import project_root, relative
from codemods.findings import Report
from codemods.report.wording import NOT_COVERED, causes, in_one_paragraph, place, printable, verdict


def render(report: Report) -> str:
    root = project_root(Path.cwd())

    def command(level: str, path: Path, line: int, title: str, message: str) -> str:
        file = _escaped(relative(path, root)).replace(":", "%3A").replace(",", "%2C")
        return f"::{level} file={file},line={line},title={title}::{_escaped(message)}"

    lines = []
    for cause in causes(report.findings):
        finding, at = cause.finding, cause.finding.cause
        message = in_one_paragraph(finding)
        if cause.requests != [at]:
            message += f" Sent at {', '.join(map(place, cause.requests))}."
        line = 1 if at.cell else at.line
        lines.append(command(finding.severity, at.path, line, finding.rule, message))
    lines += [command("warning", each.path, 1, "skipped", each.reason) for each in report.skipped]
    lines += [command("warning", path, 1, "skipped", NOT_COVERED) for path in report.not_covered]
    return "\n".join([*lines, verdict(report)])


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25")
