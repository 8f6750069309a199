"""`fix` mends errors, and warnings only when asked."""

import pytest

from tests.cli.programs import AGENT, TEXT_CHAT, contents, lay_out


@pytest.fixture
def chat(project):
    (project / "agent.py").write_text(TEXT_CHAT)
    return project


@pytest.mark.parametrize("flags", [[], ["--errors-only"], ["--diff"]])
def test_warnings_are_left_with_one_line_on_the_choice(chat, run, flags):
    before = contents(chat)
    code, out, err = run("fix", *flags)
    assert (code, contents(chat)) == (0, before)
    verdict, choice = (out + err).splitlines()
    assert verdict == "No errors in 1 Python file, so nothing to change."
    assert "`--no-errors-only` would mend" in choice
    assert "double the input bill" in choice


@pytest.mark.parametrize("by_setting", [False, True])
def test_warnings_are_mended_when_asked(chat, run, by_setting):
    if by_setting:
        (chat / "pyproject.toml").write_text("[tool.appendonly]\nerrors-only = false")
    code, out, _ = run("fix", *([] if by_setting else ["--no-errors-only"]))
    assert (code, "Fixed" in out, "--no-errors-only" in out) == (0, True, False)
    assert run("check")[0] == 0


def test_an_error_is_mended_beside_a_warning_that_is_not(chat, run, findings):
    lay_out(chat, {"other.py": AGENT})
    [promised] = [each for each in findings() if each["severity"] == "error"]
    code, out, _ = run("fix")
    assert (code, (chat / "agent.py").read_text()) == (0, TEXT_CHAT)
    assert " ".join(promised["remedy"].split()) in " ".join(out.split())
    assert out.count("--no-errors-only") == 1
    assert {(each["path"], each["optional"]) for each in findings()} == {("agent.py", True)}


@pytest.mark.parametrize("flags", [[], ["--no-errors-only"]])
def test_check_reports_warnings_and_says_that_plain_fix_leaves_them(chat, run, flags):
    code, out, _ = run("check", *flags)
    assert code == 1
    assert "`appendonly fix` leaves warnings; with `--no-errors-only`" in " ".join(out.split())


def test_check_follows_the_setting_that_fix_follows(chat, run):
    (chat / "pyproject.toml").write_text("[tool.appendonly]\nerrors-only = false")
    assert "`appendonly fix` can fix" in " ".join(run("check")[1].split())


def test_check_hides_warnings_when_asked(chat, run, findings):
    code, out, _ = run("check", "--errors-only")
    assert (code, findings("--errors-only")) == (0, [])
    assert "Already append-only" not in out


def test_the_model_moves_by_default(project, run):
    (project / "agent.py").write_text(TEXT_CHAT.replace("claude-opus-5-6", "claude-opus-4-6"))
    assert run("fix", "--model", "claude-opus-5-6")[0] == 0
    assert (project / "agent.py").read_text() == TEXT_CHAT


def test_an_unchecked_file_still_counts(chat, run):
    lay_out(chat, {"web.ts": 'import Anthropic from "@anthropic-ai/sdk"'})
    code, out, _ = run("fix")
    assert (code, "web.ts: " in out, "No errors in what was read" in out) == (1, True, True)
