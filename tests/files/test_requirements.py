"""What migrated code needs is pinned beside the SDK."""

import pytest

from codemods.analysis.project import Project
from codemods.files.discovery import discover
from codemods.rewrite.dependencies import Dependencies
from codemods.rewrite.draft import LedgerSetup

LASTING = LedgerSetup(is_lasting=True)


@pytest.fixture
def pin(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "agent.py").write_text("")
    monkeypatch.chdir(tmp_path)

    def pin(files, ledger=LASTING, requirement=None, within="."):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.encode())
        module = Project(discover([tmp_path]), [tmp_path]).module(str(tmp_path / "agent.py"))
        dependencies = Dependencies()
        dependencies.add(module, ["Ledger"], ledger)
        if requirement:
            dependencies.require(module, requirement)
        changes, notes = dependencies.pin([tmp_path / within])
        assert all(change.before == change.path.read_bytes() for change in changes)
        return {change.path.name: change.after.decode() for change in changes}, notes

    return pin


@pytest.mark.parametrize(
    ("ledger", "pins"),
    [
        (LedgerSetup(), "anthropic>=0.108\n"),
        (LedgerSetup(platforms={"vertex"}), "anthropic>=0.108\n"),
        (LedgerSetup(platforms={"anthropic", "bedrock"}), "anthropic>=2.21\n"),
        (LASTING, "anthropic>=0.108\ncryptography\n"),
    ],
)
def test_what_a_ledger_needs(pin, ledger, pins):
    assert pin({"requirements.txt": "anthropic\n"}, ledger)[0] == {"requirements.txt": pins}


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("requirements.txt", "anthropic>=2  # sdk|\r\ncryptography|\r\nflask\r\n"),
        ("requirements.in", "cryptography-x\nanthropic>=2 \\\n ; os_name<'z'|\ncryptography|"),
        ("pyproject.toml", 'project.dependencies = ["anthropic>=2"|, "cryptography"|, "z"]'),
        (
            "pyproject.toml",
            "[project]\nkeywords = ['anthropic']\n"
            "dependencies = [\n  'anthropic>=2',  # sdk|\n  \"cryptography\",|\n]",
        ),
        ("pyproject.toml", 'project.dependencies = [\n "anthropic>=2"|,\n "cryptography"|\n]'),
        ("pyproject.toml", '[tool.poetry.dependencies]\nanthropic = "^2"|\ncryptography = "*"|\n'),
    ],
)
def test_it_is_added_once_in_the_style_of_the_file(pin, name, template):
    head, added, tail = template.split("|")
    old, new = head + tail, head + added + tail
    assert pin({name: old}) == ({name: new}, [])
    assert pin({name: new}) == ({}, [])


@pytest.mark.parametrize(
    ("files", "note"),
    [
        ({}, "needs cryptography; add it"),
        ({"constraints.txt": "anthropic>=2"}, "needs cryptography; add it"),
        ({"setup.py": "setup(install_requires=['anthropic>=2'])"}, "not edited: add cryptography"),
        ({"requirements.txt": "anthropic==2.0 --hash=sha256:0"}, "again with cryptography"),
        (
            {"pyproject.toml": '[tool.poetry.dependencies.anthropic]\nversion = "^2"'},
            "could not be edited: add cryptography",
        ),
    ],
)
def test_a_file_that_is_not_ours_to_edit_gets_a_note(pin, files, note):
    changes, notes = pin(files)
    assert (changes, note in notes[-1]) == ({}, True)


def test_a_file_outside_the_given_paths_gets_a_note(pin):
    note = "requirements.txt is outside the given paths: add cryptography."
    assert pin({"requirements.txt": "anthropic>=2"}, within="agent.py") == ({}, [note])


def test_the_users_own_pins_stay(pin):
    files = {"requirements.txt": "anthropic>=2\nCryptography==44.0\nacme_helpers==0.1\n"}
    changes, [note] = pin(files, requirement="acme-helpers==0.2")
    assert (changes, "make sure that it gives acme-helpers==0.2" in note) == ({}, True)


def test_a_lock_file_is_named(pin):
    files = {
        "pyproject.toml": 'project.dependencies = ["anthropic>=2"]',
        "uv.lock": 'name = "anthropic"\nversion = "2.25.0"',
    }
    assert pin(files)[1] == ["uv.lock needs refreshing: run uv lock."]
