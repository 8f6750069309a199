"""Which files a run reads, and what it says when there are none."""

import pytest

from tests.cli.programs import AGENT, lay_out
from tests.tool.programs import STORED_CHAT, STORED_CHAT_APP, STORED_CHAT_TEST


def test_tests_do_not_change_the_diff(project, run):
    program = {"agent.py": STORED_CHAT_APP, "bot/__init__.py": "", "bot/chat.py": STORED_CHAT}
    lay_out(project, program | {"tests/test_chat.py": STORED_CHAT_TEST})
    patch = run("fix", "--diff")[1]
    assert "+++ b/bot/chat.py" in patch
    assert "+++ b/tests/" not in patch
    assert run("fix", "--diff", "--exclude", "tests")[1] == patch


@pytest.mark.parametrize(
    ("copy", "evidence"),
    [
        (".eggs/dep.egg/dep.py", {}),
        ("__pypackages__/3.11/lib/dep.py", {}),
        ("usr/lib/python3/dist-packages/dep.py", {}),
        ("build/lib/agent.py", {}),
        ("build/lib/bot/chat.py", {"src/bot/__init__.py": ""}),
        ("build/lib.linux-x86_64-cpython-311/renamed.py", {"setup.py": ""}),
        ("service/build/lib/renamed.py", {"service/pyproject.toml": ""}),
        ("eggs/dep.egg/dep.py", {"eggs/dep.egg/EGG-INFO/PKG-INFO": ""}),
        ("cache/archive/dep.py", {"cache/CACHEDIR.TAG": ""}),
        ("dep/chat.py", {"dep-1.0.dist-info/RECORD": "dep/chat.py,sha256=x,1\n"}),
    ],
)
def test_a_copy_is_neither_reported_nor_edited(project, run, findings, copy, evidence):
    lay_out(project, {copy: AGENT} | evidence)
    assert {each["path"] for each in findings()} == {"agent.py"}
    assert run("fix")[0] == 0
    assert (project / copy).read_text() == AGENT


@pytest.mark.parametrize(
    ("own", "beside"),
    [
        ("build/lib/chat.py", {"build/__init__.py": "", "pyproject.toml": ""}),
        ("build/lib/chat.py", {"build/lib/__init__.py": "", "pyproject.toml": ""}),
        ("build/lib/chat.py", {}),
        ("build/release.py", {"build/lib/agent.py": AGENT, "pyproject.toml": ""}),
        ("dist/chat.py", {"pyproject.toml": ""}),
        ("vendor/chat.py", {"vendor/dep-1.0.dist-info/RECORD": "dep.py,,\n"}),
    ],
)
def test_a_look_alike_is_read(project, findings, own, beside):
    lay_out(project, {own: AGENT} | beside)
    assert {each["path"] for each in findings()} == {"agent.py", own}


def test_a_copy_that_is_named_outright_is_read(project, findings):
    lay_out(project, {"build/lib/agent.py": AGENT})
    assert {each["path"] for each in findings("build/lib")} == {"build/lib/agent.py"}


@pytest.mark.parametrize("command", ["check", "check --format json", "fix", "fix --diff"])
def test_an_empty_run_names_the_folder_and_the_ignore_file(project, run, command):
    lay_out(project, {".gitignore": "*\n"})
    status, _, errors = run(*command.split())
    assert status == 0
    assert f"Searched {project}. Python files there are hidden by `.gitignore`." in errors


def test_it_names_each_thing_that_hid_a_file(project, run):
    lay_out(project, {".gitignore": "old/\n", "src/old/deep/chat.py": "", "src/new.py": ""})
    errors = run("check", "src", "--exclude", "new.py")[2]
    assert "hidden by `--exclude` or the `exclude` setting and by `.gitignore`." in errors


def test_it_does_not_blame_a_pattern_that_hid_no_source(project, run):
    files = {"web/.gitignore": "*/\n", "web/out/a.js": "", "web/env/pyvenv.cfg": ""}
    lay_out(project, files | {"web/env/dep.py": ""})
    errors = run("check", "web")[2]
    assert errors == f"Searched {project / 'web'}. Tests and installed code are not counted.\n"
