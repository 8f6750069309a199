from dataclasses import replace

import pytest

from codemods.findings import Report, Skipped


def test_a_whole_report(show, report):
    assert show(report).replace("─", "").replace(" \n", "\n") == (
        """\
error: history-truncated
  app/memory.py:41
     41 | self.turns = self.turns[-20:]
  Via     app/agent.py:80
  Sent at app/agent.py:88, app/agent.py:120
  Why     `self.turns` loses its oldest messages.
  Fix     Compact on the server.
  Cost    One summary request now and then.

warning: reply-altered
  a note.ipynb cell 3
        | save(reply.text)
  Via     app/agent.py:80
  Sent at app/agent.py:88
  Why     Only the text is kept.
  Manual  The history is a text column.
          1. Add a JSON column.
          2. Store the whole reply.

skipped
  old.py: syntax error at line 3
  web.ts: calls Claude, but only Python is checked

Found 1 error and 1 warning in 4 Python files. `appendonly fix` can fix 1; 1
must be fixed by hand.
"""
    )


def test_shared_advice_is_given_once(show, finding, at):
    findings = [replace(finding, cause=at("a.py", line, "x" * 200)) for line in (1, 2, 3)]
    findings[2] = replace(findings[2], remedy="Something else. " * 20)
    shown = show(Report(findings))
    assert all(f"a.py:{line}" in shown for line in (1, 2, 3))
    assert shown.count(finding.remedy) == shown.count(finding.cost) == 1
    assert max(map(len, shown.splitlines())) <= 80


@pytest.mark.parametrize("name", ["text", "json", "github", "markdown"])
def test_the_ways_of_finding_nothing_differ(show, at, name):
    call = at("a.py", 1)
    assert "No Python files found" in show(Report(), name)
    assert "No Claude calls found in 2 Python files" in show(Report(files=2), name)
    clean = Report(files=2, requests=[call])
    assert "Already append-only: 1 Claude call in 2" in show(clean, name)
    for gap in ({"skipped": [Skipped(call.path, "why")]}, {"not_covered": [call.path]}):
        shown = show(replace(clean, **gap), name)
        assert "Already" not in shown
        assert "1 file went unchecked" in shown


def test_users_text_stays_text(show, finding, at):
    text = "[red]:smile:\x1b[2J\x9b\u202e\udcff"
    shown = show(Report([replace(finding, cause=at(text, 1, text), message=text)]))
    assert shown.count(r"[red]:smile:\x1b[2J\x9b\u202e\udcff") == 3


def test_no_color_turns_colour_off(show, report, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "31m" in show(report)
    monkeypatch.setenv("NO_COLOR", "1")
    assert "31m" not in show(report)


@pytest.mark.parametrize(
    ("kinds", "promise"),
    [
        ("error", "`appendonly fix` can fix it."),
        ("error optional", "`appendonly fix` can fix 1; with `--no-errors-only`, 1 more."),
        ("optional optional", "leaves warnings; with `--no-errors-only` it can fix them all."),
        ("optional manual", "with `--no-errors-only` it can fix 1; 1 must be fixed by hand."),
    ],
)
def test_the_closing_line_says_what_plain_fix_does(show, finding, at, kinds, promise):
    warning = replace(finding, severity="warning", is_optional=True)
    examples = {"error": finding, "optional": warning, "manual": replace(warning, fix="manual")}
    found = [replace(examples[kind], cause=at("a.py", n)) for n, kind in enumerate(kinds.split())]
    assert " ".join(show(Report(found)).split()).endswith(promise)
