"""before_after/ is true: `after` is what `fix` writes, and both behave as the README says."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from codemods.cli.app import main
from tests.migration.harness import ALL, FLOOR, IN_STEPS, MAX_GROWTH, Program, answering, prove
from tests.migration.shapes import STAND_INS

EXAMPLES = Path(__file__).parents[2] / "before_after"
NAMES = sorted(path.parent.name for path in EXAMPLES.glob("*/before"))
ENTRIES = {"fastapi_service": "visit.py", "own_summary": "planner.py", "chat_bot": "run_bot.py"}
ENTRIES |= {"provider_layer": "host.py"}
BOUNDED = ("all_four", "chat_bot", "sliding_window")
UNMARKED = ("own_summary", "provider_layer")
SUMMARY = ("Summary so far: A summary.", "Understood.")


def files_in(folder):
    paths = (p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.fixture
def example(name, tmp_path, chart):
    case, folder = EXAMPLES / name, tmp_path / name
    shutil.copytree(case / "before", folder)
    program = Program(folder, ENTRIES.get(name) or next(folder.glob("*.py")).name, chart=chart)
    if (case / "input.txt").exists():
        text = (case / "input.txt").read_text()
        inputs = text.splitlines() if name == "save_and_resume" else [text]
        return replace(program, inputs=inputs, script=answering)
    return replace(program, script=lambda: json.loads((case / "replies.json").read_text()))


@pytest.mark.parametrize("name", NAMES)
def test_after_is_what_fix_writes(name, example, monkeypatch):
    monkeypatch.chdir(example.folder)
    with pytest.raises(SystemExit, match="0"):
        main(["fix", "--no-errors-only"])
    assert files_in(example.folder) == files_in(EXAMPLES / name / "after")


@pytest.mark.parametrize("name", [name for name in NAMES if name != "new_model"])
def test_before_breaks_and_after_works(name, example):
    proof = prove(example, STAND_INS + SUMMARY, errors_only=False)
    if name == "text_only":
        assert not any(exchange.thinking_sent for exchange in proof.before.exchanges)
    else:
        assert "bound to a different conversation" in str(proof.before.error)
    if name in BOUNDED:
        assert proof.after.summaries or proof.thinking == IN_STEPS
        assert proof.growth <= MAX_GROWTH
    elif name in UNMARKED:
        assert (proof.marks, proof.thinking) == (set(), FLOOR)
        assert any(asked.thinking_replayed for asked in proof.after.asked[-3:])
    elif name == "fastapi_service":  # two conversations take turns
        assert [asked.thinking_replayed for asked in proof.after.asked] == [0, 0, 1, 1, 2, 2]
    else:
        assert proof.thinking == ALL


@pytest.mark.parametrize("name", ["new_model"])
def test_the_new_model_accepts_what_is_sent(name, example):
    example.fix(model="claude-opus-5-6")
    run = example.run()
    assert run.error is None
    assert [(e.body["model"], e.thinking_replayed) for e in run.asked] == [
        ("claude-opus-5-6", 0),
        ("claude-opus-5-6", 1),
    ]
