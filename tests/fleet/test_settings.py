"""Warnings, stale copies and `--runtime` across a fleet."""

from tests.cli.programs import FIRST_RELEASE, TEXT_CHAT, USER
from tests.fleet.programs import LEGACY


def test_warnings_are_left_by_choice_and_said_once(fleet):
    fleet.repository("chat", {"agent.py": TEXT_CHAT})
    fleet.repository("both", {"agent.py": LEGACY, "chat.py": TEXT_CHAT})
    fleet.repository("desk")

    run = fleet.batch("chat", "both", "desk")

    assert run.code == 0
    assert run.statuses == {"chat": "already fine", "both": "migrated", "desk": "migrated"}
    assert "left by choice" in run.services["chat"]["reason"]
    assert run.stdout.count("--no-errors-only") == 1
    assert "chat.py" not in fleet.changed("both")
    assert [name for name, each in run.services.items() if "warnings" in each] == ["chat", "both"]
    merged = fleet.run("batch-merge", fleet.output / "report.json")
    assert (merged.code, merged.stdout.count("--no-errors-only")) == (0, 1)
    assert fleet.batch("chat", "--no-errors-only").statuses == {"chat": "migrated"}


def test_a_refresh_commits_its_deletions_in_each_folder_of_a_monorepo(fleet):
    service = FIRST_RELEASE | {"agent.py": USER}
    fleet.repository("mono", {f"{f}/{name}": text for f in "ab" for name, text in service.items()})

    assert fleet.batch("mono/a", "mono/b").code == 0

    deleted = fleet.git("mono", "diff", "--name-only", "--diff-filter=D", "up^", "up").split()
    assert deleted == ["a/append_only/bounded.py", "b/append_only/bounded.py"]
    assert "bounded.py</code> <small>deleted" in (fleet.output / "report.html").read_text()


def test_a_fleet_can_require_the_helpers(fleet):
    fleet.repository("desk", {"agent.py": LEGACY, "requirements.txt": "anthropic>=2.25\n"})
    assert fleet.batch("desk", "--runtime", "acme-helpers").code == 0
    assert fleet.changed("desk") == ["agent.py", "requirements.txt"]
