"""What cannot be proved is an error that the ledger mends, and a fix is itself checked."""

import pytest

from codemods.analysis import project
from codemods.engine import examine
from codemods.files.source import Unreadable
from codemods.rewrite import planning, rendering
from codemods.settings import Settings
from tests.migration.harness import Program, prove

LOOP = """
    import os

    import anthropic

    MODEL = os.environ["MODEL"]
    client = anthropic.Anthropic()
    messages = []
    for turn in range(4):
        messages.append({{"role": "user", "content": f"question {{turn}}"}})
        {edit}
        reply = client.messages.create(
            model=MODEL, max_tokens=99, system={system}, messages=messages
        )
        messages.append({{"role": "assistant", "content": reply.content}})
"""
CLEAN = LOOP.format(edit="print(len(messages))", system='"Be brief."')
NEW_PROMPT = LOOP.format(edit="print(turn)", system='f"It is turn {turn}."')
PLUGGED_IN = {
    "main.py": LOOP.format(
        edit='__import__(os.environ.get("PLUGIN", "plugin")).__dict__["hook"](messages)',
        system='"Be brief."',
    ),
    "plugin.py": """
        def hook(turns):
            if len(turns) == 5:
                turns[2]["content"] = "[removed]"
    """,
}
PROVIDER = """
    import anthropic


    def converted(turns):
        messages = []
        for turn in turns[-40:]:
            if turn.kind == "note":
                continue
            if turn.kind == "result":
                block = {"type": "tool_result", "tool_use_id": turn.id, "content": turn.text[:99]}
                messages.append({"role": "user", "content": [block]})
            elif messages and messages[-1]["role"] == turn.role:
                messages[-1]["content"] += turn.blocks
            else:
                messages.append({"role": turn.role, "content": turn.blocks})
        return messages


    class Provider:
        def __init__(self):
            self.client = anthropic.Anthropic()

        def complete(self, model, turns):
            return self.client.messages.create(model=model, messages=converted(turns))

        def streamed(self, model, turns):
            return self.client.messages.stream(model=model, messages=converted(turns))
"""


def verdicts(findings):
    return [(finding.rule, finding.severity, finding.fix) for finding in findings]


def does_nothing(draft, conversation, causes, settings):
    """In place of a fix with a fault in it."""


@pytest.mark.parametrize("steps", [0, 1, 10, 30])
def test_a_spent_budget_gives_unproved(service, monkeypatch, steps):
    program = Program.of(service, CLEAN)
    assert program.check() == []
    monkeypatch.setattr(project, "BUDGET", steps)
    assert verdicts(program.check()) == [("unproved", "error", "ledger")]


def test_no_budget_is_such_that_a_cause_is_called_clean(service, monkeypatch):
    program, rules = Program.of(service, NEW_PROMPT), set()
    for steps in (2**power for power in range(16)):
        monkeypatch.setattr(project, "BUDGET", steps)
        [finding] = program.check()
        assert finding.severity == "error", steps
        rules.add(finding.rule)
    assert rules == {"unproved", "system-rebuilt"}


def test_a_request_whose_budget_is_spent_is_still_mended(service, monkeypatch):
    monkeypatch.setattr(project, "BUDGET", 0)
    proof = prove(Program.of(service, NEW_PROMPT))
    assert proof.before.is_broken
    assert (proof.rules, proof.fixes) == ({"unproved"}, {"ledger"})


def test_an_unproved_request_gets_the_ledger_with_no_marks(service):
    proof = prove(Program.of(service, PLUGGED_IN))
    assert [asked.status for asked in proof.before.asked] == [200, 200, 400]
    assert verdicts(proof.findings) == [("unproved", "error", "ledger")]
    assert proof.marks == set()
    assert [asked.thinking_replayed for asked in proof.after.asked] == [0, 1, 1, 2]


def test_a_provider_layer_gets_one_finding_for_each_request(service):
    Program.of(service, PROVIDER)
    report = examine([service], Settings()).report
    assert verdicts(report.findings) == [("unproved", "error", "ledger")] * 2
    assert [finding.cause for finding in report.findings] == report.requests


def test_a_rewrite_that_does_not_pass_gives_way_to_the_ledger(service, monkeypatch):
    program = Program.of(service, NEW_PROMPT)
    assert verdicts(program.check()) == [("system-rebuilt", "error", "rewrite")]
    monkeypatch.setattr(planning, "by_prefix", does_nothing)
    assert verdicts(prove(program).findings) == [("system-rebuilt", "error", "ledger")]


def test_nothing_is_called_fixed_if_no_fix_passes(service, monkeypatch):
    Program.of(service, NEW_PROMPT)
    monkeypatch.setattr(planning, "by_prefix", does_nothing)
    monkeypatch.setattr(planning, "by_ledger", does_nothing)
    migration = examine([service], Settings())
    assert verdicts(migration.report.findings) == [("system-rebuilt", "error", "manual")]
    assert (migration.changes().fixed, migration.changes().files) == ([], [])


def test_a_file_that_cannot_be_edited_spares_no_other_fix_its_check(service, monkeypatch):
    first_block = CLEAN + "    print(reply.content[0].text)\n"
    Program.of(service, {"main.py": NEW_PROMPT, "other.py": first_block})
    edited = rendering._edited

    def refusing(draft, module, homes):
        if module.path.endswith("other.py"):
            raise Unreadable("it cannot be edited")
        return edited(draft, module, homes)

    monkeypatch.setattr(rendering, "_edited", refusing)
    monkeypatch.setattr(planning, "by_prefix", does_nothing)
    monkeypatch.setattr(planning, "by_ledger", does_nothing)
    migration = examine([service], Settings())
    assert [each.path.name for each in migration.changes().skipped] == ["other.py"]
    assert ("system-rebuilt", "error", "manual") in verdicts(migration.report.findings)
