import io
import json
import re
import shutil
import subprocess
import sys

import pytest

from codemods.report import fix_run
from tests.cli.programs import contents


def test_fix_writes_explains_and_is_done(project, run):
    code, out, _ = run("fix")
    assert code == 0
    for part in ("Why", "Cost", "Changed requirements.txt", "Fixed 1 error in 1 file."):
        assert part in out
    helpers = len(list(project.glob("append_only/*.py")))
    assert re.findall("Created .*", out) == [f"Created append_only/ ({helpers} helper files)"]
    fixed = contents(project)
    assert run("check")[0] == run("fix")[0] == 0
    assert run("fix", "--diff")[:2] == (0, "")
    assert contents(project) == fixed


@pytest.mark.parametrize("inside", [True, False])
def test_the_patch_gives_what_fix_writes(project, run, tmp_path, monkeypatch, inside):
    before, copy = contents(project), shutil.copytree(project, tmp_path / "copy")
    if not inside:
        monkeypatch.chdir(copy)
    code, patch, summary = run("fix", "--diff", project)
    assert (code, contents(project)) == (1, before)
    assert "Would fix 1 error" in summary
    assert ("Apply the patch in" in summary) is not inside
    subprocess.run(["git", "apply"], input=patch, text=True, cwd=copy, check=True)
    run("fix", project)
    assert contents(copy) == contents(project)


def test_a_terminal_gets_the_helpers_in_one_line(project, run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, _ = run("fix", "--diff")
    assert re.search(r"append_only/ \(\d+ helper files\)\n", out)
    assert "-anthropic==0.40.0" in out
    assert len(out.splitlines()) < 80


def test_what_is_left_is_shown_at_its_new_line(project, run):
    with open(project / "agent.py", "a") as agent:
        agent.write(
            """

def raw(url):
    import requests

    messages = []
    while True:
        messages.append({"role": "user", "content": input()})
        messages = messages[-20:]
        reply = requests.post(
            "https://api.anthropic.com/v1/messages",
            json={"model": "claude-opus-5-6", "max_tokens": 9, "messages": messages},
        ).json()
        messages.append({"role": "assistant", "content": reply["content"]})
"""
        )
    code, out, _ = run("fix")
    [left] = json.loads(run("check", "--format", "json")[1])["findings"]
    assert (code, left["fix"]) == (1, "manual")
    assert f"agent.py:{left['line']}\n" in out


def test_a_refused_write_is_an_error_and_not_called_fixed(project, run, monkeypatch):
    def write_late(changes, write=fix_run.write):
        (project / "agent.py").write_text("# edited meanwhile")
        return write(changes)

    monkeypatch.setattr(fix_run, "write", write_late)
    code, out, _ = run("fix")
    assert code == 2
    assert "changed after it was read" in out
    assert "Fixed" not in out
    assert not (project / "append_only").exists()


@pytest.mark.parametrize(
    ("answers", "changed"),
    [("n y n", "b"), ("? Y q", "a"), ("n a", "bc"), ("q", ""), ("a", "abc"), ("y", "")],
)
def test_interactive_applies_only_what_is_accepted(project, run, monkeypatch, answers, changed):
    agent = (project / "agent.py").read_text()
    (project / "agent.py").unlink()
    for name in "abc":
        (project / f"{name}.py").write_text(agent)
    keyboard = io.StringIO(answers.replace(" ", "\n"))
    keyboard.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", keyboard)
    code, _, shown = run("fix", "--interactive")
    assert "1 of 3" in shown
    assert [n for n in "abc" if (project / f"{n}.py").read_text() != agent] == list(changed)
    assert (project / "append_only").exists() is bool(changed)
    assert code == (0 if changed == "abc" else 1)
