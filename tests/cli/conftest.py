import json

import pytest

from codemods.cli.app import main
from tests.cli.programs import AGENT


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory: a repository with one loop that rebuilds its prompt."""
    root = tmp_path / "project"
    (root / ".git").mkdir(parents=True)
    (root / "agent.py").write_text(AGENT)
    (root / "requirements.txt").write_text("anthropic==0.40.0\n")
    monkeypatch.chdir(root)
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    return root


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def findings(run):
    """What `check` reports."""

    def findings(*arguments):
        return json.loads(run("check", "--format", "json", *arguments)[1])["findings"]

    return findings
