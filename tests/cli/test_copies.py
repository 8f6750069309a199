"""The copy of the helpers: its stamp, and how it is reported and refreshed."""

import ast
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from codemods.files import release
from codemods.files.stamp import Stamp, digest
from codemods.report import fix_run
from tests.cli.programs import AGENT, FIRST_RELEASE, USER, contents, lay_out


def stamped(version):
    files = {"prefix.py": "class Prefix: ...\n", "retired.py": "OLD = 1\n"}
    stamp = Stamp(version, {name: digest(text.encode()) for name, text in files.items()})
    files["__init__.py"] = stamp.as_file().decode()
    return {f"append_only/{name}": text for name, text in files.items()}


def copy_in(root):
    return {path.name: path.read_bytes() for path in root.glob("append_only/*.py")}


def stale(findings):
    return [each for each in findings if each["rule"] == "stale-helpers"]


def test_the_stamp_has_the_version_of_the_project():
    pyproject = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
    assert pyproject["project"]["version"] == release.VERSION


def test_the_generated_file_replaces_no_code():
    [docstring] = ast.parse((release.RUNTIME / "__init__.py").read_text()).body
    assert isinstance(docstring, ast.Expr)


def test_a_new_copy_is_stamped_and_stays_current_with_other_line_ends(project, run):
    run("fix")
    stamp = (project / "append_only/__init__.py").read_text()
    assert "@generated" in stamp
    assert f'__version__ = "{release.VERSION}"' in stamp
    for path in project.glob("append_only/*.py"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert run("check")[0] == 0


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("files", "severity", "word"),
    [
        (stamped("0.1.5"), "warning", "outdated"),
        (stamped(release.VERSION), "warning", "outdated"),
        (FIRST_RELEASE, "error", "UNSAFE"),
        ({}, "error", "missing"),
        ({"append_only/__pycache__/prefix.pyc": ""}, "error", "missing"),
    ],
)
def test_a_default_fix_writes_the_copy_whole(
    project, run, findings, files, severity, word, line_end
):
    lay_out(project, {name: text.replace("\n", line_end) for name, text in files.items()})
    lay_out(project, {"agent.py": USER})
    [finding] = findings()
    assert (finding["rule"], finding["severity"]) == ("stale-helpers", severity)
    assert (finding["fix"], word in finding["message"]) == ("rewrite", True)
    assert run("fix")[0] == 0
    assert copy_in(project) == release.package(["prefix.py"])
    assert findings() == []


def test_the_patch_deletes_what_fix_deletes(project, run, tmp_path):
    lay_out(project, FIRST_RELEASE | {"agent.py": USER})
    other = shutil.copytree(project, tmp_path / "other")
    subprocess.run(["git", "apply"], input=run("fix", "--diff")[1].encode(), cwd=other, check=True)
    assert "1 deleted" in run("fix")[1]
    assert contents(other) == contents(project)


def test_a_refused_refresh_is_not_called_fixed(project, run, monkeypatch):
    def write_late(changes, write=fix_run.write):
        (project / "append_only/bounded.py").write_text("# edited meanwhile")
        return write(changes)

    lay_out(project, FIRST_RELEASE | {"agent.py": USER})
    monkeypatch.setattr(fix_run, "write", write_late)
    code, out, _ = run("fix")
    assert (code, "Fixed" in out) == (2, False)
    assert copy_in(project).keys() == {"__init__.py", "bounded.py"}


@pytest.mark.parametrize("old", [stamped("0.1.5"), FIRST_RELEASE])
@pytest.mark.parametrize("name", ["prefix.py", "__init__.py", "mine.py"])
def test_an_edited_file_is_named_and_nothing_is_written(project, run, findings, old, name):
    path = f"append_only/{name}"
    lay_out(project, old | {"user.py": USER, path: old.get(path, "") + "MINE = 1\n"})
    before = contents(project)
    code, out, _ = run("fix")
    assert (code, contents(project), path in out) == (1, before, True)
    assert [each["fix"] for each in findings()] == ["manual", "manual"]


def test_a_current_copy_only_gains_the_file_that_it_lacks(project, run, findings):
    lay_out(project, {"agent.py": USER})
    run("fix")
    with open(project / "append_only/__init__.py", "a") as stamp:
        stamp.write("MINE = 1\n")
    whole = contents(project)
    (project / "append_only/prefix.py").unlink()
    assert [each["message"] for each in findings()] == ["append_only is missing prefix.py"]
    assert (run("fix")[0], contents(project)) == (0, whole)


