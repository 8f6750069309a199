"""Structure decides, not names: renaming changes no verdict, and not the shape of a fix."""

import ast
import shutil
from pathlib import Path

import pytest

from codemods.engine import examine
from codemods.settings import Settings
from tests.migration.harness import MARK, MODEL, OLD_MODEL, Program
from tests.verdicts.renaming import meaningless, misleading, renamed

ROOT = Path(__file__).parents[2]
EXAMPLES = sorted(ROOT.glob("before_after/*/before"))
SOURCES = [
    *EXAMPLES,
    *sorted(ROOT.glob("tests/migration/programs/[!.]*/*/")),
    *sorted(path.parent for path in ROOT.glob("tests/verdicts/programs/*/app.py")),
    *sorted(ROOT.glob("tests/verdicts/programs/names-decide/*.py")),
]


def label(source):
    return source.parent.name if source in EXAMPLES else source.stem


def copy_of(source, folder, new_names=None):
    """Every copy is unparsed, so that their lines are the same."""
    (folder / ".git").mkdir(parents=True)
    if source.is_dir():
        shutil.copytree(source, folder, dirs_exist_ok=True)
    else:
        shutil.copy(source, folder)
    texts = {}
    for path in sorted(folder.rglob("*.py")):
        texts[path.relative_to(folder)] = ast.unparse(ast.parse(path.read_text())) + "\n"
    for path, text in (renamed(texts, new_names()) if new_names else texts).items():
        (folder / path).write_text(text)
    return folder


def shape_of(content):
    """The kinds of its nodes in order, and its marks."""
    kinds = [type(node).__name__ for node in ast.walk(ast.parse(content))]
    return kinds, MARK.findall(content.decode())


def outcome(folder, model):
    """Warnings are mended too, so that their fixes are compared."""
    migration = examine([folder], Settings(model=model, errors_only=False))
    findings = [
        (each.rule, each.cause.path.name, each.cause.line, each.severity, each.fix)
        for each in migration.report.findings
    ]
    changes = migration.changes()
    touched = sorted(file.path.relative_to(folder) for file in changes.files)
    edited = [file for file in changes.own_files if file.path.suffix == ".py"]
    return findings, touched, {file.path.name: shape_of(file.after) for file in edited}


@pytest.mark.parametrize("source", SOURCES, ids=label)
def test_renaming_changes_no_finding_and_no_fix(tmp_path, source):
    model = MODEL if label(source) == "new_model" else None
    findings, touched, shapes = outcome(copy_of(source, tmp_path / "as-written"), model)
    assert findings
    for new_names in (meaningless, misleading):
        folder = copy_of(source, tmp_path / new_names.__name__, new_names)
        assert outcome(folder, model) == (findings, touched, shapes), new_names.__name__


def test_the_renamer_changes_the_programs_names_and_no_others():
    source = """\
import anthropic

class Chat:

    def ask(self, model, *, text):
        self.messages = [text]
        return anthropic.Anthropic().messages.create(model=model, messages=self.messages).content
Chat().ask('claude', text=input())
"""
    expected = """\
import anthropic

class n0:

    def n1(n4, n3, *, n5):
        n4.n2 = [n5]
        return anthropic.Anthropic().messages.create(model=n3, messages=n4.n2).content
n0().n1('claude', n5=input())
"""
    assert renamed({"app.py": source}, meaningless()) == {"app.py": expected}


@pytest.mark.parametrize(
    ("example", "entry"),
    [("chat_bot", "run_bot.py"), ("message_classes", "coach.py"), ("provider_layer", "host.py")],
)
def test_a_renamed_program_sends_the_same_requests(tmp_path, example, entry):
    source, sent = ROOT / "before_after" / example / "before", []
    for name, new_names in [("as-written", None), ("renamed", misleading)]:
        folder = copy_of(source, tmp_path / name, new_names)
        run = Program(folder, entry, ("ann: one\nann: two\n",)).run(OLD_MODEL)
        assert run.error is None
        sent.append([exchange.body for exchange in run.exchanges])
    assert sent[0] == sent[1] != []
