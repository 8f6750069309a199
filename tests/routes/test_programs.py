"""Whole programs on routes other than the SDK, from `check`'s point of view."""

from pathlib import Path

import pytest

from codemods.engine import examine
from codemods.settings import Settings
from tests.routes.seeing import requests_under

PROGRAMS = Path(__file__).parent / "programs"
CAUSES = {
    "litellm-import-over-lines": {"history-truncated"},
    "litellm-alias": {"history-truncated"},
    "litellm-types-import": {"history-truncated"},
    "converse-trim": {"history-truncated"},
    "converse-tools": {"tools-edited"},
    "raw-http": {"system-rebuilt", "history-truncated"},
    "langchain-agent": {"unproved"},
}


@pytest.mark.parametrize("name", CAUSES)
def test_the_cause_is_named_with_steps(name):
    findings = examine([PROGRAMS / name], Settings()).report.findings
    assert {finding.rule for finding in findings} >= CAUSES[name]
    assert all(finding.fix == "manual" and finding.steps for finding in findings)


def test_an_agent_is_seen_with_its_summariser():
    folder = PROGRAMS / "langchain-agent"
    assert len(examine([folder], Settings()).report.requests) == 1
    [request] = requests_under(folder)
    assert not request.argument("messages")
    assert [call.func.id for call in request.summarizers] == ["SummarizationMiddleware"]


@pytest.mark.parametrize("name", ["javascript-fetch", "javascript-ai-sdk"])
def test_javascript_is_listed(name):
    report = examine([PROGRAMS / name], Settings()).report
    assert [path.name for path in report.not_covered] == ["app.mjs"]


def test_no_step_asks_for_a_block_that_the_route_cannot_carry():
    [finding] = examine([PROGRAMS / "converse-tools"], Settings()).report.findings
    assert "tool_addition" not in " ".join(finding.steps)
    assert "toolConfig" in " ".join(finding.steps)