def test_new_helpers_never_join_an_outdated_copy(project, run):
    lay_out(project, stamped("0.1.5") | {"user.py": USER})
    assert run("fix", "--ignore", "stale-helpers")[0] == 0
    assert copy_in(project).items() <= release.package(release.sources()).items()


@pytest.mark.parametrize(
    "statement",
    [
        "from append_only.history import History",
        "from append_only.mismatch import RaiseOnMismatch, Recover",
        "from append_only.replies import keep_reply as keep",
        "from append_only.request import *",
        "from append_only import prefix",
        "import append_only.ledger",
    ],
)
def test_a_program_that_needs_the_first_release_keeps_it(project, run, findings, statement):
    lay_out(project, FIRST_RELEASE | {"user.py": statement})
    before = contents(project)
    [finding] = stale(findings())
    assert (finding["severity"], finding["fix"]) == ("error", "manual")
    assert "Revert the commit" in finding["steps"][0]
    assert (run("fix")[0], contents(project)) == (1, before)


@pytest.mark.parametrize(
    ("other", "arguments"),
    [("tests/test_it.py", []), ("job.py", ["agent.py"]), ("job.py", ["--exclude", "job.py"])],
)
def test_so_does_one_whose_unexamined_files_need_it(project, run, other, arguments):
    needy = "from append_only.bounded import BoundedHistory"
    lay_out(project, FIRST_RELEASE | {"agent.py": USER, other: needy})
    before = contents(project)
    code, out, _ = run("fix", *arguments)
    assert (code, contents(project), f"{other}:1" in out) == (1, before, True)


def test_no_new_copy_hides_one_that_has_to_stay(project, run):
    files = {"agent.py": "from append_only.history import History", "my-jobs/job.py": AGENT}
    lay_out(project, FIRST_RELEASE | files)
    before = contents(project)
    assert (run("fix")[0], contents(project)) == (1, before)


def test_the_model_stays_while_an_error_waits_for_the_helpers(project, run):
    lay_out(project, FIRST_RELEASE | {"user.py": "from append_only.history import History"})
    assert run("fix", "--model", "claude-sonnet-5-5")[0] == 1
    assert (project / "agent.py").read_text() == AGENT


def test_a_refreshed_ledger_gets_what_it_now_needs(project, run):
    lay_out(project, FIRST_RELEASE | {"agent.py": "from append_only.ledger import Ledger"})
    run("fix")
    assert (project / "requirements.txt").read_text() == "anthropic==0.108.0\ncryptography\n"


@pytest.mark.parametrize(
    "files",
    [
        {"append_only/__init__.py": "", "append_only/prefix.py": "class Prefix: ...\n"},
        {"append_only.py": "class Log: ...\n"},
        {"user.py": "from append_only.journal import Log\n"},
        stamped("99.0"),
    ],
)
def test_other_code_of_that_name_is_not_overwritten_or_hidden(project, run, findings, files):
    lay_out(project, files)
    before = contents(project)
    [finding] = findings()
    assert (finding["rule"], finding["fix"]) == ("system-rebuilt", "manual")
    assert (run("fix")[0], contents(project)) == (1, before)


def test_linked_files_are_not_written_through(project, run, tmp_path):
    lay_out(tmp_path / "shared", FIRST_RELEASE)
    (project / "append_only").symlink_to(tmp_path / "shared/append_only")
    lay_out(project, {"agent.py": USER})
    before = contents(tmp_path / "shared")
    assert (run("fix")[0], contents(tmp_path / "shared")) == (1, before)


def test_a_copy_is_found_from_a_subfolder_and_on_a_changed_path(project, run, findings):
    lay_out(project, {"lib/user.py": USER, "agent.py": ""})
    lay_out(project / "lib", FIRST_RELEASE)
    lay_out(project, {"lib/jobs/job.py": USER, "cron/job.py": USER})
    assert ["UNSAFE" in each["message"] for each in findings("lib/jobs")] == [True]
    assert run("fix")[0] == 0
    assert list(project.rglob("append_only")) == [project / "lib/append_only"]
