import json
import subprocess
import sys

import pytest

from codemods import engine


@pytest.mark.parametrize("name", ["text", "json", "sarif", "github", "markdown"])
def test_findings_exit_with_1_in_every_format(project, run, name):
    code, out, err = run("check", "--format", name)
    assert (code, err) == (1, "")
    assert "system-rebuilt" in out
    assert "agent.py" in out


def test_settings_are_read_and_flags_win(project, run):
    (project / "pyproject.toml").write_text('[tool.appendonly]\nignore = ["system-rebuilt"]')
    assert run("check")[0] == 0
    _, out, _ = run("check", "--select", "system-rebuilt", "--format", "json")
    assert [each["path"] for each in json.loads(out)["findings"]] == ["agent.py"]


def test_the_three_ways_to_find_nothing(project, run):
    agent = project / "agent.py"
    assert run("check", "--exclude", "*.py")[:2] == (0, "No Python files found.\n")
    agent.write_text(agent.read_text().replace("{datetime.now()}", "late"))
    assert run("check")[:2] == (0, "Already append-only: 1 Claude call in 1 Python file.\n")
    agent.write_text("print(1)")
    assert run("check")[:2] == (0, "No Claude calls found in 1 Python file.\n")


@pytest.mark.parametrize("command", [["check"], ["fix"], ["fix", "--diff"]])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("old.py", "import anthropic\nprint anthropic.Anthropic().messages.create(messages=m)"),
        ("web.ts", 'import Anthropic from "@anthropic-ai/sdk"'),
    ],
)
def test_an_unchecked_file_is_never_clean(project, run, command, name, content):
    (project / "agent.py").unlink()
    (project / name).write_text(content)
    code, out, err = run(*command)
    assert code == 1
    assert f"{name}: " in out + err


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        (["check", "no\x1bwhere"], r"no\x1bwhere: no such file"),
        (["check", "--select", "nope"], "unknown rule 'nope'"),
        (["check", "--format", "xml"], "xml"),
        (["fix", "--interactive"], "needs a terminal"),
        (["explain", "nope"], "unknown rule 'nope'"),
    ],
)
def test_bad_input_exits_with_2(project, run, arguments, error):
    code, out, err = run(*arguments)
    assert (code, out) == (2, "")
    assert error in err
    assert "Traceback" not in err


def test_a_crash_is_not_mistaken_for_findings(project, run, monkeypatch):
    monkeypatch.setattr(engine, "examine", lambda *_, **__: 1 / 0)
    code, _, err = run("check")
    assert code == 2
    assert "ZeroDivisionError" in err


def test_version_and_completion(run, monkeypatch):
    assert run("--version")[1].startswith("appendonly 0.")
    monkeypatch.setenv("_APPENDONLY_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "appendonly check --select hist")
    monkeypatch.setenv("COMP_CWORD", "3")
    assert run()[1].split() == ["history-truncated", "history-summarized"]


@pytest.mark.parametrize(
    ("argument", "unwanted"),
    [("--help", {"rich", "codemods.engine"}), ("check", {"libcst", "anthropic", "pathspec"})],
)
def test_slow_imports_stay_out(project, argument, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "codemods", argument]
    log = subprocess.run(command, capture_output=True, text=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted
