"""Findings as JSON."""

import json
from typing import Any

from codemods.files.paths import relative
from codemods.findings import Finding, Location, Report
from codemods.report.wording import verdict


def render(report: Report) -> str:
    document = {
        "findings": [finding_json(finding) for finding in report.findings],
        "skipped": [{"path": relative(s.path), "reason": s.reason} for s in report.skipped],
        "not_covered": [relative(path) for path in report.not_covered],
        "files": report.files,
        "requests": [_location(request) for request in report.requests],
        "summary": verdict(report),
    }
    return json.dumps(document, indent=2)


def finding_json(finding: Finding) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        **_location(finding.cause),
        "request": _location(finding.request),
        "severity": finding.severity,
        "fix": finding.fix,
        "optional": finding.is_optional,
        "message": finding.message,
        "remedy": finding.remedy,
        "cost": finding.cost,
        "steps": list(finding.steps),
        "trail": [_location(step) for step in finding.trail],
    }


def _location(location: Location) -> dict[str, Any]:
    cell = {"cell": location.cell} if location.cell else {}
    return {"path": relative(location.path), "line": location.line, **cell}
