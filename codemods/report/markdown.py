"""Findings as Markdown, for a pull request or a job summary."""

import re

from codemods.findings import Report
from codemods.report import wording
from codemods.report.wording import Cause, place, printable

_CODE_OR_MARKUP = re.compile(r"((?<!`)`[^`]+`(?!`))|[\\`*_\[\]<>&|~#@!$]|^[-+]|:(?=//)")


def render(report: Report) -> str:
    blocks = ["## appendonly", prose(wording.verdict(report))]
    for section in wording.sections(report.findings):
        first = section[0][0].finding
        blocks.append(f"### {first.severity}: {code(first.rule)}")
        for alike in section:
            finding = alike[0].finding
            blocks.append("\n".join(map(_cause, alike)))
            blocks.append(f"**{wording.REMEDY_LABELS[finding.fix]}:** {prose(finding.remedy)}")
            blocks.append("\n".join(f"{n}. {prose(s)}" for n, s in enumerate(finding.steps, 1)))
            if finding.cost:
                blocks.append(f"**Cost:** {prose(finding.cost)}")
    if unchecked := wording.unchecked(report):
        blocks.append("### Skipped")
        blocks.append("\n".join(f"- {code(path)}: {prose(reason)}" for path, reason in unchecked))
    return "\n\n".join(filter(None, blocks))


def prose(text: str) -> str:
    """`text` with its code spans kept and all other markup disarmed."""
    return _CODE_OR_MARKUP.sub(lambda match: match[1] or "\\" + match[0], printable(text))


def code(text: str) -> str:
    fence = _fence(text, 1)
    space = " " if "`" in text else ""
    return f"{fence}{space}{printable(text)}{space}{fence}"


def code_block(lines: list[str], language: str) -> list[str]:
    fence = _fence("\n".join(lines), 3)
    return [fence + language, *map(printable, lines), fence]


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _cause(cause: Cause) -> str:
    finding = cause.finding
    route = "Sent at " + ", ".join(code(place(request)) for request in cause.requests)
    if finding.trail:
        route += " via " + ", ".join(code(place(step)) for step in finding.trail)
    snippet = code_block([finding.cause.code.strip()], "python")
    lines = [f"- {code(place(finding.cause))}: {prose(finding.message)}", *snippet]
    if cause.requests != [finding.cause]:
        lines.append(f"{route}.")
    return "\n  ".join(lines)
